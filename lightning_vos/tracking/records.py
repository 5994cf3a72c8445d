"""What goes into the Tracker, passes between its stages, and comes out.

Boxes are float `xyxy` on pixel edges, in the current frame. Images are RGB `uint8`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lightning_vos.geometry import boxes
from lightning_vos.geometry.boxes import Box, Size
from lightning_vos.geometry.crops import MaskPatch
from lightning_vos.geometry.masks import Image, Labels, Mask


@dataclass(frozen=True, eq=False)
class Frame:
    """One image, and how many came before it since the tracker was reset."""

    index: int
    image: Image

    @property
    def size(self) -> Size:
        return self.image.shape[1], self.image.shape[0]


@dataclass(frozen=True, eq=False)
class Unread:
    """Stands for an image of that size, which is decoded only if a stage looks at it."""

    size: Size
    read: Callable[[], Image]


class UnreadFrame(Frame):
    source: Unread

    def __init__(self, index: int, source: Unread) -> None:
        vars(self).update(index=index, source=source)

    @cached_property
    def image(self) -> Image:
        return self.source.read()

    @property
    def size(self) -> Size:
        return self.source.size


@dataclass(frozen=True, eq=False)
class Prompt:
    """Adds an object, or corrects the one that has this id. Give a box, a mask or both.

    Attributes:
        object_id: 1 to 254, the object's value in the result's labels.
        box: left, top, right and bottom edges in pixels.
        mask: true on the object, of the frame's height and width.
        frame: the frame that `Tracker.track` applies it to, counted from 0.
        corners: the four corners (4, 2) of a rotated box, as VOT gives it, beside the upright `box` around them.
    """

    object_id: int = 1
    box: ArrayLike | None = None
    mask: Mask | None = None
    frame: int = 0
    corners: NDArray[np.float64] | None = None


@dataclass(frozen=True, eq=False)
class Template:
    """A prompt that has been checked against its frame: the box has area, and lies inside."""

    object_id: int
    box: Box
    mask: Mask | None = None
    corners: NDArray[np.float64] | None = None


@dataclass(frozen=True, eq=False)
class Prediction:
    """Where a motion prior expects the object, before the frame is looked at.

    Attributes:
        box: the expected box.
        velocity: (x, y) in pixels a frame.
        missed: for how many frames in a row the object has been absent.
    """

    box: Box
    velocity: NDArray[np.float64]
    missed: int = 0


@dataclass(frozen=True, eq=False)
class Detection:
    """A candidate for an object.

    Attributes:
        score: from 0 to 1, how well it matches the object.
        evidence: whatever the detector needs back, should this candidate be committed.
    """

    box: Box
    score: float
    mask: MaskPatch | None = None
    evidence: Any = None

    @property
    def centre(self) -> NDArray[np.float64]:
        """The mask's centre of mass (PTS eq. 2), or the box's centre if there is no mask."""
        point = None if self.mask is None else self.mask.centre_of_mass
        return boxes.centre(self.box) if point is None else point


@dataclass(frozen=True, eq=False)
class Choice:
    """A rescorer's verdict. The detection is the best guess even where the object is judged absent."""

    detection: Detection
    confidence: float
    present: bool


@dataclass(frozen=True, eq=False)
class Look:
    """What the detector found in one region, and what the rescorer made of it."""

    region: Box
    candidates: list[Detection]
    choice: Choice

    @property
    def score(self) -> float:
        return self.choice.detection.score


@dataclass(frozen=True, eq=False)
class Trace:
    """How an object was looked for in one frame: for drawing, and for measuring the motion prior."""

    prediction: Prediction
    region: Box
    rejected: list[Box]


@dataclass(frozen=True, eq=False)
class ObjectResult:
    """One object in one frame.

    Attributes:
        box: always the best guess, also where `present` is false.
        confidence: from 0 to 1.
        corners: the four corners (4, 2) of the rotated box, if the tracker's `box_rule` makes one.
        trace: None in a frame where the object was prompted.
    """

    box: Box
    confidence: float
    present: bool
    corners: NDArray[np.float64] | None = None
    trace: Trace | None = None


@dataclass(frozen=True, eq=False)
class FrameResult:
    """Every object that has been added so far, by id, and their masks as one image of ids."""

    frame: Frame
    labels: Labels
    objects: dict[int, ObjectResult]
