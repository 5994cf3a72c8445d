"""One worker's part in a study: taking trials so that, with any others, none is lost or repeated."""

import copy
import time
from collections.abc import Generator
from typing import Any, cast

import numpy as np
import optuna
from optuna.pruners import MedianPruner
from optuna.samplers import BaseSampler, PartialFixedSampler, TPESampler
from optuna.storages import BaseStorage
from optuna.study import StudyDirection
from optuna.trial import FrozenTrial, Trial, TrialState

from lightning_vos.errors import InputError
from lightning_vos.studies.sweep.space import Settings, Space
from lightning_vos.studies.sweep.spec import SweepSpec
from lightning_vos.studies.sweep.storage import Locks, holding
from lightning_vos.studies.sweep.window import TrialWindow

FORMAT_VERSION = 1
MOST_DEATHS = 3
"""A trial during which this many workers died, say for lack of memory, has failed."""
_POLL_SECONDS = 0.5


class LatestMedianPruner(MedianPruner):
    """Judges a trial's latest value. Optuna's judges its best, so an easy first sequence would shield any tracker."""

    def prune(self, study: optuna.Study, trial: FrozenTrial) -> bool:
        latest = copy.copy(trial)
        latest.intermediate_values = dict(sorted(trial.intermediate_values.items())[-1:])
        return super().prune(study, latest)


class Worker:
    """Opens the study of that name, or makes it.

    Args:
        identity: stored with a new study, for people to read.
    """

    def __init__(
        self, storage: BaseStorage, locks: Locks, name: str, spec: SweepSpec, space: Space, identity: dict[str, Any]
    ) -> None:
        self.storage, self.locks, self.name, self.spec, self.space = storage, locks, name, spec, space
        directions = [StudyDirection[f"{way.upper()}IMIZE"] for way in spec.objectives.values()]
        with holding(locks, name):
            study = optuna.create_study(storage=storage, study_name=name, directions=directions, load_if_exists=True)
            if not (version := study.user_attrs.get("format_version")):
                study.set_metric_names(list(spec.objectives))
                study.set_user_attr("identity", identity)
                study.set_user_attr("format_version", FORMAT_VERSION)
            elif version != FORMAT_VERSION:
                raise InputError(f"study {name}: has format {version}, and this version reads {FORMAT_VERSION}")
        self._id = storage.get_study_id_from_name(name)
        self._window = TrialWindow(storage, name, [-1 if way == "max" else 1 for way in spec.objectives.values()])
        pruner = (MedianPruner if spec.fit else LatestMedianPruner)(n_startup_trials=5, n_warmup_steps=1)
        self.study = optuna.load_study(study_name=name, storage=cast(BaseStorage, self._window), pruner=pruner)

    def finished(self) -> list[FrozenTrial]:
        self._window.refresh()
        return [trial for _, trial in sorted(self._window.finished.items())]

    def trials(self) -> Generator[tuple[Trial, Settings], None, None]:
        """Trials to run and `tell`, until the study has enough. It waits for other workers', in case one dies."""
        while True:
            with holding(self.locks, self.name):
                self._window.refresh()
                running = [each for each in self._window.open.values() if each.state == TrialState.RUNNING]
                trial = next(filter(None, map(self._adopt, running)), None) or self._ask()
            if trial is None:
                if not running:
                    return
                time.sleep(_POLL_SECONDS)
                continue
            try:
                names = self.space.given if trial.number else self.space.start_params()
                yield trial, self.space.start | {name: self.space.suggest(trial, name) for name in names}
            finally:
                self.locks.release(f"{self.name}/{trial.number}")

    def _ask(self) -> Trial | None:
        if (number := self._window.count) >= self.spec.trials:
            return None
        self.study.sampler = self._sampler(number)
        trial = self.study.ask()
        self.locks.take(f"{self.name}/{trial.number}", wait=True)
        return trial

    def _adopt(self, running: FrozenTrial) -> Trial | None:
        """The same trial, with the settings that it has drawn, if its worker is gone."""
        lock = f"{self.name}/{running.number}"
        if not self.locks.take(lock):
            return None
        trial_id = self.storage.get_trial_id_from_study_id_trial_number(self._id, running.number)
        if (now := self.storage.get_trial(trial_id)).state == TrialState.RUNNING:
            self.study.sampler = self._sampler(running.number)
            trial, deaths = Trial(self.study, trial_id), now.user_attrs.get("deaths", 0) + 1
            # The first trial fills the cache, and may outlast several of a scheduler's time limits.
            if deaths < MOST_DEATHS or not trial.number:
                trial.set_user_attr("deaths", deaths)
                return trial
            settings = self.space.start | now.params
            trial.set_user_attr("outcome", {"settings": settings, "error": f"{deaths} workers died running it"})
            self.study.tell(trial, state=TrialState.FAIL)
        self.locks.release(lock)
        return None

    def _sampler(self, number: int) -> BaseSampler:
        """Seeded by the trial, so that workers draw different settings, and a resumed study draws the same."""
        seed = int(np.random.SeedSequence([self.spec.seed, number]).generate_state(1)[0])
        sampler = TPESampler(seed=seed, multivariate=True, group=len(self.space.start_params()) < len(self.space.given))
        return sampler if number else PartialFixedSampler(self.space.start_params(), sampler)
