"""Which box a result reports."""

from typing import Literal, TypeAlias

import numpy as np

from lightning_vos.geometry import boxes, crops, masks, rotated
from lightning_vos.geometry.boxes import Box, Size
from lightning_vos.geometry.crops import MaskPatch
from lightning_vos.geometry.masks import Labels, Mask
from lightning_vos.tracking.records import Choice, ObjectResult, Template

BoxRule: TypeAlias = Literal["detector", "upright", "loose", "min_area", "optimised", "roomy", "prompted"]

# A rim is what has a logit above this. It counts if it adds at most that share to the mask's area.
_RIM, _THICKEST = -2.0, 0.25
# It moves an edge by at most this share of the box's side, and only in a box that is that many pixels long.
_REACH, _SHORTEST = 0.08, 64


def with_rim(box: Box, patch: MaskPatch) -> Box:
    """A mask's box, grown over the blur at the mask's edge, as people draw it.

    A thick rim is no blur but a neighbouring part, and around a small object people draw none.
    """
    faint, sides = MaskPatch(patch.logits - np.float32(_RIM), patch.region), boxes.extent(box)
    thick = np.count_nonzero(faint.logits > 0) > (1 + _THICKEST) * np.count_nonzero(patch.logits > 0)
    if faint.box is None or thick or sides.max() < _SHORTEST:
        return box
    outwards = np.array([-1, -1, 1, 1])
    return box + outwards * np.clip(outwards * (faint.box - box), 0, _REACH * np.tile(sides, 2))


def rule_for(rule: BoxRule, template: Template) -> BoxRule:
    """`prompted` gives the kind of box that the object was given by: rotated, or upright."""
    if rule != "prompted":
        return rule
    return "loose" if template.corners is None else "roomy"


def _rotated(mask: Mask, rule: BoxRule, given: rotated.Corners | None) -> rotated.Corners | None:
    if rule != "roomy":
        return rotated.min_area_corners(mask) if rule == "min_area" else rotated.optimised_corners(mask)
    return rotated.roomy_corners(mask, 0.0 if given is None else rotated.angle_of(given))


def report(
    choice: Choice,
    object_id: int,
    size: Size,
    labels: Labels | None,
    rule: BoxRule,
    given: rotated.Corners | None = None,
) -> ObjectResult:
    """The choice as a result, with the box of its merged mask, or the detector's if it has no pixel.

    Args:
        given: the prompt's corners, if it had any.
    """
    box, corners, patch = boxes.clip(choice.detection.box, size), None, choice.detection.mask
    support = None if rule == "detector" or patch is None else patch.support(size)
    if patch is not None and support is not None and labels is not None:
        mask, origin = labels[crops.window(support)] == object_id, support[:2]
        if (upright := masks.box_of(mask)) is not None:
            box = upright + np.tile(origin, 2)
            if rule == "loose":
                box = boxes.clip(with_rim(box, patch), size)
            elif rule != "upright":
                corners = np.asarray(_rotated(mask, rule, given)) + origin
    return ObjectResult(box, choice.confidence, choice.present, corners)
