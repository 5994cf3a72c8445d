"""Saying what a copy of a dataset lacks."""

from collections import abc
from dataclasses import dataclass, replace
from pathlib import Path, PureWindowsPath

from tqdm import tqdm

from lightning_vos.data.datasets import LAYOUTS, open_dataset
from lightning_vos.data.manifests import Manifest
from lightning_vos.data.sequence import Sequence, files_of
from lightning_vos.data.sources import open_sequences, root_for
from lightning_vos.data.text_files import read_names
from lightning_vos.errors import InputError

_STILLS = ("coco", "mapillary")  # Whose annotations take as long to load as their images.


@dataclass(frozen=True)
class Findings:
    """One split: how many of its sequences are there, and a line for each thing that is missing or damaged."""

    split: str
    found: int
    official: int | None
    problems: list[str]

    @property
    def complete(self) -> bool:
        return not self.problems and self.found >= (self.official or 1)


def verify(manifest: Manifest, split: str, root: str | None, data: str | None, deep: bool = False) -> Findings:
    """Loads each sequence's annotations and looks for its frames and masks. `deep` decodes every one of them."""
    name, official = manifest.name, manifest.splits[split].sequences
    sequences: abc.Sequence[Sequence]
    try:
        if name in LAYOUTS:
            dataset = open_dataset(name, root, split, data=data)
            folder, sequences = dataset.root, dataset.sequences
        else:
            folder, sequences = root_for(name, root, data), open_sequences(name, root, split, data)
    except InputError as error:
        return Findings(split, 0, official, [str(error)])
    problems, there = [], set()
    for listed in tqdm(sequences, desc=split, unit="sequence", disable=None, leave=False):
        sequence = replace(listed)  # A sequence keeps what it has loaded, and a copy lets that go.
        there |= {sequence.name, sequence.name.partition(".")[0]}
        try:
            if not sequence.has_frames:
                raise InputError(f"{sequence.name}: has no frames")
            if deep or name not in _STILLS:
                _check(sequence, deep)
        except InputError as error:
            problems.append(str(error))
    missing = [f"{each}: missing" for each in _listed(manifest, split, folder) if each not in there]
    return Findings(split, len(sequences), official, missing + problems)


def _listed(manifest: Manifest, split: str, root: Path | None) -> abc.Iterable[str]:
    if root and manifest.listed_in and (path := root / manifest.listed_in.replace("SPLIT", split)).is_file():
        entries = (PureWindowsPath(line.split()[0]) for line in read_names(path))  # DAVIS 2016 lists frames.
        return dict.fromkeys(entry.parent.name or entry.name for entry in entries)
    return manifest.names


def _check(sequence: Sequence, deep: bool) -> None:
    frames = sequence.sources  # Counted against the annotations.
    for read in sequence.annotations.masks.values():
        if deep or not all(file.is_file() for file in files_of(read)):
            read()
    for index in range(len(frames) if deep else 0):
        sequence.frame(index)
