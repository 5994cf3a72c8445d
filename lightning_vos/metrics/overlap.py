"""VOT's overlap, which counts pixels: corners are rounded, polygons filled, and both cut to the frame.

Nothing is drawn. A convex shape covers one span of each row, so all frames' rows are counted in a few array steps.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from lightning_vos.data.regions import Regions
from lightning_vos.geometry import boxes, rotated
from lightning_vos.geometry.boxes import Size

Array = NDArray[np.float64]

_REACH = 2**14  # Coordinates are cut to this, so that a box that has run away cannot exhaust memory.
_ROWS_AT_ONCE = 15_000  # Larger arrays would each be mapped afresh by the allocator.
_LAST_PIXEL = np.array([0, 0, 1, 1])
_NEXT = [1, 2, 3, 0]


def pixel_overlaps(first: Regions, second: Regions, size: Size | None) -> Array:
    """Intersection over union in each frame. Zero where either has no box. Without a size nothing is cut off."""
    ours, theirs = _pixel_corners(first), _pixel_corners(second)
    frame = np.array([-_REACH, -_REACH, _REACH, _REACH]) if size is None else boxes.whole(size)
    own, other = (boxes.intersection(rotated.bounding_box(each) + _LAST_PIXEL, frame) for each in (ours, theirs))
    overlaps = boxes.iou(own, other)
    slanted = np.flatnonzero((overlaps > 0) & ~(_is_upright(ours) & _is_upright(theirs)))
    convex = _is_convex(ours[slanted]) & _is_convex(theirs[slanted])
    windows = np.hstack([np.minimum(own, other)[:, :2], np.maximum(own, other)[:, 2:]])
    for index in slanted[~convex]:
        overlaps[index] = _drawn_overlap(ours[index], theirs[index], windows[index].astype(int))
    rest = slanted[convex]
    batches = np.cumsum(windows[rest, 3] - windows[rest, 1]) // _ROWS_AT_ONCE
    for batch in np.split(rest, np.flatnonzero(np.diff(batches)) + 1) if len(rest) else []:
        overlaps[batch] = _span_overlaps(ours[batch], theirs[batch], windows[batch])
    return overlaps


def _pixel_corners(regions: Regions) -> Array:
    """The indices of the corner pixels. A box's origin and sides are rounded, in single precision as in the toolkit."""
    xywh = boxes.to_xywh(regions.boxes.clip(-_REACH, _REACH)).astype(np.float32).round().astype(np.float64)
    xywh[(xywh[:, 2:] < 1).any(axis=1)] = np.nan
    upright = rotated.upright_corners(boxes.from_xywh(xywh - _LAST_PIXEL))
    polygons = regions.corners.clip(-_REACH, _REACH).astype(np.float32).round()
    return np.where(regions.polygon[:, None, None], polygons, upright)


def _is_upright(corners: Array) -> NDArray[np.bool_]:
    sides = corners[:, _NEXT] - corners
    return (sides.prod(axis=2) == 0).all(axis=1) & (sides[:, 0] == -sides[:, 2]).all(axis=1)


def _is_convex(corners: Array) -> NDArray[np.bool_]:
    sides = corners[:, _NEXT] - corners
    turns = sides[..., 0] * sides[:, _NEXT, 1] - sides[..., 1] * sides[:, _NEXT, 0]
    return turns.min(axis=1) * turns.max(axis=1) >= 0


def _span_overlaps(first: Array, second: Array, windows: Array) -> Array:
    heights = (windows[:, 3] - windows[:, 1]).astype(int)
    starts = np.cumsum(heights) - heights
    # Each frame gets its own stretch of one long axis of rows.
    origins = np.arange(len(windows), dtype=np.float64) * (4 * _REACH)
    rows = np.arange(heights.sum()) + np.repeat(origins + windows[:, 1] - starts, heights)
    limits = windows[:, 0].min(), windows[:, 2].max()
    (left, right), (other_left, other_right) = (_spans(each, origins, rows, *limits) for each in (first, second))

    def total(begin: Array, end: Array) -> Array:
        return np.add.reduceat(np.maximum(end - begin, 0), starts)

    shared = total(np.maximum(left, other_left), np.minimum(right, other_right))
    return shared / np.maximum(total(left, right) + total(other_left, other_right) - shared, 1)


def _spans(corners: Array, origins: Array, rows: Array, low: float, high: float) -> tuple[Array, Array]:
    """Each row's first column, and the one after its last. Both change linearly between the corners' rows."""
    levels = np.sort(corners[..., 1], axis=1)
    # Side first, so that the reductions run over whole arrays: (side, frame, level).
    x, y = corners.transpose(2, 1, 0)[..., None]
    rise = y[_NEXT] - y
    crossed = (levels - y) * (levels - y[_NEXT]) <= 0
    crossings = x + (levels - y) * (x[_NEXT] - x) / np.where(rise, rise, 1)
    knots = np.hstack([levels[:, :1] - 1, levels, levels[:, -1:] + 1]) + origins[:, None]
    ends = []
    for outside, pick, shift in ((2.0 * _REACH, np.min, 0), (-2.0 * _REACH, np.max, 1)):
        columns = np.full(knots.shape, outside)
        columns[:, 1:-1] = pick(np.where(crossed, crossings, outside), axis=0) + shift + 1e-7
        ends.append(np.floor(np.interp(rows, knots.ravel(), columns.ravel())))
    return np.maximum(ends[0], low), np.minimum(ends[1], high)


def _drawn_overlap(first: Array, second: Array, window: NDArray[np.int64]) -> float:
    """For the rare four corners that cross or cave in."""
    ours, theirs = np.zeros((2, *boxes.extent(window)[::-1]), np.uint8)  # type: ignore[arg-type]
    for canvas, corners in ((ours, first), (theirs, second)):
        cv2.fillPoly(canvas, [(corners - window[:2]).astype(np.int32)], [1])
    return int(np.count_nonzero(ours & theirs)) / max(int(np.count_nonzero(ours | theirs)), 1)
