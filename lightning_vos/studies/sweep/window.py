"""The part of a long study that Optuna's sampler and pruner get to see."""

from collections import deque
from collections.abc import Container
from contextlib import suppress
from typing import Any

import numpy as np
from optuna.storages import BaseStorage
from optuna.trial import FrozenTrial, TrialState


class TrialWindow:
    """A study's storage that lists only the open trials, the latest and the best, as they stood at `refresh`.

    Optuna reads all that is listed for each new trial, so a study would otherwise cost the square of its length.

    Args:
        signs: for each objective, 1 if lower is better and -1 if higher is.
        latest, best: how many finished trials are listed. The best are of those before the latest.
    """

    def __init__(self, storage: BaseStorage, name: str, signs: list[int], latest: int = 250, best: int = 50) -> None:
        self._storage, self._id = storage, storage.get_study_id_from_name(name)
        self._signs, self._limits = signs, (latest, best)
        self.open: dict[int, FrozenTrial] = {}
        self.finished: dict[int, FrozenTrial] = {}
        self._latest: deque[FrozenTrial] = deque()
        self._best: list[FrozenTrial] = []
        for trial in storage.get_all_trials(self._id, deepcopy=False):
            self._add(trial)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._storage, name)

    @property
    def count(self) -> int:
        return len(self.open) + len(self.finished)

    def refresh(self) -> None:
        """Reads the trials that were open, and any new ones."""
        for number in list(self.open):
            self._add(self._read(number))
        with suppress(KeyError):  # There is no such trial yet.
            while True:
                self._add(self._read(self.count))

    def get_all_trials(
        self, study_id: int, deepcopy: bool = True, states: Container[TrialState] | None = None
    ) -> list[FrozenTrial]:
        """Never copies: Optuna's samplers and pruners only read them."""
        listed = sorted([*self._best, *self._latest, *self.open.values()], key=lambda trial: trial.number)
        return [trial for trial in listed if states is None or trial.state in states]

    def _read(self, number: int) -> FrozenTrial:
        return self._storage.get_trial(self._storage.get_trial_id_from_study_id_trial_number(self._id, number))

    def _add(self, trial: FrozenTrial) -> None:
        if not trial.state.is_finished():
            self.open[trial.number] = trial
            return
        self.open.pop(trial.number, None)
        self.finished[trial.number] = trial
        self._latest.append(trial)
        if len(self._latest) > self._limits[0] and (old := self._latest.popleft()).state == TrialState.COMPLETE:
            self._best.append(old)
        if len(self._best) > self._limits[1]:
            losses = np.array([each.values for each in self._best]) * self._signs
            beaten = (losses[:, None] >= losses).all(axis=2).sum(axis=1)
            beaten[losses.argmin(axis=0)] = 0  # The ends of a front stay, however long it is.
            del self._best[beaten.argmax()]
