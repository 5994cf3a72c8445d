"""Opening a benchmark by its name."""

import os
from collections import abc
from collections.abc import Callable
from dataclasses import dataclass, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from lightning_vos.data.benchmarks import davis, folder, got10k, lasot, listing, otb, vot, youtube_vos
from lightning_vos.data.manifests import official_sequences, packaged_manifest
from lightning_vos.data.sequence import Sequence
from lightning_vos.errors import InputError

DATA_VARIABLE = "LIGHTNING_VOS_DATA"


@dataclass(frozen=True)
class Layout:
    """How a benchmark lies on disk.

    Attributes:
        find: the sequences of a split that are under a root; none if it is not such a root.
        expected: what its root holds, in words.
        splits: the default is the first of them that is there. Empty for a set without splits.
        folders: its usual names in a folder of datasets, in lower case without punctuation, besides its own.
    """

    find: Callable[[Path, str], list[Sequence]]
    expected: str
    splits: tuple[str, ...] = ()
    folders: tuple[str, ...] = ()


_DAVIS = "JPEGImages/480p/, Annotations/480p/ and ImageSets/{}/SPLIT.txt"
_VOT = "list.txt and SEQUENCE/groundtruth.txt"
LAYOUTS = {
    "davis2016": Layout(davis.find_2016, _DAVIS.format("480p (or 2016)"), ("val",), ("davis", "davis2017")),
    "davis2017": Layout(davis.find_2017, _DAVIS.format("2017"), ("val",), ("davis",)),
    "youtubevos": Layout(
        youtube_vos.find, "SPLIT/meta.json and SPLIT/Annotations/", ("valid", "test", "train"), ("ytvos",)
    ),
    "vot2016": Layout(vot.find, _VOT),
    "vot2018": Layout(vot.find, _VOT),
    "ltb35": Layout(vot.find, _VOT, folders=("votlt2018", "vot2018lt")),
    "otb2015": Layout(otb.find, "SEQUENCE/groundtruth_rect.txt and SEQUENCE/img/", folders=("otb100", "otb")),
    "lasot": Layout(lasot.find, "CLASS/CLASS-N/groundtruth.txt and testing_set.txt", ("test", "train", "all")),
    "got10k": Layout(got10k.find, "SPLIT/list.txt and SPLIT/SEQUENCE/groundtruth.txt", ("val", "test", "train")),
    "synthetic": Layout(davis.find_2017, _DAVIS.format("2017"), ("test", "val", "train")),
    "folder": Layout(folder.find, "SEQUENCE/ with frames or a video, and with masks/ or groundtruth.txt"),
}


@dataclass(frozen=True)
class Dataset:
    """Some or all of a benchmark's sequences.

    Attributes:
        split: empty for a set without splits.
        root: None for clips that are generated in memory.
        found: how many sequences were there to choose from.
        chosen: whether the sequences were asked for by name.
        frameless: the names of those that `with_frames` left out.
        every: the sequences hold only the frames 0, `every`, 2 `every`... of the set's own.
    """

    name: str
    split: str
    root: Path | None
    sequences: list[Sequence]
    found: int
    chosen: bool = False
    frameless: tuple[str, ...] = ()
    every: int = 1

    @property
    def official(self) -> int | None:
        """How many sequences the split has as published, where that is known."""
        if self.name in ("folder", "synthetic"):
            return self.found if self.root is None else None
        count = official_sequences(self.name, self.split)
        return count if count is not None and count >= self.found else None

    def identity(self) -> dict[str, Any]:
        """What says which data a run used, for `run.json`."""
        names = [sequence.name for sequence in self.sequences] if self.chosen else None
        return {
            "dataset": self.name,
            "root": self.root and self.root.resolve(),
            "split": self.split,
            "sequences": names,
            **({"every": self.every} if self.every > 1 else {}),
        }

    def with_frames(self) -> "Dataset":
        """Without the sequences that have only annotations, unless they were asked for."""
        kept = [sequence for sequence in self.sequences if self.chosen or sequence.has_frames]
        if not kept:
            raise InputError(f"{self.root}: has annotations of {self.name} but no frames")
        frameless = tuple(sequence.name for sequence in self.sequences if not (self.chosen or sequence.has_frames))
        return replace(self, sequences=kept, frameless=frameless)


