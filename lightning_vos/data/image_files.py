"""A folder of images as a video's frames."""

import re
import warnings
from collections import Counter
from collections.abc import Collection, Generator
from fractions import Fraction
from pathlib import Path

from PIL.Image import DecompressionBombWarning

from lightning_vos.data.images import IMAGE_SUFFIXES, image_size, read_image
from lightning_vos.errors import InputError
from lightning_vos.geometry.boxes import Size
from lightning_vos.geometry.masks import Image

LARGEST_SIDE = 8192
LARGEST_IMAGE_BYTES = 2**30  # Twice the largest frame, uncompressed, with four channels of 16 bits.
DEFAULT_FRAME_RATE = Fraction(24)


def check_size(path: Path, size: Size) -> None:
    if max(size) > LARGEST_SIDE:
        raise InputError(f"{path}: frames are {size[0]}×{size[1]}, and the limit is {LARGEST_SIDE} pixels a side")


def list_frames(folder: Path, not_frames: Collection[Path] = ()) -> list[Path]:
    """A folder's images that are not hidden, `frame2.png` before `frame10.png`."""
    left_out = {path.name for path in not_frames if path.parent.resolve() == folder.resolve()}
    entries = [path for path in folder.iterdir() if not path.name.startswith(".") and path.name not in left_out]
    images = [path for path in entries if path.suffix.lower() in IMAGE_SUFFIXES]
    if not images:
        inner = min((path for path in entries if path.is_dir()), default=None)
        hint = f"; is it {inner} that you mean?" if inner else ""
        raise InputError(f"{folder}: has no images ({' '.join(sorted(IMAGE_SUFFIXES))}){hint}")
    stem, copies = Counter(path.stem for path in images).most_common(1)[0]
    if copies > 1:
        twins = " and ".join(sorted(path.name for path in images if path.stem == stem))
        raise InputError(f"{folder}: {twins} name the same frame; keep one kind of file in the folder")
    return sorted(images, key=_natural_order)


def _natural_order(path: Path) -> tuple[list[str | int], str]:
    parts = re.split(r"(\d+)", path.stem.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], path.name


class ImageFiles:
    """Images of one size, each turned as its EXIF tag says."""

    def __init__(self, path: Path, files: list[Path]) -> None:
        self.path, self.files, self.frame_rate = path, files, DEFAULT_FRAME_RATE
        self.length: int | None = len(files)
        for file in files:
            if file.is_file() and (size := file.stat().st_size) > LARGEST_IMAGE_BYTES:
                raise InputError(f"{file}: has {size:,} bytes, and the limit for an image is {LARGEST_IMAGE_BYTES:,}")
        with warnings.catch_warnings(action="ignore", category=DecompressionBombWarning):  # Our own limit is lower.
            height, width = self._read(files[0]).shape[:2]
        self.size = width, height

    def frames(self) -> Generator[Image, None, None]:
        yield from map(self.frame, range(len(self.files)))

    def frame(self, index: int) -> Image:
        image = self._read(self.files[index])
        if image.shape[1::-1] != self.size:
            sizes = *image.shape[1::-1], *self.size
            raise InputError("{}: is {}×{}, but the frames before it are {}×{}".format(self.files[index], *sizes))
        return image

    def count(self, limit: int) -> int:
        return min(limit, len(self.files))

    @staticmethod
    def _read(file: Path) -> Image:
        check_size(file, image_size(file))
        return read_image(file, upright=True)
