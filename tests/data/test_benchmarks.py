import pickle
import shutil
from contextlib import closing
from fractions import Fraction

import cv2
import numpy as np
import pytest

from lightning_vos.data.box_results import OtbFiles
from lightning_vos.data.datasets import open_dataset
from lightning_vos.data.images import write_labels
from lightning_vos.data.video_writer import VideoWriter
from lightning_vos.errors import InputError
from tests import tiny_benchmarks as tiny
from tests.tiny_benchmarks import drifting


def only(name, root, **options):
    (sequence,) = open_dataset(name, root, **options).sequences
    return sequence


def test_davis_2016_masks_are_one_object_even_with_an_alpha_channel(tmp_path):
    root = tiny.write_davis(tmp_path, {"bear": [drifting(3)]}, year=2016)
    tiny.save_image(root / "Annotations/480p/bear/00001.png", tiny.labels_of([9, 8, 16, 12]) * np.uint8(255), "LA")
    (root / "Annotations/480p/bear/.DS_Store").touch()
    (root / "JPEGImages/480p/bear/._00000.jpg").touch()
    sequence = only("davis2016", root)
    assert (len(sequence), sequence.size, sequence.starts, sequence.scored_frames) == (3, tiny.SIZE, {1: 0}, [1])
    assert sequence.target.boxes.tolist() == [[8, 8, 24, 20], [9, 8, 25, 20], [10, 8, 26, 20]]
    assert len(list(sequence.frames())) == 3


def test_davis_2017_void_is_background_and_2016_merges_its_objects(tmp_path):
    root = tiny.write_davis(tmp_path, {"pair": [drifting(3), drifting(3, y=40)]})
    labels = tiny.labels_of([8, 8, 16, 12], [8, 40, 16, 12])
    write_labels(root / "Annotations/480p/pair/00000.png", np.where(np.arange(96) > 90, np.uint8(255), labels))
    tiny.write_text(root / "ImageSets/2016/val.txt", "pair\r\nnot-downloaded\r\n")
    assert np.array_equal(only("davis2017", root).labels(0), labels)
    assert np.array_equal(only("davis2016", root).labels(0), labels > 0)
    assert [each.name for each in only("davis2017", root).by_object()] == ["pair.1", "pair.2"]


def test_youtube_vos_has_late_objects_and_runs_on_all_frames_where_they_are_there(tmp_path):
    late = drifting(16, y=40)
    late[:5] = np.nan
    root = tiny.write_youtube(tmp_path, "train", "abc", [drifting(16), late], ["cat", "dog"])
    sequence = only("youtubevos", root)
    assert (len(sequence), sequence.starts, sequence.scored_frames) == (16, {1: 0, 2: 5}, [5, 10, 15])
    assert sequence.annotations.categories == {1: "cat", 2: "dog"}
    shutil.rmtree(root / "train_all_frames")
    sequence = only("youtubevos", root)
    assert (len(sequence), sequence.starts, sequence.frame_name(1)) == (4, {1: 0, 2: 1}, "00005")


def test_vot_copes_with_backslashes_short_tags_and_no_sequence_file(tmp_path):
    root = tiny.write_vot(tmp_path, {"a": drifting(4), "b": drifting(4)})
    (root / "a/color").rename(root / "a/rgb")
    tiny.write_text(root / "a/sequence", "channels.color=rgb\\%08d.jpg\r\nwidth=96\r\nheight=64\r\n")
    tiny.write_text(root / "a/occlusion.tag", "0\n1\n")
    (root / "b/sequence").unlink()
    for frame in list((root / "b/color").iterdir()):
        frame.rename(root / "b" / frame.name)
    tiny.write_rows(root / "b/groundtruth.txt", [[0, 5, 5, 0, 10, 5, 5, 10]] * 4)
    first, second = open_dataset("vot2018", root).sequences
    assert first.annotations.tags["occlusion"].tolist() == [False, True, False, False]
    assert len(first.sources) == len(second.sources) == 4
    assert second.size == tiny.SIZE
    assert second.target.polygon.all()
    assert second.target.boxes[0].tolist() == [0, 0, 10, 10]


