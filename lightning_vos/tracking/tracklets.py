"""BoLTVOS's eq. 1–4 as an online dynamic programme. `rescoring.py` makes a stage of it.

A tracklet's predecessors have all ended when it starts, so the best hypothesis that leads to it is settled then, and
only its score is kept. Boxes are in units of the frame's diagonal. A step is on plain floats: a frame has so few
detections that NumPy's calls would take most of a sweep's time.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import NamedTuple, TypeAlias

import numpy as np

from lightning_vos.geometry import boxes

Edges: TypeAlias = tuple[float, float, float, float]
"""A box's left, top, right and bottom."""

_TOTAL = attrgetter("total")


class Tracklet(NamedTuple):
    """A run of detections in consecutive frames.

    Attributes:
        total: eq. 3 of the best hypothesis that ends with it; −inf if it began beside the first frame's tracklet.
        length: in frames.
    """

    last: Edges
    total: float
    length: int


class Tracklets(NamedTuple):
    """Those that may still matter.

    Attributes:
        running: one for each detection of the latest frame, in their order.
        finished: the best first.
        prune_at: how many finished ones may gather before the next pruning.
    """

    running: list[Tracklet]
    finished: list[Tracklet]
    prune_at: int = 24

    @classmethod
    def starting_from(cls, box: Edges) -> "Tracklets":
        return cls([Tracklet(box, 0.0, 1)], [])

    @property
    def best(self) -> Tracklet:
        """The end of the best hypothesis. A running one wins a tie."""
        return max(self.running + self.finished[:1], key=_TOTAL)


def ff_ratio(first: Edges, found: Edges) -> float:
    """The first term of eq. 2: 1 for the first-frame box's aspect ratio, and towards 0 for others."""
    wide, tall = (found[2] - found[0]) * (first[3] - first[1]), (found[3] - found[1]) * (first[2] - first[0])
    return min(wide, tall) / max(wide, tall, 1e-300)


def overlap(one: Edges, other: Edges) -> float:
    """The IoU."""
    (left, top, right, bottom), (other_left, other_top, other_right, other_bottom) = one, other
    if left >= other_right or other_left >= right or top >= other_bottom or other_top >= bottom:
        return 0.0
    width, height = min(right, other_right) - max(left, other_left), min(bottom, other_bottom) - max(top, other_top)
    areas = (right - left) * (bottom - top) + (other_right - other_left) * (other_bottom - other_top)
    return width * height / (areas - width * height or 1)


def link(found: Sequence[Edges], running: Sequence[Tracklet], threshold: float) -> dict[int, int]:
    """By detection, the tracklet that it continues: one to one, the greatest overlap first."""
    pairs = [
        (-shared, row, column)
        for row, box in enumerate(found)
        for column, tracklet in enumerate(running)
        if (shared := overlap(box, tracklet.last)) > threshold
    ]
    links: dict[int, int] = {}
    for _, row, column in sorted(pairs):
        if row not in links and column not in links.values():
            links[row] = column
    return links


@dataclass(frozen=True)
class Programme:
    """One step of the programme. The attributes are `TrackletRescorer`'s arguments."""

    tracklet_iou: float
    w_bnd: float
    w_iou: float
    w_loc: float
    alpha_bnd: float
    literal_sum: bool
    max_finished: int

    def junction(self, last: Edges, box: Edges) -> float:
        """`w_bnd` times the summand of eq. 4. The distance of centres counts up to one diagonal."""
        shift = math.hypot(last[0] + last[2] - box[0] - box[2], last[1] + last[3] - box[1] - box[3]) / 2
        return self.w_bnd * (self.w_iou * overlap(last, box) - self.w_loc * min(shift, 1) - self.alpha_bnd)

    def advance(self, before: Tracklets, found: Sequence[Edges], gains: Sequence[float]) -> Tracklets:
        """The tracklets after one more frame, with the boxes `found` and their summands of eq. 1."""
        links, finished = link(found, before.running, self.tracklet_iou), before.finished
        if len(links) < len(before.running):
            ended = [
                each for i, each in enumerate(before.running) if each.total > -math.inf and i not in links.values()
            ]
            finished = sorted(ended + finished, key=_TOTAL, reverse=True) if ended else finished
        running = []
        for row, (box, gain) in enumerate(zip(found, gains, strict=True)):
            if row in links:
                _, total, length = before.running[links[row]]
            else:
                total, length = self._entry(finished, box), 0
            running.append(Tracklet(box, total + gain, length + 1))
        return Tracklets(running, finished, before.prune_at)

    def _entry(self, finished: list[Tracklet], box: Edges) -> float:
        """The score of the best hypothesis that goes on to a tracklet beginning with this box."""
        best, most = -math.inf, self.w_bnd * (self.w_iou - self.alpha_bnd)
        if self.literal_sum:
            return max((total + self.junction(last, box) * length for last, total, length in finished), default=best)
        across, per_gap = box[0] + box[2], self.w_bnd * self.w_loc / 2
        for last, total, _ in finished:
            if total + most <= best:
                break
            # Most are ruled out by their distance across the frame alone, which counts up to one diagonal.
            gap = abs(last[0] + last[2] - across)
            if gap > 2 or total + most - per_gap * gap > best:
                best = max(best, total + self.junction(last, box))
        return best

    def prune(self, tracklets: Tracklets) -> Tracklets:
        """Drop each finished tracklet that a better one beats as the predecessor of any box whatever.

        1 − IoU and the distance are metrics, so the triangle inequality bounds what a junction can make up.
        """
        if len(tracklets.finished) <= tracklets.prune_at:
            return tracklets
        last, totals, lengths = map(np.array, zip(*tracklets.finished, strict=True))
        distances = np.linalg.norm(boxes.centre(last)[:, None] - boxes.centre(last), axis=2).clip(max=1)
        advantage = self.w_iou * (1 - boxes.iou(last[:, None], last)) + self.w_loc * distances
        if self.literal_sum:
            longer = lengths[:, None] - lengths
            extreme = np.where(longer > 0, self.w_iou, -self.w_loc) - self.alpha_bnd
            advantage = np.minimum(lengths[:, None], lengths) * advantage + longer * extreme
        beaten = np.tril(totals[:, None] + self.w_bnd * advantage <= totals, -1).any(axis=1)
        kept = [tracklets.finished[i] for i in np.flatnonzero(~beaten)[: self.max_finished]]
        # Waiting until their number has doubled spreads the cost of the comparison over many frames.
        return tracklets._replace(finished=kept, prune_at=2 * len(kept) + 24)
