"""BoLTVOS's temporal consistency rescoring, as a stage that works on any detector's boxes and scores."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from lightning_vos.errors import InputError
from lightning_vos.geometry.boxes import Box
from lightning_vos.tracking.records import Choice, Detection, Frame, Prediction
from lightning_vos.tracking.tracklets import Edges, Programme, Tracklets, ff_ratio


@dataclass(eq=False)
class History:
    """One object's state. Its boxes are in units of `diagonal`, the frame's in pixels."""

    diagonal: float
    first_box: Edges
    tracklets: Tracklets


class _Step(NamedTuple):
    """What one frame's candidates would make of the tracklets `before`. `kept` are those that take part."""

    before: Tracklets
    candidates: tuple[Detection, ...]
    kept: list[Detection]
    gains: list[float]
    after: Tracklets


def _scaled(box: Box, diagonal: float) -> Edges:
    left, top, right, bottom = box.tolist()
    return left / diagonal, top / diagonal, right / diagonal, bottom / diagonal


class TrackletRescorer:
    """Joins detections into tracklets, and believes the best sequence of tracklets from the first-frame box.

    Args:
        w_ff: the weight of a box's likeness in aspect ratio to the first-frame box (eq. 1).
        alpha_ff: is taken off that likeness (eq. 2), so that a weak detection costs a hypothesis more than a gap does.
        w_bnd: scales the next three (eq. 3).
        w_iou: the reward for overlap between a tracklet's last box and the next one's first (eq. 4).
        w_loc: the penalty for the distance of their centres, in diagonals of the frame (eq. 4).
        alpha_bnd: the cost of any junction (eq. 4).
        tracklet_iou: a detection continues a tracklet of the previous frame if their IoU is above this.
        literal_sum: charge a junction once for each frame of the tracklet before it, as eq. 4 is printed.
        min_score: detections below this join no tracklet.
        min_share: nor do those below this share of the frame's best score. A weak detection that continues a
            tracklet would shut out a strong one that starts beside it.
        off_track: multiplies the confidence of a detection that is not on the best hypothesis.
        threshold: the object is absent unless the confidence is above this.
        max_finished: of the finished tracklets that could still win, the best this many are kept.
    """

    def __init__(
        self,
        w_ff: float = 0.36,
        alpha_ff: float = 1.34,
        w_bnd: float = 1.0,
        w_iou: float = 4.47,
        w_loc: float = 85.0,
        alpha_bnd: float = 1.56,
        tracklet_iou: float = 0.74,
        literal_sum: bool = False,
        min_score: float = 0.05,
        min_share: float = 0.46,
        off_track: float = 0.58,
        threshold: float = 0.05,
        max_finished: int = 100,
    ) -> None:
        for name, weight in {"w_ff": w_ff, "w_bnd": w_bnd, "w_iou": w_iou, "w_loc": w_loc}.items():
            if not 0 <= weight < math.inf:
                raise InputError(f"rescorer.{name} is {weight}: a weight is a finite number, 0 or more")
        for name, offset in {"alpha_ff": alpha_ff, "alpha_bnd": alpha_bnd}.items():
            if not math.isfinite(offset):
                raise InputError(f"rescorer.{name} is {offset}: expected a finite number")
        shares = {"tracklet_iou": tracklet_iou, "min_score": min_score, "min_share": min_share}
        for name, share in (shares | {"off_track": off_track, "threshold": threshold}).items():
            if not 0 <= share <= 1:
                raise InputError(f"rescorer.{name} is {share}: expected a number from 0 to 1")
        if max_finished < 1:
            raise InputError(f"rescorer.max_finished is {max_finished}: expected 1 or more")
        self.w_ff, self.alpha_ff = w_ff, alpha_ff
        self.min_score, self.min_share, self.off_track, self.threshold = min_score, min_share, off_track, threshold
        self.programme = Programme(tracklet_iou, w_bnd, w_iou, w_loc, alpha_bnd, literal_sum, max_finished)
        # `commit` nearly always gets the candidates that `choose` has just worked through.
        self._latest: dict[History, _Step] = {}

    def start(self, frame: Frame, detection: Detection) -> History:
        diagonal = math.hypot(*frame.size)
        first = _scaled(detection.box, diagonal)
        return History(diagonal, first, Tracklets.starting_from(first))

    def choose(
        self,
        frame: Frame,
        states: Sequence[History],
        candidates: Sequence[Sequence[Detection]],
        predictions: Sequence[Prediction],
    ) -> list[Choice]:
        return [
            self._choose(self._step(state, found), prediction)
            for state, found, prediction in zip(states, candidates, predictions, strict=True)
        ]

    def commit(self, frame: Frame, states: Sequence[History], candidates: Sequence[Sequence[Detection]]) -> None:
        for state, found in zip(states, candidates, strict=True):
            state.tracklets = self.programme.prune(self._step(state, found).after)
        self._latest.clear()

    def _step(self, state: History, found: Sequence[Detection]) -> _Step:
        step, candidates = self._latest.get(state), tuple(found)
        if step is None or step.before is not state.tracklets or step.candidates != candidates:
            least = max(self.min_score, self.min_share * max([0, *[each.score for each in candidates]]))
            kept = [each for each in candidates if each.score >= least]
            boxes = [_scaled(each.box, state.diagonal) for each in kept]
            gains = [
                each.score + self.w_ff * (ff_ratio(state.first_box, box) - self.alpha_ff)
                for each, box in zip(kept, boxes, strict=True)
            ]
            after = self.programme.advance(state.tracklets, boxes, gains)
            step = self._latest[state] = _Step(state.tracklets, candidates, kept, gains, after)
        return step

    def _choose(self, step: _Step, prediction: Prediction) -> Choice:
        best, running = step.after.best, step.after.running
        for detection, tracklet in zip(step.kept, running, strict=True):
            if tracklet is best:
                return self._verdict(detection, 1.0)
        if not step.kept:
            guess = max(step.candidates, key=lambda each: each.score, default=Detection(prediction.box, 0.0))
            return self._verdict(guess, self.off_track)
        row = max(
            range(len(running)), key=lambda i: step.gains[i] + self.programme.junction(best.last, running[i].last)
        )
        return self._verdict(step.kept[row], self.off_track)

    def _verdict(self, detection: Detection, belief: float) -> Choice:
        confidence = belief * detection.score
        return Choice(detection, confidence, confidence > self.threshold)
