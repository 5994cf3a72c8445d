"""Video files and folders of images, as streams of upright RGB frames with square pixels."""

from collections.abc import Collection, Generator, Iterator
from contextlib import closing, contextmanager
from fractions import Fraction
from itertools import chain, dropwhile, islice, pairwise
from pathlib import Path
from typing import Protocol

import av
import cv2
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter
from av.video.stream import VideoStream

from lightning_vos.data.image_files import DEFAULT_FRAME_RATE, ImageFiles, check_size, list_frames
from lightning_vos.data.images import IMAGE_SUFFIXES
from lightning_vos.data.truncation import is_cut_short
from lightning_vos.errors import InputError
from lightning_vos.geometry.boxes import Size
from lightning_vos.geometry.masks import Image


class Video(Protocol):
    """A source of frames that has been opened and checked.

    Attributes:
        size: of every frame, as a player shows it.
        length: how many frames the file says that it has, if it says.
    """

    path: Path
    size: Size
    frame_rate: Fraction
    length: int | None

    def frames(self) -> Generator[Image, None, None]:
        """From the first, one at a time. Damage is an `InputError`, after the good frames before it."""

    def count(self, limit: int) -> int:
        """How many frames there are at most, counting no further than `limit`, with none decoded."""


def open_video(path: Path | str, not_frames: Collection[Path] = ()) -> Video:
    """A video file, a folder of images (less the files `not_frames`), or one image. Its first frame is checked."""
    path = Path(path)
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    if path.is_dir():
        return ImageFiles(path, list_frames(path, not_frames))
    if not path.stat().st_size:
        raise InputError(f"{path}: the file is empty")
    return ImageFiles(path, [path]) if path.suffix.lower() in IMAGE_SUFFIXES else VideoFile(path)


def threads_for(size: Size) -> int:
    """A codec's threads cost more than they save on small frames. Zero lets FFmpeg choose."""
    return 0 if size[0] * size[1] > 1280 * 720 else 1


class VideoFile:
    """Anything that FFmpeg decodes. Pixels are made square by changing the stored width, and frames then turned."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with self._open() as (_, stream):
            check_size(path, (stream.width, stream.height))
            self.frame_rate = Fraction(stream.average_rate or stream.guessed_rate or DEFAULT_FRAME_RATE)
            self.length = stream.frames or None
            aspect = stream.sample_aspect_ratio or 1
        with closing(self.decode()) as frames:
            first = next(frames)
        self._stored = max(round(first.width * aspect), 1), first.height
        check_size(path, self._stored)
        # The display matrix takes a stored (x, y) to (a·x + c·y, b·x + d·y).
        matrix = first.side_data.get("DISPLAYMATRIX")
        a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist() if matrix else (1, 0, 0, 0, 1)
        self._transposed = abs(b) > abs(a)
        mirrored = (c < 0, b < 0) if self._transposed else (a < 0, d < 0)
        self._flip = {(True, False): 1, (False, True): 0, (True, True): -1}.get(mirrored)
        self.size = self._stored[::-1] if self._transposed else self._stored

    def frames(self) -> Generator[Image, None, None]:
        reformatter = VideoReformatter()
        with closing(self.decode()) as frames:
            for frame in frames:
                yield self.upright(frame, reformatter)

    def frame_at(self, seconds: float) -> Image:
        """The frame nearest to that time from the start."""
        with self._open() as (container, stream):
            assert stream.time_base is not None
            wanted = (stream.start_time or 0) + seconds / stream.time_base
            container.seek(int(wanted), stream=stream)
            for frame in container.decode(stream):
                if frame.pts is not None and frame.pts >= wanted - 0.5 / self.frame_rate / stream.time_base:
                    return self.upright(frame, VideoReformatter())
        raise InputError(f"{self.path}: ends before {seconds:g} s")

    def upright(self, frame: av.VideoFrame, reformatter: VideoReformatter) -> Image:
        image: np.ndarray = reformatter.reformat(frame, *self._stored, format="rgb24", threads=1).to_ndarray()
        image = cv2.transpose(image) if self._transposed else image
        return np.ascontiguousarray(image if self._flip is None else cv2.flip(image, self._flip), np.uint8)

    def count(self, limit: int) -> int:
        with self._open() as (container, stream):
            # A clip trimmed without encoding keeps frames that are decoded for others' sake, and never shown.
            shown = (packet for packet in container.demux(stream) if packet.size and not packet.is_discard)
            return sum(1 for _ in islice(shown, limit))

    @contextmanager
    def _open(self) -> Iterator[tuple[InputContainer, VideoStream]]:
        try:
            # An absolute path cannot be taken for a protocol's address, whatever colons it has.
            with av.open(self.path.absolute(), metadata_errors="replace") as container:
                stream = container.streams.best("video")
                # FFmpeg would render a text file as a film of a terminal.
                if not isinstance(stream, VideoStream) or not stream.codec_context or container.format.name == "tty":
                    raise InputError(f"{self.path}: has no video that can be decoded")
                yield container, stream
        except av.FFmpegError as error:
            raise InputError(f"{self.path}: truncated, damaged or not a video ({error.strerror})") from None

    def decode(self, pts: int | None = None, good: int = 0) -> Generator[av.VideoFrame, None, None]:
        """As stored: from the start, or from a key frame near that time which has about `good` frames before it."""
        with self._open() as (container, stream):
            stream.thread_type, stream.thread_count = "AUTO", threads_for((stream.width, stream.height))
            try:
                if pts is not None:
                    container.seek(pts, stream=stream)
                packets = dropwhile(lambda each: pts is not None and not each.is_keyframe, container.demux(stream))
                for packet, following in pairwise(chain(packets, [None])):
                    assert packet is not None
                    # An empty packet ends the stream. In a cut file, the one before it may hold half a picture.
                    last = following is not None and following.dts is None and not following.size
                    if packet.is_corrupt or (last and is_cut_short(self.path, stream)):
                        raise EOFError
                    for frame in stream.decode(packet):
                        if frame.is_corrupt:
                            raise EOFError
                        yield frame
                        good += 1
            except (av.FFmpegError, EOFError):
                raise InputError(f"{self.path}: truncated or damaged after {good} good frames") from None
        if not good:
            raise InputError(f"{self.path}: has no frames")
