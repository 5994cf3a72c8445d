"""The jobs that run a tracker: on a whole set, and against the clock."""

import os
import platform
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from lightning_vos.data.box_results import Got10kFiles, OtbFiles
from lightning_vos.data.mask_results import MaskFiles
from lightning_vos.data.sequence import Sequence
from lightning_vos.errors import InputError
from lightning_vos.evaluation import motion_errors
from lightning_vos.evaluation.evaluate import evaluate
from lightning_vos.evaluation.protocols import Protocol
from lightning_vos.evaluation.running import OnFrame
from lightning_vos.evaluation.submission import ARCHIVE
from lightning_vos.evaluation.timing import milliseconds_a_frame
from lightning_vos.metrics.bootstrap import Terms
from lightning_vos.metrics.scores import Scores
from lightning_vos.runs import atomic
from lightning_vos.runs.folder import open_run
from lightning_vos.runs.record import provenance_fields
from lightning_vos.runs.source import named_files, source_hash
from lightning_vos.studies.report.folders import Result, read_result
from lightning_vos.studies.report.paired import Pairing
from lightning_vos.studies.settings import Config, setting, with_setting
from lightning_vos.studies.tables.benches import Bench
from lightning_vos.studies.tables.jobs import MeasuringJob, Workshop, reading, with_hashes
from lightning_vos.tracking.config import build_tracker, without_devices
from lightning_vos.tracking.tracker import Tracker

TIMED_FRAMES = 60


def saved_layout(protocol: Protocol) -> str:
    """What `SavedBoxes` calls this protocol's result files."""
    layouts = {MaskFiles: "masks", OtbFiles: "otb", Got10kFiles: "got10k"}
    layout = layouts.get(type(protocol.files)) or {"long-term": "ltb"}.get(protocol.name)
    if layout is None or getattr(protocol.files, "origin", 1) != 1:
        raise InputError("boxes_of: the boxes of this set's results cannot be replayed")
    return layout


@dataclass(eq=False)
class Evaluation(MeasuringJob):
    """An ordinary folder of `evaluate`. Where one target is followed, it also has the motion prior's `forecasts/`.

    Attributes:
        source: the run whose boxes the tracker replays.
    """

    bench: Bench
    tracker: Config
    source: "Evaluation | None" = None
    _result: Result | None = None

    @property
    def config(self) -> Config:
        if self.source is None:
            return self.tracker
        config = with_setting(self.tracker, "detector.results", str(self.source.folder / "results"))
        return with_setting(config, "detector.layout", saved_layout(self.bench.protocol))

    @property
    def fine_tunes(self) -> bool:
        return bool(setting(self.tracker, "segmenter.fine_tune"))

    @cached_property
    def files(self) -> list[tuple[str, int, int]]:
        """What its settings name besides weights and this table's own runs, such as another tracker's results."""
        named = named_files(self.tracker, ("weights", "results") if self.source else ("weights",))
        return [each for each in named if not Path(each[0]).is_relative_to(self.options.runs)]

    def identity(self) -> tuple[str, Any]:
        tracker = [*with_hashes(without_devices(self.config), evaluate.__module__), *self.files]
        return self.bench.dataset.name, [tracker, self.bench.identity, source_hash(motion_errors.__name__)]

    def finished(self) -> bool:
        """Another interval for EAO needs the results scored again, and no tracking."""
        interval = [*(self.bench.protocol.interval or ())]
        return super().finished() and (self.report() or {}).get("eao_interval", []) == interval

    def work(self) -> tuple[str, int]:
        protocol, results = self.bench.protocol, self.folder / "results"
        waiting = [each for each in protocol.sequences if not protocol.files.place(results, each).exists()]
        frames, text = sum(map(len, waiting)), "track {:,} frames"
        if self.fine_tunes:
            text += f" and fine-tune on {sum(len(each.starts) for each in waiting)} objects"
        return text.format(frames) if frames else "score again", frames

    def run(self, workshop: Workshop) -> None:
        config, folder, protocol = self.config, self.folder, self.bench.protocol
        if not isinstance(protocol.files, MaskFiles):
            protocol = replace(protocol, run=partial(self._follow, folder))
        evaluate(self.bench.dataset, protocol, partial(workshop.cache.tracker, config), config, folder)

    def _follow(self, folder: Path, tracker: Tracker, sequence: Sequence, on_frame: OnFrame) -> Any:
        runs, forecasts = motion_errors.follow_with_forecasts(self.bench.protocol.run, tracker, sequence, on_frame)
        with atomic.atomic_path(_forecasts_file(folder, sequence)) as path:
            np.save(path, forecasts)
        return runs

    def scores(self, metric: str) -> Scores:
        if metric in motion_errors.METRICS:
            return motion_errors.summarise(self._motion())
        scores, archive = super().scores(metric), self.folder / ARCHIVE
        if not scores.metrics and archive.exists():
            scores.notes.append(f"For the figures of {self.label}, send {archive} to the benchmark's server.")
        return scores

    def terms(self, metric: str, pairing: Pairing) -> Terms | None:
        if metric in motion_errors.METRICS:
            return motion_errors.terms(self._motion(), metric)
        if self._result is None:  # The pairing measures each result once.
            self._result = read_result(self.folder)
        terms = pairing.terms(self._result, metric)
        return replace(terms, sums=terms.sums * len(terms.sums)) if terms and metric == "failures" else terms

    def _motion(self) -> dict[str, motion_errors.Record]:
        folder, records = self.folder, {}
        for each in self.bench.protocol.sequences:
            with reading(_forecasts_file(folder, each), folder) as path:
                forecasts = np.load(path)
            records[each.name] = motion_errors.measure(each, forecasts)
        return records


