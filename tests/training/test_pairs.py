import pickle
from collections import Counter

import numpy as np
import pytest

from lightning_vos.errors import InputError
from lightning_vos.training import seeds
from lightning_vos.training.augmentations import Photometric
from lightning_vos.training.feature_cache import FeatureCache
from lightning_vos.training.pairs import FramePairs
from lightning_vos.training.scenes import SceneAugmentation
from lightning_vos.training.sources import Source, open_splits
from tests import tiny_benchmarks as tiny

PLAIN = Photometric(0, 0, 0, 0)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    root = tmp_path_factory.mktemp("data")
    clips = {f"clip{index}": [tiny.drifting(5), tiny.drifting(5, y=40)] for index in range(6)}
    tiny.write_davis(root / "davis2017", clips, split="train")
    tiny.write_davis(root / "davis2017", {"other": [tiny.drifting(2)]})
    tiny.write_got10k(root / "got10k", "train", {"only": tiny.drifting(5)})
    return str(root)


def pairs(folder, dataset, **settings):
    data = FramePairs(train=[Source(dataset, "train")], val=[Source("synthetic")], folder=folder, **settings)
    data.setup("fit")
    return lambda index: data.sample(data.mixes["train"], seeds.generator("train", index), training=True)


def test_sources_are_drawn_by_weight_whatever_their_size(folder):
    sources = {"train": [Source("davis2017", "train", weight=1), Source("got10k", "train", weight=3)]}
    mix, rng = open_splits(sources, ["train"], folder)["train"], np.random.default_rng(0)
    drawn = Counter(mix.draw(rng).name for _ in range(2000))
    assert drawn["only"] / 2000 == pytest.approx(3 / 4, abs=0.03)
    assert len(drawn) == 7


def test_no_sequence_of_val_or_test_is_trained_on(folder):
    def davis(**choice):
        return [Source("davis2017", "train", **choice)]

    sources = {"train": davis(exclude=["clip5"]), "val": davis(sequences=["clip0"]), "test": davis(sequences=["clip1"])}
    assert [each.name for each in open_splits(sources, ["train"], folder)["train"].sequences] == [
        f"clip{index}" for index in (2, 3, 4)
    ]
    with pytest.raises(InputError, match="no sequence named clip9"):
        open_splits({"val": davis(sequences=["clip9"])}, ["val"], folder)


def test_a_dataset_without_a_split_is_not_trained_on_the_one_that_is_scored(folder):
    sources = {"train": [Source("davis2017"), Source("synthetic")], "val": [Source("got10k", "train")]}
    (_, davis), (_, generated) = open_splits(sources, ["train"], folder)["train"].parts
    assert [each.name for each in davis] == [f"clip{index}" for index in range(6)]
    assert all("-train-" in each.name for each in generated)


def test_shares_part_the_names_in_proportion():
    names = [f"video{index}" for index in range(2000)]
    tenth, rest = ({name for name in names if Source("any", share=s).takes(name)} for s in ((0, 0.1), (0.1, 1)))
    assert tenth == set(names) - rest
    assert len(tenth) == pytest.approx(200, abs=40)


