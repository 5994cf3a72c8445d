"""A user's own videos or frames, with masks or boxes for every frame, for some, or for the first alone."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from lightning_vos.data.benchmarks import davis, listing
from lightning_vos.data.image_files import list_frames
from lightning_vos.data.images import read_image
from lightning_vos.data.lazy import LazyList
from lightning_vos.data.painted_masks import is_painted, read_painted_mask
from lightning_vos.data.region_files import read_truth
from lightning_vos.data.sequence import Annotations, Frames, Sequence, ids_in
from lightning_vos.data.text_files import check_length
from lightning_vos.errors import InputError
from lightning_vos.geometry.masks import Labels

VIDEO_SUFFIXES = frozenset({".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".mpg", ".mpeg", ".wmv", ".mts", ".gif"})
FRAME_FOLDERS = ("frames", "images", "img", "color", ".")


def find(root: Path, split: str) -> list[Sequence]:
    """The root is one sequence, a folder of them, or has `JPEGImages/NAME` and `Annotations/NAME`."""
    if _is_annotated(root):
        return [_sequence(root.resolve().name, root, root / "masks")]
    masks = root / "Annotations"
    if names := [name for name in listing.folder_names(masks) if listing.files(masks / name, {".png"})]:
        return [_sequence(name, root / "JPEGImages" / name, masks / name) for name in names]
    names = [name for name in listing.folder_names(root) if _is_annotated(root / name)]
    return [_sequence(name, root / name, root / name / "masks") for name in names]


def _is_annotated(folder: Path) -> bool:
    return (folder / "masks").is_dir() or (folder / "groundtruth.txt").is_file()


def _sequence(name: str, folder: Path, masks: Path) -> Sequence:
    load = partial(_load_masks, folder, masks) if masks.is_dir() else partial(_load_boxes, folder)
    return Sequence(name, load, partial(_frames, folder))


def _frames(folder: Path) -> Frames:
    videos = listing.files(folder, VIDEO_SUFFIXES)
    for name in FRAME_FOLDERS:
        if listing.files(folder / name) and not (name == "." and videos):
            return LazyList(partial(read_image, upright=True), list_frames(folder / name))
    if len(videos) > 1:
        raise InputError(f"{folder}: has {len(videos)} videos; give each a folder of its own")
    if not videos:
        return []
    # FFmpeg is slow to load, and other datasets never need it.
    from lightning_vos.data.video import VideoFile
    from lightning_vos.data.video_frames import VideoFrames

    return VideoFrames(VideoFile(videos[0]))


def _size(frames: Frames) -> tuple[int, int] | None:
    """Known only of a video."""
    return frames.video.size if hasattr(frames, "video") else None


def _load_boxes(folder: Path) -> Annotations:
    truth, frames = read_truth(folder / "groundtruth.txt"), _frames(folder)
    if len(truth) == 1 < len(frames):
        return Annotations(len(frames), {1: truth.padded(len(frames))}, size=_size(frames), withheld=True)
    check_length(folder / "groundtruth.txt", len(truth), len(frames) or len(truth))
    return Annotations(len(truth), {1: truth}, size=_size(frames))


def _load_masks(folder: Path, masks: Path) -> Annotations:
    paths, frames = listing.files(masks, {".png"}), _frames(folder)
    if not paths:
        raise InputError(f"{masks}: has no PNG masks")
    if isinstance(frames, LazyList):
        names = [path.stem for path in frames.keys]
    else:
        names = [f"{index:05d}" for index in range(len(frames))] or [path.stem for path in paths]
    read = _mask_reader(paths)
    readers = {index: partial(read, path) for index, path in sorted(_match(paths, names, frames).items())}
    starts: dict[int, int] = {}
    for index, reader in readers.items():
        starts = dict.fromkeys(ids_in(reader()), index) | starts
    if not starts:
        raise InputError(f"{masks}: every mask is empty")
    withheld = set(readers) <= set(starts.values())
    return Annotations(len(names), masks=readers, starts=starts, frame_names=names, withheld=withheld)


def _mask_reader(paths: list[Path]) -> Callable[[Path], Labels]:
    """One for the whole sequence, so that an object has the same id in every frame."""
    if any(map(is_painted, paths)):
        return _read_painted
    binary = all(davis.is_binary(path) or not davis.read_binary(path).any() for path in paths)
    return davis.read_binary if binary else davis.read_ids


def _read_painted(path: Path) -> Labels:
    labels, numbered = read_painted_mask(path, may_be_empty=True)
    if labels.max() > 1 and not numbered:
        raise InputError(f"{path}: has {labels.max()} objects in colours that are no ids; save them as a palette PNG")
    return labels


def _match(masks: list[Path], names: list[str], frames: Frames) -> dict[int, Path]:
    """Each mask's frame: the image of the same name, or in a video the frame of that number."""
    by_name, matched = {name: index for index, name in enumerate(names)}, {}
    numbered = _size(frames) is not None
    for path in masks:
        index = by_name.get(f"{int(path.stem):05d}" if numbered and path.stem.isdecimal() else path.stem)
        if index is None:
            rule = "its frame's number, counted from 0" if numbered else "its frame's name"
            raise InputError(f"{path}: matches none of the {len(names)} frames; a mask has {rule}")
        matched[index] = path
    return matched
