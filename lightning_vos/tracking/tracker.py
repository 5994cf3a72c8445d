"""The one loop that every tracker is."""

import math
import time
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Literal

import numpy as np

from lightning_vos.errors import InputError
from lightning_vos.geometry.masks import Image
from lightning_vos.tracking.best_score import BestScore
from lightning_vos.tracking.box_rules import BoxRule, rule_for
from lightning_vos.tracking.decision import Decision, Output, Target
from lightning_vos.tracking.merge import OverlapRule
from lightning_vos.tracking.motion import StaticPrior
from lightning_vos.tracking.prompts import check_prompt
from lightning_vos.tracking.records import (
    Choice,
    Frame,
    FrameResult,
    Look,
    Prediction,
    Prompt,
    Template,
    Unread,
    UnreadFrame,
)
from lightning_vos.tracking.search import WholeFrame
from lightning_vos.tracking.stages import (
    STAGES,
    STILL,
    Camera,
    Detector,
    Homography,
    MotionPrior,
    Rescorer,
    SearchRegion,
    Segmenter,
)

MOST_WAITING_BYTES = 2**30


class Tracker:
    """Tracks and segments any number of objects, a frame at a time, in memory that does not grow with the video.

    Args:
        detector: finds candidates in a search region.
        camera: estimates the camera's motion. Without one, the camera counts as still.
        motion: predicts each object's place. Without one, where it was last seen.
        search: places the search regions. Without one, the whole frame.
        rescorer: chooses among the candidates. Without one, the best score.
        segmenter: makes the chosen detection's mask. Without one, the detector's mask.
        prompt: what a benchmark's first frame gives the tracker.
        box_rule: the reported box is the detector's, or the mask's: upright, of minimum area, or optimised as in PTS.
            `loose` is upright and holds the mask's blurred rim. `roomy` is optimised to leave out less. `prompted` is
            `roomy` if the prompt was rotated, and otherwise `loose`.
        overlap: which object gets a pixel that several claim.
    """

    def __init__(
        self,
        detector: Detector,
        camera: Camera | None = None,
        motion: MotionPrior | None = None,
        search: SearchRegion | None = None,
        rescorer: Rescorer | None = None,
        segmenter: Segmenter | None = None,
        prompt: Literal["box", "mask"] = "box",
        box_rule: BoxRule = "upright",
        overlap: OverlapRule = "surest",
    ) -> None:
        self.detector, self.camera, self.segmenter = detector, camera, segmenter
        self.motion: MotionPrior = motion or StaticPrior()
        self.search: SearchRegion = search or WholeFrame()
        self.rescorer: Rescorer = rescorer or BestScore()
        self.prompt, self.box_rule, self.overlap = prompt, box_rule, overlap
        self.seconds: dict[str, float] = defaultdict(float)
        self.reset()

    def reset(self) -> None:
        """Forget every object, ready for another video."""
        self._targets: dict[int, Target] = {}
        self._previous: Decision | None = None
        self._camera_state: Any = None

    def provenance(self) -> dict[str, Any]:
        """By stage, what decides the results besides the config: device, runtime and the weights' hashes."""
        stages = {name: getattr(self, name) for name in STAGES}
        return {name: stage.provenance() for name, stage in stages.items() if hasattr(stage, "provenance")}

    @property
    def reads_masks(self) -> bool:
        """Whether a stage before the segmenter may depend on earlier masks. If none does, masks can be made later."""
        by_stage = getattr(self.motion, "uses_masks", True), getattr(self.detector, "uses_commit", True)
        return self.camera is not None or any(by_stage)

    def track(self, images: Iterable[Image], prompts: Iterable[Prompt]) -> Iterator[FrameResult]:
        """Start over, and yield a result for each image, applying each prompt at its `frame`."""
        return (decision.result for decision in self.decisions(images, prompts))

    def step(self, image: Image, prompts: Sequence[Prompt] = ()) -> FrameResult:
        """Track every object into the next image. A prompt adds an object here, or starts its id afresh."""
        return self.decide(image, prompts).result

    def decisions(self, images: Iterable[Image | Unread], prompts: Iterable[Prompt]) -> Iterator[Decision]:
        """As `track`, before the masks. While the segmenter is being fine-tuned on another device, boxes run ahead."""
        by_frame = defaultdict(list)
        for prompt in prompts:
            by_frame[prompt.frame].append(prompt)
        self.reset()
        segmenter: Any = self.segmenter
        ahead = getattr(segmenter, "beside", False) and not self.reads_masks
        waiting: deque[Decision] = deque()
        count = 0
        for count, image in enumerate(images, start=1):
            own = image.copy() if ahead and isinstance(image, np.ndarray) else image  # The caller may reuse its buffer.
            waiting.append(self.decide(own, by_frame.pop(count - 1, ())))
            room = ahead and MOST_WAITING_BYTES // (3 * math.prod(waiting[0].frame.size))
            while waiting and (len(waiting) > room or not segmenter.busy()):
                yield waiting.popleft()
        yield from waiting
        if by_frame:
            raise InputError(f"a prompt is for frame {min(by_frame)}, but there are {count} frames, counted from 0")

    def decide(self, image: Image | Unread, prompts: Sequence[Prompt] = ()) -> Decision:
        """As `step`, before the masks."""
        frame = self._check_frame(image)
        templates = [check_prompt(prompt, frame.size) for prompt in prompts]
        if len({template.object_id for template in templates}) < len(templates):
            raise InputError(f"frame {frame.index} has two prompts for one object")

        self._mark = time.perf_counter()
        started, first_choices = self._start(frame, templates) if templates else ({}, {})
        camera = STILL if self.camera is None else self._camera_motion(self.camera, frame)
        followed = {key: target for key, target in self._targets.items() if key not in started}
        targets = list(followed.values())
        predictions = self.motion.predict([target.motion for target in targets], camera) if targets else []
        looks = self._find(frame, targets, predictions)
        choices = [look.choice for look in looks]
        everyone = followed | started
        decision = Decision(
            frame,
            dict(zip(followed, choices, strict=True)) | first_choices,
            everyone,
            templates,
            dict(zip(followed, zip(predictions, looks, strict=True), strict=True)),
            Output(self.segmenter, self.overlap, self.seconds),
        )
        if self.reads_masks:
            choices = [decision.segmented[key] for key in followed]
            self._mark = time.perf_counter()
        if targets:
            self.motion.commit([target.motion for target in targets], camera, choices)
            self.rescorer.commit(frame, [target.rescorer for target in targets], [look.candidates for look in looks])
            self.detector.commit(frame, [target.detector for target in targets], choices)
            self._charge("commit")
        self._targets, self._previous = everyone, decision
        return decision

    def _check_frame(self, image: Image | Unread) -> Frame:
        index = 0 if self._previous is None else self._previous.frame.index + 1
        if isinstance(image, Unread):
            return UnreadFrame(index, image)
        if not isinstance(image, np.ndarray) or image.dtype != np.uint8 or image.shape[2:] != (3,):
            raise InputError(f"frame {index} is not an RGB uint8 array of shape (height, width, 3)")
        frame = Frame(index, image)
        if self._previous is not None and frame.size != self._previous.frame.size:
            sizes = *frame.size, *self._previous.frame.size
            raise InputError("frame {} is {}×{}, but those before it are {}×{}".format(index, *sizes))
        return frame

    def _camera_motion(self, camera: Camera, frame: Frame) -> Homography:
        if self._previous is None:
            self._camera_state, motion = camera.start(frame), STILL
        else:
            motion = camera.advance(self._camera_state, self._previous.result, frame)
        self._charge("camera")
        return motion

    def _start(self, frame: Frame, templates: list[Template]) -> tuple[dict[int, Target], dict[int, Choice]]:
        targets, choices = {}, {}
        for template, (state, detection) in zip(templates, self.detector.start(frame, templates), strict=True):
            segmenter = None if self.segmenter is None else self.segmenter.start(frame, template)
            rescorer = self.rescorer.start(frame, detection)
            motion, search = self.motion.start(detection), self.search.start(detection)
            rule = rule_for(self.box_rule, template)
            targets[template.object_id] = Target(motion, search, state, rescorer, segmenter, rule, template.corners)
            choices[template.object_id] = Choice(detection, 1.0, present=True)
        self._charge("start")
        return targets, choices

    def _find(self, frame: Frame, targets: list[Target], predictions: list[Prediction]) -> list[Look]:
        """Runs every object's search to its end, in step, so that the detector sees their regions together."""
        searches = [self.search.search(t.search, p, frame.size) for t, p in zip(targets, predictions, strict=True)]
        wanted = {row: next(search) for row, search in enumerate(searches)}
        believed: dict[int, Look] = {}
        while wanted:
            self._charge("motion")
            rows, regions, wanted = [*wanted], [*wanted.values()], {}
            found = self.detector.propose(frame, [targets[row].detector for row in rows], regions)
            self._charge("detector")
            # Objects whose search is over come along with their choice, as it may explain another's candidate.
            settled = {row: [look.choice.detection] for row, look in believed.items() if look.choice.present}
            states, expected = zip(
                *((targets[row].rescorer, predictions[row]) for row in (*rows, *settled)), strict=True
            )
            choices = self.rescorer.choose(frame, states, [*found, *settled.values()], expected)
            self._charge("rescorer")
            for row, look in zip(rows, map(Look, regions, found, choices), strict=True):
                try:
                    wanted[row] = searches[row].send(look)
                except StopIteration as finished:
                    believed[row] = finished.value
        return [believed[row] for row in range(len(targets))]

    def _charge(self, stage: str) -> None:
        """Adds the time since the last mark to that stage's seconds."""
        now = time.perf_counter()
        self.seconds[stage] += now - self._mark
        self._mark = now
