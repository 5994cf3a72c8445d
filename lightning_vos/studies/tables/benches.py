"""A table's sets as they are found here: whole, in part, replaced by generated clips, or missing."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

from lightning_vos.data import fingerprint
from lightning_vos.data.datasets import Dataset, open_dataset
from lightning_vos.data.manifests import packaged_manifest
from lightning_vos.data.sequence import Annotations, Sequence
from lightning_vos.data.synthetic.suites import GENERATOR_VERSION
from lightning_vos.errors import InputError
from lightning_vos.evaluation.protocols import EAO_INTERVALS, Protocol, protocol_for
from lightning_vos.evaluation.thinning import thinned
from lightning_vos.studies.sets import SetSpec
from lightning_vos.studies.tables.columns import scores_masks
from lightning_vos.studies.tables.options import Options
from lightning_vos.studies.tables.spec import protocol_name
from lightning_vos.training.sources import Mix, Source


@dataclass(frozen=True)
class Missing:
    """A set that nothing is measured on, and why."""

    reason: str


@dataclass(frozen=True, eq=False)
class Bench:
    """An opened set.

    Attributes:
        spec: as the table's file has it.
        absence: why `dataset` is a stand-in, if it is one.
    """

    spec: SetSpec
    dataset: Dataset
    protocol: Protocol
    absence: str | None = None

    @cached_property
    def identity(self) -> dict[str, Any]:
        """Changes with the choice of sequences, their boxes, and the size or time of any file of frames or masks."""
        found = self.dataset.sequences
        if self.dataset.root is None:
            content = f"generator {GENERATOR_VERSION}"
        elif all(each.has_frames and isinstance(each.sources, list) for each in found):
            content = Mix([(Source(self.dataset.name), found)]).fingerprint()  # Opens no frame, so a plan is quick.
        else:
            content = str(
                [(fingerprint.of_truth(each), each.has_frames and fingerprint.of_frames(each)) for each in found]
            )
        protocol = self.protocol.name, type(self.protocol.files).__name__
        return self.dataset.identity() | {"names": [each.name for each in found], "content": content, "by": protocol}

    @property
    def coverage(self) -> str | None:
        """In a few words, what is measured on. None if that is the whole of the set that the file names."""
        count, official, split = len(self.dataset.sequences), self.dataset.official, self.dataset.split
        if self.absence:
            return f"{count} synthetic"
        other = f" in {split}" if self.spec.split and split != self.spec.split else ""
        whole = official or (self.dataset.found if self.dataset.name in ("folder", "synthetic") else None)
        return None if count == whole and not other else f"{count}{f' of {whole}' if whole else ''}{other}"

    @property
    def falls_short(self) -> bool:
        """Whether it is less than the file asks for, which may itself be a choice of sequences."""
        as_asked = not self.absence and {each.name for each in self.dataset.sequences} == {*(self.spec.sequences or ())}
        return self.coverage is not None and not as_asked

    def notes(self) -> list[str]:
        """What keeps its figures from being the set's own."""
        name, interval, notes = self.spec.label, self.protocol.interval, []
        if self.absence:
            notes.append(f"Generated clips ({self.dataset.split}) stand in for {name}, and say nothing about it.")
            notes.append(self.absence)
        elif self.coverage:
            names = [each.name for each in self.dataset.sequences]
            listed = f" ({', '.join(names)})" if len(names) <= 10 else ""
            notes.append(f"Our figures on {name} are not the whole set's. Sequences: {self.coverage}{listed}.")
        if self.spec.every > 1:
            notes.append(f"On {name}, our rows see one frame in {self.spec.every}, and are scored on those.")
        if interval and interval != EAO_INTERVALS.get(self.spec.dataset):
            notes.append("EAO on {} is over the lengths {} to {}, which are not official.".format(name, *interval))
        return notes


def open_bench(spec: SetSpec, options: Options, stand_in: str, frames: bool) -> Bench | Missing:
    """The set as the options cut it.

    Args:
        stand_in: the split of `synthetic` to use, if the set is missing and the options allow it.
        frames: leave out the sequences that have only annotations.
    """
    root, split = options.roots.get(spec.dataset, spec.root), options.splits.get(spec.dataset, spec.split)
    protocol, absence, interval = protocol_name(spec), None, spec.eao_interval
    try:
        dataset = open_dataset(spec.dataset, root, split, data=options.data)
        dataset = dataset.with_frames() if frames else dataset
    except InputError as error:
        if spec.dataset == "synthetic" or spec.dataset in {*options.roots, *options.splits}:
            raise  # The user has just said where it is, so this is a slip.
        absence = _how_to_get(spec, error, options)
        if not options.stand_in:
            return Missing(absence)
        dataset, interval = open_dataset("synthetic", split=stand_in), None
        if protocol == "one-pass" and not scores_masks(spec.dataset, protocol):
            dataset = replace(dataset, sequences=[*map(_without_masks, dataset.sequences)])
    else:
        if spec.sequences is not None:
            dataset = open_dataset(spec.dataset, dataset.root, split, spec.sequences)
    kept = [each for each in dataset.sequences if options.sequences is None or each.name in options.sequences]
    if not kept:
        return Missing(f"{spec.label} has none of the sequences that were asked for.")
    if len(kept := kept[: options.first]) < len(dataset.sequences):
        dataset = replace(dataset, sequences=kept, chosen=True)
    dataset = thinned(dataset, spec.every)
    interval = (options.eao_interval or interval) if protocol == "resets" else interval
    return Bench(spec, dataset, protocol_for(dataset, protocol, interval), absence)


def _how_to_get(spec: SetSpec, error: InputError, options: Options) -> str:
    cause = str(error).partition("; `data download")[0]
    if cause.startswith("--root"):
        cause = f"give --data DIR, or --root {spec.dataset}=DIR"
    elif cause.startswith("--split"):
        cause = f"{cause.partition(': ')[2]}; --split {spec.dataset}=NAME takes another split"
    if spec.dataset == "folder":
        return f"{spec.label} is missing ({cause})."
    manifest = packaged_manifest(spec.dataset)
    command = f"Get it with: lightning-vos data download {spec.dataset} --data {options.data or 'DIR'}"
    return f"{spec.label} is missing ({cause}). " + (
        command if manifest.downloadable else f"{manifest.instructions} The home page is {manifest.home}"
    )


def _without_masks(sequence: Sequence) -> Sequence:
    return replace(sequence, load_annotations=partial(_boxes_alone, sequence))


def _boxes_alone(sequence: Sequence) -> Annotations:
    return replace(sequence.annotations, regions=sequence.regions, masks={})
