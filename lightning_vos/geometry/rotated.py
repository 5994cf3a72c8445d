"""Rotated boxes: four corners (x, y) in order around the box, of shape (4, 2), on pixel edges."""

from functools import reduce
from itertools import product
from typing import TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from lightning_vos.geometry.boxes import Box
from lightning_vos.geometry.masks import Mask

Corners: TypeAlias = NDArray[np.float64]

_UNIT_SQUARE = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
# A box at 45° to the favoured angle must be this much smaller.
_TURNING = 0.05
# A rectangle that costs this share more than the best weighs 1/e of it, and one turned further than that nothing.
_NEARLY, _NEAR = 0.03, np.radians(26)


def upright_corners(box: Box) -> Corners:
    """Clockwise from the top left. Takes many boxes too: (..., 4) gives (..., 4, 2)."""
    return box[..., [[0, 1], [2, 1], [2, 3], [0, 3]]]


def bounding_box(corners: Corners) -> Box:
    """The upright box around the corners. Takes many too: (..., 4, 2) gives (..., 4)."""
    points = np.moveaxis(corners, -2, 0)  # NumPy's own reduction is slow over a short inner axis.
    return np.concatenate([reduce(np.minimum, points), reduce(np.maximum, points)], axis=-1)


def angle_of(corners: Corners) -> float:
    """Of the first side, in radians from the x axis."""
    return float(np.arctan2(*(corners[1] - corners[0])[::-1]))


def min_area_corners(mask: Mask) -> Corners | None:
    """The smallest rectangle that holds every pixel of the mask, or None if it is empty."""
    hull = _hull(mask)
    return None if hull is None else np.asarray(cv2.boxPoints(cv2.minAreaRect(hull)), np.float64)


def optimised_corners(
    mask: Mask, alpha: float = 4.0, max_outside: float = 0.1, max_background: float = 0.4, cells: int = 64
) -> Corners | None:
    """The rectangle that fits the mask best, as PTS outputs it (§3.2, after VOT2016), or None if it is empty.

    It minimises `alpha` × (object outside the box) + (background inside it), over angles around that of the
    minimum-area rectangle, coarsely and then finely.

    Args:
        max_outside: the share of the object that the box may leave out.
        max_background: the share of the box that may be background, where `max_outside` allows it.
        cells: into how many steps each side is divided.
    """
    hull = _hull(mask)
    if hull is None:
        return None
    coverage, angle, corners = _coverage(mask, hull, 2 * cells), np.radians(cv2.minAreaRect(hull)[2]), None
    for turns in ([0, -10, 10, -20, 20, -30, 30, -40, 40], [0, -1.5, 1.5, -3, 3, -5, 5]):
        angles = angle + np.radians(turns)
        fitted, costs = _fits(hull, *coverage, angles, alpha, max_outside, max_background)
        angle, corners = angles[costs.argmin()], fitted[costs.argmin()]
    return corners


def roomy_corners(mask: Mask, favoured: float = 0.0) -> Corners | None:
    """A rectangle as people draw it, which holds the limbs too, or None if the mask is empty.

    Many angles often fit nearly as well, and which is best is noise. So it is the mean of the good rectangles that are
    near the best one, and the `favoured` angle, as in `angle_of`, counts as a slightly better fit.
    """
    hull = _hull(mask)
    if hull is None:
        return None
    angles = np.radians(cv2.minAreaRect(hull)[2] + np.arange(-45, 45, 5))
    fitted, costs = _fits(hull, *_coverage(mask, hull, 128), angles, alpha=8.0, max_outside=0.1, max_background=1.0)
    costs = (costs + np.count_nonzero(mask)) * (1 + _TURNING * np.abs(np.sin(2 * (angles - favoured))))
    best = costs.argmin()
    quarters = np.round((angles - angles[best]) / (np.pi / 2))
    turns = angles - angles[best] - quarters * np.pi / 2
    sides = np.linalg.norm(fitted[:, [1, 3]] - fitted[:, :1], axis=-1)
    sides = np.where(quarters[:, None] % 2, sides[:, ::-1], sides)
    weights = np.exp((1 - costs / costs[best]) / _NEARLY) * (np.abs(turns) < _NEAR)
    centre, extent, turn = (np.average(each, 0, weights) for each in (fitted.mean(axis=1), sides, turns))
    return (_UNIT_SQUARE - 0.5) * extent @ _axes(angles[best] + turn).T + centre


