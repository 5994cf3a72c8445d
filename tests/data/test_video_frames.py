import pickle
import shutil
import weakref
from types import SimpleNamespace

import numpy as np
import PIL.Image
import pytest

from lightning_vos.data import image_files
from lightning_vos.data.disk_stack import DiskStack
from lightning_vos.data.video import VideoFile, open_video
from lightning_vos.data.video_frames import VideoFrames, backwards
from lightning_vos.errors import InputError
from tests.videos import noisy_scenes, write_video

COUNT, FRAME_BYTES = 60, 96 * 64 * 3


def short_groups(stream):
    stream.codec_context.gop_size = 10


def x264(parameters):
    return {"setup": lambda stream: stream.codec_context.options.update({"x264-params": parameters})}


KINDS = {
    "b-frames.mp4": x264("keyint=10:scenecut=0:bframes=3:b-adapt=0"),
    "open-gop.mkv": x264("keyint=10:scenecut=0:bframes=3:b-adapt=0:open-gop=1"),
    "stream.ts": x264("keyint=10:scenecut=0:bframes=3:b-adapt=0"),
    "all-keys.avi": {"codec": "mjpeg", "pix_fmt": "yuvj420p"},
    "intra-refresh.mp4": x264("keyint=10:intra-refresh=1"),
    "no-times.h264": {"setup": short_groups},
    "one-key.mp4": x264("keyint=infinite:scenecut=0"),
    "a.gif": {"codec": "gif", "pix_fmt": "rgb8"},
}
SEEKABLE = [*KINDS][:4]


@pytest.fixture
def decoded(monkeypatch):
    """A mark for each frame that is decoded."""
    marks, decode = [], VideoFile.decode

    def counting(self, *arguments):
        for frame in decode(self, *arguments):
            marks.append(1)
            yield frame

    monkeypatch.setattr(VideoFile, "decode", counting)
    return marks


def clip(folder, name):
    return open_video(write_video(folder / name, noisy_scenes(COUNT), **KINDS[name]))


@pytest.mark.parametrize("name", KINDS)
def test_backwards_gives_the_very_frames_that_forwards_does(tmp_path, name, decoded):
    video = clip(tmp_path, name)
    forwards = list(video.frames())
    decoded.clear()
    assert np.array_equal(list(backwards(video, 57, 6 * FRAME_BYTES)), forwards[57::-1])
    # From the start each time, the ten stretches would decode 58 + 52 + ... + 4 = 310.
    assert len(decoded) < 260 or name not in SEEKABLE


@pytest.mark.parametrize("name", SEEKABLE[:2])
def test_frames_by_index_are_right_in_any_order_and_decoded_once_in_their_own(tmp_path, name, decoded):
    frames = VideoFrames(clip(tmp_path, name))
    forwards = list(frames)
    decoded.clear()
    assert np.array_equal([frames[index] for index in range(COUNT)], forwards)
    assert len(decoded) == COUNT
    order, sent = np.random.default_rng(0).permutation(COUNT)[:20], pickle.loads(pickle.dumps(frames))
    assert np.array_equal([sent[index] for index in order], np.array(forwards)[order])
    assert len(decoded) < COUNT + 20 * 20


@pytest.mark.parametrize("name", KINDS)
def test_far_from_a_key_frame_going_backwards_decodes_no_frame_again_and_again(tmp_path, name, decoded):
    video = clip(tmp_path, name)
    forwards = list(video.frames())
    decoded.clear()
    assert np.array_equal(list(backwards(video, COUNT - 1, 2 * FRAME_BYTES, tmp_path)), forwards[::-1])
    # From the start each time, the thirty stretches would decode 60 + 58 + ... + 2 = 930.
    assert len(decoded) < (2 * COUNT if name in ("one-key.mp4", "no-times.h264") else 600)


@pytest.mark.parametrize("free", [0, 20])
def test_going_backwards_takes_no_more_than_half_of_the_free_disk(tmp_path, monkeypatch, free):
    video, waiting, pop = clip(tmp_path, "one-key.mp4"), [0], DiskStack.pop
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=free * FRAME_BYTES))
    monkeypatch.setattr(DiskStack, "pop", lambda stack: waiting.append(len(stack)) or pop(stack))
    assert np.array_equal(list(backwards(video, COUNT - 1, 2 * FRAME_BYTES)), list(video.frames())[::-1])
    assert max(waiting) == free / 2


@pytest.mark.parametrize("name", ["b-frames.mp4", "one-key.mp4"])
def test_going_backwards_holds_one_stretch(tmp_path, monkeypatch, name):
    video, made, upright = clip(tmp_path, name), [], VideoFile.upright

    def noting(*arguments):
        made.append(weakref.ref(image := upright(*arguments)))
        return image

    monkeypatch.setattr(VideoFile, "upright", noting)
    held = [sum(image() is not None for image in made) for _ in backwards(video, COUNT - 1, 3 * FRAME_BYTES)]
    assert (len(held), max(held)) == (COUNT, 3)


def test_a_clip_trimmed_without_encoding_has_only_the_frames_that_it_shows(tmp_path):
    path = write_video(tmp_path / "trimmed.mp4", noisy_scenes(30), rate=10)
    whole, content = list(open_video(path).frames()), bytearray(path.read_bytes())
    duration = content.index(b"elst") + 12  # The first edit's length, in the movie's milliseconds.
    content[duration : duration + 4] = (1000).to_bytes(4)
    path.write_bytes(content)
    frames = VideoFrames(open_video(path))
    assert len(frames) == 10
    assert np.array_equal(list(frames), whole[:10])


def test_a_frame_past_the_end_is_refused(tmp_path):
    with pytest.raises(InputError, match="has frames 0 to 59, and frame 60 is needed"):
        next(backwards(clip(tmp_path, "b-frames.mp4"), COUNT))


def test_an_image_past_a_limit_is_refused_without_decoding_it(tmp_path, monkeypatch):
    PIL.Image.new("L", (4, 4)).save(tmp_path / "0.png")
    PIL.Image.new("L", (8193, 1)).save(tmp_path / "1.png")
    video = open_video(tmp_path)
    monkeypatch.setattr(image_files, "read_image", None)
    with pytest.raises(InputError, match=r"1\.png: frames are 8193×1, and the limit is 8192"):
        video.frame(1)
    with (tmp_path / "2.png").open("wb") as sparse:
        sparse.truncate(2**30 + 1)
    with pytest.raises(InputError, match=r"2\.png: has 1,073,741,825 bytes, and the limit"):
        open_video(tmp_path)