@pytest.mark.parametrize("dataset", ["davis2017", "got10k"])
def test_after_augmentation_both_boxes_lie_on_the_same_object(folder, dataset):
    augmentation = SceneAugmentation(PLAIN, recolour=0, most_pasted=0)
    sample, compared = pairs(folder, dataset, size=(192, 128), augmentation=augmentation), 0
    for index in range(30):
        first, second = sample(index)
        left, top, right, bottom = first.box.astype(int)
        channel = first.frame[(top + bottom) // 2, (left + right) // 2].argmax()
        for view in (first, second):
            rows, columns = np.nonzero((view.frame[..., channel] > 125) & (view.frame[..., 2] < 60))
            if np.isfinite(view.box).all():
                compared += 1
                np.testing.assert_allclose(
                    view.box, [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1], atol=1.5
                )
                assert view.mask.any() == (dataset == "davis2017") or np.ptp(view.box[1::2]) < 4
    assert compared > 50


def test_pasted_objects_are_targets_too_and_may_be_absent(folder):
    sample = pairs(folder, "davis2017", size=(96, 64), objects=1, augmentation=SceneAugmentation(paste=1, absent=0.3))
    drawn = [sample(index) for index in range(60)]
    pasted = [pair for pair in drawn if not np.array_equal(pair.template.box, pair.template.boxes[0])]
    assert 15 < len(pasted) < 45
    assert 0 < sum(np.isnan(pair.search.box).all() for pair in pasted) < len(pasted)
    assert all(np.isfinite(pair.template.box).all() for pair in drawn)


def test_a_sample_depends_on_its_number_alone(folder):
    sample, other = (pairs(folder, "davis2017", size=(96, 64)) for _ in range(2))
    forwards = [sample(index).search.frame for index in range(8)]
    np.testing.assert_array_equal(forwards[::-1], [other(index).search.frame for index in range(7, -1, -1)])
    assert len({frame.tobytes() for frame in forwards}) == 8


@pytest.mark.parametrize("name", ["motion_blur", "grayscale", "gamma", "colour"])
def test_each_photometric_change_is_applied_and_seeded(name):
    image = np.random.default_rng(0).integers(256, size=(16, 16, 3), dtype=np.uint8)
    change = Photometric(**dict.fromkeys(["motion_blur", "grayscale", "gamma", "colour"], 0) | {name: 1})
    once, again = (change(image, np.random.default_rng(1)) for _ in range(2))
    assert np.array_equal(once, again) and not np.array_equal(once, image)
    assert np.array_equal(PLAIN(image, np.random.default_rng(1)), image)


def test_photometric_changes_are_drawn_independently():
    image, rng = np.full((8, 8, 3), (200, 100, 50), np.uint8), np.random.default_rng(0)
    pixels = np.array([Photometric(0, 0.5, 0.5, 0)(image, rng)[0, 0] for _ in range(100)])
    only_grey = (pixels == round(0.299 * 200 + 0.587 * 100 + 0.114 * 50)).all(axis=1)
    assert only_grey.mean() == pytest.approx(1 / 4, abs=0.12)


def test_a_set_without_objects_is_refused(tmp_path):
    for split in ("train", "val"):
        tiny.write_davis(tmp_path / "davis2017", {"blank": [tiny.drifting(2) * np.nan]}, split=split)
    with pytest.raises(InputError, match="davis2017: is empty of objects"):
        pairs(str(tmp_path), "davis2017")(0)


def test_the_fingerprint_changes_with_a_mask_file(tmp_path):
    root = tiny.write_davis(tmp_path, {"clip": [tiny.drifting(3)]})

    def fingerprint():
        return open_splits({"val": [Source("davis2017", root=str(root))]}, ["val"], None)["val"].fingerprint()

    before = fingerprint()
    assert fingerprint() == before
    tiny.write_labels(root / "Annotations/480p/clip/00002.png", tiny.labels_of(np.array([0, 0, 50, 7])))
    assert fingerprint() != before


def test_the_cache_gives_back_its_items_and_keeps_nothing_of_an_interrupted_fill(tmp_path, monkeypatch):
    monkeypatch.setenv("LIGHTNING_VOS_CACHE", str(tmp_path))
    values = np.arange(30, dtype=np.float16).reshape(5, 3, 2)

    def batches(interrupted=False):
        yield {"x": values[:3]}
        if interrupted:
            raise KeyboardInterrupt
        yield {"x": values[3:]}

    with pytest.raises(KeyboardInterrupt):
        FeatureCache.filled("a", 5, lambda: batches(interrupted=True))
    FeatureCache.filled("a", 5, batches)
    cache = pickle.loads(pickle.dumps(FeatureCache.filled("a", 5, lambda: batches(interrupted=True))))
    np.testing.assert_array_equal([cache[index]["x"] for index in range(len(cache))], values)
    with pytest.raises(InputError, match=r"GB are free"):
        FeatureCache.filled("b", 10**15, batches)


@pytest.mark.parametrize("kept", [0, 20, -1])
def test_a_cache_that_was_cut_short_is_made_again(tmp_path, monkeypatch, kept):
    monkeypatch.setenv("LIGHTNING_VOS_CACHE", str(tmp_path))
    batches = [{"x": np.arange(5)}]
    path = FeatureCache.filled("a", 5, lambda: batches).folder / "x.npy"
    path.write_bytes(path.read_bytes()[:kept])
    assert FeatureCache.filled("a", 5, lambda: batches)[4]["x"] == 4
