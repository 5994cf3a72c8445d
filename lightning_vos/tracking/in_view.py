"""The rescorer of `fast`, `balanced` and `accurate`: a confidence that falls as the object leaves the frame."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lightning_vos.geometry import boxes
from lightning_vos.geometry.boxes import Box, Size
from lightning_vos.geometry.crops import MaskPatch
from lightning_vos.tracking.best_score import BestScore
from lightning_vos.tracking.records import Choice, Detection, Frame, Prediction

_EDGE = 2.0  # Pixels from the frame's edge within which a box counts as cut by it.
_BROADEST = 0.7  # The share of its confidence that an object loses when it is cut at its full breadth.


@dataclass
class LastWhole:
    """The object's width and height when it was last wholly in the frame, or when it was given."""

    sides: NDArray[np.float64]
    ever_whole: bool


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


def _in_view(detection: Detection, size: Size, state: LastWhole) -> float:
    """An object that is cut where it is broadest is mostly outside. One that has only been seen cut is not leaving."""
    width = cut_width(detection.mask, size) if detection.mask is not None and state.ever_whole else 0.0
    return share_in_view(detection.box, size, state.sides) * (1 - _BROADEST * width**4)


class BestInView(BestScore):
    """Chooses by score and by the prediction, and multiplies the confidence by the object's share in the frame.

    A detector is as sure of the last sliver of an object as of the whole, though a box around it says little.

    Args:
        threshold: the object is absent unless the chosen candidate's score is above this.
        motion: in choosing, the share of its score that a candidate earns by its IoU with the predicted box.
    """

    def __init__(self, threshold: float = 0.0, motion: float = 0.0) -> None:
        super().__init__(threshold)
        if not 0 <= motion < 1:
            raise ValueError(f"motion must be at least 0 and below 1, not {motion}")
        self.motion = motion

    def merit(self, detection: Detection, prediction: Prediction) -> float:
        return detection.score * (1 - self.motion * (1 - float(boxes.iou(detection.box, prediction.box))))

    def start(self, frame: Frame, detection: Detection) -> Any:
        return LastWhole(boxes.extent(detection.box), not cut_sides(detection.box, frame.size).any())

    def choose(
        self,
        frame: Frame,
        states: Sequence[Any],
        candidates: Sequence[Sequence[Detection]],
        predictions: Sequence[Prediction],
    ) -> list[Choice]:
        choices = zip(states, super().choose(frame, states, candidates, predictions), strict=True)
        return [
            replace(choice, confidence=choice.confidence * _in_view(choice.detection, frame.size, state))
            for state, choice in choices
        ]

    def commit(self, frame: Frame, states: Sequence[Any], candidates: Sequence[Sequence[Detection]]) -> None:
        for state, found in zip(states, candidates, strict=True):
            best = max(found, key=lambda detection: detection.score, default=None)
            if best is not None and best.score > self.threshold and not cut_sides(best.box, frame.size).any():
                state.sides, state.ever_whole = boxes.extent(best.box), True
