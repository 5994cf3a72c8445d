"""Trials of a tracker's settings, over the stage cache."""

import copy
import json
import os
from collections.abc import Mapping
from contextlib import chdir, suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from lightning_vos.data import fingerprint
from lightning_vos.data.datasets import DATA_VARIABLE, Dataset
from lightning_vos.errors import InputError
from lightning_vos.evaluation.evaluate import evaluate, run_identity, seed_everything
from lightning_vos.evaluation.protocols import Protocol
from lightning_vos.evaluation.stage_cache import StageCache
from lightning_vos.evaluation.timing import milliseconds_a_frame
from lightning_vos.metrics.scores import Scores, Values, mean_of
from lightning_vos.runs import atomic
from lightning_vos.runs.record import provenance_fields, read_record
from lightning_vos.runs.source import code_hashes
from lightning_vos.studies.settings import holder
from lightning_vos.studies.sweep.space import Settings, as_flags, paths
from lightning_vos.studies.sweep.spec import SweepSet, SweepSpec, terms
from lightning_vos.studies.sweep.subject import Outcome, Progress
from lightning_vos.tracking.config import build_stage, build_tracker, override, without_devices

TIME = "ms"
_MOST_REPORTS = 32  # For a set. Each summarises all the sequences so far.
_CHEAP_STAGES = ("camera", "motion", "search", "rescorer")
Sets = dict[str, tuple[Dataset, Protocol]]


def _joined(by_set: Mapping[str, Values]) -> Values:
    """Each metric's mean over the sets that have it, and with several sets, each one's own as `SET/metric`."""
    own = {f"{name}/{key}": value for name, values in by_set.items() for key, value in values.items()}
    return mean_of(by_set.values()) | (own if len(by_set) > 1 else {})


def _clips(sets: Sets) -> set[tuple[str, str]]:
    """A benchmark's years share their clips. Two folders of a user's own may have a name in common."""
    return {
        (str(dataset.root) if dataset.name == "folder" else dataset.name.rstrip("0123456789"), sequence.name)
        for dataset, _ in sets.values()
        for sequence in dataset.sequences
    }


def _covered(name: str, dataset: Dataset) -> str:
    official = f" of {dataset.official}" if dataset.official else ""
    every = f", one frame in {dataset.every}" if dataset.every > 1 else ""
    return f"{name} {dataset.split}".strip() + f" ({len(dataset.sequences)}{official} sequences{every})"


