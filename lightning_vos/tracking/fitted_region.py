"""The search of `fast`, `balanced` and `accurate`: one tight look, and more only where that leaves doubt."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lightning_vos.geometry import boxes, crops
from lightning_vos.geometry.boxes import Box, Size
from lightning_vos.tracking.in_view import cut_sides
from lightning_vos.tracking.records import Detection, Look, Prediction
from lightning_vos.tracking.stages import Search

# Factors on a region's sides: where the object was last seen while it is absent, and for a wider look.
_WAITING, _WIDER = 1.5, 2.0
# By how much a look elsewhere must score higher to be believed, and by how much a better fitted one may score lower.
_GAIN, _LOSS = 0.1, 0.05


@dataclass
class Trail:
    """The object's box when it was last wholly in the frame, and for how many frames in a row it has been in doubt."""

    box: Box
    doubted: int = 0


def tiles(sides: NDArray[np.float64], overlap: NDArray[np.float64], size: Size) -> NDArray[np.float64]:
    """Boxes (N, 4) of those sides that cover the frame, and overlap by that much or by half."""
    sides = np.minimum(sides, size)
    counts = np.ceil((size - sides) / np.maximum(sides - overlap, sides / 2)).astype(int) + 1
    lows = np.stack(np.meshgrid(*map(np.linspace, (0, 0), size - sides, counts)), axis=-1).reshape(-1, 2)
    return np.hstack([lows, lows + sides])


class FittedRegion:
    """A rectangle of the object's own shape, for a detector that spends its pixels on whatever it is given.

    If the best score there is doubtful, it looks once more: wider in the first such frame, and then at the whole
    frame and at its tiles in turn, nearest first. If what it believes runs into its region's edge, or fits the region
    badly, it takes a last look around that. So a frame costs one look, and at most three.

    Args:
        margin: added on each side, as a share of the mean of the object's width and height.
        lead: frames of the object's velocity added on each side.
        least: the smallest width and height, in pixels.
        doubt: a score below this is doubtful.
        tile: a tile's sides, in units of the region's. Without one, only the whole frame is searched.
        refit: a region fits badly if its IoU with the one around the found object is below this.
    """

    def __init__(
        self,
        margin: float = 0.3,
        lead: float = 1.0,
        least: float = 200.0,
        doubt: float = 0.5,
        tile: float | None = 2.5,
        refit: float = 0.7,
    ) -> None:
        if min(margin, lead, least) < 0:
            raise ValueError("margin, lead and least cannot be negative")
        if tile is not None and tile < 1:
            raise ValueError(f"tile must be at least 1, not {tile}")
        self.margin, self.lead, self.least = margin, lead, least
        self.doubt, self.tile, self.refit = doubt, tile, refit

    def start(self, detection: Detection) -> Trail:
        return Trail(detection.box)

    def search(self, state: Trail, prediction: Prediction, size: Size) -> Search:
        sides = self._sides(prediction.box, self.lead * np.abs(prediction.velocity))
        look = yield _inside(prediction.box, sides * (_WAITING if prediction.missed else 1), size)
        if look.score >= self.doubt and look.choice.present:
            state.doubted = 0
        else:
            region = self._elsewhere(state, size) if state.doubted else _inside(look.region, sides * _WIDER, size)
            state.doubted += 1
            if not np.allclose(region, look.region, atol=1):
                other = yield region
                if other.choice.present and (not look.choice.present or _outdoes(other, look, state.box)):
                    look = other
        if look.choice.present:
            look = yield from self._settle(look, size)
            if not cut_sides(look.choice.detection.box, size).any():
                state.box = look.choice.detection.box
        return look

    def _sides(self, box: Box, lead: NDArray[np.float64] | float = 0.0) -> NDArray[np.float64]:
        own = boxes.extent(box)
        return np.maximum(own + 2 * (self.margin * own.mean() + lead), max(self.least, 1))

    def _elsewhere(self, state: Trail, size: Size) -> Box:
        if self.tile is None:
            return boxes.whole(size)
        places = tiles(self.tile * self._sides(state.box), boxes.extent(state.box), size)
        nearest = np.abs(boxes.centre(places) - boxes.centre(state.box)).sum(axis=1).argsort(kind="stable")
        turn = (state.doubted - 1) % (len(places) + 1)
        return places[nearest[turn - 1]] if turn else boxes.whole(size)

    def _settle(self, look: Look, size: Size) -> Search:
        """A look that holds all of the object, and not much else."""
        region, box = look.region, look.choice.detection.box
        touched = np.abs(crops.into_region(box, region) - [0, 0, 1, 1]) < 0.01
        cut = touched & (np.abs(region - boxes.whole(size)) >= 1)
        if cut.any():
            step = np.tile(boxes.extent(region), 2) * (_WIDER - 1) / 2
            wider = yield boxes.clip(region + cut * step * [-1, -1, 1, 1], size)
            return wider if wider.choice.present else look
        fitted = _inside(box, self._sides(box), size)
        if boxes.iou(fitted, region) >= self.refit:
            return look
        closer = yield fitted
        return closer if closer.choice.present and closer.score > look.score - _LOSS else look


def _outdoes(other: Look, look: Look, last: Box) -> bool:
    """A wider look scores the whole higher than a part, so a box of another size than the last counts for less."""
    found = other.choice.detection.box
    alike = boxes.iou(found, boxes.around(boxes.centre(found), boxes.extent(last)))
    return bool(other.score * np.sqrt(alike) > look.score + _GAIN)


def _inside(box: Box, sides: NDArray[np.float64], size: Size) -> Box:
    return crops.slide_inside(boxes.around(boxes.centre(box), sides), size)
