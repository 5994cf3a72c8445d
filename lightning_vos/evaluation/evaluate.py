"""Running a tracker over a benchmark into an output folder, sequence by sequence, and scoring what it wrote."""

import random
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from lightning_vos.data.datasets import Dataset
from lightning_vos.data.sequence import Sequence
from lightning_vos.errors import InputError
from lightning_vos.evaluation.protocols import Protocol
from lightning_vos.evaluation.running import OnFrame
from lightning_vos.evaluation.scoring import describe, score_results
from lightning_vos.evaluation.submission import ARCHIVE, write_submission
from lightning_vos.evaluation.team import Follower, Leader
from lightning_vos.metrics.scores import Scores
from lightning_vos.runs import atomic
from lightning_vos.runs.folder import Run, open_run
from lightning_vos.runs.record import RECORD_NAME, as_stored, provenance_fields
from lightning_vos.runs.source import code_hashes
from lightning_vos.tracking.config import without_devices
from lightning_vos.tracking.tracker import Tracker

OUTPUTS = ["results", "metrics.json", "plots", ARCHIVE]
_CARRIED = ("device", "weights", "provenance", "seconds", "frames", "cached", "processes")
_LISTING_DELAY = 90  # Seconds. An NFS client may trust its old listing of a folder for a minute.


def evaluate(
    dataset: Dataset,
    protocol: Protocol,
    make_tracker: Callable[[], Tracker],
    config: dict[str, Any],
    out: Path,
    seed: int = 0,
    then: Callable[[dict[str, Any]], object] = lambda _: None,
    leader: Leader | None = None,
) -> dict[str, Any]:
    """Writes `results/`, `metrics.json` and `run.json`, and returns what `metrics.json` holds.

    Sequences that an earlier call with the same tracker finished are kept.

    Args:
        make_tracker: called only once the folder has been accepted.
        config: the tracker's resolved config. With its code, its weights, the data and the seed, it names the run.
        then: called with that return value, while the folder is still locked.
        leader: shares the sequences with other processes, each of which calls `assist`.
    """
    for sequence in protocol.sequences:
        len(sequence.sources)  # A folder with frames missing is refused now, and not hours into the run.
    identity = run_identity(dataset, protocol, config, seed)
    full, results = identity | {"tracker": config, "eao_interval": protocol.interval}, out / "results"
    # A run that finished nothing, say for a mistake in its flags, must not stand in the corrected command's way.
    resumed = any(path.is_file() and "/." not in f"/{path.relative_to(out).as_posix()}" for path in results.rglob("*"))
    with open_run(out, "evaluate", identity, config=full, outputs=OUTPUTS, start_over=not resumed) as run:
        run.update(seed=seed, **{key: value for key, value in (run.previous or {}).items() if key in _CARRIED})
        waiting = [each for each in protocol.sequences if not protocol.files.place(results, each).exists()]
        seed_everything(seed)
        tracker = make_tracker()
        _record_weights(run, tracker, resumed)
        for name in OUTPUTS[1:]:
            atomic.remove(out / name)
        _track(run, protocol, tracker, waiting, seed, leader)
        withheld = all(sequence.annotations.withheld for sequence in protocol.sequences)
        write_submission(dataset, protocol, out)
        began = time.perf_counter()
        note = "Not scored, as only the start of each sequence is annotated."
        scores = Scores({}, {}, notes=[note]) if withheld else score_results(protocol, results)
        report = describe(dataset, protocol, scores)
        atomic.write_json(out / "metrics.json", report)
        run.update(coverage=report["coverage"], seconds=run.record["seconds"] | {"score": time.perf_counter() - began})
        then(report)
    return report