def _fits(
    hull: NDArray[np.float32],
    coverage: NDArray,
    to_coverage: NDArray[np.float64],
    angles: NDArray[np.float64],
    alpha: float,
    max_outside: float,
    max_background: float,
) -> tuple[Corners, NDArray[np.float64]]:
    """The best rectangle at each angle (N, 4, 2), and its cost."""
    cells, flags = len(coverage) // 2, cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    grids = np.stack([_grid(hull, each, cells) for each in angles])
    warps = (to_coverage @ grids @ _shift(0.5))[:, :2]
    sums = np.stack([cv2.integral(cv2.warpAffine(coverage, warp, (cells, cells), flags=flags)) for warp in warps])
    edges, costs = _best_edges(sums / 255, np.abs(np.linalg.det(grids)), alpha, max_outside, max_background)
    return upright_corners(edges) @ grids[:, :2, :2].transpose(0, 2, 1) + grids[:, None, :2, 2], costs


def _axes(angle: float) -> NDArray[np.float64]:
    return np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])


def _hull(mask: Mask) -> NDArray[np.float32] | None:
    """The convex hull of the pixels' squares."""
    left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
    if not width:
        return None
    pixels = np.ascontiguousarray(mask[top : top + height, left : left + width]).view(np.uint8)
    outlines, _ = cv2.findContours(pixels, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE, offset=(left, top))
    points = cv2.convexHull(np.concatenate(outlines)) + _UNIT_SQUARE
    return np.asarray(cv2.convexHull(points.reshape(-1, 2).astype(np.float32)), np.float32)[:, 0]


def _shift(offset: float) -> NDArray[np.float64]:
    return np.array([[1, 0, offset], [0, 1, offset], [0, 0, 1]])


def _coverage(mask: Mask, hull: NDArray[np.float32], side: int) -> tuple[NDArray, NDArray[np.float64]]:
    """The mask's box resized to `side` × `side`, from 0 to 255, and the matrix from the frame to its indices."""
    left, top, right, bottom = bounding_box(hull.astype(np.float64)).astype(int)
    pixels = mask[top:bottom, left:right] * np.uint8(255)
    x, y = side / (right - left), side / (bottom - top)
    to_edges = np.array([[x, 0, -x * left], [0, y, -y * top], [0, 0, 1]])
    return cv2.resize(pixels, (side, side), interpolation=cv2.INTER_AREA), _shift(-0.5) @ to_edges


def _grid(hull: NDArray[np.float32], angle: float, cells: int) -> NDArray[np.float64]:
    """The matrix that lays a square of `cells` × `cells` over the tightest rectangle around the hull at that angle."""
    axes = _axes(angle)
    along = hull @ axes
    low, high = along.min(axis=0), along.max(axis=0)
    return np.vstack([np.column_stack([axes * (high - low) / cells, axes @ low]), [0, 0, 1]])


def _best_edges(
    sums: NDArray, cell_areas: NDArray, alpha: float, max_outside: float, max_background: float
) -> tuple[NDArray, NDArray]:
    """Moves each edge in turn to its best place, in all integral images at once. Gives `xyxy` in cells, and costs."""
    count, places = len(sums), np.arange(sums.shape[1])
    each, total = np.arange(count)[:, None], sums[:, -1, -1:]
    edges = np.tile([0, 0, places[-1], places[-1]], (count, 1))
    # The limits tighten slowly, or the first edge to move would use up all that the box may leave out.
    for steepness, moving in product((0, 1, 100), (0, 2, 1, 3)):
        left, top, right, bottom = (places if side == moving else edges[:, side, None] for side in range(4))
        inside = sums[each, bottom, right] - sums[each, top, right] - sums[each, bottom, left] + sums[each, top, left]
        area = (right - left) * (bottom - top)
        outside, background = total - inside, area - inside
        # Each limit is a steep penalty, the first far steeper, so that it wins where both cannot be met.
        excess = 100 * np.maximum(outside - max_outside * total, 0) + np.maximum(background - max_background * area, 0)
        costs = np.where(area > 0, alpha * outside + background + steepness * excess, np.inf)
        edges[:, moving] = costs.argmin(axis=1)
    return edges, costs.min(axis=1) * cell_areas
