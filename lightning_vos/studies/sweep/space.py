"""A sweep's search space, and reading and changing a resolved config by a setting's dotted name."""

import json
import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from optuna import Trial

from lightning_vos.errors import InputError, naming
from lightning_vos.studies.settings import holder

Settings = dict[str, Any]
"""A value for each name in the space."""


@dataclass(frozen=True)
class Range:
    """From `low` to `high`, both included. Whole numbers where the setting takes those."""

    low: float
    high: float
    log: bool = False
    step: float | None = None


def paths(name: str) -> list[str]:
    return [path.strip() for path in name.split(",")]


def as_flags(settings: Mapping[str, Any]) -> list[str]:
    """As `setting=value`, for a parser."""
    return [
        f"{path}={value if isinstance(value, str) else json.dumps(value)}"
        for name, value in settings.items()
        for path in paths(name)
    ]


def _label(choice: Any) -> Any:
    """Optuna stores only plain values."""
    return json.dumps(choice, sort_keys=True) if isinstance(choice, dict | list) else choice


def _only_whole(check: Callable[[Settings], None], name: str, value: float) -> bool:
    def takes(number: float) -> bool:
        try:
            check({name: number})
        except InputError:
            return False
        return True

    return math.isfinite(value) and not takes(float(value)) and takes(int(value))


class Space:
    """Refuses a setting that the config lacks, and a range with nothing in it.

    Args:
        check: raises `InputError` for a value of the wrong type. It is asked about settings that start as null.

    Attributes:
        start: the config's own values.
    """

    def __init__(
        self,
        given: Mapping[str, Range | list[Any]],
        config: dict[str, Any],
        check: Callable[[Settings], None] = lambda _: None,
    ) -> None:
        self.given, self.start, self._whole = dict(given), {}, set[str]()
        for name, values in self.given.items():
            with naming("space"):
                starts = [place[key] for place, key in (holder(config, path) for path in paths(name))]
            if any(each != starts[0] for each in starts):  # The first trial would not be the config as it is.
                listed = " and ".join(map(str, starts))
                raise InputError(f"space: {name} share a value, but start from {listed}; give them one under `set:`")
            self.start[name] = starts[0]
            if isinstance(values, Range):
                if isinstance(starts[0], int) or (starts[0] is None and _only_whole(check, name, values.high)):
                    self._whole.add(name)
                self._check_range(name, values)
            elif not values:
                raise InputError(f"space: {name} has no choices")
            elif len(values) == 2 and isinstance(self.start[name], float) and values[0] != values[1]:
                self._check_pair(name, *values)

    def _check_range(self, name: str, span: Range) -> None:
        if not isinstance(self.start[name], int | float | None) or isinstance(self.start[name], bool):
            raise InputError(f"space: {name} is not a number, so give a list of choices")
        if not -math.inf < span.low < span.high < math.inf:
            raise InputError(f"space: {name} has the empty range {span.low:g} to {span.high:g}; low must be below high")
        if span.log and (span.low <= 0 or span.step):
            raise InputError(f"space: {name} is on a log scale, which needs low above 0 and no step")
        if span.step is not None and not 0 < span.step <= span.high - span.low:
            raise InputError(f"space: {name} has the step {span.step:g}, which must be above 0 and within the range")
        if name in self._whole and any(each % 1 for each in (span.low, span.high, span.step or 1)):
            raise InputError(f"space: {name} takes whole numbers, and so must its low, high and step")

    def _check_pair(self, name: str, low: Any, high: Any) -> None:
        """`[0, 1]` is how many would write a range, and it would silently try only the ends."""
        if all(isinstance(each, int | float) for each in (low, high)):
            low, high = sorted((low, high))
            raise InputError(
                f"space: {name} has two numbers; write {{low: {low}, high: {high}}} for a range, "
                f"and add step: {high - low:g} to try only those two"
            )

    def _typed(self, name: str, value: float) -> float:
        return int(value) if name in self._whole else float(value)

    def corners(self) -> Iterator[Settings]:
        """A few settings that between them have every choice, and both ends of every range."""
        lists = {
            name: [self._typed(name, each.low), self._typed(name, each.high)] if isinstance(each, Range) else each
            for name, each in self.given.items()
        }
        for number in range(max(map(len, lists.values()))):
            yield {name: values[min(number, len(values) - 1)] for name, values in lists.items()}

    def start_params(self) -> dict[str, Any]:
        """The starting values that lie in the space, as Optuna knows them."""
        return {name: _label(value) for name, value in self.start.items() if self._holds(name, value)}

    def _holds(self, name: str, value: Any) -> bool:
        span = self.given[name]
        if not isinstance(span, Range):
            return value in span
        if value is None or not span.low <= value <= span.high:
            return False
        return span.step is None or abs(math.remainder(value - span.low, span.step)) < 1e-9 * span.step

    def suggest(self, trial: Trial, name: str) -> Any:
        span = self.given[name]
        if not isinstance(span, Range):
            labels = [_label(choice) for choice in span]
            return span[labels.index(trial.suggest_categorical(name, labels))]
        if name in self._whole:
            return trial.suggest_int(name, int(span.low), int(span.high), step=int(span.step or 1), log=span.log)
        return trial.suggest_float(name, span.low, span.high, step=span.step, log=span.log)

    def describe(self) -> dict[str, Any]:
        return {name: vars(each) if isinstance(each, Range) else {"choices": each} for name, each in self.given.items()}
