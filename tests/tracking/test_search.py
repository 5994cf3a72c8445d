import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lightning_vos.geometry import boxes
from lightning_vos.tracking.records import Prediction
from lightning_vos.tracking.search import AdaptiveRegion, FixedRegion

SIZE = (640, 480)
BOX = boxes.around([300, 200], [60, 20])
SIDE = math.sqrt((60 + 40) * (20 + 40))


def test_the_fixed_region_is_siammasks():
    region = FixedRegion().place(Prediction(BOX, np.array([50.0, 0])), SIZE)
    assert region == pytest.approx(boxes.around([300, 200], [2 * SIDE] * 2))


@given(st.floats(0, 100))
def test_the_adaptive_region_follows_equation_8(speed):
    region = AdaptiveRegion(threshold=5).place(Prediction(BOX, speed * np.array([0.6, -0.8])), SIZE)
    k = 1 + 2 / (1 + math.exp(5 - speed))
    assert boxes.extent(region) == pytest.approx([k * SIDE] * 2)


@pytest.mark.parametrize("search", [FixedRegion(), AdaptiveRegion()])
@pytest.mark.parametrize("missed", [20, 10**6])
def test_a_long_absence_gives_the_whole_frame_wherever_the_prediction_has_drifted(search, missed):
    region = search.place(Prediction(BOX + 5000, np.zeros(2), missed), SIZE)
    assert region.tolist() == [0, 0, *SIZE]
