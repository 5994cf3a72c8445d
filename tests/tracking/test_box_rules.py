import cv2
import numpy as np
import pytest

from lightning_vos.geometry import rotated
from lightning_vos.geometry.crops import MaskPatch
from lightning_vos.tracking.box_rules import with_rim
from lightning_vos.tracking.records import Prompt
from lightning_vos.tracking.tracker import Tracker
from tests.fakes import ColourDetector


@pytest.mark.parametrize(
    ("cell", "rim", "right"),
    [(2, 1, 102), (2, 10, 108), (2, 20, 100), (1, 1, 50)],
    ids=["blur", "limited", "a neighbouring part", "a small object"],
)
def test_a_loose_box_takes_in_a_thin_rim(cell, rim, right):
    logits = np.full((50, 100), -9, np.float32)
    logits[:, :50], logits[:, 50 : 50 + rim] = 9, -1
    patch = MaskPatch(logits, cell * np.array([0.0, 0, 100, 50]))
    assert with_rim(patch.box, patch).tolist() == [0, 0, right, 50 * cell]


def test_the_rule_prompted_answers_each_object_with_its_own_kind_of_box():
    image = np.zeros((100, 200, 3), np.uint8)
    image[40:60, 20:60, 0] = image[40:60, 120:160, 2] = 250
    first, second = np.array([20.0, 40, 60, 60]), np.array([120.0, 40, 160, 60])
    prompts = [Prompt(1, first), Prompt(2, second, corners=rotated.upright_corners(second))]
    *_, last = Tracker(ColourDetector(), box_rule="prompted").track([image, image], prompts)
    assert last.objects[1].corners is None
    assert rotated.bounding_box(last.objects[2].corners) == pytest.approx(second, abs=0.5)


@pytest.mark.parametrize(("axes", "degrees"), [((30, 29), 20), ((45, 15), 50)], ids=["round", "long"])
def test_a_roomy_box_keeps_the_prompts_angle_unless_the_mask_has_its_own(axes, degrees):
    image = cv2.ellipse(np.zeros((160, 200, 3), np.uint8), (100, 80), axes, 50, 0, 360, (250, 0, 0), -1)
    given = cv2.boxPoints(((100, 80), (80, 80), 20)).astype(float)
    prompts = [Prompt(1, rotated.bounding_box(given), corners=given)]
    *_, last = Tracker(ColourDetector(), box_rule="prompted").track([image, image], prompts)
    assert np.degrees(rotated.angle_of(last.objects[1].corners)) % 90 == pytest.approx(degrees, abs=6)
