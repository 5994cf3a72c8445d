"""A video's frames in any order, and backwards, in bounded memory."""

import os
import shutil
import tempfile
import threading
import zlib
from bisect import bisect_right
from collections import abc
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from av import VideoFrame
from av.video.reformatter import VideoReformatter

from lightning_vos.data.disk_stack import DiskStack
from lightning_vos.data.image_files import ImageFiles
from lightning_vos.data.text_files import check_length
from lightning_vos.data.video import Video, VideoFile
from lightning_vos.errors import InputError
from lightning_vos.geometry.masks import Image

BACKWARD_BYTES = 2**29
_MOST_STRETCHES = 16  # Between two key frames. At 4K that is more than x264's 250 frames, so few videos need the disk.
_KEY_SPACING = 8  # Where every frame is a key frame, checksums of all would cost more than they save.


class _Key(NamedTuple):
    number: int
    pts: int
    checksum: int


class VideoFrames(abc.Sequence[Image]):
    """A video file's frames, numbered as decoding from the start numbers them.

    Times in a file may be missing, uneven or wrong, and a seek may land anywhere. So key frames are noted as they are
    passed, and a seek is believed only if it gives a noted one's very pixels again.
    """

    def __init__(self, video: VideoFile) -> None:
        self.video = video
        self._keys: list[_Key] = []

    @cached_property
    def _length(self) -> int:
        return self.video.count(2**31)

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[Image]:
        count = 0
        for count, image in enumerate(self.video.frames(), 1):  # noqa: B007
            yield image
        check_length(self.video.path, count, len(self))

    def __getitem__(self, index: Any) -> Any:
        return _CURSOR.read(self, range(len(self))[index])

    def starting_at(self, start: int) -> Generator[Image, None, None]:
        """Asking for a frame past the last is an `InputError`."""
        reformatter, number = VideoReformatter(), -1
        with closing(self._decode(start)) as frames:
            for number, frame in frames:
                due = number >= (self._keys[-1].number if self._keys else 0) + _KEY_SPACING
                if due and frame.key_frame and frame.pts is not None:
                    self._keys.append(_Key(number, frame.pts, self._checksum(frame)))
                if number >= start:
                    yield self.video.upright(frame, reformatter)
        raise InputError(f"{self.video.path}: has frames 0 to {number}, and frame {max(start, number + 1)} is needed")

    def key_before(self, start: int) -> int:
        """The frame that decoding has to begin with, as far as is known, to reach that one."""
        with closing(self._decode(start)) as frames:
            return next(frames)[0]

    def _decode(self, start: int) -> Generator[tuple[int, VideoFrame], None, None]:
        known = bisect_right(self._keys, start, key=lambda key: key.number)
        for landing in reversed(self._keys[max(known - 2, 0) : known]):  # Some formats overshoot a seek.
            key = self._keys[known - 1]
            with closing(self.video.decode(landing.pts, landing.number)) as frames:
                if (first := self._find(key, frames)) is not None:
                    yield from enumerate(chain([first], frames), key.number)
                    return
        with closing(self.video.decode()) as frames:
            yield from enumerate(frames)

    def _find(self, key: _Key, frames: Iterator[VideoFrame]) -> VideoFrame | None:
        with suppress(InputError):
            for frame in frames:
                if frame.pts is None or frame.pts >= key.pts:
                    return frame if frame.pts == key.pts and self._checksum(frame) == key.checksum else None
        return None

    def _checksum(self, frame: VideoFrame) -> int:
        return zlib.crc32(self.video.upright(frame, VideoReformatter()).data)


class _Cursor:
    """The process's one open decoder, for all videos, so that frames asked for in order are decoded once."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._place: tuple[VideoFrames, int] | None = None
        self._images: Generator[Image, None, None] | None = None

    def read(self, frames: VideoFrames, index: int) -> Image:
        with self._lock:
            if self._images is None or self._place != (frames, index):
                self.close()
                self._images = frames.starting_at(index)
            self._place = None  # Should this frame be damaged.
            image = next(self._images)
            self._place = frames, index + 1
            return image

    def close(self) -> None:
        with self._lock:
            if self._images is not None:
                self._images.close()
            self._images = None


_CURSOR = _Cursor()
if hasattr(os, "register_at_fork"):  # A loader's worker would share the file's position, and lack the codec's threads.
    os.register_at_fork(before=_CURSOR.close)


def backwards(
    video: Video, last: int, most_bytes: int = BACKWARD_BYTES, scratch: Path | None = None
) -> Generator[Image, None, None]:
    """Frames `last` down to 0. A file is decoded in stretches of `most_bytes`, each from the key frame before it.

    Where that key frame is far back, all the frames from it on wait on disk instead, so that they are decoded once.

    Args:
        scratch: the folder that they wait in, if not the system's. They take at most half of its free space.
    """
    if isinstance(video, ImageFiles):
        yield from map(video.frame, range(last, -1, -1))
        return
    assert isinstance(video, VideoFile)
    frames, frame_bytes, end = VideoFrames(video), 3 * video.size[0] * video.size[1], last + 1
    room = max(most_bytes // frame_bytes, 1)
    with closing(DiskStack[Image](scratch)) as on_disk:
        while end:
            start, far = max(end - room, 0), end - _MOST_STRETCHES * room
            # No key frame is known before the first stretch has passed them all.
            if end <= last and far > 0 and (key := frames.key_before(start)) < far:
                disk_room = shutil.disk_usage(scratch or tempfile.gettempdir()).free // 2 // frame_bytes
                start = min(start, max(key, end - disk_room))
            stretch: DiskStack[Image] | list[Image] = on_disk if end - start > room else []
            with closing(frames.starting_at(start)) as images:
                for _ in range(start, end):
                    stretch.append(next(images))
            while stretch:
                yield stretch.pop()
            end = start
