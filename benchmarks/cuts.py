"""Writes long-term sequences in LTB35's layout, made of DAVIS clips: the target leaves, and comes back elsewhere.

    python benchmarks/cuts.py DAVIS2016_ROOT OUT
    lightning-vos evaluate --dataset ltb35 --root OUT --out runs/cuts

Each frame shows four clips at once, so the target is small, and the other three objects stand out as much as it does.
"""

import argparse
from pathlib import Path

import cv2
import numpy as np

from lightning_vos.data.datasets import open_dataset
from lightning_vos.data.sequence import Sequence
from lightning_vos.geometry import boxes

QUARTER = (640, 360)
# For how many frames the target's clip is in which quarter, or in none.
SHOTS = [(15, 0), (10, None), (25, 3), (25, 1), (10, None), (15, 1)]


def to_and_fro(frame: int, length: int) -> int:
    return length - 1 - abs(frame % (2 * length - 2) - length + 1)


def write(folder: Path, target: Sequence, others: list[Sequence]) -> None:
    (folder / "color").mkdir(parents=True)
    rows = []
    for frame, place in enumerate(place for length, place in SHOTS for _ in range(length)):
        clips = [target if quarter == place else other for quarter, other in enumerate(others)]
        images = [clip.frame(to_and_fro(frame, len(clip))) for clip in clips]
        small = [cv2.resize(image, QUARTER, interpolation=cv2.INTER_AREA) for image in images]
        whole = np.vstack([np.hstack(small[:2]), np.hstack(small[2:])])
        cv2.imwrite(str(folder / "color" / f"{frame + 1:08d}.jpg"), cv2.cvtColor(whole, cv2.COLOR_RGB2BGR))
        box = target.target.boxes[to_and_fro(frame, len(target))] / np.tile(target.size, 2)
        box = box + np.nan if place is None else (box + np.tile([place % 2, place // 2], 2)) * np.tile(QUARTER, 2)
        rows.append(boxes.to_xywh(box))
    np.savetxt(folder / "groundtruth.txt", rows, fmt="%.2f", delimiter=",")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("root", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--split", default="val")
    parser.add_argument("--clips", nargs="+", help="at least five")
    arguments = parser.parse_args()

    clips = open_dataset("davis2016", arguments.root, arguments.split, arguments.clips).sequences
    if len(clips) < 5:
        parser.error("needs at least five clips")
    for index, clip in enumerate(clips):
        write(arguments.out / clip.name, clip, [clips[(index + step) % len(clips)] for step in range(1, 5)])


if __name__ == "__main__":
    main()
