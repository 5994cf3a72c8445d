"""Reading the output folders that a report is made from."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from lightning_vos.errors import InputError
from lightning_vos.runs.record import RECORD_NAME, read_record

TRIALS = "trials.json"
SCORING, TRAINING = ("evaluate", "score"), ("fit", "validate", "test")
_FORMAT_VERSION = 1
_NEEDED = {
    **dict.fromkeys(SCORING, ("dataset", "split", "protocol", "coverage", "notes", "metrics", "sequences", "curves")),
    **dict.fromkeys(TRAINING, ("metrics",)),
    "sweep": ("name", "objectives", "space", "best", "front", "trials"),
}


@dataclass(frozen=True, eq=False)
class Result:
    """One folder.

    Attributes:
        record: its `run.json`.
        content: its `metrics.json`, or a sweep's `trials.json`.
    """

    label: str
    folder: Path
    record: dict[str, Any]
    content: dict[str, Any]

    @property
    def command(self) -> str:
        return self.record["command"]

    @property
    def metrics(self) -> dict[str, float]:
        return self.content["metrics"]

    @property
    def every(self) -> int:
        """It saw one frame in so many."""
        return self.content.get("every", 1)

    @cached_property
    def sequences(self) -> dict[str, dict[str, float]]:
        """Those in which any frame counts."""
        return {name: values for name, values in self.content["sequences"].items() if values}

    @property
    def milliseconds(self) -> float | None:
        """A frame. None if no tracker ran, or if stages were replayed from the cache."""
        seconds, frames = self.record.get("seconds", {}).get("all_tracking"), self.record.get("frames")
        return 1000 * seconds / frames if seconds and frames and not self.record.get("cached") else None


def read_result(folder: Path, label: str = "") -> Result:
    record = _record(folder)
    command = record["command"]
    if command not in _NEEDED:
        raise InputError(f"{folder}: holds the output of `{command}`, which has no scores to report")
    path = folder / (TRIALS if command == "sweep" else "metrics.json")
    if not path.is_file():
        raise InputError(f"{folder}: has no {path.name}; run its `{command}` command again to finish it")
    return Result(label or folder.resolve().name, folder, record, read_content(path, command))


def read_content(path: Path, command: str) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())
    except ValueError:
        content = None
    if isinstance(content, dict) and (version := content.get("format_version", _FORMAT_VERSION)) != _FORMAT_VERSION:
        raise InputError(f"{path}: has format {version}, and this version reads {_FORMAT_VERSION}")
    if not isinstance(content, dict) or not content.keys() >= set(_NEEDED[command]):
        raise InputError(f"{path}: damaged, or not written by `{command}`")
    return content


def read_results(runs: Mapping[str, Path]) -> list[Result]:
    """With a `reproduce` folder's rows in its place, and a sweep's held-out runs after it."""
    results = []
    for label, folder in runs.items():
        prefix = f"{label}: " if len(runs) > 1 else ""
        if (record := _record(folder))["command"] == "reproduce":
            if not record.get("runs"):
                raise InputError(f"{folder}: has no tracker's runs: its table is unfinished, or of motion priors")
            results += [read_result(folder / place, prefix + row) for row, place in record["runs"].items()]
        else:
            results.append(read_result(folder, label))
            if results[-1].command == "sweep":
                results += _held_out(folder / "held_out", prefix)
    return results


def labelled(folders: Sequence[Path]) -> dict[str, Path]:
    """Each folder once, under the shortest end of its path that no other has."""
    by_parts = {folder.resolve().parts: folder for folder in folders}

    def label(parts: tuple[str, ...]) -> str:
        ends = (parts[-length:] for length in range(1, len(parts)))
        unique = (end for end in ends if sum(other[-len(end) :] == end for other in by_parts) == 1)
        return Path(*next(unique, parts)).as_posix()

    return {label(parts): folder for parts, folder in by_parts.items()}


def _record(folder: Path) -> dict[str, Any]:
    if not folder.is_dir():
        raise InputError(f"{folder}: expected a run's folder" if folder.exists() else f"{folder}: no such folder")
    if (record := read_record(folder)) is None:
        inner = min(folder.glob(f"*/{RECORD_NAME}"), default=None)
        hint = f"; is it {inner.parent} that you mean?" if inner else "; for another tracker's results, `score` them"
        raise InputError(f"{folder}: has no {RECORD_NAME}, so it is no command's --out{hint}")
    return record


def _finished(folder: Path) -> list[Path]:
    """At any depth, without listing the many files inside a run."""
    if (folder / RECORD_NAME).is_file():
        return [folder] if (folder / "metrics.json").is_file() else []
    return [run for inner in sorted(folder.glob("*/")) for run in _finished(inner)]


def _held_out(folder: Path, prefix: str) -> list[Result]:
    results = []
    for side in ("start", "best"):
        runs = _finished(folder / side)
        results += [read_result(run, prefix + side + (f" ({run.name})" if len(runs) > 1 else "")) for run in runs]
    return results
