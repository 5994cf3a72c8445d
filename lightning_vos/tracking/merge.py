"""Joining the objects' masks into one image of ids."""

from collections.abc import Mapping
from typing import Literal, TypeAlias

import numpy as np

from lightning_vos.geometry import crops
from lightning_vos.geometry.boxes import Size
from lightning_vos.geometry.crops import MaskPatch
from lightning_vos.geometry.masks import Labels

OverlapRule: TypeAlias = Literal["surest", "smallest", "surest_for_size"]


def merge(patches: Mapping[int, MaskPatch], size: Size, rule: OverlapRule) -> Labels:
    """A contested pixel goes to the highest logit, the smallest mask (BoLTVOS), or the highest logit over its area."""
    labels = np.zeros(size[::-1], dtype=np.uint8)
    strongest = np.zeros(labels.shape, dtype=np.float32)
    for object_id, patch in patches.items():
        if (support := patch.support(size)) is None:
            continue
        claim, window = patch.logits_in(support), crops.window(support)
        if rule != "surest":
            strength = claim > 0 if rule == "smallest" else claim
            claim = np.divide(strength, np.count_nonzero(claim > 0) + 1, dtype=np.float32)
        np.copyto(labels[window], np.uint8(object_id), where=claim > strongest[window])
        if len(patches) > 1:
            np.maximum(strongest[window], claim, out=strongest[window])
    return labels
