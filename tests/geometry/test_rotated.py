import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lightning_vos.geometry import rotated


def inside(corners, side=160):
    """Which pixels have their centre in a convex shape."""
    points = np.stack(np.meshgrid(np.arange(side), np.arange(side)), axis=-1) + 0.5
    sides, offsets = np.roll(corners, -1, axis=0) - corners, points[:, :, None] - corners
    turns = sides[:, 0] * offsets[..., 1] - sides[:, 1] * offsets[..., 0]
    return (turns >= 0).all(axis=-1) | (turns <= 0).all(axis=-1)


@pytest.mark.parametrize("fit", [rotated.min_area_corners, rotated.optimised_corners])
def test_an_upright_block_gets_its_own_pixel_edges_and_an_empty_mask_none(fit):
    mask = np.zeros((20, 30), bool)
    assert fit(mask) is None
    mask[5, 3] = True
    assert rotated.bounding_box(fit(mask)) == pytest.approx([3, 5, 4, 6], abs=1e-4)
    mask[5:12, 3:9] = True
    assert rotated.bounding_box(fit(mask)) == pytest.approx([3, 5, 9, 12], abs=1e-4)


@settings(max_examples=25)
@given(st.floats(40, 110), st.floats(20, 60), st.floats(0, 180))
def test_a_turned_rectangle_is_recovered(width, height, angle):
    mask = inside(cv2.boxPoints(((80, 80), (width, height), angle)))
    assert not (mask & ~inside(rotated.min_area_corners(mask))).any()
    for found in (inside(rotated.optimised_corners(mask)), inside(rotated.roomy_corners(mask))):
        assert (found & mask).sum() / (found | mask).sum() > 0.92


def test_optimising_leaves_out_a_thin_tail_that_the_smallest_rectangle_must_hold():
    mask = np.zeros((160, 160), bool)
    mask[60:100, 20:80] = True
    mask[79:81, 80:150] = True
    assert rotated.bounding_box(rotated.min_area_corners(mask))[2] > 149
    assert rotated.bounding_box(rotated.optimised_corners(mask)) == pytest.approx([20, 60, 80, 100], abs=2)


def test_optimising_leaves_out_no_more_of_a_cross_than_is_allowed():
    mask = np.zeros((160, 160), bool)
    mask[76:84, 10:150] = mask[10:150, 76:84] = True
    assert 0.85 < mask[inside(rotated.optimised_corners(mask))].sum() / mask.sum() < 0.95
