import gc
import tracemalloc

import numpy as np
import pytest

from lightning_vos.errors import InputError
from lightning_vos.geometry import boxes
from lightning_vos.geometry.crops import MaskPatch
from lightning_vos.tracking.fitted_region import FittedRegion
from lightning_vos.tracking.merge import merge
from lightning_vos.tracking.motion import KalmanPrior
from lightning_vos.tracking.records import Prompt
from lightning_vos.tracking.search import FixedRegion
from lightning_vos.tracking.tracker import Tracker
from tests.fakes import BLUE, RED, ColourDetector, found, scene, square


def test_two_objects_keep_their_own_ids_boxes_and_pixels():
    images = [scene((square(10 + 5 * t), RED), (square(300 - 7 * t, 70), BLUE)) for t in range(5)]
    results = list(Tracker(ColourDetector()).track(images, [Prompt(7, square(10)), Prompt(2, square(300, 70))]))
    assert found(results, 7) == [square(10 + 5 * t) for t in range(5)]
    assert found(results, 2) == [square(300 - 7 * t, 70) for t in range(5)]
    assert np.array_equal(results[4].labels, 7 * (images[4][..., 0] > 0) + 2 * (images[4][..., 2] > 0))


def test_an_object_is_added_and_corrected_at_later_frames():
    images = [scene((square(10), RED), (square(200), BLUE))] * 5
    prompts = [Prompt(1, square(10), frame=1), Prompt(1, mask=images[0][..., 2] > 0, frame=3)]
    results = list(Tracker(ColourDetector()).track(images, prompts))
    assert results[0].objects == {}
    assert found(results[1:]) == [square(10), square(10), square(200), square(200)]


def test_a_given_mask_is_the_result_in_its_frame_even_over_another_object():
    image, tracker = scene((square(10), RED)), Tracker(ColourDetector())
    tracker.step(image, [Prompt(1, square(10))])
    mask = scene((square(20), RED))[..., 0] > 0
    assert np.array_equal(tracker.step(image, [Prompt(2, mask=mask)]).labels == 2, mask)


def test_a_lost_object_is_absent_until_the_growing_region_reaches_it():
    images = [scene((square(10), RED)), scene(), *[scene((square(370), RED))] * 5]
    results = list(Tracker(ColourDetector(), search=FixedRegion(growth=2)).track(images, [Prompt(1, square(10))]))
    # The region's side is 80, and then 160, 320 and the whole frame.
    assert found(results) == [square(10), None, None, None, square(370), square(370), square(370)]
    assert not results[2].labels.any()
    assert results[2].objects[1].box.tolist() == square(10)


def test_the_kalman_prior_keeps_up_with_an_object_that_outruns_the_static_one():
    places = np.cumsum([10, *range(4, 52, 4)])
    images = [scene((square(x), RED)) for x in places]

    def run(motion):
        return found(
            Tracker(ColourDetector(), motion=motion, search=FixedRegion()).track(images, [Prompt(1, square(10))])
        )

    assert run(KalmanPrior()) == [square(x) for x in places] != run(None)


def test_a_segmenter_replaces_the_detectors_mask_and_the_box_rule_says_whose_box_is_reported():
    class LeftHalf:
        def start(self, frame, template):
            return None

        def segment(self, frame, states, detections):
            return [MaskPatch(np.float32([[1, -1]]), detection.box) for detection in detections]

    for rule, expected in (("upright", [10, 40, 20, 60]), ("detector", square(10))):
        tracker = Tracker(ColourDetector(), segmenter=LeftHalf(), box_rule=rule)
        assert found(tracker.track([scene((square(10), RED))] * 2, [Prompt(1, square(10))])) == [expected] * 2


def test_the_minimum_area_rule_gives_corners_in_the_frame():
    result = Tracker(ColourDetector(), box_rule="min_area").step(scene((square(50), RED)), [Prompt(1, square(50))])
    assert sorted(result.objects[1].corners.round().tolist()) == [[50, 40], [50, 60], [70, 40], [70, 60]]


@pytest.mark.parametrize(
    ("rule", "logit", "winner"),
    [("surest", 1, 1), ("smallest", 0.1, 2), ("surest_for_size", 1, 2), ("surest_for_size", 0.1, 1)],
)
def test_a_contested_pixel_follows_the_overlap_rule(rule, logit, winner):
    patches = {
        1: MaskPatch(np.float32([[5]]), boxes.whole((8, 8))),
        2: MaskPatch(np.float32([[logit]]), boxes.whole((2, 2))),
    }
    for ordered in (patches, dict(reversed(patches.items()))):
        assert merge(ordered, (8, 8), rule)[[0, 7], [0, 7]].tolist() == [winner, 1]


def test_memory_does_not_grow_with_the_video():
    tracker, image = Tracker(ColourDetector(), motion=KalmanPrior(), search=FittedRegion()), scene((square(10), RED))
    tracker.step(image, [Prompt(1, square(10))])
    tracemalloc.start()
    held = []
    for count in (50, 300):
        for _ in range(count):
            tracker.step(image)
        gc.collect()
        held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert held[1] - held[0] < 20_000


@pytest.mark.parametrize(
    ("prompts", "cause"),
    [
        ([Prompt(1, square(500))], "outside the 400×120 frame"),
        ([Prompt(1, [5, 5, 5, 9])], "no area"),
        ([Prompt(1, [5, 5, np.nan, 9])], "finite"),
        ([Prompt(1, [0.1, 0.2, 0.5, 0.6])], "not fractions"),
        ([Prompt(1)], "a box or a mask"),
        ([Prompt(255, square(10))], "1 to 254"),
        ([Prompt(1, mask=np.ones((5, 6), bool))], "6×5, but the frame is 400×120"),
        ([Prompt(1, mask=np.zeros((120, 400), bool))], "empty"),
        ([Prompt(1, square(10))] * 2, "two prompts"),
        ([Prompt(1, square(10), frame=2)], "frame 2, but there are 2 frames"),
    ],
)
def test_a_bad_prompt_is_refused_with_its_cause(prompts, cause):
    with pytest.raises(InputError, match=cause):
        list(Tracker(ColourDetector()).track([scene((square(10), RED))] * 2, prompts))


@pytest.mark.parametrize(("image", "cause"), [(scene()[:50], "400×50"), (scene() / 255, "uint8")])
def test_a_bad_frame_is_refused_and_tracking_goes_on(image, cause):
    tracker = Tracker(ColourDetector())
    tracker.step(scene((square(10), RED)), [Prompt(1, square(10))])
    with pytest.raises(InputError, match=cause):
        tracker.step(image)
    assert found([tracker.step(scene((square(15), RED)))]) == [square(15)]
