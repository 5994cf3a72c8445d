"""Trials of a training config. Each is a run of `fit` in a folder of its own, so a killed one resumes."""

from dataclasses import dataclass, field
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, cast

from pytorch_lightning import Callback, LightningModule, Trainer

from lightning_vos.errors import InputError
from lightning_vos.metrics.scores import Values
from lightning_vos.networks.checkpoint import EXPORT_NAME
from lightning_vos.runs.record import read_record
from lightning_vos.runs.shelf import digest
from lightning_vos.runs.source import code_hashes
from lightning_vos.studies.sweep.space import Settings, as_flags
from lightning_vos.studies.sweep.subject import Outcome, Progress
from lightning_vos.training.launch import prepare, resolve_fit
from lightning_vos.training.module import TrainingModule
from lightning_vos.training.session import identity

_QUIET = ["--wandb=disabled", "--trainer.enable_progress_bar=false"]


class _Reporter(Callback):
    def __init__(self, progress: Progress) -> None:
        self.progress = progress

    def on_validation_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self.progress(trainer.global_step, cast(TrainingModule, pl_module).results)


@dataclass
class FitSubject:
    """A `Subject`.

    Attributes:
        arguments: those of `fit` for the first trial.
        folder: gets a folder for each trial, named by a hash of its settings.
    """

    arguments: list[str]
    folder: Path
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.start = self.configured({})
        devices, nodes = (self.start["trainer"][key] for key in ("devices", "num_nodes"))
        if (len(devices) if isinstance(devices, list) else devices) != 1 or nodes != 1:
            raise InputError("trainer.devices: a trial trains on one device; for more, start a worker for each")
        if not self.start["data"]["init_args"].get("test"):
            self.notes.append("The config has no data.test, so there are no held-out scores.")

    def metrics(self) -> list[str]:
        return [resolve_name(self.start["model"]["class_path"]).monitor, "seconds"]

    def check(self, settings: Settings) -> None:
        self.configured(settings)

    def configured(self, settings: Settings) -> dict[str, Any]:
        config = resolve_fit(self._arguments(settings))
        return {key: value for key, value in config.items() if key not in ("out", "ckpt_path")}

    def _arguments(self, settings: Settings) -> list[str]:
        return [*self.arguments, *(f"--{flag}" for flag in as_flags(settings))]

    def identity(self, corners: list[Settings]) -> dict[str, Any]:
        recipes = [identity(config) for config in (self.start, *map(self.configured, corners))]
        return {"fit": recipes[0], "code": code_hashes(recipes, identity.__module__)}

    def record(self) -> dict[str, Any]:
        records = (read_record(each) for each in sorted(self.folder.glob("*/")))
        return {"device": next((each["device"] for each in records if each and each["device"]), None)}

    def describe_work(self) -> str:
        return (
            f"Each trial trains, for {self.start['trainer']['max_steps']:,} steps unless that is swept or it is pruned."
        )

    def _place(self, settings: Settings) -> Path:
        return self.folder / digest(settings)[:12]

    def run(self, settings: Settings, progress: Progress | None) -> Outcome:
        arguments = [*self._arguments(settings), *_QUIET, f"--out={self._place(settings)}"]
        metrics = prepare("fit", arguments, [_Reporter(progress)] if progress else []).run()
        return Outcome(metrics | {"seconds": (read_record(self._place(settings)) or {})["seconds"]["fit"]})

    def held_out(self, settings: Settings, folder: Path) -> Values:
        if not self.start["data"]["init_args"].get("test"):
            return {}
        weights = self._place(settings)
        if not (weights / EXPORT_NAME).exists():
            self.run(settings, None)  # Another worker trained it, elsewhere.
        return prepare("test", [*self._arguments(settings), *_QUIET, f"--out={folder}", f"--ckpt_path={weights}"]).run()
