import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lightning_vos.data.datasets import open_dataset
from lightning_vos.errors import InputError
from lightning_vos.geometry import boxes
from lightning_vos.geometry.crops import MaskPatch
from lightning_vos.tracking.learned_motion import LearnedPrior, UncertainPrediction, UncertainRegion
from lightning_vos.tracking.motion import KalmanPrior, StaticPrior, carry
from lightning_vos.tracking.records import Choice, Detection, Prediction

STILL = np.eye(3)


@pytest.fixture(scope="module")
def learned():
    return LearnedPrior(device="cpu")


def predictions(prior, centres, cameras=None, sides=(40, 20)):
    """For each centre after the first. NaN is a frame in which the object is missed."""
    found = boxes.around(centres, np.broadcast_to(sides, np.shape(centres)))
    states, made = [prior.start(Detection(found[0], 1.0))], []
    for box, camera in zip(found[1:], [STILL] * len(found) if cameras is None else cameras, strict=False):
        made += prior.predict(states, camera)
        prior.commit(states, camera, [Choice(Detection(box, 1.0), 1.0, present=bool(np.isfinite(box).all()))])
    return made


def centres_of(made):
    return np.array([boxes.centre(each.box) for each in made])


def wander(seed, count=30):
    return 300 + np.random.default_rng(seed).normal(0, 1.5, (count, 2)).cumsum(axis=0).cumsum(axis=0)


def test_the_derivative_of_a_homography_is_its_finite_difference():
    camera, point = np.array([[1.1, 0.1, 5], [-0.2, 0.9, 7], [3e-4, -2e-4, 1]]), np.array([200.0, 100])
    moved = cv2.perspectiveTransform(np.array([[point, point + [1e-4, 0], point + [0, 1e-4]]]), camera)[0]  # noqa: RUF005
    position, derivative = carry(camera, point)
    np.testing.assert_allclose(position, moved[0])
    np.testing.assert_allclose(derivative, (moved[1:] - moved[0]).T / 1e-4, atol=1e-5)


def test_a_point_on_the_horizon_stays_where_it_is():
    position, _ = carry(np.array([[1, 0, 0], [0, 1, 0], [-1e-3, 0, 1]]), np.array([1000.0, 5]))
    assert position.tolist() == [1000, 5]


@given(st.integers(0, 1000), st.floats(0.1, 5))
@settings(max_examples=20)
def test_the_kalman_prior_is_opencvs_filter(seed, measurement):
    centres, peer = wander(seed), cv2.KalmanFilter(4, 2, type=cv2.CV_64F)
    push = np.array([[0.5, 0], [0, 0.5], [1, 0], [0, 1]])
    peer.transitionMatrix, peer.measurementMatrix = np.eye(4) + np.eye(4, k=2), np.eye(2, 4)
    peer.processNoiseCov, peer.measurementNoiseCov = push @ push.T, measurement**2 * np.eye(2)
    peer.statePost = np.append(centres[0], [0, 0])[:, None]
    peer.errorCovPost = np.diag([measurement**2, measurement**2, 9, 9])
    for made, centre in zip(predictions(KalmanPrior(measurement=measurement), centres), centres[1:], strict=True):
        np.testing.assert_allclose([*boxes.centre(made.box), *made.velocity], peer.predict()[:, 0], atol=1e-6)
        peer.correct(centre[:, None].copy())


@pytest.mark.parametrize(("kind", "roll"), [("static", 20), ("kalman", 20), ("learned", 0)])
def test_under_a_moving_camera_a_prior_predicts_what_it_would_in_the_reference_frame(kind, roll, learned):
    prior = {"static": StaticPrior(), "kalman": KalmanPrior(), "learned": learned}[kind]
    rng, scene = np.random.default_rng(0), wander(1)
    views = np.tile(STILL, (len(scene), 1, 1))
    views[:, :2] = [cv2.getRotationMatrix2D((0, 0), rng.uniform(-roll, roll), 1) for _ in scene]
    views[:, :2, 2] = rng.uniform(-200, 200, (len(scene), 2))

    def filmed(points, by):
        return np.einsum("nij,nj->ni", by[:, :2, :2], points) + by[:, :2, 2]

    made = predictions(prior, filmed(scene, views), views[1:] @ np.linalg.inv(views[:-1]))
    np.testing.assert_allclose(centres_of(made), filmed(centres_of(predictions(prior, scene)), views[1:]), atol=1e-2)


