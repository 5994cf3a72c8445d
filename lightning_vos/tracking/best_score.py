"""The simplest rescorer."""

from collections.abc import Sequence

from lightning_vos.tracking.records import Choice, Detection, Frame, Prediction


class BestScore:
    """Believes the candidate with the highest score.

    Args:
        threshold: the object is absent unless that score is above this.
    """

    def __init__(self, threshold: float = 0.0) -> None:
        self.threshold = threshold

    def start(self, frame: Frame, detection: Detection) -> None:
        """There is nothing to remember."""

    def choose(
        self,
        frame: Frame,
        states: Sequence[None],
        candidates: Sequence[Sequence[Detection]],
        predictions: Sequence[Prediction],
    ) -> list[Choice]:
        best = [
            max(found, key=lambda detection: detection.score, default=Detection(prediction.box, 0.0))
            for found, prediction in zip(candidates, predictions, strict=True)
        ]
        return [Choice(detection, detection.score, detection.score > self.threshold) for detection in best]

    def commit(self, frame: Frame, states: Sequence[None], candidates: Sequence[Sequence[Detection]]) -> None:
        """There is nothing to remember."""
