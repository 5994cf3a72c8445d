"""Objects in one video explain each other's pixels: of two that touch, neither should be believed to hold the other."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from lightning_vos.geometry import boxes
from lightning_vos.tracking.records import Detection

_CELLS = 32, 32
_ROUNDS = 3


def shared(first: Detection, second: Detection) -> float:
    """How much of the smaller mask is in the other too. Without masks, nothing is."""
    common = boxes.intersection(first.box, second.box)
    if first.mask is None or second.mask is None or not boxes.area(common):
        return 0.0
    both = (first.mask.logits_in(common, _CELLS) > 0) & (second.mask.logits_in(common, _CELLS) > 0)
    return min(float(both.mean() * boxes.area(common)) / max(min(first.mask.area, second.mask.area), 1), 1.0)


def choose_jointly(
    candidates: Sequence[Sequence[Detection]], merits: Sequence[NDArray[np.float64]], cost: float
) -> list[Detection]:
    """One of each object's candidates, for a high sum of merits less `cost` times what each pair has `shared`.

    Each pair of objects that touch takes its best two candidates in turn, while the other objects keep theirs.
    """
    chosen, pairs = [int(each.argmax()) for each in merits], _touching(candidates) if cost else []
    costs: dict[int, dict[int, NDArray[np.float64]]] = defaultdict(dict)
    for i, j in pairs:
        costs[i][j] = cost * np.array([[shared(a, b) for b in candidates[j]] for a in candidates[i]])
        costs[j][i] = costs[i][j].T

    def left(i: int, partner: int) -> NDArray[np.float64]:
        return merits[i] - sum(table[:, chosen[other]] for other, table in costs[i].items() if other != partner)

    for i, j in pairs * _ROUNDS:
        totals = left(i, j)[:, None] + left(j, i) - costs[i][j]
        chosen[i], chosen[j] = divmod(int(totals.argmax()), totals.shape[1])
    return [found[index] for found, index in zip(candidates, chosen, strict=True)]


def _touching(candidates: Sequence[Sequence[Detection]]) -> list[list[int]]:
    """The pairs of objects for which the boxes around all their candidates overlap."""
    each = [np.array([detection.box for detection in found]) for found in candidates]
    hulls = np.array([[*own[:, :2].min(axis=0), *own[:, 2:].max(axis=0)] for own in each])
    return list(np.argwhere(np.triu(boxes.area(boxes.intersection(hulls[:, None], hulls)), 1)).tolist())
