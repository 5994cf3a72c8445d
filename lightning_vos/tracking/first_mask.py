"""Turning the user's box into the mask that every later frame inherits."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from lightning_vos.geometry import boxes, crops, masks
from lightning_vos.geometry.boxes import Box, Size
from lightning_vos.geometry.crops import MaskPatch, with_margin
from lightning_vos.networks.sam.graphs import SamGraphs
from lightning_vos.tracking.records import Frame, Template

# Answers this close to the best in quality are taken to be parts of the same thing.
_AS_GOOD = 0.9
# A mask whose own box has a lower IoU with the user's is some other thing inside that box.
_LEAST_FIT = 0.5
# How far a mask may reach past the box, as a share of its mean side: a box drawn by hand cuts a little off.
_SLACK = 0.05


@dataclass(frozen=True, eq=False)
class Answer:
    """One of the decoder's masks for a box, its predicted IoU, and its object pointer."""

    mask: MaskPatch
    iou: float
    pointer: Tensor

    def fit(self, box: Box) -> float:
        """The IoU of the mask's own box with the one that was asked for."""
        return 0.0 if self.mask.box is None else float(boxes.iou(self.mask.box, box))

    def quality(self, box: Box) -> float:
        return self.iou * self.fit(box)


def combine(views: Sequence[Sequence[Answer]], box: Box, size: Size) -> MaskPatch:
    """The whole of what the box holds: in each view the union of the best answers, and then the mean over views.

    Answers that do not fit the box are left out. If none fits, the mask is the box itself.
    """
    region = with_margin(box, _SLACK, size, least=0)
    fitting = [[answer for answer in view if answer.fit(box) >= _LEAST_FIT] for view in views]
    unions: list[NDArray[np.float32]] = []
    for view in filter(None, fitting):
        best = max(answer.quality(box) for answer in view)
        unions.append(np.max([a.mask.logits_in(region) for a in view if a.quality(box) >= _AS_GOOD * best], axis=0))
    for logits in [np.mean(unions, axis=0), *unions] if unions else []:
        mask = MaskPatch(logits, region)
        if mask.box is not None and boxes.iou(mask.box, box) >= _LEAST_FIT:
            return mask
    return MaskPatch(np.full((1, 1), crops.CERTAIN), crops.snap(box))


def ask(sam: SamGraphs, frame: Frame, box: Box, region: Box) -> list[Answer]:
    """The decoder's four answers for a box, seeing a region of whole pixels."""
    prompt = torch.from_numpy(crops.into_region(box, region)).float()[None]
    logits, ious, pointers, _ = sam.box_decoder(*sam.encode(frame.image, [region]), prompt)
    parts = zip(logits[0].cpu().numpy(), ious[0].tolist(), pointers[0], strict=True)
    return [Answer(MaskPatch(cells, region), iou, pointer) for cells, iou, pointer in parts]


class FirstMask:
    """Asks SAM 2.1 about a box with several amounts of context, and keeps what agrees with the box.

    Args:
        sams: at the size to make masks at. Each is asked, and the object pointer is the first one's.
        margins: one view for each, as in `with_margin`.
    """

    def __init__(self, sams: Sequence[SamGraphs], margins: Sequence[float] = (0.2, 0.8)) -> None:
        self.sams, self.margins = sams, margins

    def __call__(self, frame: Frame, template: Template) -> tuple[MaskPatch, Tensor]:
        """The object's mask, which is the template's own if it has one, and an object pointer for it."""
        box, (sam, *others) = template.box, self.sams
        if template.mask is not None:
            given = masks.box_of(template.mask)
            assert given is not None
            answers = ask(sam, frame, given, with_margin(given, self.margins[0], frame.size))
            return MaskPatch.from_mask(template.mask), max(answers, key=lambda a: a.quality(given)).pointer

        regions = np.unique([with_margin(box, margin, frame.size) for margin in self.margins], axis=0)
        views = [ask(sam, frame, box, region) for region in regions]
        if max(answer.fit(box) for view in views for answer in view) < _LEAST_FIT:
            views.append(ask(sam, frame, box, boxes.whole(frame.size)))
        best = max((answer for view in views for answer in view), key=lambda answer: answer.quality(box))
        views += [ask(other, frame, box, region) for other in others for region in regions]
        return combine(views, box, frame.size), best.pointer