def _forecasts_file(folder: Path, sequence: Sequence) -> Path:
    return folder / "forecasts" / f"{sequence.name}.npy"


@dataclass(eq=False)
class Timing(MeasuringJob):
    """A live tracker's time on a set's first frames.

    Attributes:
        before: the time of the tracker whose boxes it replays, which is added.
    """

    timed: Evaluation
    before: "Timing | None" = None

    def identity(self) -> tuple[str, Any]:
        gpus = [torch.cuda.get_device_name(index) for index in range(torch.cuda.device_count())]
        machine = platform.node(), platform.machine(), os.cpu_count(), os.environ.get("OMP_NUM_THREADS"), gpus
        tracker = [*with_hashes(self.timed.config, milliseconds_a_frame.__module__), *self.timed.files]
        return "time", [tracker, self.timed.bench.identity, TIMED_FRAMES, machine]

    def work(self) -> tuple[str, int]:
        frames = min(TIMED_FRAMES, sum(map(len, self.timed.bench.protocol.sequences)))
        return f"time about {frames} frames" + ", after fine-tuning" * self.timed.fine_tunes, frames

    def run(self, workshop: Workshop) -> None:
        config, folder = self.timed.config, self.folder
        with open_run(folder, "reproduce time", {"tracker": config}, outputs=["metrics.json"], start_over=True) as run:
            tracker = build_tracker(config)
            milliseconds = milliseconds_a_frame(tracker, self.timed.bench.protocol, TIMED_FRAMES)
            run.update(**provenance_fields(tracker.provenance()))
            where = f"{run.record['device']}, with {torch.get_num_threads()} threads"
            note = f"Our times are medians of early frames, without the cache or fine-tuning's time, on {where}."
            report = {"metrics": {"seconds": milliseconds["all"] / 1000}, "milliseconds": milliseconds, "notes": [note]}
            atomic.write_json(folder / "metrics.json", report)

    def scores(self, metric: str) -> Scores:
        own = super().scores(metric)
        seconds = own.metrics["seconds"] + (self.before.scores(metric).metrics["seconds"] if self.before else 0)
        return replace(own, metrics={"seconds": seconds, "fps": 1 / seconds})
