"""The job that feeds a tracker's motion prior with the true boxes."""

import json
import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence

from lightning_vos.data.sequence import Sequence
from lightning_vos.errors import InputError
from lightning_vos.evaluation import motion_errors
from lightning_vos.geometry import boxes
from lightning_vos.geometry.boxes import Box
from lightning_vos.metrics.bootstrap import Terms
from lightning_vos.runs import atomic
from lightning_vos.runs.folder import open_run
from lightning_vos.runs.record import provenance_fields
from lightning_vos.studies.report.paired import Pairing
from lightning_vos.studies.settings import Config
from lightning_vos.studies.tables.benches import Bench
from lightning_vos.studies.tables.columns import Feed
from lightning_vos.studies.tables.jobs import MeasuringJob, Workshop, reading, with_hashes
from lightning_vos.tracking.config import build_tracker, without_devices
from lightning_vos.tracking.learned_motion import LearnedPrior
from lightning_vos.tracking.motion import KalmanPrior
from lightning_vos.tracking.stages import MotionPrior
from lightning_vos.training.motion.data import Trajectory
from lightning_vos.training.motion.module import tune_kalman
from lightning_vos.training.motion.variety import jitter

NOISE = 0.05
"""The standard deviation of each edge of a noisy box, as a share of the box's side."""
_FORECASTS = "forecasts.npz"


@dataclass(eq=False)
class FedPrior(MeasuringJob):
    """Builds only the tracker's `camera` and `motion`, and reads frames only for a camera. `kalman` is the row's."""

    bench: Bench
    tracker: Config
    fed: Feed
    kalman: str | None = None

    def __post_init__(self) -> None:
        self.stages = {name: self.tracker[name] for name in ("camera", "motion")}
        self.targets = [each for sequence in self.bench.dataset.sequences for each in sequence.by_object()]
        prior = (self.stages["motion"] or {}).get("class_path", "")
        if self.kalman == "network" and not prior.endswith(LearnedPrior.__name__):
            raise InputError("kalman: network needs a tracker with the learned prior")

    def identity(self) -> tuple[str, Any]:
        stages = with_hashes(without_devices(self.stages), __name__)
        return "prior", [stages, self.bench.identity, self.fed, NOISE, self.kalman]

    def work(self) -> tuple[str, int]:
        camera = ", with camera motion" * bool(self.stages["camera"])
        return f"feed the prior {sum(map(len, self.targets)):,} {self.fed.replace('-', ' ')}{camera}", 0

    def run(self, workshop: Workshop) -> None:
        identity = self.stages | self.bench.dataset.identity() | {"fed": self.fed, "kalman": self.kalman}
        outputs = ["metrics.json", _FORECASTS]
        with open_run(self.folder, "reproduce prior", identity, outputs=outputs, start_over=True) as run:
            tracker = build_tracker(
                self.stages | {"detector": {"class_path": "lightning_vos.tracking.replay.TrueBoxes"}}
            )
            run.update(**provenance_fields(tracker.provenance()))
            fed = [*map(self._boxes, self.targets)]
            prior, forecasts = self._prior(tracker.motion, fed), []
            for sequence, given in zip(self.targets, fed, strict=True):
                key = json.dumps(self.stages["camera"]), (self.bench, sequence.name)
                if tracker.camera is not None and key not in workshop.cameras:
                    workshop.cameras[key] = motion_errors.camera_motion(tracker.camera, sequence)
                forecasts.append(motion_errors.feed(prior, given, workshop.cameras.get(key)))
            with atomic.atomic_path(run.path / _FORECASTS) as path:
                np.savez(path, *forecasts)
            scores = motion_errors.summarise(self._records())
            atomic.write_json(run.path / "metrics.json", {"metrics": scores.metrics, "sequences": scores.sequences})

    def terms(self, metric: str, pairing: Pairing) -> Terms:
        return motion_errors.terms(self._records(), metric)

    def _records(self) -> dict[str, motion_errors.Record]:
        with reading(self.folder / _FORECASTS, self.folder) as path, path.open("rb") as file:
            made = list(zip(self.targets, np.load(file).values(), strict=True))
        return {each.name: motion_errors.measure(each, forecasts) for each, forecasts in made}

    def _boxes(self, sequence: Sequence) -> Box:
        """A sequence has the same noise in every row, and in every choice of sequences."""
        if self.fed == "true-boxes":
            return sequence.target.boxes
        return jitter(sequence.target.boxes, NOISE, np.random.default_rng(zlib.crc32(sequence.name.encode())))

    def _prior(self, own: MotionPrior, fed: list[Box]) -> MotionPrior:
        if self.kalman == "network" and isinstance(own, LearnedPrior):
            return KalmanPrior(measurement=float(own.network.kalman_measurement))
        return _tuned_kalman(self.targets, fed) if self.kalman == "boxes" else own


def _tuned_kalman(sequences: list[Sequence], fed: list[Box]) -> KalmanPrior:
    """The filter with the least error over these very frames, with a still camera."""
    parts = []
    for sequence, given in zip(sequences, fed, strict=True):
        times = np.flatnonzero(sequence.target.present)
        seen = given[times]
        parts.append((boxes.centre(seen), boxes.extent(seen), times, sequence.target.centres[times], times >= 0))
    columns = zip(*parts, strict=True)
    batch = Trajectory(*(pad_sequence([*map(torch.tensor, column)], batch_first=True) for column in columns))
    return KalmanPrior(measurement=tune_kalman(batch))
