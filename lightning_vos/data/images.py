"""Image files: frames, and PNGs of object ids."""

import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
import PIL.Image
from numpy.typing import NDArray

from lightning_vos.errors import InputError
from lightning_vos.geometry.boxes import Size
from lightning_vos.geometry.masks import Image, Labels
from lightning_vos.runs import atomic

IMAGE_SUFFIXES = frozenset({".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".ppm", ".pgm"})
VOID = 255
"""In a mask of ids, a pixel that has no label."""

# An id's bits are dealt in turn to red, green and blue, from each channel's highest bit down.
_BITS = np.arange(256)[:, None, None] >> np.arange(9).reshape(3, 3) & 1
PALETTE: NDArray[np.uint8] = (_BITS * [[128], [64], [32]]).sum(axis=1).astype(np.uint8)
"""The RGB colour of each id in PASCAL VOC and DAVIS, of shape (256, 3)."""


@contextmanager
def open_image(path: Path) -> Iterator[PIL.Image.Image]:
    """Pillow's lazy image. Whatever goes wrong in reading it, inside the block too, is an `InputError`."""
    try:
        with PIL.Image.open(path) as image:
            yield image
    except InputError:
        raise
    except FileNotFoundError:
        raise InputError(f"{path}: no such file") from None
    except PIL.UnidentifiedImageError:
        raise InputError(f"{path}: empty, or not an image") from None
    except (OSError, SyntaxError, ValueError, PIL.Image.DecompressionBombError) as error:
        raise InputError(f"{path}: cannot be read as an image ({error})") from None


def image_size(path: Path) -> Size:
    """Width and height as stored, from the header alone."""
    with open_image(path) as image:
        return image.size


def read_image(path: Path, upright: bool = False) -> Image:
    """RGB `uint8`, whatever the file's channels and depth.

    Args:
        upright: turn it as its EXIF tag says, as a viewer does. Benchmarks label the pixels as they are stored.
    """
    try:
        content = np.frombuffer(path.read_bytes(), np.uint8)
    except FileNotFoundError:
        raise InputError(f"{path}: no such file") from None
    flags = cv2.IMREAD_COLOR_RGB | (0 if upright else cv2.IMREAD_IGNORE_ORIENTATION)
    image = cv2.imdecode(content, flags) if content.size else None
    if image is None:
        raise InputError(f"{path}: empty, truncated or not an image")
    return np.asarray(image, np.uint8)


def read_labels(path: Path) -> Labels:
    """A mask file's values as stored, read-only: palette indices, grey levels (so 0 and 255 too), or 0 and 1.

    Alpha is ignored. RGB must be grey, or in the colours of `PALETTE`, which give their ids.
    """
    with open_image(path) as image:
        values = np.asarray(image)
    if values.dtype == bool:
        return values.astype(np.uint8)
    if values.ndim == 3:
        return np.ascontiguousarray(values[..., 0]) if values.shape[2] == 2 else _ids_of_colours(values[..., :3], path)
    if values.dtype != np.uint8 and not 0 <= values.min() <= values.max() <= 255:
        raise InputError(f"{path}: has values outside 0 to 255, which are not object ids")
    return values.astype(np.uint8, copy=False)


def pack_colours(rgb: NDArray[np.uint8]) -> NDArray[np.int32]:
    """One number, 0xRRGGBB, for each colour of an array (..., 3)."""
    wide = rgb.astype(np.int32)
    return wide[..., 0] << 16 | wide[..., 1] << 8 | wide[..., 2]


def _ids_of_colours(rgb: NDArray[np.uint8], path: Path) -> Labels:
    if (rgb[..., 0] == rgb[..., 1]).all() and (rgb[..., 0] == rgb[..., 2]).all():
        return np.ascontiguousarray(rgb[..., 0])
    known, packed = pack_colours(PALETTE), pack_colours(rgb)
    order = np.argsort(known)
    ids = order[np.searchsorted(known[order], packed).clip(max=255)]
    if (known[ids] != packed).any():
        raise InputError(f"{path}: has colours outside the DAVIS palette; save object ids as a palette or grey PNG")
    return ids.astype(np.uint8)


def encode_labels(labels: Labels) -> bytes:
    """The bytes of an 8-bit palette PNG."""
    image, content = PIL.Image.fromarray(labels), io.BytesIO()
    image.putpalette(PALETTE.tobytes())
    image.save(content, "PNG", compress_level=1, compress_type=zlib.Z_RLE)  # The fastest, and for masks small too.
    return content.getvalue()


def write_labels(path: Path, labels: Labels) -> None:
    """A palette PNG, written atomically. Makes the folder if need be."""
    atomic.write_bytes(path, encode_labels(labels))
