"""Cutting a region out of a frame for a network, and putting the network's mask back."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from lightning_vos.geometry import boxes, masks
from lightning_vos.geometry.boxes import Box, Size
from lightning_vos.geometry.masks import Mask

CERTAIN = np.float32(10)
"""The logit of a pixel that is known to be on the object."""


def snap(region: Box) -> Box:
    """The smallest box of whole pixels that holds the region, at least one pixel wide and high."""
    low = np.floor(region[:2])
    return np.concatenate([low, np.maximum(np.ceil(region[2:]), low + 1)])


def slide_inside(region: Box, size: Size) -> Box:
    """The region moved into the frame, and cut only where it is larger than the frame."""
    sides = np.minimum(boxes.extent(region), size)
    low = np.clip(region[:2], 0, size - sides)
    return np.concatenate([low, low + sides])


def with_margin(box: Box, margin: float, size: Size, least: float = 128) -> Box:
    """Whole pixels of the frame around a box, with `margin` times its mean side added all round."""
    sides = boxes.extent(box)
    region = boxes.around(boxes.centre(box), np.maximum(sides + 2 * margin * sides.mean(), least))
    return slide_inside(snap(region), size)


def window(region: Box) -> tuple[slice, slice]:
    """The rows and columns of a region of whole pixels."""
    left, top, right, bottom = region.astype(int)
    return slice(top, bottom), slice(left, right)


def crop(image: NDArray, region: Box, size: Size) -> NDArray:
    """A region of whole pixels, resized to `size`. What lies outside the frame is zero."""
    height, width = image.shape[:2]
    inside = boxes.clip(region, (width, height))
    if not boxes.area(inside):
        return np.zeros((size[1], size[0], *image.shape[2:]), image.dtype)
    pixels = image[window(inside)]
    left, top, right, bottom = np.abs(region - inside).astype(int).tolist()
    if left or top or right or bottom:
        pixels = cv2.copyMakeBorder(pixels, top, bottom, left, right, cv2.BORDER_CONSTANT)
    # Linear resizing aliases past a factor of two, and INTER_AREA is slow at factors that are not whole.
    while pixels.shape[1] > 2 * size[0] or pixels.shape[0] > 2 * size[1]:
        halved = max(size[0], pixels.shape[1] // 2), max(size[1], pixels.shape[0] // 2)
        pixels = cv2.resize(pixels, halved, interpolation=cv2.INTER_LINEAR)
    return cv2.resize(pixels, size, interpolation=cv2.INTER_LINEAR)


def into_region(box: Box, region: Box) -> Box:
    """A box of the frame as fractions of the region."""
    return (box - np.tile(region[:2], 2)) / np.tile(boxes.extent(region), 2)


def out_of_region(fractions: Box, region: Box) -> Box:
    """The inverse of `into_region`."""
    return fractions * np.tile(boxes.extent(region), 2) + np.tile(region[:2], 2)


@dataclass(frozen=True, eq=False)
class MaskPatch:
    """A mask kept at the resolution that it was made at, so that an unchosen candidate costs no full-size array.

    Attributes:
        logits: positive on the object, of any shape (rows, columns), stretched over the region.
        region: a box of whole pixels in the frame. The mask is empty outside it.
    """

    logits: NDArray[np.float32]
    region: Box

    @classmethod
    def from_mask(cls, mask: Mask) -> "MaskPatch":
        """A patch that gives back exactly this full-frame mask."""
        box = masks.box_of(mask)
        region = boxes.whole((1, 1)) if box is None else box
        return cls(np.where(mask[window(region)], CERTAIN, -CERTAIN), region)

    @cached_property
    def box(self) -> Box | None:
        """The box around the mask in the frame, to within one cell of `logits`. None if it is empty."""
        cells = masks.box_of(self.logits > 0)
        return None if cells is None else out_of_region(cells / np.tile(self.logits.shape[::-1], 2), self.region)

    @cached_property
    def area(self) -> float:
        """In the frame's pixels, to within the cells of `logits`."""
        return float(boxes.area(self.region)) * np.count_nonzero(self.logits > 0) / self.logits.size

    @cached_property
    def centre_of_mass(self) -> NDArray[np.float64] | None:
        cell = masks.centre_of_mass(self.logits > 0)
        return None if cell is None else self.region[:2] + cell / self.logits.shape[::-1] * boxes.extent(self.region)

    def logits_in(self, region: Box, size: Size | None = None) -> NDArray[np.float32]:
        """Logits over a box of whole pixels, at the frame's resolution or resized to `size`."""
        width, height = size or boxes.extent(region).astype(int).tolist()
        pixel = boxes.extent(region) / (width, height)
        cell = boxes.extent(self.region) / self.logits.shape[::-1]
        scale, shift = pixel / cell, (region[:2] - self.region[:2] + pixel / 2) / cell - 0.5
        to_cells = np.array([[scale[0], 0, shift[0]], [0, scale[1], shift[1]]])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        logits = cv2.warpAffine(self.logits, to_cells, (width, height), flags=flags, borderMode=cv2.BORDER_REPLICATE)
        covered = np.rint(into_region(self.region, region) * (width, height, width, height))
        left, top, right, bottom = np.maximum(covered, 0).astype(int)
        logits[:top] = logits[bottom:] = logits[:, :left] = logits[:, right:] = -CERTAIN
        return np.asarray(logits)

    def support(self, size: Size) -> Box | None:
        """A box of whole pixels within a frame of that size that holds the whole mask. None if there is none."""
        if self.box is None:
            return None
        cell = boxes.extent(self.region) / self.logits.shape[::-1]
        grown = snap(self.box + np.concatenate([-cell, cell]))
        inside = boxes.clip(boxes.intersection(grown, self.region), size)
        return inside if boxes.area(inside) else None

    def to_mask(self, size: Size) -> Mask:
        """The mask over a whole frame of that size."""
        mask = np.zeros(size[::-1], dtype=bool)
        if (support := self.support(size)) is not None:
            mask[window(support)] = self.logits_in(support) > 0
        return mask
