import csv
import json
from pathlib import Path

import pytest
import yaml

from lightning_vos.cli.main import main
from lightning_vos.configs import PACKAGED
from lightning_vos.runs import source
from lightning_vos.studies.spec_files import read_spec
from lightning_vos.studies.sweep.space import Space, as_flags
from lightning_vos.studies.sweep.spec import SweepSpec
from lightning_vos.tracking.config import resolve_tracker
from lightning_vos.training.launch import resolve_fit
from tests import tiny_benchmarks as tiny
from tests.studies.stages import TRACKER, calls, write_data, write_yaml

SPACE = {"rescorer.w_loc": {"low": 0.1, "high": 50, "log": True}, "rescorer.tracklet_iou": {"low": 0.1, "high": 0.9}}
DAVIS = {"dataset": "davis2017", "split": "train"}
SPEC = {"tracker": "start.yaml", "space": SPACE, "maximise": ["J_box"], "tune": [DAVIS], "trials": 12}


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("LIGHTNING_VOS_CACHE", str(tmp_path / "cache"))
    write_data(tmp_path / "data")
    write_yaml(tmp_path / "start.yaml", TRACKER)
    calls.clear()
    return tmp_path


def sweep(home, changes=(), *flags, out="out"):
    spec = changes if isinstance(changes, Path) else write_yaml(home / "mine.yaml", SPEC | dict(changes))
    main(["sweep", str(spec), "--data", str(home / "data"), "--out", str(home / out), "--wandb=disabled", *flags])
    return json.loads((home / out / "metrics.json").read_text()), json.loads((home / out / "trials.json").read_text())


def test_evaluate_gives_the_best_trials_five_metrics_and_the_held_out_scores(home):
    tune = [DAVIS, {"dataset": "vot2018", "eao_interval": [5, 20]}, {"dataset": "ltb35"}]
    changes = {"tune": tune, "report": [{"dataset": "davis2017", "split": "val"}], "maximise": "J_box + EAO"}
    summary, study = sweep(home, changes)
    trials = study["trials"]
    assert trials[0]["settings"] == {"rescorer.w_loc": 0.5, "rescorer.tracklet_iou": 0.7}
    sums = [each["metrics"]["J_box"] + each["metrics"]["EAO"] for each in trials]
    assert summary["trial"] == sums.index(max(sums)) > 0

    def evaluate(dataset, tracker, *flags):
        out = home / f"{dataset}{len(list(home.iterdir()))}"
        return tiny.run("evaluate", dataset, None, out, "--data", home / "data", "--tracker", tracker, *flags)

    best = home / "out/best.yaml"
    davis = evaluate("davis2017", best, "--split=train")
    plain = davis["metrics"] | evaluate("vot2018", best, "--eao-interval=5,20")["metrics"]
    plain |= evaluate("ltb35", best)["metrics"]
    for key in ("J", "F", "J_box", "EAO", "F_score"):
        assert summary["metrics"][key] == pytest.approx(plain[key], abs=1e-5)
    assert summary["sequences"]["davis2017/=1+1"] == pytest.approx(davis["sequences"]["=1+1"], abs=1e-5)
    for label, tracker in (("start", home / "start.yaml"), ("best", best)):
        assert summary["held_out"][label] == evaluate("davis2017", tracker, "--split=val")["metrics"]
    assert "<h1" in (home / "out/index.html").read_text()


def test_more_trials_continue_the_study_as_if_unbroken_and_another_space_is_refused(home, capsys):
    report = {"report": [{"dataset": "davis2017", "split": "val"}]}
    sweep(home, report, "--trials=1")
    detected = calls["detector"]
    summary, resumed = sweep(home, report)
    assert calls["detector"] == detected
    whole_summary, whole = sweep(home, report, out="whole")
    assert [t["settings"] for t in resumed["trials"]] == [t["settings"] for t in whole["trials"]]
    assert summary["held_out"] == whole_summary["held_out"]
    assert "holds a different run" in tiny.refusal(capsys, sweep, home, {"space": {"box_rule": ["upright"]}})


