"""Whether a mask holds the object that was given, judged by its looks.

Shown a crop without the object, SAM 2.1 often takes whatever stands out there, with a score of 0.9. Its features and
the colours under the mask tell most such things from the object.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from lightning_vos.geometry.masks import Image, Mask

MOST_CELLS = 128
# Bins of lightness, and of the two colour axes over the range that nearly all of a photograph is in.
_BINS, _PALEST, _RANGE = (4, 8, 8), (0, 88, 88), (256, 80, 80)
# A logistic regression on the three similarities, fitted on the tuning clips (docs/architecture.md).
_WEIGHTS, _BIAS = (12.9, 5.3, 5.9), -15.7


@dataclass(frozen=True, eq=False)
class Appearance:
    """What is under a mask. Each vector has length 1.

    Attributes:
        cells: (N, 256), features of at most `MOST_CELLS` of its cells, less `origin`.
        mean: (256,), its mean feature.
        colours: the square root of its colour histogram.
        origin: (256,), the mean feature of the crop in which the object was given. It has any length.
    """

    cells: NDArray[np.float32]
    mean: NDArray[np.float32]
    colours: NDArray[np.float32]
    origin: NDArray[np.float32]


@dataclass(eq=False)
class Picture:
    """A square crop, and its features (G², 256) in row order. The crop's side is 16·G."""

    pixels: Image
    features: NDArray[np.float32]

    @cached_property
    def _colour_bins(self) -> NDArray[np.intp]:
        lab = cv2.cvtColor(np.ascontiguousarray(self.pixels[::4, ::4]), cv2.COLOR_RGB2LAB)
        bins = (lab.astype(np.int16) - _PALEST) * _BINS // _RANGE
        return np.ravel_multi_index(tuple(bins.transpose(2, 0, 1)), _BINS, mode="clip")

    def appearance(self, mask: Mask, first: Appearance | None = None) -> Appearance:
        """Under a mask (4·G, 4·G), in a form that can be compared with the object's first appearance."""
        origin = self.features.mean(axis=0) if first is None else first.origin
        grid = len(mask) // 4
        cover = cv2.resize(mask.astype(np.float32), (grid, grid), interpolation=cv2.INTER_AREA).ravel()
        cells = self.features[cover >= min(0.5, cover.max())]
        some = cells[np.linspace(0, len(cells) - 1, min(MOST_CELLS, len(cells))).astype(int)]
        counts = np.bincount(self._colour_bins[mask], minlength=int(np.prod(_BINS)))
        return Appearance(_unit(some - origin), _unit(cells.mean(axis=0)), _unit(np.sqrt(counts)), origin)


def likeness(seen: Appearance, first: Appearance, recent: Sequence[Appearance]) -> float:
    """From 0 to 1. Cells are matched both ways against the first frame's; the rest may have changed gradually."""
    # NumPy's product would wake its BLAS threads.
    matches = cv2.gemm(seen.cells, first.cells, 1, np.empty(0, np.float32), 0, flags=cv2.GEMM_2_T)
    cells = (matches.max(axis=0).mean() + matches.max(axis=1).mean()) / 2
    mean = max(seen.mean @ each.mean for each in (first, *recent))
    colours = max(seen.colours @ each.colours for each in (first, *recent))
    return float(1 / (1 + np.exp(-np.dot(_WEIGHTS, (cells, mean, colours)) - _BIAS)))


def _unit(vectors: NDArray[np.float32]) -> NDArray[np.float32]:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), np.float32(1e-9))
