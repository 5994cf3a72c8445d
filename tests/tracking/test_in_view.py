import numpy as np
import pytest

from lightning_vos.geometry.crops import MaskPatch
from lightning_vos.tracking.in_view import BestInView, cut_width, share_in_view, usualness
from lightning_vos.tracking.records import Detection, Frame, Prediction, Prompt
from lightning_vos.tracking.tracker import Tracker
from tests.fakes import RED, ColourDetector, scene


@pytest.mark.parametrize(
    ("box", "share"),
    [
        ([50, 30, 60, 35], 1),  # Small, but whole.
        ([190, 30, 200, 50], 10 / 40),
        ([160, 30, 200, 70], 40 / 80),  # Twice as high as it was, and so twice as wide.
        ([0, 0, 20, 5], 20 / 40 * 5 / 20),
        ([0, 0, 200, 100], 1),
    ],
)
def test_the_share_in_view_is_what_the_edge_leaves_of_the_objects_shape(box, share):
    assert share_in_view(np.array(box, float), (200, 100), np.array([40.0, 20])) == pytest.approx(share)


def test_an_object_that_leaves_stays_present_while_its_confidence_falls():
    images = np.zeros((4, 100, 200, 3), np.uint8)
    for image, (left, width) in zip(images, [(100, 20), (140, 40), (180, 40), (190, 40)], strict=True):
        image[40:60, left : left + width] = 250
    prompts = [Prompt(1, [100, 40, 120, 60])]
    plain, ours = (
        [r.objects[1] for r in Tracker(ColourDetector(), rescorer=each).track(images, prompts)]
        for each in (None, BestInView())
    )
    assert all(each.present for each in ours)
    assert [a.confidence / b.confidence for a, b in zip(ours, plain, strict=True)] == pytest.approx(
        [1, 1, 0.5 * 0.3, 0.25 * 0.3]  # The edge cuts a rectangle at its full breadth.
    )


def test_an_object_that_was_given_at_the_edge_loses_nothing_by_staying_there():
    image, prompts = scene(([100, 80, 140, 120], RED)), [Prompt(1, [100, 80, 140, 120])]
    *_, last = Tracker(ColourDetector(), rescorer=BestInView()).track([image, image], prompts)
    assert last.objects[1].confidence == 1600 / 1610


@pytest.mark.parametrize(("left", "width"), [(0, 1 / 3), (10, 0)])
def test_the_cut_width_counts_only_the_frames_own_edges(left, width):
    diamond = np.float32([[-1, 1, -1], [1, 1, -1], [-1, 1, -1]])
    assert cut_width(MaskPatch(diamond, np.array([left, 20.0, left + 30, 50])), (200, 100)) == width


@pytest.mark.parametrize(("score", "chosen"), [(0.6, 0), (0.7, 1)])
def test_the_predicted_box_decides_between_candidates_of_close_scores(score, chosen):
    frame, whole = Frame(1, np.zeros((100, 200, 3), np.uint8)), np.array([20.0, 20, 100, 60])
    found = [Detection(np.array([20.0, 20, 60, 60]), 0.8), Detection(whole, score)]  # The first earns 0.8 × 0.85.
    rescorer = BestInView(motion=0.3)
    (choice,) = rescorer.choose(frame, [rescorer.start(frame, found[1])], [found], [Prediction(whole, np.zeros(2))])
    assert (choice.detection, choice.confidence) == (found[chosen], found[chosen].score)


def choices_among(rescorer, candidates, frames):
    """The index that is chosen in each frame, for an object that was given as the first candidate."""
    frame = Frame(0, np.zeros((100, 200, 3), np.uint8))
    state, prediction, chosen = rescorer.start(frame, candidates[0]), Prediction(candidates[0].box, np.zeros(2)), []
    for _ in range(frames):
        (choice,) = rescorer.choose(frame, [state], [candidates], [prediction])
        rescorer.commit(frame, [state], [candidates])
        chosen.append([each is choice.detection for each in candidates].index(True))
    return chosen


def test_a_part_stays_a_part_until_the_detector_has_long_insisted_on_the_whole():
    candidates = [Detection(np.array([50.0, 20, 70, 40]), 0.6), Detection(np.array([45.0, 20, 75, 80]), 0.9)]
    assert choices_among(BestInView(), candidates, 1) == [1]
    chosen = choices_among(BestInView(steadiness=0.5), candidates, 12)
    assert chosen[:5] == [0] * 5
    assert chosen[-1] == 1


def test_size_does_not_outweigh_a_far_better_score():
    candidates = [Detection(np.array([50.0, 20, 70, 40]), 0.5), Detection(np.array([45.0, 20, 75, 80]), 0.9)]
    assert choices_among(BestInView(steadiness=0.5), candidates, 1) == [1]


def test_size_is_no_evidence_at_the_frames_edge():
    candidates = [Detection(np.array([50.0, 20, 70, 40]), 0.6), Detection(np.array([45.0, 20, 75, 100]), 0.9)]
    assert choices_among(BestInView(steadiness=0.5), candidates, 1) == [1]


def test_growing_is_less_usual_than_shrinking():
    sides = np.array([[20.0, 10], [10, 10], [40, 10], [10, 20]])
    assert usualness(sides, sides[0]) == pytest.approx([1, 1 / 2, 1 / 4, 1 / 3])