@dataclass
class TrackerSubject:
    """A `Subject`.

    Attributes:
        home: the folder that paths among the choices are relative to.
    """

    start: dict[str, Any]
    spec: SweepSpec
    data: Path | None
    home: Path
    cache: StageCache
    notes: list[str] = field(default_factory=list)
    _bases: dict[str, dict[str, Any]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.tune, self.report = self._open(self.spec.tune, "tune"), self._open(self.spec.report, "report")
        if not self.tune:
            raise InputError(f"tune: has no dataset. {' '.join(self.notes)}")
        if shared := _clips(self.tune) & _clips(self.report):
            raise InputError(f"report: has {min(shared)[1]}, which is tuned on, and so would not be held out")
        self.notes.insert(0, f"Tuned on {', '.join(_covered(name, each) for name, (each, _) in self.tune.items())}.")
        self._timed = any(TIME in terms(objective) for objective in self.spec.objectives)

    def _open(self, listed: list[SweepSet], part: str) -> Sets:
        opened, missing, given = {}, [], self.data or os.environ.get(DATA_VARIABLE)
        for each in listed:
            if each.label in opened or not each.label.strip(".") or "/" in each.label:
                raise InputError(f"{part}: give {each.label} a `name:` of its own, without a slash")
            try:
                opened[each.label] = each.open(self.data)
            except InputError as error:
                if not each.optional:
                    raise InputError(f"{part}, {each.label}: {error}") from error
                missing.append(error)
                self.notes.append(f"Left out of {part}: {each.label} ({error if given else 'it needs --data'}).")
        if given and part == "tune" and missing and len(missing) == sum(each.optional for each in listed):
            raise missing[0]  # The folder of datasets was meant to be used, and is probably the wrong one.
        return opened

    def metrics(self) -> list[str]:
        by_set = {name: dict.fromkeys(protocol.metrics, 0.0) for name, (_, protocol) in self.tune.items()}
        return [*_joined(by_set), TIME]

    def check(self, settings: Settings) -> None:
        with chdir(self.home):
            config = override(self.start, as_flags(settings))
        for name in _CHEAP_STAGES:
            if config[name]:
                build_stage(name, config[name])

    def configured(self, settings: Settings) -> dict[str, Any]:
        # The parser takes longer than a cached trial, and a number needs no parsing.
        numbers = {name: value for name, value in settings.items() if isinstance(value, int | float)}
        others = as_flags({name: value for name, value in settings.items() if name not in numbers})
        if (key := json.dumps(others)) not in self._bases:
            with chdir(self.home):
                self._bases[key] = override(self.start, others) if others else self.start
        config = copy.deepcopy(self._bases[key])
        for name, value in numbers.items():
            for place, last in (holder(config, path) for path in paths(name)):
                place[last] = value
        return config

    @cached_property
    def _provenance(self) -> dict[str, Any]:
        return provenance_fields(self.cache.tracker(self.start).provenance())

    def identity(self, corners: list[Settings]) -> dict[str, Any]:
        data = {
            name: {
                "dataset": dataset.name,
                "protocol": [protocol.name, protocol.interval],
                "sequences": [each.name for each in dataset.sequences],
                "every": dataset.every,
                "content": dataset.root and fingerprint.of_sequences(protocol.sequences),
            }
            for name, (dataset, protocol) in self.tune.items()
        }
        code = code_hashes([self.start, *map(self.configured, corners)], StageCache.__module__)
        weights = self._provenance["weights"]
        return {"tracker": without_devices(self.start), "weights": weights, "tune": data, "code": code}

    def record(self) -> dict[str, Any]:
        return self._provenance | {"cache_misses": self.cache.store.misses}

    def describe_work(self) -> str:
        def sized(sets: Sets) -> str:
            counts = {name: [len(each) for each in protocol.sequences] for name, (_, protocol) in sets.items()}
            return ", ".join(f"{name} ({len(n)} sequences, {sum(n):,} frames)" for name, n in counts.items())

        how = "the networks run once, into the cache" if self._provenance.get("cached") else "each runs the networks"
        held_out = f" The start and the best then run on {sized(self.report)}." if self.report else ""
        return f"Trials on {sized(self.tune)}; {how}.{held_out}"

    def run(self, settings: Settings, progress: Progress | None) -> Outcome:
        config, misses = self.configured(settings), self.cache.store.misses
        tracker, before, step = self.cache.tracker(config), dict(misses), 0
        live, scores = not getattr(tracker.detector, "replays", False), dict[str, Scores]()
        with self.cache:
            for name, (_, protocol) in self.tune.items():
                records, stride = {}, -(-len(protocol.sequences) // _MOST_REPORTS)
                for sequence in protocol.sequences:
                    seed_everything(0)
                    records[sequence.name], step = self.cache.measure(protocol, tracker, sequence), step + 1
                    # A trial that only replays is over before its progress could be stored.
                    costly = live or misses["detections"] - before["detections"] >= len(sequence)
                    if progress and costly and len(records) % stride == 0:
                        with suppress(InputError):  # EAO may be undefined so far.
                            scores[name] = protocol.summarise(records)
                        progress(step, _joined({key: each.metrics for key, each in scores.items()}))
                scores[name] = protocol.summarise(records)
        metrics = _joined({name: each.metrics for name, each in scores.items()})
        if self._timed:
            protocol = next(iter(self.tune.values()))[1]
            metrics[TIME] = milliseconds_a_frame(tracker if live else build_tracker(config), protocol, 30)["all"]
        sequences = {
            f"{name}/{key}" if len(scores) > 1 else key: values
            for name, each in scores.items()
            for key, values in each.sequences.items()
        }
        return Outcome(metrics, sequences, sum(misses.values()) - sum(before.values()))

    def held_out(self, settings: Settings, folder: Path) -> Values:
        config, by_set = self.configured(settings), {}
        with self.cache:
            for name, (dataset, protocol) in self.report.items():
                if (earlier := read_record(folder / name)) and earlier["identity"] != run_identity(
                    dataset, protocol, config
                ):
                    atomic.remove(folder / name)  # The sweep's file now has another set under this name.
                report = evaluate(dataset, protocol, lambda: self.cache.tracker(config), config, folder / name)
                by_set[name] = report["metrics"]
        return _joined(by_set)
