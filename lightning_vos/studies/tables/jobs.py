"""The pieces of work behind a table. Each has a folder named by all that decides its result, and so is done once."""

import hashlib
import json
import zipfile
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from lightning_vos.errors import InputError
from lightning_vos.evaluation.stage_cache import StageCache
from lightning_vos.metrics.bootstrap import Terms
from lightning_vos.metrics.scores import Scores
from lightning_vos.runs.record import as_stored, read_record
from lightning_vos.runs.source import code_hashes
from lightning_vos.studies.report.paired import Pairing
from lightning_vos.studies.settings import Config
from lightning_vos.studies.tables.configs import values_of, weights_digest
from lightning_vos.studies.tables.options import Options
from lightning_vos.tracking.stages import Homography

VERSION = 1
"""Of what the folders hold. It is part of their names."""


@dataclass
class Workshop:
    """What the jobs of one command share: loaded networks, cached stages, and camera motion by camera and sequence."""

    cache: StageCache
    cameras: dict[tuple[str, object], list[Homography]] = field(default_factory=dict)


@dataclass(eq=False)
class Job(ABC):
    """One piece of work.

    Attributes:
        label: the row and set that first asked for it.
        needs: the jobs whose output it reads.
    """

    label: str
    options: Options
    needs: tuple["Job", ...]

    @abstractmethod
    def identity(self) -> tuple[str, Any]:
        """The start of the folder's name, and all that decides the result."""

    @abstractmethod
    def work(self) -> tuple[str, int]:
        """What is left to do in words, and how many frames a tracker has to see for it."""

    @abstractmethod
    def run(self, workshop: Workshop) -> None: ...

    @property
    def folder(self) -> Path:
        """Worked out each time, as it changes once the weights that the job waits for have been trained."""
        kind, identity = self.identity()
        digest = hashlib.sha256(json.dumps(as_stored([VERSION, identity]), sort_keys=True).encode()).hexdigest()
        return self.options.runs / f"{kind}-{digest[:12]}"

    def finished(self) -> bool:
        ready = all(job.finished() for job in self.needs)
        return ready and (read_record(self.folder) or {}).get("status") == "finished" and self.report() is not None

    def report(self) -> dict[str, Any] | None:
        """Its `metrics.json`. One that is damaged is made again, as one that is missing."""
        try:
            return json.loads((self.folder / "metrics.json").read_bytes())
        except (FileNotFoundError, ValueError):
            return None


@dataclass(eq=False)
class MeasuringJob(Job):
    """One that gives figures."""

    def scores(self, metric: str) -> Scores:
        """Scores among which is this metric, if it is defined."""
        report = self.report() or {}
        return Scores(report["metrics"], report.get("sequences", {}), notes=report.get("notes", []))

    def terms(self, metric: str, pairing: Pairing) -> Terms | None:
        """What each sequence adds to the metric. None where it is not made of sequences."""
        return None


@contextmanager
def reading(path: Path, folder: Path) -> Iterator[Path]:
    """For NumPy to load a file of the job that has this folder."""
    try:
        yield path
    except (OSError, ValueError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"{path}: missing or damaged; remove {folder}, and the same command makes it again") from error


def with_hashes(config: Config, runner: str) -> list[Any]:
    """A config with the hashes of its weights, of its classes' code, and of the code of the module that runs it."""
    weights = [weights_digest(name) for name in values_of(config, "weights", "prompt_weights", "start_from")]
    return [config, weights, code_hashes(config, runner)]
