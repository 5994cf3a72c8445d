"""What a sweep tunes: a tracker, or a training config."""

import typing
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

from lightning_vos.metrics.scores import Values
from lightning_vos.studies.sweep.space import Settings

Progress: TypeAlias = Callable[[int, Values], None]
"""Takes a step and the metrics so far, and raises Optuna's `TrialPruned` if the trial is to stop."""


@dataclass(frozen=True)
class Outcome:
    """What one trial measured.

    Attributes:
        misses: how many entries the stage cache lacked.
    """

    metrics: Values
    sequences: dict[str, Values] = field(default_factory=dict)
    misses: int = 0


class Subject(typing.Protocol):
    """A config whose settings a sweep changes, and the way to measure it.

    Attributes:
        start: the resolved config of the first trial.
        notes: what a reader of the results must know.
    """

    start: dict[str, Any]
    notes: list[str]

    def metrics(self) -> Collection[str]:
        """The names that may be objectives."""

    def check(self, settings: Settings) -> None:
        """Raises `InputError` for values that cannot be, as far as that shows without running a network."""

    def configured(self, settings: Settings) -> dict[str, Any]:
        """The resolved config with these settings."""

    def identity(self, corners: list[Settings]) -> dict[str, Any]:
        """What decides a trial's result besides its settings, and is the same on every machine.

        Args:
            corners: settings that between them have every choice, and so name every class whose code counts.
        """

    def record(self) -> dict[str, Any]:
        """Fields of `run.json`, such as the device."""

    def describe_work(self) -> str: ...

    def run(self, settings: Settings, progress: Progress | None) -> Outcome: ...

    def held_out(self, settings: Settings, folder: Path) -> Values:
        """The metrics on the data that no trial saw, with their output folders under `folder`. Empty without any."""
