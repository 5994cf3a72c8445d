"""A set of masks with only every Nth frame, for a tracker that is too slow to see them all."""

from dataclasses import replace
from functools import partial

from lightning_vos.data.datasets import Dataset
from lightning_vos.data.lazy import LazyList
from lightning_vos.data.sequence import Annotations, Frames, Sequence
from lightning_vos.errors import InputError


def thinned(dataset: Dataset, every: int) -> Dataset:
    """Frames 0, `every`, 2 `every`... under their own names. Each is scored if the whole set scores it."""
    if every < 1:
        raise InputError(f"--every {every}: expected 1 or more")
    if every == 1:
        return dataset
    sequences = [
        Sequence(each.name, partial(_annotations, each, every), partial(_frames, each, every))
        for each in dataset.sequences
    ]
    return replace(dataset, sequences=sequences, every=every)


def _frames(sequence: Sequence, every: int) -> Frames:
    if not sequence.has_frames:
        return []
    if isinstance(sequence.sources, list):
        return sequence.sources[::every]
    return LazyList(sequence.frame, range(0, len(sequence), every))


def _annotations(sequence: Sequence, every: int) -> Annotations:
    whole, kept = sequence.annotations, range(0, len(sequence), every)
    names = [sequence.frame_name(index) for index in kept]
    if not whole.masks or whole.withheld:
        raise InputError(f"--every {every}: is for sets with true masks to score, and {sequence.name} has none")
    if skipped := [start for start in sequence.starts.values() if start not in kept]:
        raise InputError(f"--every {every}: skips frame {skipped[0]} of {sequence.name}, in which an object is given")
    if not all(map(str.isdecimal, names)):  # `boxes.csv` would count them, and not as a run on all frames does.
        raise InputError(f"--every {every}: needs frames that are named by numbers, and {sequence.name} has {names[0]}")
    wanted = whole.result_frames
    return replace(
        whole,
        length=len(kept),
        regions={key: regions[::every] for key, regions in whole.regions.items()},
        masks={index // every: read for index, read in whole.masks.items() if index in kept},
        starts={key: start // every for key, start in sequence.starts.items()},
        frame_names=names,
        tags={tag: frames[::every] for tag, frames in whole.tags.items()},
        result_frames=wanted and frozenset(index // every for index in wanted if index in kept),
        scores_last=whole.scores_last or len(sequence) - 1 not in kept,
    )
