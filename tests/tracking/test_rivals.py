from itertools import product

import numpy as np
import pytest

from lightning_vos.geometry.crops import MaskPatch
from lightning_vos.tracking.fitted_region import FittedRegion
from lightning_vos.tracking.in_view import BestInView
from lightning_vos.tracking.records import Detection, Prompt
from lightning_vos.tracking.rivals import choose_jointly, shared
from lightning_vos.tracking.tracker import Tracker


def strip(left, right, score=1.0):
    box = np.array([left, 40.0, right, 60])
    return Detection(box, score, MaskPatch(np.ones((4, 4), np.float32), box))


def jointly(candidates, cost):
    chosen = choose_jointly(candidates, [np.array([each.score for each in found]) for found in candidates], cost)
    return [[each is best for each in found].index(True) for found, best in zip(candidates, chosen, strict=True)]


@pytest.mark.parametrize(("other", "share"), [((20, 30), 1), ((40, 60), 0.5), ((50, 60), 0)])
def test_what_is_shared_is_a_share_of_the_smaller_mask(other, share):
    assert shared(strip(10, 50), strip(*other)) == shared(strip(*other), strip(10, 50)) == pytest.approx(share)


def test_masks_share_nothing_where_only_their_boxes_meet():
    box, cells = np.array([0.0, 0, 64, 64]), np.kron(np.float32([[1, -1], [-1, 1]]), np.ones((8, 8), np.float32))
    assert shared(Detection(box, 1, MaskPatch(cells, box)), Detection(box, 1, MaskPatch(-cells, box))) == 0


def test_an_object_gives_up_the_mask_that_holds_its_neighbour():
    candidates = [[strip(10, 70, 0.9), strip(10, 50, 0.6)], [strip(50, 70, 0.9)], [strip(90, 99, 0.2), strip(80, 99)]]
    assert jointly(candidates, 0) == [0, 0, 1]
    assert jointly(candidates, 0.7) == [1, 0, 1]


@pytest.mark.parametrize("seed", range(20))
def test_two_objects_get_the_best_of_all_pairs(seed):
    random = np.random.default_rng(seed)
    both = [[strip(x, x + random.integers(5, 40), random.random()) for x in random.integers(0, 40, 3)] for _ in "ab"]

    def total(pair):
        first, second = both[0][pair[0]], both[1][pair[1]]
        return first.score + second.score - 0.7 * shared(first, second)

    assert total(jointly(both, 0.7)) == pytest.approx(max(map(total, product(range(3), repeat=2))))


class Scripted:
    """Object 1's own mask has a doubtful score, so it looks again, alone, and is offered both objects again."""

    def start(self, frame, templates):
        return [(each.object_id, strip(*each.box[::2])) for each in templates]

    def propose(self, frame, states, regions):
        offers = {1: [strip(110, 170, 0.9), strip(110, 150, 0.4)], 2: [strip(150, 170, 0.9)]}
        return [offers[key] for key in states]

    def commit(self, frame, states, choices):
        pass


def test_a_later_look_still_heeds_an_object_whose_search_is_over():
    tracker = Tracker(Scripted(), search=FittedRegion(least=100), rescorer=BestInView(rivalry=0.7), box_rule="detector")
    prompts = [Prompt(1, strip(110, 150).box), Prompt(2, strip(150, 170).box)]
    _, result = tracker.track(np.zeros((2, 100, 400, 3), np.uint8), prompts)
    assert result.objects[1].box.tolist() == [110, 40, 150, 60]
