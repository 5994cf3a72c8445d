"""Tracks in other tools' formats: COCO JSON with RLE masks, and MOTChallenge text."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import PIL.Image
from pycocotools import mask as rle

from lightning_vos.data.image_files import ImageFiles
from lightning_vos.data.tracks import Tracks
from lightning_vos.data.video import Video, open_video
from lightning_vos.errors import InputError
from lightning_vos.geometry import boxes
from lightning_vos.runs import atomic

DEFAULT_CATEGORY = "object"


def write_mot(path: Path, tracks: Tracks) -> None:
    """`frame,id,left,top,width,height,confidence,-1,-1,-1`, with frames and pixels counted from 1."""
    with atomic.atomic_path(path) as partial, partial.open("w", encoding="ascii", newline="") as file:
        for index, found in sorted(tracks.boxes.items()):
            for key, (box, confidence) in sorted(found.items()):
                numbers = ",".join(f"{value:.2f}" for value in boxes.to_xywh(box + 1))
                file.write(f"{index + 1},{key},{numbers},{confidence:.4f},-1,-1,-1\n")


def write_coco(
    path: Path,
    runs: Sequence[Tracks],
    categories: Mapping[int | None, str],
    with_images: bool = False,
    on_frame: Callable[[], object] = lambda: None,
) -> None:
    """COCO's instances, with TAO's `videos`, `tracks`, `video_id`, `frame_index` and `track_id`. A mask at a time.

    Args:
        categories: each object id's name. That of None is for the rest.
        with_images: name the files of `write_images`, also where the source has images of its own.
    """
    rest = categories.get(None, DEFAULT_CATEGORY)
    objects = [(video, key, categories.get(key, rest)) for video, run in enumerate(runs, 1) for key in run.object_ids]
    numbers = {name: number for number, name in enumerate(dict.fromkeys(name for *_, name in objects), 1)}
    tracks = {
        (video, key): {"id": number, "video_id": video, "category_id": numbers[name], "object_id": key}
        for number, (video, key, name) in enumerate(objects, 1)
    }
    videos = [
        {"id": video, "name": run.name, "width": run.size[0], "height": run.size[1]}
        for video, run in enumerate(runs, 1)
    ]
    frames = [(video, run, index) for video, run in zip(videos, runs, strict=True) for index in range(run.length)]
    images = [
        {"id": number, "file_name": _file_name(run, index, with_images), "video_id": video["id"], "frame_index": index}
        | {"width": video["width"], "height": video["height"]}
        for number, (video, run, index) in enumerate(frames, 1)
    ]
    head = {
        "info": {"description": "Model-labelled by lightning-vos", "version": "1"},
        "licenses": [],
        "categories": [{"id": number, "name": name, "supercategory": name} for name, number in numbers.items()],
        "videos": videos,
        "tracks": list(tracks.values()),
        "images": images,
    }
    with atomic.atomic_path(path) as partial, partial.open("w", encoding="ascii", newline="") as file:
        file.write(json.dumps(head).removesuffix("}") + ', "annotations": [')
        for number, annotation in enumerate(_annotations(runs, tracks, on_frame), 1):
            file.write("," * (number > 1) + "\n" + json.dumps({"id": number, **annotation}))
        file.write("\n]}\n")


def _annotations(
    runs: Sequence[Tracks], tracks: Mapping[tuple[int, int], dict[str, int]], on_frame: Callable[[], object]
) -> Iterator[dict[str, Any]]:
    frames = ((video, run, *each) for video, run in enumerate(runs, 1) for each in enumerate(run.labels()))
    for image_id, (video, run, index, labels) in enumerate(frames, 1):
        columns = np.asfortranarray(labels)  # RLE runs down the columns.
        for key, (box, confidence) in sorted(run.boxes.get(index, {}).items()):
            encoded, track = rle.encode((columns == key).view(np.uint8)), tracks[video, key]
            area = int(rle.area(encoded))
            yield {
                "image_id": image_id,
                "category_id": track["category_id"],
                "segmentation": {"size": encoded["size"], "counts": encoded["counts"].decode()},
                "area": area or round(float(boxes.area(box)), 2),
                "bbox": (rle.toBbox(encoded) if area else boxes.to_xywh(box).round(2)).tolist(),
                "iscrowd": 0,
                "score": confidence,
                "video_id": video,
                "track_id": track["id"],
            }
        on_frame()


def _file_name(tracks: Tracks, index: int, with_images: bool) -> str:
    if with_images or tracks.frame_files is None:
        return f"{tracks.name}/{index:05d}.jpg"
    name = tracks.frame_files[index]
    return name if name == tracks.source.name else f"{tracks.source.name}/{name}"


def write_images(folder: Path, tracks: Tracks, on_frame: Callable[[], object] = lambda: None) -> None:
    """The frames that were tracked, upright, as `folder/NAME/00000.jpg`."""
    source, count = tracks.source, 0
    if tracks.frame_files and source.is_dir():
        video: Video = ImageFiles(source, [source / name for name in tracks.frame_files])
    else:
        video = open_video(source)
    with atomic.atomic_path(folder / tracks.name) as partial, closing(video.frames()) as images:
        partial.mkdir()
        for count, image in enumerate(islice(images, tracks.length), 1):
            PIL.Image.fromarray(image).save(partial / f"{count - 1:05d}.jpg", quality=95)
            on_frame()
        if (video.size, count) != (tracks.size, tracks.length):
            raise InputError(f"{source}: has changed since {tracks.folder} was tracked")
