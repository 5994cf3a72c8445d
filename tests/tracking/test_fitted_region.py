import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lightning_vos.geometry import boxes
from lightning_vos.tracking.fitted_region import FittedRegion, Trail, tiles
from lightning_vos.tracking.records import Choice, Detection, Look, Prediction, Prompt
from lightning_vos.tracking.tracker import Tracker
from tests.fakes import BLUE, RED, ColourDetector, found, scene, square


class ShortSighted(ColourDetector):
    """Finds nothing in a region that is over 200 pixels wide, and keeps every batch of regions."""

    def __init__(self):
        super().__init__()
        self.batches = []

    def propose(self, frame, states, regions):
        self.batches.append((frame.index, len(regions)))
        proposed = zip(regions, super().propose(frame, states, regions), strict=True)
        return [blobs if boxes.extent(region)[0] <= 200 else [] for region, blobs in proposed]


def follow(places, **settings):
    detector, images = ShortSighted(), [scene() if x is None else scene((square(x), RED)) for x in places]
    tracker = Tracker(detector, search=FittedRegion(margin=0.25, least=0, **settings))
    results = list(tracker.track(images, [Prompt(1, square(places[0]))]))
    return results, np.bincount([frame for frame, _ in detector.batches])[1:].tolist()


def test_the_first_look_adds_the_margin_and_the_lead():
    box = boxes.around([300, 200], [60, 20])
    prediction = Prediction(box, np.array([-10.0, 0]))
    region = next(FittedRegion(margin=0.5, lead=2, least=0).search(Trail(box), prediction, (640, 480)))
    assert boxes.extent(region) == pytest.approx([60 + 40 + 40, 20 + 40])


def test_an_object_that_is_where_it_was_expected_costs_one_look():
    assert follow([100, 101, 102])[1] == [1, 1]


@pytest.mark.parametrize(("jump", "looks"), [(12, 2), (28, 3)])
def test_an_object_that_jumps_over_the_regions_edge_is_found_whole_in_that_frame(jump, looks):
    results, counts = follow([100, 100 + jump])
    assert (found(results)[1], counts) == (square(100 + jump), [looks])


def test_a_region_that_has_become_too_large_is_fitted_in_that_frame():
    tracker = Tracker(ColourDetector(), search=FittedRegion(margin=0.25, least=0))
    images = [scene((square(100, side=60), RED)), scene((square(120, 60), RED))]
    assert list(tracker.track(images, [Prompt(1, square(100, side=60))]))[1].objects[1].trace.region.tolist() == [
        *(115, 55),
        *(145, 85),
    ]


@pytest.mark.parametrize(("tile", "expected"), [(2.5, square(370)), (None, None)])
def test_only_tiles_find_an_object_that_is_too_small_to_see_in_the_whole_frame(tile, expected):
    results, counts = follow([10, None, *[370] * 20], tile=tile)
    assert found(results)[-1] == expected
    assert max(counts) <= 3


@pytest.mark.parametrize(("side", "moves"), [(20, True), (38, False)])
def test_a_doubtful_object_gives_way_only_to_a_surer_one_of_its_own_size(side, moves):
    box = np.array(square(100), float)
    search = FittedRegion(margin=1, least=0, refit=0).search(Trail(box), Prediction(box, np.zeros(2)), (400, 120))
    near, far = Detection(box, 0.45), Detection(np.array(square(120, side=side), float), 0.9)
    wider = search.send(Look(next(search), [near], Choice(near, 0.45, True)))
    with pytest.raises(StopIteration) as finished:
        search.send(Look(wider, [far], Choice(far, 0.9, True)))
    assert finished.value.value.choice.detection is (far if moves else near)


def test_the_objects_that_need_another_look_get_it_together():
    detector = ShortSighted()
    images = [scene((square(50 + x), RED), (square(150), (0, 250, 0)), (square(300 + x), BLUE)) for x in (0, 12)]
    prompts = [Prompt(key, square(x)) for key, x in ((1, 50), (2, 150), (3, 300))]
    results = list(Tracker(detector, search=FittedRegion(margin=0.25, least=0)).track(images, prompts))
    assert [found(results, key)[1] for key in (1, 2, 3)] == [square(62), square(150), square(312)]
    assert detector.batches == [(1, 3), (1, 2)]


@given(*[st.tuples(st.integers(low, 2000), st.integers(low, 2000)) for low in (50, 50, 1)], st.data())
def test_some_tile_holds_an_object_wherever_it_is(size, sides, extent, data):
    extent = np.minimum(extent, np.minimum(size, sides) // 2)
    low = np.array([data.draw(st.integers(0, room)) for room in size - extent])
    places = tiles(np.array(sides, float), extent, size)
    assert ((places[:, :2] <= low + 1e-6) & (places[:, 2:] >= low + extent - 1e-6)).all(axis=1).any()
    assert boxes.clip(places, size) == pytest.approx(places)