def open_dataset(
    name: str,
    root: Path | str | None = None,
    split: str | None = None,
    sequences: abc.Sequence[str] | None = None,
    data: Path | str | None = None,
) -> Dataset:
    """Lists what is there of a benchmark, and reads none of its sequences.

    Args:
        root: the dataset's own folder. `synthetic` needs none.
        sequences: the names to keep, if not all.
        data: without a root, the folder of datasets to look in, if not `$LIGHTNING_VOS_DATA`.
    """
    if name not in LAYOUTS:
        raise InputError(f"--dataset {name}: choose from {', '.join(LAYOUTS)}")
    if root is None and name == "synthetic":
        from lightning_vos.data.synthetic.sequences import open_suite

        place, split, found = None, split or "test", open_suite(split or "test")
    else:
        place = _locate(name, data or os.environ.get(DATA_VARIABLE)) if root is None else Path(root).expanduser()
        split, found = _find(name, place, split)
        if name.startswith("vot"):
            _check_year(name, place, found)
    kept = found if sequences is None else _select(found, sequences)
    return Dataset(name, split, place, kept, len(found), chosen=sequences is not None)


def _locate(name: str, data: Path | str | None) -> Path:
    if not data or name == "folder":
        raise InputError(f"--root: give the folder of {name}" + " (or --data, a folder of datasets)" * (not data))
    parent, layout = Path(data).expanduser(), LAYOUTS[name]
    plain = {listing.plain(each): each for each in listing.folder_names(parent)}
    names = [f"{wanted}{part}" for part in ("", "clips", "clip") for wanted in (name, *layout.folders)]
    for each in (plain[wanted] for wanted in names if wanted in plain):
        for root in (parent / each, *(parent / each / inner for inner in listing.folder_names(parent / each)[:3])):
            if _is_root(layout, root):
                return root
    raise InputError(
        f"{parent}: has no folder {name} with {layout.expected}; `data download {name}` says how to get it"
    )


def _is_root(layout: Layout, root: Path) -> bool:
    try:
        return any(layout.find(root, split) for split in layout.splits or ("",))
    except (InputError, OSError):
        return False


def _find(name: str, root: Path, split: str | None) -> tuple[str, list[Sequence]]:
    layout = LAYOUTS[name]
    if not root.is_dir():
        raise InputError(f"{root}: no such folder")
    if split and not layout.splits:
        if split != "test" or name == "folder":  # `data list` calls such a benchmark's only part `test`.
            raise InputError(f"--split {split}: {name} has no splits")
        split = None
    for each in (split,) if split else layout.splits or ("",):
        if found := layout.find(root, each):
            return each, found
    expected = layout.expected.replace("SPLIT", split or next(iter(layout.splits), ""))
    if _is_root(layout, root):
        raise InputError(f"--split {split}: {root} has none of its sequences; expected {expected}")
    nearby = [*(root / inner for inner in listing.folder_names(root)[:30]), *root.resolve().parents[:2]]
    hint = next((f"; is it {place} that you mean?" for place in nearby if _is_root(layout, place)), "")
    raise InputError(f"{root}: not the root of {name}, which has {expected}{hint}")


def _check_year(name: str, root: Path, found: list[Sequence]) -> None:
    """Several years have 60 sequences in one layout, and each has its own interval for EAO."""
    names = packaged_manifest(name).names
    if len(found) == len(names) and (others := [each.name for each in found if each.name not in names]):
        raise InputError(f"{root}: has {others[0]}, which is not in {name}; is it another year's set?")


def _select(found: list[Sequence], names: abc.Sequence[str]) -> list[Sequence]:
    by_name = {sequence.name: sequence for sequence in found}
    if not names:
        raise InputError("--sequences: names no sequence")
    for name in names:
        if name not in by_name:
            similar = ", ".join(get_close_matches(name, by_name) or list(by_name)[:3])
            raise InputError(f"--sequences {name}: not among the {len(found)} that are there, such as {similar}")
    wanted = set(names)
    return [sequence for sequence in found if sequence.name in wanted]
