"""One frame's choices, and the masks and boxes that follow from them. Masks are made only if they are asked for."""

import time
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from lightning_vos.geometry.crops import MaskPatch
from lightning_vos.geometry.masks import Labels
from lightning_vos.geometry.rotated import Corners
from lightning_vos.tracking.box_rules import BoxRule, report
from lightning_vos.tracking.merge import OverlapRule, merge
from lightning_vos.tracking.records import (
    Choice,
    Frame,
    FrameResult,
    Look,
    ObjectResult,
    Prediction,
    Template,
    Trace,
)
from lightning_vos.tracking.stages import Segmenter


@dataclass(frozen=True)
class Target:
    """Each stage's state for one object, and the kind of box to report for it."""

    motion: Any
    search: Any
    detector: Any
    rescorer: Any
    segmenter: Any
    box_rule: BoxRule
    given_corners: Corners | None


@dataclass(frozen=True, eq=False)
class Output:
    """The Tracker's settings from the segmenter on, and its `seconds` by stage to add to."""

    segmenter: Segmenter | None
    overlap: OverlapRule
    seconds: dict[str, float]


@dataclass(eq=False)
class Decision:
    """What the Tracker believes of one frame. The frame's image must not change until `result` has been read.

    Attributes:
        choices: by id, without the segmenter's masks.
        templates: of the objects that were prompted in this frame.
        looks: for each of the others, its prediction and the look that was believed.
    """

    frame: Frame
    choices: dict[int, Choice]
    targets: dict[int, Target]
    templates: list[Template]
    looks: dict[int, tuple[Prediction, Look]]
    output: Output

    @cached_property
    def segmented(self) -> dict[int, Choice]:
        """The choices with their masks: the prompt's, or else the segmenter's, or else the detector's."""
        patches = {each.object_id: MaskPatch.from_mask(each.mask) for each in self.templates if each.mask is not None}
        wanted = [key for key, choice in self.choices.items() if choice.present and key not in patches]
        if self.output.segmenter is not None and wanted:
            began = time.perf_counter()
            states = [self.targets[key].segmenter for key in wanted]
            detections = [self.choices[key].detection for key in wanted]
            patches.update(zip(wanted, self.output.segmenter.segment(self.frame, states, detections), strict=True))
            self.output.seconds["segmenter"] += time.perf_counter() - began
        return {
            key: replace(choice, detection=replace(choice.detection, mask=patches[key])) if key in patches else choice
            for key, choice in self.choices.items()
        }

    @cached_property
    def result(self) -> FrameResult:
        choices, began = self.segmented, time.perf_counter()
        patches = {key: c.detection.mask for key, c in choices.items() if c.present and c.detection.mask}
        labels = merge(patches, self.frame.size, self.output.overlap)
        for template in self.templates:
            if template.mask is not None:
                labels[template.mask] = template.object_id
        objects = {key: replace(self._report(choices, key, labels), trace=self._trace(key)) for key in sorted(choices)}
        self.output.seconds["merge"] += time.perf_counter() - began
        return FrameResult(self.frame, labels, objects)

    def located(self, key: int) -> ObjectResult:
        """One object's box, as in `result`. Where that is the detector's own, no mask is made."""
        if self.targets[key].box_rule == "detector":
            return self._report(self.choices, key, None)
        return self.result.objects[key]

    def _report(self, choices: dict[int, Choice], key: int, labels: Labels | None) -> ObjectResult:
        target = self.targets[key]
        return report(choices[key], key, self.frame.size, labels, target.box_rule, target.given_corners)

    def _trace(self, key: int) -> Trace | None:
        if key not in self.looks:
            return None
        prediction, look = self.looks[key]
        believed = look.choice.detection if look.choice.present else None
        return Trace(prediction, look.region, [each.box for each in look.candidates if each is not believed])