def test_otb_is_counted_from_one_and_has_its_known_oddities(tmp_path):
    for name, file in [("Jogging", ".1"), ("Jogging", ".2"), ("Human4", ".2"), ("Tiger1", "")]:
        tiny.write_otb(tmp_path, name, drifting(8), f"groundtruth_rect{file}.txt")
    (tmp_path / "Human4/groundtruth_rect.1.txt").touch()
    for name, numbers, length in [
        ("David", range(1, 771), 471),
        ("Diving", range(1, 232), 215),
        ("BlurCar1", [247], 1),
    ]:
        tiny.write_rows(tmp_path / name / "groundtruth_rect.txt", drifting(length))
        for number in numbers:
            tiny.write_text(tmp_path / name / f"img/{number:04d}.jpg", "")
    tiny.write_text(tmp_path / "att/jogging-2.txt", "0,1,0,1,1,0,0,0,0,0,0")
    found = {each.name: each for each in open_dataset("otb2015", tmp_path).sequences}
    assert {name: (each.sources[0].stem, each.sources[-1].stem) for name, each in found.items()} == {
        "BlurCar1": ("0247", "0247"),
        "David": ("0300", "0770"),
        "Diving": ("0001", "0215"),
        "Human4": ("0001", "0008"),
        "Jogging.1": ("0001", "0008"),
        "Jogging.2": ("0001", "0008"),
        "Tiger1": ("0006", "0008"),
    }
    assert found["Human4"].target.boxes[0].tolist() == [8, 8, 24, 20]
    assert found["Tiger1"].target.boxes[0].tolist() == [13, 8, 29, 20]
    assert found["Jogging.2"].annotations.attributes == {"OPR", "OCC", "DEF"}


def test_only_the_results_of_lasots_monkey_17_may_run_past_its_annotations(tmp_path):
    def read(name):
        (tmp_path / f"{name}.txt").write_text("".join(f"{x},1,4,4\n" for x in range(1, 8)))
        return OtbFiles(origin=1).read(tmp_path, only("lasot", tiny.write_lasot(tmp_path / name, name, drifting(5))))

    assert read("monkey-17")[0].regions.boxes[:, 0].tolist() == [0, 1, 2, 3, 4]
    with pytest.raises(InputError, match="ends after 7 frames, and the sequence has 5"):
        read("monkey-3")


def test_lasot_and_got10k_targets_are_absent_where_their_labels_say(tmp_path):
    lasot = only("lasot", tiny.write_lasot(tmp_path / "lasot", "cat-3", drifting(5), occluded=[1], outside=[3]))
    assert lasot.target.present.tolist() == [True, False, True, False, True]
    got = only("got10k", tiny.write_got10k(tmp_path / "got", "val", {"v": drifting(3)}, covered=[1], frames=False))
    assert (got.target.present.tolist(), got.size, got.has_frames) == ([True, False, True], tiny.SIZE, False)
    test = only("got10k", tiny.write_got10k(tmp_path / "got", "test", {"t": drifting(3)}), split="test")
    assert (len(test), test.annotations.withheld) == (3, True)


def test_a_users_folder_may_have_a_video_sparse_masks_or_one_box(tmp_path):
    tiny.write_frames(tmp_path / "stills/frames", drifting(11), name="frame{}.png")
    tiny.write_rows(tmp_path / "stills/groundtruth.txt", drifting(1))
    write_labels(tmp_path / "film/masks/0.png", tiny.labels_of([8, 8, 16, 12]))
    write_labels(tmp_path / "film/masks/00003.png", tiny.labels_of([11, 8, 16, 12], [8, 40, 16, 12]))
    with closing(VideoWriter(tmp_path / "film/été.mp4", tiny.SIZE, Fraction(24))) as video:
        for box in drifting(5):
            video.write(tiny.COLOURS[tiny.labels_of(box)])
    film, stills = open_dataset("folder", tmp_path).sequences
    assert (len(film), film.starts, film.scored_frames, len(list(film.frames()))) == (5, {1: 0, 2: 3}, [3], 5)
    assert film.frame(4)[14, 26, 0] > 200
    assert (len(stills), stills.annotations.withheld) == (11, True)
    assert np.array_equal(stills.frame(9), tiny.COLOURS[tiny.labels_of([17, 8, 16, 12])])
    assert only("folder", tmp_path / "film").name == "film"


def test_opening_reads_no_sequence_and_a_sequence_can_be_pickled(tmp_path):
    root = tiny.write_vot(tmp_path, {"good": drifting(2), "bad": drifting(2)})
    tiny.write_text(root / "bad/groundtruth.txt", "nonsense")
    good, bad = open_dataset("ltb35", root).sequences
    assert len(pickle.loads(pickle.dumps(good))) == 2
    with pytest.raises(InputError, match=r"groundtruth\.txt, line 1"):
        len(bad)


