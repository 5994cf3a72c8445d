"""The Tracker's stages, as protocols. Any class with these methods plugs in by `class_path`.

    frame → camera → motion prior → search region → detector → rescorer → segmenter → merge objects
                          ↑_______________________________ commit ________________________|

A stage holds settings and weights only. What it knows about one object is a state of its own making, which `start`
returns and the Tracker hands back. Other methods take all of a frame's objects at once, as lists in the same order.
Proposing and choosing change no state, so they can be repeated with another search region.

Two optional attributes let masks wait, and let sweeps replay a stage from the cache: a detector whose `commit` does
nothing has `uses_commit = False`, and a motion prior that reads only boxes has `uses_masks = False`.
"""

from collections.abc import Generator, Sequence
from typing import Protocol, TypeAlias, TypeVar, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from lightning_vos.geometry.boxes import Box, Size
from lightning_vos.geometry.crops import MaskPatch
from lightning_vos.tracking.records import Choice, Detection, Frame, FrameResult, Look, Prediction, Template

State = TypeVar("State")

Homography: TypeAlias = NDArray[np.float64]
"""A 3×3 matrix that takes a point of the previous frame's background to the current frame."""

Search: TypeAlias = Generator[Box, Look, Look]
"""Yields regions, is sent what was found in each, and returns the look to believe."""

STILL: Homography = np.eye(3)
"""What a Tracker without a camera stage passes."""
STILL.flags.writeable = False


@runtime_checkable
class Camera(Protocol[State]):
    """Estimates the camera's motion, once a frame for all objects. Its state is the video's."""

    def start(self, frame: Frame) -> State: ...

    def advance(self, state: State, previous: FrameResult, frame: Frame) -> Homography:
        """The motion from the previous frame to this one. Called once a frame, and may change the state."""


@runtime_checkable
class MotionPrior(Protocol[State]):
    """Says where each object should be, from its past alone."""

    def start(self, detection: Detection) -> State: ...

    def predict(self, states: Sequence[State], camera: Homography) -> list[Prediction]: ...

    def commit(self, states: Sequence[State], camera: Homography, choices: Sequence[Choice]) -> None: ...


@runtime_checkable
class SearchRegion(Protocol[State]):
    """Says where to look. A region may reach past the frame. `search.OneLook` is a base for the simple ones."""

    def start(self, detection: Detection) -> State: ...

    def search(self, state: State, prediction: Prediction, size: Size) -> Search:
        """One object's search. Called once a frame, and may change the state. All objects' looks are batched."""


@runtime_checkable
class Detector(Protocol[State]):
    """Finds candidates for each object in its search region."""

    def start(self, frame: Frame, templates: Sequence[Template]) -> list[tuple[State, Detection]]:
        """Each new object's state, and its detection in this frame."""

    def propose(self, frame: Frame, states: Sequence[State], regions: Sequence[Box]) -> list[list[Detection]]:
        """Any number of candidates for each object."""

    def commit(self, frame: Frame, states: Sequence[State], choices: Sequence[Choice]) -> None: ...


@runtime_checkable
class Rescorer(Protocol[State]):
    """Says which candidate to believe, and whether the object is there at all."""

    def start(self, frame: Frame, detection: Detection) -> State: ...

    def choose(
        self,
        frame: Frame,
        states: Sequence[State],
        candidates: Sequence[Sequence[Detection]],
        predictions: Sequence[Prediction],
    ) -> list[Choice]: ...

    def commit(self, frame: Frame, states: Sequence[State], candidates: Sequence[Sequence[Detection]]) -> None: ...


@runtime_checkable
class Segmenter(Protocol[State]):
    """Makes the mask of each chosen detection."""

    def start(self, frame: Frame, template: Template) -> State: ...

    def segment(self, frame: Frame, states: Sequence[State], detections: Sequence[Detection]) -> list[MaskPatch]: ...


STAGES: dict[str, type] = {
    "camera": Camera,
    "motion": MotionPrior,
    "search": SearchRegion,
    "detector": Detector,
    "rescorer": Rescorer,
    "segmenter": Segmenter,
}
"""Each stage's name in a Tracker and in its YAML file."""
