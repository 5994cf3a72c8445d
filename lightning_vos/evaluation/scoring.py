"""Scoring a tracker's saved results, or a tracker itself without files."""

import os
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lightning_vos.data.benchmarks import listing
from lightning_vos.data.box_results import EXPERIMENTS
from lightning_vos.data.datasets import Dataset
from lightning_vos.data.sequence import Sequence
from lightning_vos.errors import InputError
from lightning_vos.evaluation.protocols import Protocol
from lightning_vos.metrics.scores import Scores

if TYPE_CHECKING:
    from lightning_vos.tracking.tracker import Tracker

FORMAT_VERSION = 1
_MOST_THREADS = 8


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def score_results(protocol: Protocol, results: Path) -> Scores:
    """Decodes no frames. Every sequence must have its result."""
    sequences = _annotated(protocol)
    _check_results(protocol, sequences, results)

    def measure(sequence: Sequence) -> Any:
        return protocol.measure(sequence, protocol.files.read(results, sequence))

    pool = ThreadPoolExecutor(min(usable_cores(), _MOST_THREADS))
    try:
        records = list(pool.map(measure, sequences))
    finally:
        pool.shutdown(cancel_futures=True)
    return summarise(protocol, {sequence.name: record for sequence, record in zip(sequences, records, strict=True)})


def score_tracker(protocol: Protocol, tracker: "Tracker") -> Scores:
    """The scores that `evaluate` gives, with nothing written."""
    records = {each.name: protocol.measure(each, protocol.run(tracker, each)) for each in _annotated(protocol)}
    return summarise(protocol, records)


def summarise(protocol: Protocol, records: Mapping[str, Any]) -> Scores:
    """The protocol's summary, with notes on whatever keeps it from being the official score."""
    scores, notes = protocol.summarise(records), []
    if withheld := [each.name for each in protocol.sequences if each.annotations.withheld]:
        notes.append(f"Not scored, as only the start is annotated: {_some(withheld)}.")
    if empty := [name for name, values in scores.sequences.items() if not values]:
        notes.append(f"No frame counts in: {_some(empty)}.")
    if protocol.clips and (sizeless := [each.name for each in protocol.sequences if each.size is None]):
        notes.append(f"Overlaps are unclipped, as the frame's size is unknown, in: {_some(sizeless)}.")
    return replace(scores, notes=scores.notes + notes)


def describe(dataset: Dataset, protocol: Protocol, scores: Scores) -> dict[str, Any]:
    """What `metrics.json` holds."""
    withheld = sum(each.annotations.withheld for each in dataset.sequences) if scores.metrics else 0
    notes = [f"Left out, as no frames were found: {_some([*dataset.frameless])}."] if dataset.frameless else []
    if dataset.every > 1:
        notes.append(f"Only frames 0, {dataset.every}, {2 * dataset.every}... count, so these are not official scores.")
    return {
        "format_version": FORMAT_VERSION,
        "dataset": dataset.name,
        "split": dataset.split or None,
        "protocol": protocol.name,
        **({"eao_interval": protocol.interval} if protocol.interval else {}),
        **({"every": dataset.every} if dataset.every > 1 else {}),
        "coverage": {"sequences": len(dataset.sequences) - withheld, "official": dataset.official},
        "notes": scores.notes + notes,
        "metrics": scores.metrics,
        "sequences": scores.sequences,
        "groups": scores.groups,
        "curves": {name: asdict(curve) for name, curve in scores.curves.items()},
    }


def _annotated(protocol: Protocol) -> list[Sequence]:
    sequences = [sequence for sequence in protocol.sequences if not sequence.annotations.withheld]
    if not sequences:
        first = protocol.sequences[0].name
        raise InputError(
            f"{first}: only the start is annotated, so there is nothing to score, except on a benchmark's server"
        )
    return sequences


def _check_results(protocol: Protocol, sequences: list[Sequence], results: Path) -> None:
    if not results.is_dir():
        raise InputError(f"{results}: no such folder" if not results.exists() else f"{results}: expected a folder")
    missing = [sequence for sequence in sequences if not protocol.files.place(results, sequence).exists()]
    if not missing:
        return
    hint = "; to score the others alone, name them with --sequences"
    if len(missing) == len(sequences):
        inner = listing.folder_names(results)
        nearby = [results.parent, *(results / name for name in inner[:30] if name not in EXPERIMENTS)]
        hints = [
            f"; is it {place} that you mean?" for place in nearby if protocol.files.place(place, missing[0]).exists()
        ]
        hints += [f"; {name}/ is from --protocol {EXPERIMENTS[name]}" for name in inner if name in EXPERIMENTS]
        hint = next(iter(hints), "")
    names, place = _some([each.name for each in missing]), protocol.files.place(results, missing[0])
    raise InputError(f"{place}: no result for {len(missing)} of {len(sequences)} sequences ({names}){hint}")


def _some(names: list[str]) -> str:
    return ", ".join(names[:3]) + (f" and {len(names) - 3} more" if len(names) > 3 else "")
