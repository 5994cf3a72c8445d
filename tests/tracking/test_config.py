import json
from pathlib import Path

import pytest

from lightning_vos.cli.parsing import parse_with_tracker
from lightning_vos.errors import InputError
from lightning_vos.parser import CommandParser
from lightning_vos.tracking.config import load_tracker, resolve_tracker

COLOUR = Path(__file__).parents[1] / "colour_tracker.yaml"
FITTED = "search=lightning_vos.tracking.fitted_region.FittedRegion"


def test_a_class_without_annotations_from_outside_the_package_plugs_in():
    tracker = load_tracker(COLOUR, ["detector.tolerance=3", FITTED, "search.margin=2"])
    assert (tracker.detector.tolerance, tracker.search.margin) == (3, 2)


def test_a_resolved_config_is_itself_a_tracker_file(tmp_path):
    config = resolve_tracker("fast", ["motion=null"])
    (tmp_path / "mine.yaml").write_text(json.dumps(config))
    assert config["motion"] is None
    assert resolve_tracker(tmp_path / "mine.yaml") == config


def test_a_stage_that_is_replaced_leaves_none_of_its_settings_to_the_next():
    config = resolve_tracker("fast", ["search.tile=3", "search=lightning_vos.tracking.search.FixedRegion"])
    assert config["search"]["init_args"] == {"k": 2.0, "growth": 1.5}


def test_a_file_saved_on_windows_gives_the_same_config(tmp_path):
    (tmp_path / "mine.yaml").write_text(COLOUR.read_text(), encoding="utf-8-sig", newline="\r\n")
    assert resolve_tracker(tmp_path / "mine.yaml") == resolve_tracker(COLOUR)


def test_flags_change_settings_and_the_device():
    flags = ["--tracker", str(COLOUR), "--tracker.detector.tolerance", "9", "--tracker.prompt=mask", "--device", "cpu"]
    _, config = parse_with_tracker(CommandParser(), flags)
    assert (config["prompt"], config["detector"]["init_args"]) == ("mask", {"tolerance": 9, "device": "cpu"})


@pytest.mark.parametrize(
    ("tracker", "overrides", "cause"),
    [
        ("quick", [], "quick: no such file.*balanced"),
        (COLOUR, ["detector.tolerence=3"], "tolerence"),
        (COLOUR, ["detector.tolerance=wide"], "tolerance.*wide"),
        (COLOUR, [FITTED, "search.tile=0"], "tile must be at least 1"),
        (COLOUR, ["search=lightning_vos.tracking.motion.KalmanPrior"], "SearchRegion"),
    ],
)
def test_a_wrong_setting_is_one_short_line_that_names_it(tracker, overrides, cause):
    with pytest.raises(InputError, match=cause) as error:
        load_tracker(tracker, overrides)
    assert "\n" not in str(error.value)
    assert len(str(error.value).replace(str(COLOUR), "")) < 300


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("# To do\n", "is empty"),
        ("detector:\n\tclass_path: a.B\n", "line 2: indent with spaces"),
        ("detector: [\n", "line 2: expected"),
        ("{detector}  init_args:\n    tolerance: 3\n    tolerance: 9\n", "line 5: tolerance is given twice"),
        ("{detector}  init_args:\n  tolerance: 3\n", "line 3: init_args has no settings"),
        ("{detector}  tolerance: 3\n", "settings under init_args"),
        ("box_rule: min_area\n", "has no detector; a file describes a whole tracker"),
        ("detector: not_installed.Mine\n", "PYTHONPATH"),
    ],
)
def test_a_slip_in_a_hand_written_file_is_named(tmp_path, text, cause):
    (tmp_path / "mine.yaml").write_text(text.format(detector=COLOUR.read_text()))
    with pytest.raises(InputError, match=rf"mine\.yaml.*{cause}"):
        resolve_tracker(tmp_path / "mine.yaml")


def test_a_weights_folder_is_relative_to_the_file_that_names_it(tmp_path):
    (tmp_path / "sam").mkdir()
    detector = {"class_path": "lightning_vos.tracking.sam_matcher.SamMatcher", "init_args": {"weights": "./sam"}}
    (tmp_path / "mine.yaml").write_text(json.dumps({"detector": detector}))
    assert resolve_tracker(tmp_path / "mine.yaml")["detector"]["init_args"]["weights"] == str(tmp_path / "sam")
