"""A whole sweep, from its checks to its output folder."""

import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

from tqdm import tqdm

from lightning_vos.errors import InputError, without_passwords
from lightning_vos.runs import atomic
from lightning_vos.runs.folder import open_run
from lightning_vos.runs.record import as_stored
from lightning_vos.runs.shelf import digest
from lightning_vos.runs.wandb_run import WandbMode
from lightning_vos.studies.dashboard import study_log
from lightning_vos.studies.quiet_optuna import quiet_optuna
from lightning_vos.studies.report import write_report
from lightning_vos.studies.sweep import outputs
from lightning_vos.studies.sweep.space import Space
from lightning_vos.studies.sweep.spec import SweepSpec, check_objectives, with_objectives
from lightning_vos.studies.sweep.storage import open_storage, parse_storage
from lightning_vos.studies.sweep.subject import Subject
from lightning_vos.studies.sweep.trial_loop import TrialLoop
from lightning_vos.studies.sweep.worker import Worker

JOURNAL = "study.log"
OUTPUTS = ["best.yaml", "trials.csv", "trials.json", "metrics.json", "index.html", "front", "held_out", "fits"]


def sweep(
    name: str,
    spec: SweepSpec,
    subject: Subject,
    out: Path,
    storage: str | None = None,
    wandb: WandbMode = "offline",
    say: Callable[[str], object] = print,
) -> dict[str, Any]:
    """Runs trials until the study has `spec.trials`, and returns what `metrics.json` holds. The same call resumes.

    Args:
        storage: a study that other workers may share. Without one, a journal file in `out`.
    """
    began = time.perf_counter()
    place, space = parse_storage(storage) if storage else out / JOURNAL, Space(spec.space, subject.start, subject.check)
    check_objectives(spec.objectives, subject.metrics())
    corners = list(space.corners())
    for corner in corners:
        subject.check(corner)
    study = {"objectives": spec.objectives, "space": space.describe()}
    identity = as_stored(study | {"seed": spec.seed, "pruning": spec.pruning} | subject.identity(corners))
    study_name = f"{name}-{digest(identity)[:8]}"  # Another config makes another study, also in a shared database.
    config = identity | {"study": study_name, "trials": spec.trials, "storage": without_passwords(str(place))}
    with (
        open_run(out, "sweep", identity, config=config, outputs=OUTPUTS) as run,
        quiet_optuna(),
        open_storage(place) as (database, locks),
    ):
        if run.previous:  # The file may have been renamed since.
            study_name = config["study"] = run.previous["config"]["study"]
        worker = Worker(database, locks, study_name, spec, space, identity)
        if not worker.finished() and (out / "best.yaml").exists():
            raise InputError(f"{out}: holds trials that this storage lacks; give the same --storage, or another --out")
        say(" ".join([f"Study {study_name}: {len(worker.finished())} of {spec.trials} trials done.", *subject.notes]))
        say(subject.describe_work())

        def note_time(part: str) -> None:
            seconds = run.record["seconds"]
            run.update(
                seconds=seconds | {part: time.perf_counter() - began - sum(seconds.values())}, **subject.record()
            )

        run.update(seed=spec.seed)
        note_time("preparation")
        with study_log(out, wandb, config) as log:
            try:
                _run_trials(worker, subject, log)
            finally:
                rows = [outputs.as_row(trial) for trial in worker.finished()]
                described = {"name": name, **study, "notes": _notes(subject, rows)}
                best = outputs.write_trials(out, described, rows, subject.configured) if rows else []
        note_time("trials")
        summary = _summary(worker, subject, rows, best[0])
        atomic.write_json(out / "metrics.json", summary)
        for label, row in (("start", rows[0]), ("best", best[0])):
            if metrics := subject.held_out(row["settings"], out / "held_out" / label):
                summary["held_out"][label] = with_objectives(spec.objectives, metrics)
        atomic.write_json(out / "metrics.json", summary)
        note_time("held_out")
        write_report({name: out}, out, f"Sweep: {name}")
    return summary


def _run_trials(worker: Worker, subject: Subject, log: Callable[[Any], None]) -> None:
    with tqdm(total=worker.spec.trials, initial=len(worker.finished()), unit="trial", disable=None, leave=False) as bar:
        for row in TrialLoop(worker, subject):
            log(row)
            bar.update(max(row["number"] + 1 - bar.n, 0))


def _notes(subject: Subject, rows: list[dict[str, Any]]) -> list[str]:
    errors = Counter(row["error"] for row in rows if "error" in row)
    return subject.notes + [f"{count} trials failed: {error}" for error, count in errors.most_common(3)]


def _summary(worker: Worker, subject: Subject, rows: list[dict[str, Any]], best: dict[str, Any]) -> dict[str, Any]:
    (trial,) = (each for each in worker.finished() if each.number == best["number"])
    return {
        "format_version": outputs.FORMAT_VERSION,
        "trial": best["number"],
        "settings": best["settings"],
        "states": dict(Counter(row["state"] for row in rows)),
        "notes": _notes(subject, rows),
        "metrics": best["metrics"],
        "sequences": trial.user_attrs.get("sequences", {}),
        "start": {key: rows[0][key] for key in ("settings", "metrics")},
        "held_out": {},
    }