def test_an_edit_of_a_stage_among_the_choices_is_refused_and_makes_another_study_in_a_shared_storage(
    home, capsys, monkeypatch
):
    code = "from lightning_vos.tracking.best_score import BestScore\nclass Mine(BestScore): ...\n"
    (home / "edited_stage.py").write_text(code)
    monkeypatch.syspath_prepend(home)
    changes, storage = {"space": {"rescorer": [None, "edited_stage.Mine"]}}, f"--storage={home / 'shared.log'}"
    sweep(home, changes, storage, "--trials=2")
    (home / "edited_stage.py").write_text(f"{code}Mine.patience = 3\n")
    source.source_hash.cache_clear()  # As in a new process.
    source._read.cache_clear()
    assert "code.edited_stage was" in tiny.refusal(capsys, sweep, home, changes, storage, "--trials=3")
    assert len(sweep(home, changes, storage, "--trials=1", out="anew")[1]["trials"]) == 1


def test_two_objectives_give_the_trials_that_no_other_beats(home):
    summary, study = sweep(home, {"minimise": ["ms"]})
    points = {t["number"]: (t["metrics"]["J_box"], -t["metrics"]["ms"]) for t in study["trials"]}
    beaten = {n for n, p in points.items() for q in points.values() if q != p and q[0] >= p[0] and q[1] >= p[1]}
    assert set(study["front"]) == set(points) - beaten
    assert summary["metrics"]["J_box"] == max(points.values())[0]
    assert {int(path.stem) for path in (home / "out/front").iterdir()} == set(study["front"])


def test_choices_may_be_whole_stages_and_one_value_may_serve_two_settings(home):
    best_score = {"class_path": "lightning_vos.tracking.best_score.BestScore"}
    space = {"rescorer": [None, best_score], "detector.noise, detector.noise": {"low": 2, "high": 3, "step": 1}}
    _, study = sweep(home, {"space": space, "pruning": False})
    first, *rest = [t["settings"] for t in study["trials"]]
    assert first["detector.noise, detector.noise"] == 1.5 and "Tracklet" in first["rescorer"]["class_path"]
    assert {json.dumps(each["rescorer"]) for each in rest} == {"null", json.dumps(best_score)}
    assert calls["detector"] <= 3 * 2 * 29


def test_live_trials_below_the_median_are_pruned(home):
    write_yaml(home / "start.yaml", {"detector": {"class_path": "tests.fakes.ColourDetector"}, "rescorer": "BEST"})
    text = (home / "start.yaml").read_text().replace("BEST", "lightning_vos.tracking.best_score.BestScore")
    (home / "start.yaml").write_text(text)
    summary, _ = sweep(home, {"space": {"rescorer.threshold": {"low": 0.85, "high": 1}}, "trials": 16})
    assert summary["states"]["pruned"] > 0 and summary["metrics"]["J_box"] == 1