@pytest.mark.parametrize(
    ("name", "write", "inner"),
    [
        ("davis2017", lambda root: tiny.write_davis(root, {"a": [drifting(1)]}), "JPEGImages"),
        ("youtubevos", lambda root: tiny.write_youtube(root, "valid", "a", [drifting(1)], ["cat"]), "valid"),
        ("vot2018", lambda root: tiny.write_vot(root, {"a": drifting(1)}), "a"),
        ("otb2015", lambda root: tiny.write_otb(root, "Deer", drifting(1)), "Deer"),
        ("lasot", lambda root: tiny.write_lasot(root, "cat-1", drifting(1)), "cat"),
        ("got10k", lambda root: tiny.write_got10k(root, "val", {"a": drifting(1)}), "val"),
    ],
)
def test_a_root_too_high_or_low_says_what_was_expected_and_data_finds_the_right_one(tmp_path, name, write, inner):
    root = write(tmp_path / "sets" / name.upper())
    for wrong in (root.parent, root / inner):
        with pytest.raises(InputError, match=f"not the root of {name}, which has .*; is it {root} that you mean"):
            open_dataset(name, wrong)
    assert open_dataset(name, data=root.parent).root == root


def test_a_misspelt_sequence_or_split_is_refused(tmp_path):
    root = tiny.write_davis(tmp_path, {"camel": [drifting(1)]})
    with pytest.raises(InputError, match=r"--sequences camle: .* such as camel"):
        open_dataset("davis2017", root, sequences=["camle"])
    with pytest.raises(InputError, match=r"--split vall: .*ImageSets/2017/vall.txt"):
        open_dataset("davis2017", root, "vall")


@pytest.mark.parametrize(
    ("name", "folder", "sequences", "frames"),
    [
        ("vot2018", "annotations/VOT2018", 60, 21_356),
        ("vot2016", "annotations/VOT2016", 60, 21_455),
        ("davis2016", "DAVIS2016", 20, 1_376),
        ("ltb35", "LTB35-clips", 1, 1_600),
        ("otb2015", "OTB-clips", 6, 917),
        ("youtubevos", "YouTubeVOS-clip", 1, 15),
    ],
)
def test_real_annotations_have_their_known_numbers_of_frames(sample_data, name, folder, sequences, frames):
    found = open_dataset(name, sample_data / folder).sequences
    assert (len(found), sum(map(len, found))) == (sequences, frames)


def test_real_lasot_annotations_are_listed_and_read(sample_data):
    dataset = open_dataset("lasot", sample_data / "annotations/LaSOT")
    assert (dataset.split, len(dataset.sequences), dataset.official) == ("train", 560, 1120)
    assert min(len(each) for each in dataset.sequences[::40]) >= 1000  # LaSOT's shortest video.


@pytest.mark.parametrize(
    "saved",
    [lambda mask: cv2.blur(mask, (3, 1)), lambda mask: np.dstack([np.full((*mask.shape, 3), 255, np.uint8), mask])],
    ids=["soft edges", "white on transparent"],
)
def test_a_users_masks_from_an_image_editor_hold_one_object(tmp_path, saved):
    truth = [tiny.labels_of(box) for box in [*drifting(2), [np.nan] * 4]]
    for index, labels in enumerate(truth):
        tiny.save_image(tmp_path / f"masks/{index}.png", saved(labels * np.uint8(255)))
    sequence = only("folder", tmp_path)
    assert sequence.starts == {1: 0}
    assert np.array_equal([sequence.labels(index) for index in range(3)], truth)


def test_a_users_objects_in_grey_and_white_are_not_merged_or_taken_for_void(tmp_path):
    greys = np.array([0, 128, 255], np.uint8)[tiny.labels_of([8, 8, 16, 12], [8, 40, 16, 12])]
    tiny.save_image(tmp_path / "masks/0.png", greys)
    with pytest.raises(InputError, match=r"0\.png: has 2 objects in colours that are no ids"):
        len(only("folder", tmp_path))


@pytest.mark.parametrize(("name", "other"), [("vot2018", "VOT2016"), ("vot2016", "VOT2018")])
def test_another_years_sixty_sequences_do_not_pass_for_the_official_ones(sample_data, name, other):
    with pytest.raises(InputError, match=f"{other}: has .*, which is not in {name}"):
        open_dataset(name, sample_data / "annotations" / other)


def test_a_benchmark_without_splits_answers_to_the_one_that_its_manifest_lists(tmp_path):
    root = tiny.write_vot(tmp_path, {"bag": drifting(2)})
    assert open_dataset("vot2018", root, "test").identity() == open_dataset("vot2018", root).identity()
