"""The datasets of a `fit` config: opening them, splitting them by sequence, and drawing from their weighted mix."""

import hashlib
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lightning_vos.data.datasets import DATA_VARIABLE, LAYOUTS
from lightning_vos.data.lazy import LazyList
from lightning_vos.data.sequence import Sequence, files_of
from lightning_vos.data.sources import open_sequences
from lightning_vos.data.synthetic.sequences import as_sequence
from lightning_vos.data.synthetic.settings import ClipSettings
from lightning_vos.data.synthetic.suites import fresh_scenes
from lightning_vos.errors import InputError
from lightning_vos.networks.checkpoint import LocalPath


@dataclass(frozen=True)
class Source:
    """One dataset's part in a split.

    Attributes:
        dataset: any name that `evaluate` takes, or imagenet_vid, youtube_bb, coco or mapillary.
        split: the dataset's own split. Without it, `train` under `train`, and elsewhere that of `evaluate`.
        root: its own folder, absolute or within the data folder, if it does not have its usual name there.
        weight: how often it is drawn from, beside the others and whatever its size.
        sequences: take only these.
        exclude: leave these out.
        share: take only the sequences whose name's hash, from 0 to 1, lies in this range: (0, 0.1) is a fixed tenth.
        generate: for `synthetic`: in place of a suite, `clips` new ones with these settings.
    """

    dataset: str
    split: str | None = None
    root: LocalPath | None = None
    weight: float = 1.0
    sequences: list[str] | None = None
    exclude: list[str] | None = None
    share: tuple[float, float] = (0.0, 1.0)
    generate: ClipSettings | None = None
    clips: int = 1000

    def open(self, folder: str | None, training: bool = False) -> list[Sequence]:
        if not 0 < self.weight < np.inf:
            raise InputError(f"{self.dataset}: its weight must be above 0, not {self.weight}")
        folder = folder or os.environ.get(DATA_VARIABLE)
        if not (self.root or folder or self.dataset == "synthetic"):
            raise InputError(f"--data.folder: give the folder that holds {self.dataset}, or set {DATA_VARIABLE}")
        if self.generate is None:
            root = self.root and Path(folder or "").expanduser() / Path(self.root).expanduser()
            has_splits = self.dataset not in LAYOUTS or LAYOUTS[self.dataset].splits
            split = self.split or ("train" if training and has_splits else None)
            found = list(open_sequences(self.dataset, root, split, folder))
        elif self.dataset == "synthetic":
            found = [as_sequence(name, scene) for name, scene in fresh_scenes(self.generate, self.clips, 0).items()]
        else:
            raise InputError(f"{self.dataset}: only `synthetic` can be generated")
        if missing := set(self.sequences or ()) - {sequence.name for sequence in found}:
            raise InputError(f"{self.dataset}: has no sequence named {', '.join(sorted(missing))}")
        return [sequence for sequence in found if self.takes(sequence.name)]

    def takes(self, name: str) -> bool:
        place = int.from_bytes(hashlib.sha256(name.encode()).digest()[:4]) / 2**32
        listed = self.sequences is None or name in self.sequences
        return listed and name not in (self.exclude or ()) and self.share[0] <= place < self.share[1]


@dataclass(frozen=True, eq=False)
class Mix:
    """The sequences of each source in one split."""

    parts: list[tuple[Source, list[Sequence]]]

    @property
    def sequences(self) -> list[Sequence]:
        return [sequence for _, sequences in self.parts for sequence in sequences]

    def fingerprint(self) -> str:
        """Changes with the sources' settings, their boxes, and the size or time of any file of frames or masks."""
        digest = hashlib.sha256()
        for source, sequences in self.parts:
            digest.update(repr(source).encode())
            for sequence in sequences:
                files = [(file.st_size, file.st_mtime_ns) for file in map(Path.stat, _files(sequence))]
                digest.update(repr((sequence.name, files)).encode())
                for regions in sequence.annotations.regions.values():
                    digest.update(regions.corners.tobytes())
        return digest.hexdigest()

    def draw(self, rng: np.random.Generator) -> Sequence:
        """A source by its weight, and then any of its sequences."""
        weights = np.array([source.weight for source, _ in self.parts])
        _, sequences = self.parts[rng.choice(len(weights), p=weights / weights.sum())]
        return sequences[rng.integers(len(sequences))]


def _files(sequence: Sequence) -> list[Path]:
    """Those that hold its frames and masks. No image is decoded."""
    sources = sequence.sources
    frames = sources.keys if isinstance(sources, LazyList) else sources if isinstance(sources, list) else []
    video = [sources.video.path] if hasattr(sources, "video") else []
    of_masks = [path for read in sequence.annotations.masks.values() for path in files_of(read)]
    return [path for path in (*frames, *video, *of_masks) if isinstance(path, Path)]


def _family(source: Source) -> str:
    """A benchmark's years share their clips: davis2016 and davis2017 are one family."""
    return source.dataset.rstrip("0123456789")


def open_splits(sources: Mapping[str, list[Source]], wanted: list[str], folder: str | None) -> dict[str, Mix]:
    """The wanted splits. `train` loses every sequence that `val` or `test` has."""
    splits = list(sources) if "train" in wanted else wanted
    parts = {split: [(source, source.open(folder, split == "train")) for source in sources[split]] for split in splits}
    if "train" in wanted:
        others = [part for split in splits if split != "train" for part in parts[split]]
        held = {(_family(source), sequence.name) for source, sequences in others for sequence in sequences}
        parts["train"] = [
            (source, [sequence for sequence in sequences if (_family(source), sequence.name) not in held])
            for source, sequences in parts["train"]
        ]
    for split in wanted:
        if not parts[split]:
            raise InputError(f"data.{split}: lists no dataset")
        for source, sequences in parts[split]:
            if not sequences:
                aside = " once those of val and test are set aside" if split == "train" else ""
                raise InputError(f"data.{split}: {source.dataset} is empty: it has no sequences{aside}")
    return {split: Mix(parts[split]) for split in wanted}
