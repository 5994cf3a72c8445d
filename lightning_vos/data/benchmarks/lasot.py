"""LaSOT, as `CLASS/CLASS-N` or with all sequences in one folder. Its boxes are counted from 1."""

from functools import partial
from pathlib import Path

from lightning_vos.data.benchmarks import listing
from lightning_vos.data.benchmarks.attributes import read_attributes
from lightning_vos.data.region_files import read_truth
from lightning_vos.data.sequence import Annotations, Sequence
from lightning_vos.data.text_files import check_length, read_flags, read_names

ATTRIBUTES = ("IV", "POC", "DEF", "MB", "CM", "ROT", "BC", "VC", "SV", "FOC", "FM", "OV", "LR", "ARC")
OVERRUN = ("monkey-17",)
"""Some published results for these go on past the last annotated frame, and toolkits score them up to it."""
_LISTS = {"test": "testing_set.txt", "train": "training_set.txt"}


def find(root: Path, split: str) -> list[Sequence]:
    """The split `all` needs no list."""
    folders = {}
    for name in listing.folder_names(root):
        if (
            "-" in name
            and not name.startswith(f"{root.resolve().name}-")
            and (root / name / "groundtruth.txt").is_file()
        ):
            folders[name] = root / name
        else:
            inner = listing.folder_names(root / name)
            folders |= {each: root / name / each for each in inner if each.startswith(f"{name}-")}
    if split == "all":
        names = list(folders)
    else:
        listed = split in _LISTS and (root / _LISTS[split]).is_file()
        names = [name for name in read_names(root / _LISTS[split]) if name in folders] if listed else []
    return [
        Sequence(name, partial(_load, root, folders[name]), partial(listing.files, folders[name] / "img"))
        for name in names
    ]


def _load(root: Path, folder: Path) -> Annotations:
    truth, tags = read_truth(folder / "groundtruth.txt").shifted(-1), {}
    for tag in ("full_occlusion", "out_of_view"):
        tags[tag] = read_flags(folder / f"{tag}.txt")
        check_length(folder / f"{tag}.txt", len(tags[tag]), len(truth))
    return Annotations(
        len(truth),
        {1: truth.only(~(tags["full_occlusion"] | tags["out_of_view"]))},
        tags=tags,
        attributes=read_attributes(root, folder, folder.name, ATTRIBUTES),
        categories={1: folder.name.rpartition("-")[0]},
    )
