"""The files of a sweep's folder that come from its trials."""

import json
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import yaml
from optuna.trial import FrozenTrial, TrialState

from lightning_vos.runs import atomic
from lightning_vos.studies.spreadsheet import csv_bytes
from lightning_vos.studies.sweep.space import Settings

FORMAT_VERSION = 1
_STATES = {TrialState.COMPLETE: "complete", TrialState.PRUNED: "pruned", TrialState.FAIL: "failed"}
_BLANK = {"settings": {}, "metrics": {}, "seconds": 0.0, "misses": 0}
_OF_THE_BEST = ("metrics.json", "index.html", "held_out/best")


def as_row(trial: FrozenTrial) -> dict[str, Any]:
    """As `trials.json` lists it."""
    return {"number": trial.number, "state": _STATES[trial.state], **_BLANK, **trial.user_attrs.get("outcome", {})}


def losses(metrics: Mapping[str, float], objectives: Mapping[str, str]) -> list[float]:
    return [metrics[name] * (-1 if way == "max" else 1) for name, way in objectives.items()]


def as_good(one: list[float], other: list[float]) -> bool:
    return all(ours <= theirs for ours, theirs in zip(one, other, strict=True))


def front(rows: list[dict[str, Any]], objectives: Mapping[str, str]) -> list[dict[str, Any]]:
    """The trials that no other beats, the best in the first objective first. Of equals, the earliest."""
    kept: list[tuple[list[float], dict[str, Any]]] = []
    complete = [(losses(row["metrics"], objectives), row) for row in rows if row["state"] == "complete"]
    for values, row in sorted(complete, key=lambda pair: pair[0]):
        if not any(as_good(better, values) for better, _ in kept):
            kept.append((values, row))
    return [row for _, row in kept]


def write_trials(
    out: Path, study: dict[str, Any], rows: list[dict[str, Any]], configured: Callable[[Settings], dict[str, Any]]
) -> list[dict[str, Any]]:
    """Writes `trials.json`, `trials.csv`, `best.yaml` and with several objectives `front/`, and gives the front.

    What was made of an earlier best trial is removed, or it would pass for the new one's.

    Args:
        study: its `name`, `objectives`, `space` and `notes`.
    """
    best = front(rows, study["objectives"])
    numbers = [row["number"] for row in best]
    summary = {"format_version": FORMAT_VERSION, **study, "best": next(iter(numbers), None), "front": numbers}
    earlier = out / "best.yaml"
    if best and earlier.is_file() and not earlier.read_bytes().startswith(_heading(best[0]).encode()):
        for name in _OF_THE_BEST:
            atomic.remove(out / name)
    atomic.write_text(out / "trials.json", json.dumps(summary | {"trials": rows}))
    atomic.write_bytes(out / "trials.csv", csv_bytes(_lines(rows, [*study["space"]], [*study["objectives"]])))
    atomic.remove(out / "front")
    files = [(f"front/{row['number']:05d}.yaml", row) for row in best if len(study["objectives"]) > 1]
    for name, row in files + [("best.yaml", row) for row in best[:1]]:
        config = yaml.safe_dump(configured(row["settings"]), sort_keys=False)
        atomic.write_text(out / name, _heading(row) + config)
    return best


def _heading(row: dict[str, Any]) -> str:
    return f"# Trial {row['number']} of a sweep.\n"


def _lines(rows: list[dict[str, Any]], settings: list[str], objectives: list[str]) -> Iterator[list[Any]]:
    metrics = list(dict.fromkeys([*objectives, *(name for row in rows for name in row["metrics"])]))
    yield ["number", "state", *settings, *metrics, "trial_seconds", "cache_misses", "error"]
    for row in rows:
        values = [*map(row["settings"].get, settings), *map(row["metrics"].get, metrics)]
        cells = [json.dumps(value) if isinstance(value, dict | list) else value for value in values]
        yield [row["number"], row["state"], *cells, row["seconds"], row["misses"], row.get("error")]
