"""A sweep's YAML file."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import Any

from lightning_vos.errors import InputError
from lightning_vos.networks.checkpoint import Weights
from lightning_vos.studies.sets import SetSpec
from lightning_vos.studies.sweep.space import Range

MOST_TRIALS = 1_000_000


@dataclass(frozen=True)
class SweepSet(SetSpec):
    """A dataset to tune or report on.

    Attributes:
        optional: left out where the folder of datasets lacks it, or none is given.
    """

    optional: bool = False


@dataclass(frozen=True)
class SweepSpec:
    """What to change, what to seek, and on which data. Give `tracker` or `fit`.

    Attributes:
        space: for each setting a range, or a list of choices. Settings joined by commas get one value.
        tracker, fit: the config to start from, by name or path.
        set: settings to change in it for every trial.
        maximise, minimise: the objectives. The first, with `maximise` before `minimise`, decides the best trial.
            `A + B` is the sum of two metrics.
        tune: the datasets of every trial of a tracker.
        report: the datasets on which the best trial is then compared with the start.
        pruning: stop a trial that runs networks once it is below the median of the earlier ones.
    """

    space: dict[str, Range | list[Any]]
    tracker: Weights | None = None
    fit: Weights | None = None
    set: dict[str, Any] = field(default_factory=dict)
    maximise: list[str] | str = field(default_factory=list)
    minimise: list[str] | str = field(default_factory=list)
    tune: list[SweepSet] = field(default_factory=list)
    report: list[SweepSet] = field(default_factory=list)
    trials: int = 100
    pruning: bool = True
    seed: int = 0

    def __post_init__(self) -> None:
        if (self.tracker is None) == (self.fit is None):
            raise InputError("give either `tracker:` or `fit:`")
        if self.fit and (self.tune or self.report):
            raise InputError("a sweep of `fit` takes its data from that config, and so has no `tune:` or `report:`")
        if not self.space:
            raise InputError("space: names no setting")
        if not self.objectives:
            raise InputError("give a metric under `maximise:` or `minimise:`")
        if both := [name for name in _listed(self.maximise) if self.objectives[name] == "min"]:
            raise InputError(f"{both[0]} is under both `maximise:` and `minimise:`")
        if not 1 <= self.trials <= MOST_TRIALS or not 0 <= self.seed < 2**32:
            raise InputError(f"trials must be from 1 to {MOST_TRIALS:,}, and seed from 0 to {2**32 - 1}")

    @property
    def objectives(self) -> dict[str, str]:
        """`max` or `min` for each."""
        given = {"max": self.maximise, "min": self.minimise}
        return {name: way for way, names in given.items() for name in _listed(names)}


def _listed(names: list[str] | str) -> list[str]:
    return [names] if isinstance(names, str) else names


def terms(objective: str) -> list[str]:
    return [term.strip() for term in objective.split(" + ")]


def check_objectives(objectives: Collection[str], known: Collection[str]) -> None:
    for term in (term for objective in objectives for term in terms(objective)):
        if term not in known:
            near = [name for name in known if name.lower() == term.lower()] or get_close_matches(term, known)
            listed = ", ".join(near or [name for name in known if "/" not in name])
            raise InputError(f"objective {term}: not a metric of this sweep's data, which has {listed}")


def with_objectives(objectives: Collection[str], metrics: Mapping[str, float]) -> dict[str, float]:
    """The metrics, with the sums among the objectives whose terms are all there."""
    complete = [each for each in objectives if all(term in metrics for term in terms(each))]
    return {**metrics, **{each: sum(metrics[term] for term in terms(each)) for each in complete}}