def test_a_trial_that_fails_is_recorded_and_its_text_stays_text(home):
    (home / "data/DAVIS2017/=2").write_text("")
    space = {"prompt": ["box", "mask"], "detector.weights_file": [None, "=2", str(home / "start.yaml")]}
    (home / "=2").write_text("")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(home)
        summary, _ = sweep(home, {"space": space, "tune": [{"dataset": "ltb35"}], "maximise": ["F_score"]})
    rows = list(csv.DictReader((home / "out/trials.csv").read_text("utf-8-sig").splitlines()))
    assert all(
        (row["state"] == "failed") == (row["prompt"] == "mask") == ("only a box" in row["error"]) for row in rows
    )
    assert "'=2" in {row["detector.weights_file"] for row in rows} and "failed" in summary["notes"][-1]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"space": {"rescorer.w_lok": [1, 2, 3]}}, "rescorer.w_lok is no setting; rescorer has w_loc"),
        ({"space": {"motion.coasting": [1, 2, 3]}}, "motion has none"),
        ({"space": {"rescorer.w_loc": {"low": 2, "high": 1}}}, "empty range 2 to 1"),
        ({"space": {"rescorer.w_loc": {"low": 0, "high": 1, "log": True}}}, "low above 0"),
        ({"space": {"rescorer.w_loc": {"min": 0, "high": 1}}}, "min is no setting"),
        ({"space": {"rescorer.w_loc": []}}, "no choices"),
        ({"space": {"rescorer.w_loc": [0, 9]}}, "write {low: 0, high: 9}"),
        ({"space": {"rescorer.tracklet_iou": {"low": 0.5, "high": 2}}}, "tracklet_iou is 2.0"),
        ({"space": {"rescorer.max_finished": {"low": 1.5, "high": 3}}}, "whole numbers"),
        ({"space": {"box_rule": ["upright", "round"]}}, "round"),
        ({"set": {"rescorer.w_lok": 1}}, "w_lok"),
        ({"maximise": ["j_box"]}, "objective j_box: not a metric of this sweep's data, which has J_box"),
        ({"maximise": ["EAO"]}, "objective EAO"),
        ({"maximize": ["J"]}, "maximize is no setting; expected maximise"),
        ({"report": [DAVIS]}, "would not be held out"),
        ({"tune": [{"dataset": "otb2015"}]}, "data download otb2015"),
        ({"tune": [{"split": "val"}]}, "needs `dataset:`"),
        ({"trials": 0}, "trials must be"),
        ({"minimise": "J_box"}, "J_box is under both"),
        ({"space": {"rescorer.w_loc, detector.noise": {"low": 0, "high": 2}}}, "start from 0.5 and 1.5"),
    ],
)
def test_a_mistake_is_refused_before_any_work(home, capsys, changes, cause):
    assert cause in tiny.refusal(capsys, sweep, home, changes)
    assert not calls and not (home / "out").exists()


def test_a_file_as_typed_on_windows_gives_the_same_study(home):
    _, clean = sweep(home, {"trials": 3})
    text = (home / "mine.yaml").read_text().replace("low: 0.1", "low: 1e-1")
    (home / "typed.yaml").write_text(f"\n{text}\n\n", encoding="utf-8-sig", newline="\r\n")
    _, typed = sweep(home, home / "typed.yaml", out="typed")
    assert [t["metrics"] for t in typed["trials"]] == [t["metrics"] for t in clean["trials"]]


@pytest.mark.parametrize("path", sorted((PACKAGED / "sweeps").glob("*.yaml")), ids=lambda path: path.stem)
def test_every_shipped_space_holds_its_start_and_parses_at_its_ends(path):
    spec = read_spec(path, SweepSpec)

    def resolve(settings):
        flags = as_flags(spec.set | settings)
        return (
            resolve_fit([f"--{f}" for f in [f"config={spec.fit}", *flags]])
            if spec.fit
            else resolve_tracker(spec.tracker, flags)
        )

    space = Space(spec.space, resolve({}))
    assert space.start_params() == space.start
    for corner in space.corners():
        assert Space(spec.space, resolve(corner)).start == corner


@pytest.mark.slow
def test_a_training_sweep_writes_a_config_that_trains_to_the_same_score(home):
    from lightning_vos.cli.fit import run
    from tests.training.toy import ToyModule

    toy, key = Path(__file__).parents[1] / "training/toy.yaml", ToyModule.monitor
    space = {"model.learning_rate": {"low": 0.001, "high": 0.3, "log": True}}
    spec = {"fit": str(toy), "space": space, f"{ToyModule.mode}imise": [key], "trials": 7}
    summary, study = sweep(home, write_yaml(home / "fit.yaml", spec))
    assert len({t["metrics"][key] for t in study["trials"][:5]}) == 5
    best = home / "out/best.yaml"
    assert (
        yaml.safe_load(best.read_text())["model"]["init_args"]["learning_rate"]
        == summary["settings"]["model.learning_rate"]
    )
    assert run("fit", [f"--config={best}", f"--out={home / 'again'}"])[key] == summary["metrics"][key]
    tested = run("test", [f"--config={best}", f"--ckpt_path={home / 'again'}", f"--out={home / 'tested'}"])
    assert summary["held_out"]["best"] == tested
