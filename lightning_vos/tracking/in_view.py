"""The rescorer of `fast`, `balanced` and `accurate`: which mask to believe, and how much of it is in the frame."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lightning_vos.geometry import boxes
from lightning_vos.geometry.boxes import Box, Size
from lightning_vos.geometry.crops import MaskPatch
from lightning_vos.tracking.records import Choice, Detection, Frame, Prediction
from lightning_vos.tracking.rivals import choose_jointly

_EDGE = 2.0  # Pixels from the frame's edge within which a box counts as cut by it.
_BROADEST = 0.7  # The share of its confidence that an object loses when it is cut at its full breadth.
# A frame's weight in the usual size: if size leaves its best-scoring candidate the best, and if it does not.
_UNDISPUTED, _DISPUTED = 0.3, 0.1
_LEAST_STEADY = 0.6  # An unusual size leaves a candidate this share of its merit, beside the most usual one.


@dataclass
class Shape:
    """The object's width and height, as given and then from the frames that it was wholly in.

    Attributes:
        last: in the latest of those frames.
        usual: their running geometric mean.
    """

    last: NDArray[np.float64]
    usual: NDArray[np.float64]
    ever_whole: bool


def usualness(sides: NDArray[np.float64], usual: NDArray[np.float64]) -> NDArray[np.float64]:
    """The IoU of boxes (N, 2) with the usual one about the same centre, divided by their growth in area.

    Growth counts twice, as a part that takes in its whole seldom comes back, while a hidden object does.
    """
    areas, common = sides.prod(axis=-1), np.minimum(sides, usual).prod(axis=-1)
    return common / (areas + usual.prod() - common) / np.maximum(areas / usual.prod(), 1)


def cut_sides(box: Box, size: Size) -> NDArray[np.bool_]:
    """Whether the frame's edge cuts the box's width, and its height."""
    touches = np.abs(box - boxes.whole(size)) < _EDGE
    return touches[:2] | touches[2:]


def share_in_view(box: Box, size: Size, sides: NDArray[np.float64]) -> float:
    """How much of an object is in the frame, if it still has the shape of those sides, and is no smaller."""
    zoom = boxes.extent(box) / np.maximum(sides, 1)
    return float((zoom / max(*zoom, 1))[cut_sides(box, size)].prod())


def cut_width(mask: MaskPatch, size: Size) -> float:
    """The longest stretch of a frame's edge that the mask covers, as a share of its own breadth along that edge."""
    cells, on_edge = mask.logits > 0, np.abs(mask.region - boxes.whole(size)) < 1
    covered = np.array([edge.sum() for edge in (cells[:, 0], cells[0], cells[:, -1], cells[-1])])
    breadths = np.tile([cells.any(axis=1).sum(), cells.any(axis=0).sum()], 2)
    return float((on_edge * covered / np.maximum(breadths, 1)).max())


def _in_view(detection: Detection, size: Size, state: Shape) -> float:
    """An object that is cut where it is broadest is mostly outside. One that has only been seen cut is not leaving."""
    width = cut_width(detection.mask, size) if detection.mask is not None and state.ever_whole else 0.0
    return share_in_view(detection.box, size, state.last) * (1 - _BROADEST * width**4)


class BestInView:
    """Chooses by score, place, size and the other objects, and scales the confidence by the object's share in view.

    A detector is as sure of the last sliver of an object as of the whole, though a box around it says little.

    Args:
        threshold: the object is absent unless the chosen candidate's score is above this.
        motion: in choosing, the share of its score that a candidate earns by its IoU with the predicted box.
        steadiness: in choosing, a score is multiplied by `usualness` to this power, unless the frame's edge cuts the
            best candidate.
        rivalry: in choosing, what two objects lose from their scores if one's mask holds all of the other's.
    """

    def __init__(
        self, threshold: float = 0.0, motion: float = 0.0, steadiness: float = 0.0, rivalry: float = 0.0
    ) -> None:
        if not 0 <= motion < 1:
            raise ValueError(f"motion must be at least 0 and below 1, not {motion}")
        if min(steadiness, rivalry) < 0:
            raise ValueError("steadiness and rivalry cannot be negative")
        self.threshold, self.motion, self.steadiness, self.rivalry = threshold, motion, steadiness, rivalry

    def start(self, frame: Frame, detection: Detection) -> Shape:
        sides = np.maximum(boxes.extent(detection.box), 1)
        return Shape(sides, sides, not cut_sides(detection.box, frame.size).any())

    def choose(
        self,
        frame: Frame,
        states: Sequence[Shape],
        candidates: Sequence[Sequence[Detection]],
        predictions: Sequence[Prediction],
    ) -> list[Choice]:
        offered = [found or [Detection(p.box, 0.0)] for found, p in zip(candidates, predictions, strict=True)]
        merits = [self._merits(*each, frame.size) for each in zip(states, offered, predictions, strict=True)]
        return [
            Choice(best, best.score * _in_view(best, frame.size, state), best.score > self.threshold)
            for state, best in zip(states, choose_jointly(offered, merits, self.rivalry), strict=True)
        ]

    def commit(self, frame: Frame, states: Sequence[Shape], candidates: Sequence[Sequence[Detection]]) -> None:
        """Follows the best score and not the choice, so that a size which the detector insists on becomes usual."""
        for state, found in zip(states, candidates, strict=True):
            places, scores = _columns(found)
            if found and scores.max() > self.threshold and not cut_sides(places[scores.argmax()], frame.size).any():
                disputed = (scores * self._steady(state, places)).argmax() != scores.argmax()
                state.last, state.ever_whole = np.maximum(boxes.extent(places[scores.argmax()]), 1), True
                state.usual = state.usual * (state.last / state.usual) ** (_DISPUTED if disputed else _UNDISPUTED)

    def _merits(
        self, state: Shape, found: Sequence[Detection], prediction: Prediction, size: Size
    ) -> NDArray[np.float64]:
        places, scores = _columns(found)
        merits = scores * (1 - self.motion * (1 - boxes.iou(places, prediction.box)))
        return merits if cut_sides(places[scores.argmax()], size).any() else merits * self._steady(state, places)

    def _steady(self, state: Shape, places: NDArray[np.float64]) -> NDArray[np.float64]:
        factors = usualness(np.maximum(boxes.extent(places), 1), state.usual) ** self.steadiness
        return np.maximum(factors / factors.max(), _LEAST_STEADY)


def _columns(found: Sequence[Detection]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    return np.array([each.box for each in found]), np.array([each.score for each in found])
