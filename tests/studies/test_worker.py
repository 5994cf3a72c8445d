import numpy as np
import optuna
import pytest
from optuna.trial import TrialState, create_trial

from lightning_vos.studies.sweep.window import TrialWindow
from lightning_vos.studies.sweep.worker import LatestMedianPruner


def open_study(*directions):
    storage = optuna.storages.InMemoryStorage()
    study = optuna.create_study(storage=storage, study_name="toy", directions=directions)
    signs = [-1 if way == "maximize" else 1 for way in directions]
    return study, lambda: TrialWindow(storage, "toy", signs, latest=5, best=3)


def listed(window):
    return [trial.number for trial in window.get_all_trials(0)]


def test_it_lists_the_best_the_latest_and_the_open_trials_whether_or_not_it_was_resumed():
    study, look = open_study("maximize")
    values, window = np.random.default_rng(0).permutation(40), look()
    for value in values.tolist():
        trial = study.ask()
        window.refresh()
        study.tell(trial, value)
    study.ask()
    window.refresh()
    assert listed(window) == listed(look()) == [*sorted(np.argsort(values[:35])[-3:]), *range(35, 41)]
    assert (window.count, list(window.open), list(window.finished)) == (41, [40], list(range(40)))


def test_of_two_objectives_it_keeps_the_fronts_ends_and_no_beaten_or_pruned_trial():
    study, look = open_study("maximize", "minimize")
    front, beaten = [[0, 0], [9, 9], [4, 4], [5, 5]], [[3, 6], [1, 8]]
    study.add_trials(create_trial(values=values) for values in front + beaten)
    study.add_trials(create_trial(state=TrialState.PRUNED) for _ in range(6))
    assert listed(look()) == [0, 1, 3, *range(7, 12)]


@pytest.mark.parametrize(("second", "pruned"), [(0.5, True), (0.7, False)])
def test_a_good_first_sequence_does_not_shield_a_trial_from_pruning(second, pruned):
    study = optuna.create_study(direction="maximize", pruner=LatestMedianPruner(n_startup_trials=1))
    study.add_trial(create_trial(value=0.6, intermediate_values={1: 0.9, 2: 0.6}))
    trial = study.ask()
    trial.report(0.9, 1)
    trial.report(second, 2)
    assert trial.should_prune() == pruned