@pytest.mark.parametrize("kind", ["kalman", "learned"])
def test_a_prior_follows_the_masks_centre_of_mass_and_not_the_box(kind, learned):
    prior, box = KalmanPrior() if kind == "kalman" else learned, np.array([0.0, 0, 100, 10])

    def detection(left):
        mask = np.zeros((10, 100), bool)
        mask[:, left : left + 10] = True
        return Detection(box, 1.0, MaskPatch.from_mask(mask))

    states = [prior.start(detection(0))]
    for left in range(4, 80, 4):
        prior.commit(states, STILL, [Choice(detection(left), 1.0, present=True)])
    np.testing.assert_allclose(prior.predict(states, STILL)[0].velocity, [4, 0], atol=0.4)


def test_the_learned_prior_carries_a_missed_object_on_with_growing_doubt(learned):
    centres = np.arange(80)[:, None] * [5.0, 0]
    centres[20:] = np.nan
    made = predictions(learned, centres)[19:]
    assert [each.missed for each in made] == list(range(60))
    np.testing.assert_allclose(centres_of(made[:3]), [[100, 0], [105, 0], [110, 0]], atol=2.5)
    assert made[0].radius < made[3].radius < made[15].radius
    np.testing.assert_array_equal(made[40].box, made[-1].box)


def test_the_learned_prior_is_less_sure_of_a_jittery_object(learned):
    steady = np.arange(20)[:, None] * [3.0, 1]
    jittery = steady + np.random.default_rng(0).normal(0, 3, steady.shape)
    assert predictions(learned, jittery)[-1].radius > 3 * predictions(learned, steady)[-1].radius


def test_the_learned_prior_keeps_a_bounded_past_and_predicting_changes_nothing(learned):
    states = [learned.start(Detection(np.array([0.0, 0, 9, 9]), 1.0)) for _ in range(2)]
    for frame in range(40):
        moved = [np.array([0.0, 0, 9, 9]) + frame * speed for speed in (1, -2)]
        learned.commit(states, STILL, [Choice(Detection(box, 1.0), 1.0, present=True) for box in moved])
    together = learned.predict(states, STILL)
    for state, made in zip(states, together, strict=True):
        np.testing.assert_allclose(learned.predict([state], STILL)[0].box, made.box, atol=1e-4)
        assert len(state.centres) == learned.network.history + 1


@pytest.mark.slow
@pytest.mark.parametrize("year", [2016, 2018])
def test_on_vot_the_learned_prior_is_15_percent_below_kalman_and_its_radius_is_calibrated(year, learned, sample_data):
    kalman, errors, held = KalmanPrior(measurement=float(learned.network.kalman_measurement)), [], []
    for sequence in open_dataset(f"vot{year}", sample_data / f"annotations/VOT{year}").sequences:
        centres, sides = sequence.target.centres, boxes.extent(sequence.target.boxes)
        made = [predictions(prior, centres, sides=sides) for prior in (kalman, learned)]
        distances = [np.linalg.norm(centres_of(each) - centres[1:], axis=1) for each in made]
        errors.append(np.nanmean(distances, axis=1))
        held.extend(distances[1] <= [each.radius for each in made[1]])
    assert np.mean(errors, axis=0)[1] < 0.85 * np.mean(errors, axis=0)[0]
    assert 0.85 < np.mean(held) < 0.95


def test_the_uncertain_region_adds_its_radii_up_to_the_greatest_k():
    box, region = np.array([400.0, 400, 450, 450]), UncertainRegion(k=(1.5, 3.0), radii=2.0)  # 100 with its context
    placed = [region.place(UncertainPrediction(box, np.zeros(2), 0, radius), (999, 999)) for radius in (0, 10, 99)]
    np.testing.assert_allclose(boxes.extent(np.array(placed))[:, 0], [150, 190, 300])
    with pytest.raises(InputError, match="LearnedPrior"):
        region.place(Prediction(box, np.zeros(2)), (999, 999))
