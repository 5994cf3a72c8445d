"""Saved masks: `SEQUENCE/FRAME.png`, with the tracker's own boxes beside them in `SEQUENCE/boxes.csv`."""

import csv
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from lightning_vos.data.benchmarks import listing
from lightning_vos.data.images import VOID, encode_labels
from lightning_vos.data.mask_files import read_mask
from lightning_vos.data.sequence import Sequence, ids_in
from lightning_vos.data.text_files import read_lines
from lightning_vos.data.trajectory import Segmentation
from lightning_vos.errors import InputError
from lightning_vos.geometry import boxes
from lightning_vos.geometry.boxes import Box
from lightning_vos.geometry.masks import Labels
from lightning_vos.runs import atomic
from lightning_vos.runs.background import BackgroundWriter

BOXES = "boxes.csv"
BOXES_HEADER = "frame,object,x,y,w,h,confidence,present"
_COLUMNS = BOXES_HEADER.split(",")


class MaskFiles:
    def place(self, results: Path, sequence: Sequence) -> Path:
        # YouTube-VOS's zip, unpacked, has one more level.
        inner = results / "Annotations" / sequence.name
        return inner if inner.is_dir() else results / sequence.name

    def write(self, results: Path, sequence: Sequence, frames: Iterable[Segmentation]) -> None:
        """PNGs are encoded on another thread, while the next frame is tracked."""
        wanted, rows, boxed = sequence.annotations.result_frames, [], False
        with atomic.atomic_path(results / sequence.name) as folder, BackgroundWriter() as writer:
            folder.mkdir()
            for each in frames:
                if wanted is None or each.frame in wanted:
                    writer.submit(_write_png, folder / f"{sequence.frame_name(each.frame)}.png", each.labels)
                    for key, (box, confidence) in (each.boxes or {}).items():
                        numbers = ",".join(f"{value:.4f}" for value in (*boxes.to_xywh(box), confidence))
                        rows.append(f"{_frame_number(sequence, each.frame)},{key},{numbers},1")
                boxed |= each.boxes is not None
            if boxed:
                (folder / BOXES).write_text("\n".join([BOXES_HEADER, *rows]) + "\n")

    def read(self, results: Path, sequence: Sequence) -> Iterator[Segmentation]:
        """The frames that are scored, decoded one at a time once all are known to be there."""
        folder = self.place(results, sequence)
        there = {path.stem: path for path in listing.files(folder, {".png"})}
        names = {index: sequence.frame_name(index) for index in sequence.scored_frames}
        if missing := [name for name in names.values() if name not in there]:
            raise InputError(f"{folder / missing[0]}.png: no such result ({len(missing)} of {len(names)} are missing)")
        own = read_boxes(folder / BOXES) if (folder / BOXES).is_file() else None
        for index, name in names.items():
            labels = _read_result(there[name], sequence)
            yield Segmentation(index, labels, None if own is None else own[_frame_number(sequence, index)])


def _write_png(path: Path, labels: Labels) -> None:
    path.write_bytes(encode_labels(labels))


def _read_result(path: Path, sequence: Sequence) -> Labels:
    values, ids = read_mask(path), list(sequence.starts)
    if values.shape[::-1] != sequence.size:
        sizes = *values.shape[::-1], *(sequence.size or ())
        raise InputError("{}: is {}×{}, and the true masks are {}×{}".format(path, *sizes))
    if len(ids) == 1:
        return values if ids == [1] and values.max() <= 1 else (values > 0).view(np.uint8) * np.uint8(ids[0])
    if values.max() > max(ids):
        found = ids_in(values)
        if strange := [key for key in found if key not in ids and (key != VOID or len(found) == 1)]:
            raise InputError(f"{path}: has the value {strange[0]}, and the objects' ids are {', '.join(map(str, ids))}")
    return values


def _frame_number(sequence: Sequence, index: int) -> int:
    """The number in the frame's name, which is the same in YouTube-VOS's two downloads, or else its index."""
    name = sequence.frame_name(index)
    return int(name) if name.isdecimal() else index


def read_boxes(path: Path) -> dict[int, dict[int, tuple[Box, float]]]:
    """By frame and then by object, those that are present."""
    lines = read_lines(path)
    reader = csv.reader(lines, delimiter=max(",;\t", key="".join(lines).count))
    rows = (row for row in reader if "".join(row).strip())
    header = [name.strip().lower() for name in next(rows, ())]
    if missing := [name for name in _COLUMNS if name not in header]:
        raise InputError(f"{path}: has no column {missing[0]}; its first line must name {BOXES_HEADER}")
    found: dict[int, dict[int, tuple[Box, float]]] = defaultdict(dict)
    for row in rows:
        try:
            frame, key, *xywh, confidence, present = (float(row[header.index(name)] or "nan") for name in _COLUMNS)
            if int(present) and np.isfinite(xywh).all() and min(xywh[2:]) > 0:
                found[int(frame)][int(key)] = boxes.from_xywh(xywh), confidence
        except (ValueError, IndexError, OverflowError):
            raise InputError(f"{path}, line {reader.line_num}: expected {BOXES_HEADER}, as numbers") from None
    return found
