import gzip
import json
import pickle
import sqlite3

import numpy as np
import PIL.Image
import pytest
from pycocotools.coco import COCO

from lightning_vos.data.training_sets import youtube_bb
from lightning_vos.data.training_sets.coco import open_coco
from lightning_vos.data.training_sets.imagenet_vid import open_imagenet_vid
from lightning_vos.data.training_sets.mapillary import open_mapillary
from lightning_vos.data.training_sets.youtube_bb import open_youtube_bb
from lightning_vos.errors import InputError
from lightning_vos.runs.atomic import write_bytes, write_text
from tests.videos import write_video

ABSENT = [np.nan] * 4


@pytest.fixture(autouse=True)
def cache(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("cache #1")
    monkeypatch.setenv("LIGHTNING_VOS_CACHE", str(folder))
    return folder


def save(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    PIL.Image.fromarray(pixels).save(path)


def grey(shade, size=(40, 20)):
    return np.full((size[1], size[0], 3), shade, np.uint8)


def in_a_worker(sequences):
    return pickle.loads(pickle.dumps(sequences))


@pytest.mark.parametrize("reader", [open_coco, open_imagenet_vid, open_mapillary, open_youtube_bb])
def test_a_wrong_root_says_what_was_expected(tmp_path, reader):
    with pytest.raises(InputError, match=f"{tmp_path.name}: expected"):
        reader(tmp_path, "train")


def vid_frame(objects):
    shapes = "".join(
        f"<object><trackid>{track}</trackid><name>n0{track}</name><bndbox><xmax>{right}</xmax><xmin>{left}</xmin>"
        f"<ymax>{bottom}</ymax><ymin>{top}</ymin></bndbox><occluded>0</occluded><generated>1</generated></object>"
        for track, (left, top, right, bottom) in objects.items()
    )
    return f"<annotation><size><width>40</width><height>20</height></size>{shapes}</annotation>"


@pytest.mark.parametrize(("split", "part"), [("train", "train/ILSVRC2015_VID_train_0000"), ("val", "val")])
def test_vid_joins_objects_by_track_across_gaps(tmp_path, split, part):
    folder = tmp_path / "Annotations/VID" / part
    for index, objects in enumerate([{0: (0, 0, 9, 4)}, {}, {2: (30, 5, 40, 20), 0: (1, 1, 10, 5)}]):
        write_text(folder / f"a/{index:06d}.xml", vid_frame(objects))
        save(tmp_path / "Data/VID" / part / f"a/{index:06d}.JPEG", grey(50 * index))
    write_text(folder / ".DS_Store", "")
    write_text(folder / "b/000000.xml", "<annotation>")
    good, broken = in_a_worker(open_imagenet_vid(tmp_path, split))
    np.testing.assert_array_equal(good.regions[1].boxes, [[0, 0, 10, 5], ABSENT, [1, 1, 11, 6]])
    np.testing.assert_array_equal(good.regions[3].boxes, [ABSENT, ABSENT, [30, 5, 40, 20]])
    assert (good.starts, good.annotations.categories, good.frame(2)[0, 0, 0]) == (
        {1: 0, 3: 2},
        {1: "n00", 3: "n02"},
        100,
    )
    with pytest.raises(InputError, match=r"b.000000\.xml"):
        len(broken)


ROWS = """\
-abc_DEF123,10000,19,dog,0,present,0.5,1.0,0.0,0.5
-abc_DEF123,9000,0,person,0,present,0.0,0.5,0.0,0.5
-abc_DEF123,8000,19,dog,0,present,0.25,0.5,0.1,0.9
-abc_DEF123,9000,19,dog,0,absent,-1.0,-1.0,-1.0,-1.0
-abc_DEF123,3000,19,dog,1,absent,-1.0,-1.0,-1.0,-1.0
vanished000,0,19,dog,0,present,0.0,1.0,0.0,1.0
"""
TABLE = "yt_bb_detection_validation.csv"


@pytest.mark.parametrize("media", ["frames", "videos"])
def test_youtube_bb_scales_fractions_and_finds_frames_by_time(tmp_path, media):
    write_bytes(tmp_path / f"{TABLE}.gz", gzip.compress(ROWS.encode()))
    (tmp_path / media).mkdir()
    if media == "videos":
        write_video(tmp_path / "videos/-abc_DEF123.mp4", [grey(4 * index) for index in range(55)], rate=5)
    for second in [8, 9, 10] if media == "frames" else []:
        save(tmp_path / f"frames/-abc_DEF123/{second}000.jpg", grey(20 * second))
    person, dog = in_a_worker(open_youtube_bb(tmp_path))
    assert (person.name, dog.name, dog.annotations.categories) == ("-abc_DEF123+0+0", "-abc_DEF123+19+0", {1: "dog"})
    np.testing.assert_array_equal(dog.target.boxes, [[10, 2, 20, 18], ABSENT, [20, 0, 40, 10]])
    assert [int(image[0, 0, 1]) for image in dog.frames()] == pytest.approx([160, 180, 200], abs=1.5)


def test_youtube_bb_labels_load_alone_also_as_a_spreadsheet_saves_them(tmp_path):
    write_text(tmp_path / TABLE, "\ufeffyoutube_id,timestamp_ms\r\n" + ROWS.replace("\n", "\r\n") + ",,,\r\n\r\n")
    *_, last = segments = open_youtube_bb(tmp_path)
    assert (len(segments), last.has_frames, last.target.boxes.tolist()) == (3, False, [[0, 0, 1280, 720]])


def test_a_malformed_row_is_named_by_its_line(tmp_path):
    write_text(tmp_path / TABLE, ROWS + "abc,1000,19\n")
    with pytest.raises(InputError, match=f"{TABLE}:7"):
        open_youtube_bb(tmp_path)


def test_two_segments_of_one_name_are_refused(tmp_path):
    write_text(tmp_path / TABLE, ROWS + "vanished000,1000,19,cat,0,present,0.0,1.0,0.0,1.0\n")
    with pytest.raises(InputError, match=f"{TABLE}: gives one name to two"):
        open_youtube_bb(tmp_path)


def test_a_cache_that_cannot_be_written_is_named(tmp_path, monkeypatch):
    connect = sqlite3.connect

    def with_no_room(*arguments, **options):
        database = connect(*arguments, **options)
        database.execute("PRAGMA max_page_count = 1")
        return database

    monkeypatch.setattr(sqlite3, "connect", with_no_room)
    write_text(tmp_path / TABLE, ROWS)
    with pytest.raises(InputError, match=r"indexes: cannot hold the index .*disk is full"):
        open_youtube_bb(tmp_path)


def test_a_table_is_read_again_only_if_it_changes_or_its_index_is_damaged(tmp_path, cache, monkeypatch):
    reads, read = [], youtube_bb._read_table
    monkeypatch.setattr(youtube_bb, "_read_table", lambda path: reads.append(path) or read(path))
    write_text(tmp_path / TABLE, ROWS)
    assert (len(open_youtube_bb(tmp_path)), len(open_youtube_bb(tmp_path)), len(reads)) == (3, 3, 1)
    next(cache.rglob("*.sqlite")).write_text("damaged")
    assert (len(open_youtube_bb(tmp_path)), len(reads)) == (3, 2)
    write_text(tmp_path / TABLE, ROWS.splitlines()[0])
    assert len(open_youtube_bb(tmp_path)) == 1


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("images", ["val2017", "images/val2017"])
def test_coco_masks_are_those_of_pycocotools_without_crowds(tmp_path, images):
    shapes = [
        ([[4, 4, 9, 4, 9, 9]], [4, 4, 5, 5], 0),
        ([[1, 1, 15, 1, 15, 15, 1, 15], [20, 2, 28, 2, 24, 9]], [1, 1, 27, 14], 0),
        ({"size": [20, 40], "counts": [700, 10, 90]}, [35, 0, 1, 10], 0),
        ({"size": [20, 40], "counts": [760, 40]}, [38, 0, 2, 20], 1),
        ([[30, 10, 33, 14]], [30, 10, 3, 4], 0),
    ]
    dataset = {
        "categories": [{"id": 18, "name": "dog"}],
        "images": [{"id": key, "file_name": f"{key:012d}.jpg", "width": 40, "height": 20} for key in (9, 25)],
        "annotations": [
            {"id": key, "image_id": 9, "category_id": 18, "iscrowd": crowd, "area": box[2] * box[3]}
            | {"segmentation": shape, "bbox": box}
            for key, (shape, box, crowd) in enumerate(shapes)
        ],
    }
    write_text(source := tmp_path / "annotations/instances_val2017.json", json.dumps(dataset))
    save(tmp_path / images / "000000000009.jpg", grey(90)[..., 0])
    full, bare = in_a_worker(open_coco(tmp_path, "val"))
    official, expected = COCO(source), np.zeros((20, 40))
    for key, annotation in enumerate([1, 0, 2], start=1):
        expected[official.annToMask(official.anns[annotation]) > 0] = key
    assert np.array_equal(full.labels(0), expected)
    assert (full.name, full.frame(0).shape, full.starts) == ("000000000009", (20, 40, 3), {1: 0, 2: 0, 3: 0})
    assert full.regions[2].boxes.tolist() == [[4, 4, 9, 9]]
    assert (bare.starts, bare.has_frames) == ({}, False)


@pytest.mark.parametrize(("version", "config"), [("", "config.json"), ("v2.0", "config_v2.0.json")])
def test_mapillary_keeps_instances_and_drops_stuff(tmp_path, version, config):
    labels = [{"name": name, "instances": name != "road"} for name in ("bird", "road", "car")]
    write_text(tmp_path / config, json.dumps({"labels": labels}))
    stored = np.full((20, 40), 256, np.uint16)
    stored[:2, :2], stored[5:15, 5:15], stored[10:20, 35:40] = 0, 2 * 256, 2 * 256 + 1
    crowded = np.full((20, 40), 256, np.uint16)
    crowded.flat[:300] = [*range(150), *range(512, 662)]
    for key, pixels in {"-a": stored, "b": crowded}.items():
        save(tmp_path / "validation" / version / f"instances/{key}.png", pixels)
    save(tmp_path / "validation/images/-a.jpg", grey(7))
    street, busy = in_a_worker(open_mapillary(tmp_path, "val"))
    assert street.annotations.categories == {1: "car", 2: "car", 3: "bird"}
    assert np.array_equal(street.labels(0), (stored == 512) + 2 * (stored == 513) + 3 * (stored == 0))
    assert [each.boxes[0].tolist() for each in street.regions.values()] == [
        [5, 5, 15, 15],
        [35, 10, 40, 20],
        [0, 0, 2, 2],
    ]
    assert (street.frame(0).shape, len(busy.regions), busy.labels(0).max()) == ((20, 40, 3), 254, 254)
