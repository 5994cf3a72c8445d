"""What `evaluate`, `reproduce` and `sweep` give to W&B."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lightning_vos.runs.wandb_ledger import Ledger
from lightning_vos.runs.wandb_run import WandbMode, is_off, wandb_run
from lightning_vos.studies.report.blocks import Table
from lightning_vos.studies.report.folders import SCORING, TRIALS, Result, read_content, read_result
from lightning_vos.studies.report.trials import Study, Trial, spread

if TYPE_CHECKING:
    from wandb import Run

TRIAL_RUNS = 16
"""How many of a study's trials get a run of their own: W&B's parallel coordinates draw a line for each run."""
_STUDY = "study"


def log_evaluation(folder: Path, mode: WandbMode, group: str | None = None, name: str | None = None) -> None:
    """One run for a finished `evaluate` folder: its config, scores, tables, curves and overlays."""
    if not is_off(mode):
        _log_result(folder, mode, "evaluation", read_result(folder, name or ""), group)


def log_table(folder: Path, mode: WandbMode, runs: Mapping[str, Path], table: Table) -> None:
    """One group, all under `folder/wandb`: a run with the table, and one for each evaluation in `runs`."""
    if is_off(mode):
        return
    from lightning_vos.studies import dashboard_media as media

    group, config = folder.resolve().name, {"caption": table.caption, "notes": table.notes}

    def fill(run: "Run") -> None:
        run.log({"table": media.text_table(table.header, table.rows)})

    _once(folder, mode, "table", [table.header, table.rows], fill, "reproduce", config, group=group)
    for label, place in runs.items():
        if (result := read_result(place, label)).command in SCORING:
            _log_result(folder, mode, f"row {label}", result, group)


@contextmanager
def study_log(folder: Path, mode: WandbMode, config: dict[str, Any]) -> Iterator[Callable[[Trial], None]]:
    """Gives a function to call with each trial as it ends. `trials.json` must be written before leaving.

    Online, a trial is sent at once. Offline, nobody watches, and the whole study is written on leaving.
    """
    ledger, group = Ledger(folder), folder.resolve().name
    if mode == "online":
        with wandb_run(mode, folder, "sweep", config, group=group, run_id=ledger.run_id(_STUDY)) as run:
            run.define_metric("*", step_metric="trial")
            earlier = _read_study(folder) if run.resumed else None
            sent = {trial["number"] for trial in earlier.trials} if earlier else set()

            def log(trial: Trial) -> None:
                sent.add(trial["number"])
                _log_trial(run, trial)

            yield log
            if study := _read_study(folder):
                _finish_study(run, study, sent)
    else:
        yield lambda _: None
        if study := None if is_off(mode) else _read_study(folder):
            fill = partial(_finish_study, study=study, sent=set())
            _once(folder, mode, _STUDY, study.trials, fill, "sweep", config, group=group)
    if study:
        _log_trials(folder, mode, study)


def _once(
    folder: Path,
    mode: WandbMode,
    key: str,
    content: Any,
    fill: Callable[["Run"], None],
    job: str,
    config: dict[str, Any],
    **naming: Any,
) -> None:
    """Logs nothing if the same was logged before. Otherwise the run takes the place, and the id, of the earlier one."""
    ledger, everything = Ledger(folder), [content, naming]
    if not ledger.has(key, mode, everything):
        ledger.drop_offline(key)
        with wandb_run(mode, folder, job, config, run_id=ledger.run_id(key), **naming) as run:
            fill(run)
        ledger.note(key, mode, everything)


def _log_result(folder: Path, mode: WandbMode, key: str, result: Result, group: str | None) -> None:
    from lightning_vos.studies import dashboard_media as media

    def fill(run: "Run") -> None:
        speed = {"ms": result.milliseconds} if result.milliseconds else {}
        run.log(result.metrics | speed | media.evaluation_media(result) | {"covered": len(result.sequences)})

    config = media.evaluation_config(result)
    _once(folder, mode, key, result.content, fill, "evaluate", config, name=result.label, group=group)


def _read_study(folder: Path) -> Study | None:
    return Study.of(read_content(folder / TRIALS, "sweep")) if (folder / TRIALS).is_file() else None


def _log_trial(run: "Run", trial: Trial) -> None:
    if trial["state"] == "complete":
        run.log({"trial": trial["number"], **trial["metrics"]})


def _finish_study(run: "Run", study: Study, sent: set[int]) -> None:
    from lightning_vos.studies import dashboard_media as media

    run.define_metric("*", step_metric="trial")
    for trial in study.trials:
        if trial["number"] not in sent:
            _log_trial(run, trial)
    run.log({"trials": media.trials_table(study)})
    # The summary would otherwise be the last trial's.
    for trial in study.complete:
        if trial["number"] == study.best:
            run.summary.update({"trial": study.best, **trial["metrics"]})


def _log_trials(folder: Path, mode: WandbMode, study: Study) -> None:
    """The start, the best and the front, and then others from the best to the worst."""
    from lightning_vos.studies.dashboard_media import as_config

    chosen = study.notable(TRIAL_RUNS * 3 // 4)
    numbers = {trial["number"] for trial in chosen}
    chosen += spread([trial for trial in study.ranked if trial["number"] not in numbers], TRIAL_RUNS - len(chosen))
    by_key = {f"trial {trial['number']}": trial for trial in chosen}
    ledger, group = Ledger(folder), folder.resolve().name
    for key in ledger.logged():
        if key.startswith("trial ") and key not in by_key:
            ledger.drop_offline(key)
    for key, trial in by_key.items():
        config, tags = as_config(trial["settings"]) | {"trial": trial["number"]}, study.roles(trial)
        fill = partial(_log_trial, trial=trial)
        _once(folder, mode, key, trial, fill, "trial", config, name=key, group=group, tags=tags)
