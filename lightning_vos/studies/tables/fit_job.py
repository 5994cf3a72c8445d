"""The job that trains a row's weights."""

from dataclasses import dataclass
from typing import Any

from lightning_vos.networks.checkpoint import EXPORT_NAME
from lightning_vos.runs.record import read_record
from lightning_vos.studies.settings import fit_flags
from lightning_vos.studies.tables.jobs import Job, Workshop, with_hashes
from lightning_vos.training import session
from lightning_vos.training.launch import prepare, resolve_fit


@dataclass(eq=False)
class Fit(Job):
    """An ordinary folder of `fit`. Making the job checks its arguments."""

    arguments: list[str]
    seed: int

    def __post_init__(self) -> None:
        given = fit_flags(self.options.data, self.options.device)
        # The row's own settings come after the command's, so that they can name another data folder.
        self.arguments = [*self.arguments[:2], *given, *self.arguments[2:], f"--seed_everything={self.seed}"]
        self.config = resolve_fit(self.arguments)

    def identity(self) -> tuple[str, Any]:
        recipe = with_hashes(session.identity(self.config), session.__name__)
        return "fit", [recipe, self.config["data"]["init_args"].get("folder"), self.config["trainer"]["max_time"]]

    def finished(self) -> bool:
        return (read_record(self.folder) or {}).get("status") == "finished" and (self.folder / EXPORT_NAME).is_file()

    def work(self) -> tuple[str, int]:
        return f"train for {self.config['trainer']['max_steps']:,} steps", 0

    def run(self, workshop: Workshop) -> None:
        prepare("fit", [*self.arguments, f"--out={self.folder}", f"--wandb={self.options.wandb}"]).run()
