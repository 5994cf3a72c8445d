"""Writes clips in DAVIS 2017's layout, made of DAVIS 2016's: a smaller, later copy of the object crosses it.

    python benchmarks/twins.py DAVIS2016_ROOT OUT
    lightning-vos evaluate --dataset davis2017 --root OUT --out runs/twins

Both are to be tracked. The copy passes in front in every second clip, and behind in the others.
"""

import argparse
from pathlib import Path

import cv2
import numpy as np

from lightning_vos.data.datasets import open_dataset
from lightning_vos.data.images import write_labels
from lightning_vos.data.sequence import Sequence
from lightning_vos.geometry import boxes, masks

FRAMES, DELAY, SCALE = 32, 4, 0.8


def write(out: Path, clip: Sequence, behind: bool) -> None:
    images, annotations = (out / kind / "480p" / clip.name for kind in ("JPEGImages", "Annotations"))
    images.mkdir(parents=True)
    count, first = min(FRAMES, len(clip) - DELAY), clip.labels(0) > 0
    width, height = boxes.extent(masks.box_of(first))
    inwards = 1 if masks.centre_of_mass(first)[0] < clip.size[0] / 2 else -1
    for index in range(count):
        own, later = clip.labels(index) > 0, clip.labels(index + DELAY) > 0
        offset = [0.8 * inwards * width * (1 - 1.8 * index / count), (-0.22 if behind else 0.22) * height]
        shift = masks.centre_of_mass(own) + offset - SCALE * masks.centre_of_mass(later)
        move = np.column_stack([SCALE * np.eye(2), shift])
        cover = cv2.warpAffine(later.astype(np.float32), move, clip.size) * ~(own & behind)
        write_labels(annotations / f"{index:05d}.png", np.where(cover > 0.5, 2, own).astype(np.uint8))
        alpha = cv2.GaussianBlur(cover, (0, 0), 0.7)[..., None]
        image = clip.frame(index) * (1 - alpha) + alpha * cv2.warpAffine(clip.frame(index + DELAY), move, clip.size)
        cv2.imwrite(str(images / f"{index:05d}.jpg"), cv2.cvtColor(image.astype(np.uint8), cv2.COLOR_RGB2BGR))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("root", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--split", default="val")
    parser.add_argument("--clips", nargs="+")
    arguments = parser.parse_args()

    clips = open_dataset("davis2016", arguments.root, arguments.split, arguments.clips).sequences
    for index, clip in enumerate(clips):
        write(arguments.out, clip, behind=index % 2 == 1)
    names = arguments.out / "ImageSets" / "2017" / "val.txt"
    names.parent.mkdir(parents=True)
    names.write_text("".join(f"{clip.name}\n" for clip in clips))


if __name__ == "__main__":
    main()
