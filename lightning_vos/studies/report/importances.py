"""How much each setting matters to an objective, by Optuna's PED-ANOVA."""

import warnings
from typing import Any

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution

from lightning_vos.studies.quiet_optuna import quiet_optuna
from lightning_vos.studies.report.trials import Study

FEWEST_TRIALS = 20
"""The method looks at the best tenth."""


def importances(study: Study, metric: str) -> dict[str, float]:
    """Shares that sum to 1, the largest first. Empty if there are too few trials, or if all score the same."""
    ranges = {name: _distribution(space) for name, space in study.space.items()}
    trials = []
    for trial in study.complete:
        inside = {name: _inside(study.space[name], trial["settings"].get(name, ...)) for name in ranges}
        if None not in inside.values():
            trials.append(
                optuna.trial.create_trial(params=inside, distributions=ranges, value=trial["metrics"][metric])
            )
    if len(trials) < FEWEST_TRIALS or len({trial.value for trial in trials}) < 2:
        return {}
    with quiet_optuna():
        rebuilt = optuna.create_study(direction="maximize" if study.objectives[metric] == "max" else "minimize")
    rebuilt.add_trials(trials)
    with warnings.catch_warnings(action="ignore"):  # Of ties, which give the zeros that are dropped below.
        raw = optuna.importance.get_param_importances(rebuilt, normalize=False)
    total = sum(raw.values())
    return {name: float(value / total) for name, value in raw.items()} if total > 0 else {}


def _distribution(space: dict[str, Any]) -> BaseDistribution:
    if "choices" in space:
        return CategoricalDistribution(range(len(space["choices"])))
    return FloatDistribution(space["low"], space["high"], log=bool(space.get("log")))


def _inside(space: dict[str, Any], value: Any) -> float | None:
    """The value as its distribution has it. None if it is outside, as the starting config's may be."""
    if "choices" in space:
        return space["choices"].index(value) if value in space["choices"] else None
    return value if isinstance(value, int | float) and space["low"] <= value <= space["high"] else None