def assist(
    dataset: Dataset,
    protocol: Protocol,
    make_tracker: Callable[[], Tracker],
    config: dict[str, Any],
    out: Path,
    seed: int,
    follower: Follower,
) -> None:
    """Tracks its share of the sequences for the process that runs `evaluate` with the same arguments."""
    plan, by_name = follower.plan(), {sequence.name: sequence for sequence in protocol.sequences}
    if follower.rank >= len(plan["sequences"]):
        return
    if plan["identity"] != run_identity(dataset, protocol, config, seed):
        raise InputError("was given another dataset, tracker or seed than the first process")
    if missing := [name for name in plan["sequences"] if name not in by_name]:
        raise InputError(f"{dataset.root}: lacks {missing[0]}, which the first process has")
    if plan["out"] != str(out.resolve()) or not (out / RECORD_NAME).is_file():
        raise InputError(f"{out}: is not the first process's folder; all must share one --out")
    seed_everything(seed)
    tracker = make_tracker()
    if _provenance(tracker)["weights"] != plan["weights"]:
        raise InputError("has other weights than the first process")
    for turn in follower.turns(len(plan["sequences"])):
        sequence = by_name[plan["sequences"][turn]]
        follower.send("cost", _track_one(protocol, tracker, sequence, out, seed, follower.count_frame))


def seed_everything(seed: int) -> None:
    """Before each sequence, so that a resumed run draws what an unbroken one does."""
    import torch

    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    torch.default_generator.manual_seed(seed)  # `torch.manual_seed` formats a stack trace for each absent device.
    if torch.cuda.is_available():
        torch.cuda.manual_seed_all(seed)


def run_identity(dataset: Dataset, protocol: Protocol, config: dict[str, Any], seed: int = 0) -> dict[str, Any]:
    tracker = {"tracker": without_devices(config), "code": code_hashes(config, Tracker.__module__)}
    return as_stored(dataset.identity() | {"protocol": protocol.name, "seed": seed} | tracker)


def _provenance(tracker: Tracker) -> dict[str, Any]:
    return as_stored(provenance_fields(tracker.provenance()))


def _record_weights(run: Run, tracker: Tracker, resumed: bool) -> None:
    fields = _provenance(tracker)
    if resumed and fields["weights"] != run.record["weights"]:
        raise InputError(f"{run.path}: holds results of other weights under the same name; choose another --out")

    run.update(**fields)


def _track(
    run: Run, protocol: Protocol, tracker: Tracker, sequences: list[Sequence], seed: int, leader: Leader | None
) -> None:
    saved = 0.0

    def add(cost: dict[str, Any]) -> None:
        nonlocal saved
        seconds = Counter(run.record["seconds"])
        seconds.update(cost["seconds"])
        frames, processes = run.record.get("frames", 0) + cost["frames"], leader.size if leader else 1
        run.record.update(seconds=dict(seconds), frames=frames, processes=processes)
        if time.monotonic() > saved + 1:  # The record may name every sequence, and so is not saved after each.
            run.update()
            saved = time.monotonic()

    def on_frame() -> None:
        bar.update()
        if leader:
            leader.listen()

    with tqdm(total=sum(map(len, sequences)), unit="frame", disable=None, leave=False) as bar:
        if leader:
            # Longest first, so that no process is left with a long one at the end.
            sequences = sorted(sequences, key=len, reverse=True)
            plan = {key: run.record[key] for key in ("identity", "weights")}
            plan |= {"sequences": [each.name for each in sequences], "out": run.path.resolve()}
            leader.announce(plan, frames=bar.update, cost=add)
        for turn in leader.turns(len(sequences)) if leader else range(len(sequences)):
            bar.set_description(sequences[turn].name, refresh=False)
            add(_track_one(protocol, tracker, sequences[turn], run.path, seed, on_frame))
        if leader:
            leader.gather()
            _await_results(protocol, run.path / "results")


def _track_one(
    protocol: Protocol, tracker: Tracker, sequence: Sequence, out: Path, seed: int, on_frame: OnFrame
) -> dict[str, Any]:
    """Writes its results, and returns their cost."""
    tracker.seconds.clear()
    seed_everything(seed)
    began = time.perf_counter()
    protocol.files.write(out / "results", sequence, protocol.run(tracker, sequence, on_frame))
    return {"frames": len(sequence), "seconds": {**tracker.seconds, "all_tracking": time.perf_counter() - began}}


def _await_results(protocol: Protocol, results: Path) -> None:
    """Another node's files may show late. Scoring names any that never do."""
    deadline = time.monotonic() + _LISTING_DELAY
    for sequence in protocol.sequences:
        while not protocol.files.place(results, sequence).exists() and time.monotonic() < deadline:
            time.sleep(1)
