"""The rescorer of `fast`, `balanced` and `accurate`: a confidence that falls as the object leaves the frame."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lightning_vos.geometry import boxes
from lightning_vos.geometry.boxes import Box, Size
from lightning_vos.tracking.best_score import BestScore
from lightning_vos.tracking.records import Choice, Detection, Frame, Prediction

_EDGE = 2.0  # Pixels from the frame's edge within which a box counts as cut by it.


@dataclass
class LastWhole:
    """The object's width and height when it was last wholly in the frame, or when it was given."""

    sides: NDArray[np.float64]


def cut_sides(box: Box, size: Size) -> NDArray[np.bool_]:
    """Whether the frame's edge cuts the box's width, and its height."""
    touches = np.abs(box - boxes.whole(size)) < _EDGE
    return touches[:2] | touches[2:]


def share_in_view(box: Box, size: Size, sides: NDArray[np.float64]) -> float:
    """How much of an object is in the frame, if it still has the shape of those sides, and is no smaller."""
    zoom = boxes.extent(box) / np.maximum(sides, 1)
    return float((zoom / max(*zoom, 1))[cut_sides(box, size)].prod())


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
        return LastWhole(boxes.extent(detection.box))

    def choose(
        self,
        frame: Frame,
        states: Sequence[Any],
        candidates: Sequence[Sequence[Detection]],
        predictions: Sequence[Prediction],
    ) -> list[Choice]:
        choices = zip(states, super().choose(frame, states, candidates, predictions), strict=True)
        return [
            replace(choice, confidence=choice.confidence * share_in_view(choice.detection.box, frame.size, state.sides))
            for state, choice in choices
        ]

    def commit(self, frame: Frame, states: Sequence[Any], candidates: Sequence[Sequence[Detection]]) -> None:
        for state, found in zip(states, candidates, strict=True):
            best = max(found, key=lambda detection: detection.score, default=None)
            if best is not None and best.score > self.threshold and not cut_sides(best.box, frame.size).any():
                state.sides = boxes.extent(best.box)
