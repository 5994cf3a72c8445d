"""Saved boxes, in the layouts that the benchmarks' own toolkits read."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from lightning_vos.data.benchmarks import lasot, listing, otb
from lightning_vos.data.region_files import Code, format_regions, read_regions
from lightning_vos.data.regions import Regions
from lightning_vos.data.sequence import Sequence
from lightning_vos.data.text_files import check_length, read_lines
from lightning_vos.data.trajectory import Trajectory
from lightning_vos.errors import InputError
from lightning_vos.runs import atomic

EXPERIMENTS = {"baseline": "resets", "unsupervised": "one-pass", "longterm": "long-term"}
"""The folders of VOT's toolkit, and the protocol of each."""


@dataclass(frozen=True)
class VotFiles:
    """`EXPERIMENT/SEQUENCE/SEQUENCE_001.txt` and so on for each repeat, with `_confidence.value` beside it."""

    experiment: str

    def place(self, results: Path, sequence: Sequence) -> Path:
        # The experiment's own folder will do as well as the tracker's.
        inside = results / sequence.name
        return inside if inside.is_dir() else results / self.experiment / sequence.name

    def write(self, results: Path, sequence: Sequence, runs: list[Trajectory]) -> None:
        with atomic.atomic_path(results / self.experiment / sequence.name) as folder:
            folder.mkdir()
            for number, run in enumerate(runs, 1):
                stem = f"{sequence.name}_{number:03d}"
                (folder / f"{stem}.txt").write_text(format_regions(run.regions, run.codes))
                for name, values in (("confidence", run.confidence), ("time", run.seconds)):
                    if values is not None:
                        shown = ["" if name == "confidence" else values[0], *values[1:]]
                        (folder / f"{stem}_{name}.value").write_text("".join(f"{value}\n" for value in shown))

    def read(self, results: Path, sequence: Sequence) -> list[Trajectory]:
        runs, parsed = [], dict[bytes, Trajectory]()
        for path in _repeats(self.place(results, sequence), sequence.name):
            # A deterministic tracker's repeats are all the same, and are parsed and measured once.
            if (content := path.read_bytes()) not in parsed:
                parsed[content] = _read(path, len(sequence), resets=self.experiment == "baseline")
            run = parsed[content]
            if self.experiment == "longterm":
                confidence = _read_confidence(path.with_name(f"{path.stem}_confidence.value"), len(sequence))
                run = replace(run, confidence=confidence)
            runs.append(run)
        return runs


class Got10kFiles:
    """`SEQUENCE/SEQUENCE_001.txt` and so on for each repeat, and `SEQUENCE_time.txt` with a column for each."""

    def place(self, results: Path, sequence: Sequence) -> Path:
        return results / sequence.name

    def write(self, results: Path, sequence: Sequence, runs: list[Trajectory]) -> None:
        with atomic.atomic_path(self.place(results, sequence)) as folder:
            folder.mkdir()
            for number, run in enumerate(runs, 1):
                (folder / f"{sequence.name}_{number:03d}.txt").write_text(_plain_boxes(run, sequence, 0))
            (folder / f"{sequence.name}_time.txt").write_text(_times(runs))

    def read(self, results: Path, sequence: Sequence) -> list[Trajectory]:
        return [_read(path, len(sequence)) for path in _repeats(self.place(results, sequence), sequence.name)]


@dataclass(frozen=True)
class OtbFiles:
    """`SEQUENCE.txt` and `times/SEQUENCE_time.txt`, with pixels counted from `origin`."""

    origin: int

    def place(self, results: Path, sequence: Sequence) -> Path:
        """Toolkits call a second target `Jogging.2`, `Jogging-2` or `Jogging_2`, and Human4's only one likewise."""
        name = "Human4.2" if sequence.name == "Human4" else sequence.name
        paths = [results / f"{each}.txt" for each in (sequence.name, *(name.replace(".", mark) for mark in ".-_"))]
        return next(filter(Path.is_file, paths), paths[0])

    def write(self, results: Path, sequence: Sequence, runs: list[Trajectory]) -> None:
        atomic.write_text(results / "times" / f"{sequence.name}_time.txt", _times(runs))
        atomic.write_text(self.place(results, sequence), _plain_boxes(runs[0], sequence, self.origin))

    def read(self, results: Path, sequence: Sequence) -> list[Trajectory]:
        optional, trim = otb.UNSCORED.get(sequence.name, 0), sequence.name in lasot.OVERRUN
        run = _read(self.place(results, sequence), len(sequence), optional=optional, trim=trim)
        return [replace(run, regions=run.regions.shifted(-self.origin))]


def _repeats(folder: Path, name: str) -> list[Path]:
    pattern = re.compile(re.escape(name) + r"_\d+")
    paths = [path for path in listing.files(folder, {".txt", ".bin"}) if pattern.fullmatch(path.stem)]
    if not paths:
        raise InputError(f"{folder}: has no {name}_001.txt")
    return list({path.stem: path for path in paths}.values())  # Text wins over binary, as in the toolkit.


def _read(path: Path, length: int, resets: bool = False, optional: int = 0, trim: bool = False) -> Trajectory:
    """A run of `length` frames, after `optional` more that the file may begin with. `trim` drops any after it."""
    regions, codes, lines = read_regions(path)
    kept = slice(optional if len(lines) == length + optional else 0, length if trim else None)
    regions, codes, lines = regions[kept], codes[kept], lines[kept]
    check_length(path, len(lines), length, lines[-1])
    started, failed = np.cumsum(codes == Code.START), np.cumsum(codes == Code.FAILURE)
    running = started - failed
    if resets:
        wrong = (running < 0) | (running > 1) | (regions.present & (running == 0))
        cause = "under resets, a 1 starts each stretch of boxes and a 2 ends it; is it --protocol one-pass?"
    else:
        wrong, cause = (failed > 0) | (started > 1), "has a failure or a restart, so it is from --protocol resets"
    if wrong.any() or (resets and not started.any()):
        raise InputError(f"{path}, line {lines[int(wrong.argmax())]}: {cause}")
    return Trajectory(regions, codes)


def _read_confidence(path: Path, length: int) -> NDArray[np.float64]:
    """A line a frame. An empty line, as the first is, counts as 0."""
    lines = [line.strip(" \t,;") for line in read_lines(path)]
    while len(lines) > length and not lines[-1]:
        lines.pop()
    check_length(path, len(lines), length, len(lines))
    values = np.zeros(length)
    for index, line in enumerate(lines):
        try:
            values[index] = float(line or 0)
        except ValueError:
            raise InputError(f"{path}, line {index + 1}: {line[:30]!r} is not a number") from None
    return values


def _plain_boxes(run: Trajectory, sequence: Sequence, origin: int) -> str:
    """Upright boxes with no codes: the start is the box that was given."""
    boxes = np.where(run.codes[:, None] == Code.START, sequence.target.boxes, run.regions.boxes)
    return format_regions(Regions.from_boxes(boxes + origin))


def _times(runs: list[Trajectory]) -> str:
    columns = [run.seconds for run in runs if run.seconds is not None]
    return "".join(",".join(f"{value:.8f}" for value in row) + "\n" for row in zip(*columns, strict=True))
