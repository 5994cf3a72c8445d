"""Search regions: where the detector looks."""

from abc import ABC, abstractmethod

import numpy as np
from numpy.typing import NDArray

from lightning_vos.geometry import boxes, crops
from lightning_vos.geometry.boxes import Box, Size
from lightning_vos.tracking.records import Detection, Prediction
from lightning_vos.tracking.stages import Search


def context_side(box: Box) -> float:
    """The side of a square that holds the box with its context: `sqrt((w + p)(h + p))` of PTS eq. 7."""
    sides = boxes.extent(box)
    return float(np.sqrt((sides + sides.mean()).prod()))


class OneLook(ABC):
    """Looks once in each frame, and remembers nothing."""

    @abstractmethod
    def place(self, prediction: Prediction, size: Size) -> Box: ...

    def start(self, detection: Detection) -> None:
        return None

    def search(self, state: None, prediction: Prediction, size: Size) -> Search:
        return (yield self.place(prediction, size))


class WholeFrame(OneLook):
    """Always the whole frame."""

    def place(self, prediction: Prediction, size: Size) -> Box:
        return boxes.whole(size)


class GrowingRegion(OneLook):
    """A region around the prediction, which grows to the whole frame while the object is absent."""

    def __init__(self, growth: float) -> None:
        if growth < 1:
            raise ValueError(f"growth must be at least 1, not {growth}")
        self.growth = growth

    @abstractmethod
    def sides(self, prediction: Prediction) -> NDArray[np.float64]:
        """Width and height in pixels, while the object is being seen."""

    def place(self, prediction: Prediction, size: Size) -> Box:
        middle, sides = np.clip(boxes.centre(prediction.box), 0, size), self.sides(prediction)
        if not prediction.missed:
            return boxes.around(middle, sides)
        factor = np.exp(min(prediction.missed * np.log(self.growth), np.log(max(size))))
        return crops.slide_inside(boxes.around(middle, sides * factor), size)


class FixedRegion(GrowingRegion):
    """SiamMask's square: PTS eq. 7 with a constant `k`.

    Args:
        k: the side, in units of the object's side with its context.
        growth: factor on the side for each frame that the object has been absent.
    """

    def __init__(self, k: float = 2.0, growth: float = 1.5) -> None:
        super().__init__(growth)
        if k <= 0:
            raise ValueError(f"k must be above 0, not {k}")
        self.k = k

    def sides(self, prediction: Prediction) -> NDArray[np.float64]:
        return np.full(2, self.k * context_side(prediction.box))


class AdaptiveRegion(GrowingRegion):
    """PTS's square, whose `k` goes from 1 to 3 with the object's speed (eq. 7–8).

    Args:
        threshold: `T`, the speed in pixels a frame at which `k` is 2.
        growth: factor on the side for each frame that the object has been absent.
    """

    def __init__(self, threshold: float = 5.0, growth: float = 1.5) -> None:
        super().__init__(growth)
        self.threshold = threshold

    def sides(self, prediction: Prediction) -> NDArray[np.float64]:
        k = 2 + np.tanh((np.linalg.norm(prediction.velocity) - self.threshold) / 2)  # 1 + 2·sigmoid, without overflow
        return np.full(2, k * context_side(prediction.box))
