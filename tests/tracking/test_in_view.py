import numpy as np
import pytest

from lightning_vos.geometry import rotated
from lightning_vos.tracking.in_view import BestInView, share_in_view
from lightning_vos.tracking.records import Detection, Frame, Prediction, Prompt
from lightning_vos.tracking.tracker import Tracker
from tests.fakes import ColourDetector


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
    assert [a.confidence / b.confidence for a, b in zip(ours, plain, strict=True)] == pytest.approx([1, 1, 0.5, 0.25])


@pytest.mark.parametrize(("score", "chosen"), [(0.6, 0), (0.7, 1)])
def test_the_predicted_box_decides_between_candidates_of_close_scores(score, chosen):
    frame, whole = Frame(1, np.zeros((100, 200, 3), np.uint8)), np.array([20.0, 20, 100, 60])
    found = [Detection(np.array([20.0, 20, 60, 60]), 0.8), Detection(whole, score)]  # The first earns 0.8 × 0.85.
    rescorer = BestInView(motion=0.3)
    (choice,) = rescorer.choose(frame, [rescorer.start(frame, found[1])], [found], [Prediction(whole, np.zeros(2))])
    assert (choice.detection, choice.confidence) == (found[chosen], found[chosen].score)


def test_the_rule_prompted_answers_each_object_with_its_own_kind_of_box():
    image = np.zeros((100, 200, 3), np.uint8)
    image[40:60, 20:60, 0] = image[40:60, 120:160, 2] = 250
    first, second = np.array([20.0, 40, 60, 60]), np.array([120.0, 40, 160, 60])
    prompts = [Prompt(1, first), Prompt(2, second, corners=rotated.upright_corners(second))]
    *_, last = Tracker(ColourDetector(), box_rule="prompted").track([image, image], prompts)
    assert last.objects[1].corners is None
    assert rotated.bounding_box(last.objects[2].corners) == pytest.approx(second, abs=0.5)
