"""The one type for a video with its annotations, whichever dataset it comes from."""

from collections import abc
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from lightning_vos.data import images
from lightning_vos.data.regions import Regions
from lightning_vos.errors import InputError
from lightning_vos.geometry import masks
from lightning_vos.geometry.boxes import Size
from lightning_vos.geometry.masks import Image, Labels

Frames: TypeAlias = abc.Sequence[Path] | abc.Sequence[Image]
"""Image files, or any list that makes its images on demand."""


@dataclass(frozen=True, eq=False)
class Annotations:
    """What is known about a sequence without looking at its frames. Frames are counted from 0.

    Attributes:
        length: the number of frames.
        regions: each object's boxes, by id. A set with only masks leaves it empty.
        masks: for each frame that has masks, a function that reads them as one image of ids.
        starts: the frame in which each object is given to a tracker. If empty: its first box, or else the first mask.
        frame_names: the names of the frames' result files, without a suffix. If empty: 00000, 00001...
        size: the frames' width and height, if the annotations say it.
        tags: for each tag, the frames that have it.
        attributes: what the set says about the whole sequence, such as `occlusion`.
        categories: each object's class.
        result_frames: the frames whose masks the set wants back, if not all.
        scores_last: whether the last frame counts. It does not in DAVIS.
        withheld: the set gives only each object's start, and keeps the rest for its server.
    """

    length: int
    regions: Mapping[int, Regions] = field(default_factory=dict)
    masks: Mapping[int, Callable[[], Labels]] = field(default_factory=dict)
    starts: Mapping[int, int] = field(default_factory=dict)
    frame_names: abc.Sequence[str] = ()
    size: Size | None = None
    tags: Mapping[str, NDArray[np.bool_]] = field(default_factory=dict)
    attributes: frozenset[str] = frozenset()
    categories: Mapping[int, str] = field(default_factory=dict)
    result_frames: frozenset[int] | None = None
    scores_last: bool = True
    withheld: bool = False


@dataclass(frozen=True, eq=False)
class Sequence:
    """A video and its annotations. Making one reads nothing, and each half is loaded when first used.

    Attributes:
        load_annotations, find_frames: use `functools.partial`, so that the sequence can be sent to another process.
            `find_frames` gives an empty list where only the annotations are there.
    """

    name: str
    load_annotations: Callable[[], Annotations]
    find_frames: Callable[[], Frames]

    @cached_property
    def annotations(self) -> Annotations:
        return self.load_annotations()

    def __len__(self) -> int:
        return self.annotations.length

    @cached_property
    def _found(self) -> Frames:
        return self.find_frames()

    @property
    def has_frames(self) -> bool:
        return len(self._found) > 0

    @property
    def sources(self) -> Frames:
        """The frames' files, or their lazy list, checked against the annotations."""
        if len(self._found) != len(self):
            first = self._found[0] if self.has_frames else None
            place = first.parent if isinstance(first, Path) else self.name
            raise InputError(f"{place}: has {len(self._found)} frames, and the annotations are for {len(self)}")
        return self._found

    def frame(self, index: int) -> Image:
        return _decode(self.sources[index])

    def frames(self) -> Iterator[Image]:
        return map(_decode, self.sources)

    def frame_name(self, index: int) -> str:
        return self.annotations.frame_names[index] if self.annotations.frame_names else f"{index:05d}"

    @cached_property
    def size(self) -> Size | None:
        """Width and height: from the annotations, a mask or one frame's header. None if there is none of them."""
        if self.annotations.size is not None:
            return self.annotations.size
        if not (self.mask_frames or self.has_frames):
            return None
        first = self.labels(self.mask_frames[0]) if self.mask_frames else self._found[0]
        return images.image_size(first) if isinstance(first, Path) else (first.shape[1], first.shape[0])

    @cached_property
    def mask_frames(self) -> list[int]:
        """The frames that have masks, in order."""
        return sorted(self.annotations.masks)

    @property
    def scored_frames(self) -> list[int]:
        """Those of `mask_frames` that count: after the first object's start, and in DAVIS before the last."""
        first, end = min(self.starts.values(), default=len(self)), len(self) - (not self.annotations.scores_last)
        return [index for index in self.mask_frames if first < index < end]

    def labels(self, index: int) -> Labels:
        """The true ids in one of `mask_frames`."""
        return self.annotations.masks[index]()

    @cached_property
    def starts(self) -> dict[int, int]:
        """The frame in which each object is first given, by id."""
        if self.annotations.starts:
            return dict(self.annotations.starts)
        if regions := self.annotations.regions:
            return {key: int(each.present.argmax()) for key, each in regions.items() if each.present.any()}
        return {key: first for first in self.mask_frames[:1] for key in ids_in(self.labels(first))}

    @cached_property
    def regions(self) -> Mapping[int, Regions]:
        """Each object's true boxes, by id. In a set with only masks, the first use reads all of them."""
        if self.annotations.regions:
            return self.annotations.regions
        found = {key: np.full((len(self), 4), np.nan) for key in self.starts}
        for index in self.mask_frames:
            labels = self.labels(index)
            for key, boxes in found.items():
                if (box := masks.box_of(labels == key)) is not None:
                    boxes[index] = box
        return {key: Regions.from_boxes(boxes) for key, boxes in found.items()}

    @property
    def target(self) -> Regions:
        """The true boxes of a sequence with one object."""
        (regions,) = self.regions.values()
        return regions

    def by_object(self) -> list["Sequence"]:
        """A sequence for each object, named `NAME.ID`, for the protocols that follow one target at a time."""
        if not self.starts:
            raise InputError(f"{self.name}: its annotations have no object")
        if len(self.starts) == 1 and len(self.annotations.regions) <= 1:
            return [self]
        return [Sequence(f"{self.name}.{key}", partial(self._alone, key), self.find_frames) for key in self.starts]

    def _alone(self, key: int) -> Annotations:
        return replace(self.annotations, regions={key: self.regions[key]}, starts={key: self.starts[key]})


def files_of(read_masks: Callable[[], Labels]) -> list[Path]:
    """The files behind one of `Annotations.masks`: the paths among its `partial`'s arguments."""
    return [argument for argument in getattr(read_masks, "args", ()) if isinstance(argument, Path)]


def ids_in(labels: Labels) -> list[int]:
    """The objects that an image of ids holds, in order."""
    return np.flatnonzero(np.bincount(labels[labels > 0])).tolist()


def _decode(source: Path | Image) -> Image:
    return images.read_image(source) if isinstance(source, Path) else source
