"""The figures that a table can show, where each is defined, and how it is printed."""

from dataclasses import dataclass
from difflib import get_close_matches
from typing import Literal

from lightning_vos.errors import InputError
from lightning_vos.evaluation import motion_errors
from lightning_vos.metrics import average_overlap, long_term, resets, segmentation, success

TIMES = ("seconds", "fps")
_MASKS, _OVERLAPS, _SUCCESS = segmentation.METRICS, average_overlap.METRICS, success.METRICS
_BY_PROTOCOL = {"resets": resets.METRICS, "long-term": long_term.METRICS}
_ONE_PASS = {
    **dict.fromkeys(("davis2016", "davis2017", "synthetic"), _MASKS),
    **dict.fromkeys(("vot2016", "vot2018", "ltb35", "got10k"), _OVERLAPS),
    **dict.fromkeys(("otb2015", "lasot"), _SUCCESS),
    "youtubevos": (*_MASKS, "J_seen", "J_unseen", "F_seen", "F_unseen"),
    "folder": _MASKS + _SUCCESS,
}
_PERCENT = {*_ONE_PASS["youtubevos"], *_OVERLAPS, *_SUCCESS, *_BY_PROTOCOL["long-term"], "within_radius"}
_DECIMALS = {"failures": 0, "fps": 2}

Feed = Literal["tracker", "true-boxes", "noisy-boxes"]


def scores_masks(dataset: str, protocol: str) -> bool:
    return protocol == "one-pass" and "J" in _ONE_PASS[dataset]


@dataclass(frozen=True)
class Column:
    """One metric on one dataset.

    Attributes:
        metric: a key of `metrics.json`, a motion prior's error, or the time a frame as `seconds` or `fps`.
        set: the name of one of the table's sets, if it has several.
        fed: for a motion prior's error, what the prior is given: its tracker's results, or the true boxes.
        scale, decimals: how it is printed, if not as BoLTVOS prints overlaps and as VOT prints the rest.
    """

    metric: str
    set: str | None = None
    heading: str | None = None
    fed: Feed = "tracker"
    scale: float | None = None
    decimals: int | None = None

    def check(self, dataset: str, protocol: str) -> None:
        known = [*(_BY_PROTOCOL.get(protocol) or _ONE_PASS[dataset]), *TIMES]
        if self.fed != "tracker":
            known = [*motion_errors.METRICS]
        elif not scores_masks(dataset, protocol):
            known += motion_errors.METRICS
        if self.metric not in known:
            where = f"{dataset} under {protocol}" if self.fed == "tracker" else f"a prior fed {self.fed}"
            offered = ", ".join(get_close_matches(self.metric, known, 1) or known)
            raise InputError(f"metric {self.metric}: {where} does not give it; it gives {offered}")
        if not (0 <= (self.decimals or 0) <= 9 and 0 < self.factor < float("inf")):
            raise InputError(f"metric {self.metric}: expected decimals from 0 to 9, and a scale above 0")

    @property
    def factor(self) -> float:
        return self.scale if self.scale is not None else 100 if self.metric in _PERCENT else 1

    def text(self, value: float, sign: Literal["+", ""] = "") -> str:
        usual = 1 if self.factor >= 100 else _DECIMALS.get(self.metric, 3)
        return f"{value * self.factor:{sign}z.{usual if self.decimals is None else self.decimals}f}"
