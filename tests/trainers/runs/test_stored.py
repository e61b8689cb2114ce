"""What each release stored, named by its format. The files never change, and must always open."""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from trainers import load_champion, score, train
from trainers.study.running import run_study

STORED = Path(__file__).parents[2] / "stored"
EXPECTED = json.loads((STORED / "expected.json").read_text())  # as their release went on


@pytest.fixture
def stored(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(STORED, tmp_path / "stored"))


def mean_returns(run):
    return np.genfromtxt(Path(run, "history.csv"), delimiter=",", names=True)["mean_return"]


@pytest.mark.parametrize("run", EXPECTED)
def test_a_stored_run_scores_the_same(stored, run):
    returns = score(run, EXPECTED[run]["env"], episodes=10, workers=1).returns
    np.testing.assert_allclose(returns, EXPECTED[run]["returns"], atol=1e-5)


@pytest.mark.parametrize("run", EXPECTED)
@pytest.mark.filterwarnings("ignore:a built-in preset has changed")
def test_a_stored_run_carries_on_as_it_would_have(stored, change_presets, run):
    change_presets()
    before = Path(run, "history.csv").read_bytes()
    for generations in (5, 6):
        settings = EXPECTED[run]["train"] | {"generations": generations}
        train(EXPECTED[run]["env"], out=run, resume=True, workers=1, **settings)
    assert Path(run, "history.csv").read_bytes().startswith(before)
    np.testing.assert_allclose(mean_returns(run), EXPECTED[run]["mean_returns"], atol=1e-5)


def test_a_stored_hybrid_run_opens_and_carries_on(stored):
    before = Path("run-1", "history.csv").read_bytes()
    assert load_champion("run-1").metadata.generation == 1
    assert load_champion("run-1", 0).network.inputs == 8
    settings = {"preset": "thesis", "search": "hybrid", "env_args": {"seconds": 1}}
    train(
        "CollectiveDrive-Track1", out="run-1", resume=True, population=4, generations=3, **settings
    )
    assert Path("run-1", "history.csv").read_bytes().startswith(before)
    assert load_champion("run-1").metadata.generation == 2


def test_a_stored_run_does_not_resume_on_an_edited_track(stored):
    Path("road.toml").write_text("[[route]]\npoints = [[0, 0], [90, 0]]")
    run = EXPECTED["neat-python-1"]
    with pytest.raises(ValueError, match="a change to the file that track names"):
        train(run["env"], out="neat-python-1", resume=True, **run["train"])


def test_a_stored_champion_alone_says_that_its_task_is_unknown(stored):
    shutil.copy("sharpneat-1/champion.json", "alone.json")
    assert "does not say which arguments" in score("alone.json", episodes=1).notes[0]


def scores(study):
    with Path(study, "evaluations.csv").open() as file:
        keys = "condition", "run", "evaluation", "cars", "snapshot"
        return {
            tuple(map(row.get, keys)): float(row["mean_return"]) for row in csv.DictReader(file)
        }


@pytest.mark.filterwarnings("ignore:a built-in preset has changed")
def test_a_stored_study_keeps_its_runs_and_takes_more(stored, change_presets):
    change_presets()
    before, runs = scores("study-1"), Path("study-1", "runs")
    files = {path: path.read_bytes() for path in runs.glob("*/*")}
    with pytest.warns(UserWarning, match="its runs are kept, and scored again"):
        assert not run_study("study-1.toml", Path("study-1"), runs=3).failures
    for path, content in files.items():
        assert path.with_name(path.name.replace("result", "result-1")).read_bytes() == content

    after = scores("study-1")
    assert len(after) == len(before) + 7
    for key, mean in before.items():
        if key[2] == "own":  # 0.1.0 played 45 s of this 12 s task
            (folder,) = runs.glob(f"short-*-0{key[1]}")
            mean = score(folder, env_args={"seconds": 12}, episodes=3).mean_return
        assert after[key] == pytest.approx(mean)
    assert "rho = 0.5" in next(runs.glob("road-*-02/settings.toml")).read_text()
    run_study("study-1.toml", Path("study-1"), runs=3)
    assert scores("study-1") == after


@pytest.mark.parametrize(
    ("path", "old", "new", "message"),
    [
        ("road.toml", "150", "140", "from other settings"),
        ("study-1.toml", 'preset = "thesis"', "", "from other settings"),
        ("study-1/runs/road-8380-00/history.csv", "\n1,", "\n7,", "history.csv has changed"),
    ],
)
def test_a_stored_study_refuses_a_change(stored, path, old, new, message):
    Path(path).write_text(Path(path).read_text().replace(old, new))
    with pytest.raises(ValueError, match=message):
        run_study("study-1.toml", Path("study-1"))


@pytest.mark.filterwarnings("ignore:a built-in preset has changed")
def test_a_study_of_format_2_keeps_its_results_and_takes_more(stored, change_presets):
    change_presets()
    before = scores("study-2")
    files = {path: path.read_bytes() for path in Path("study-2", "runs").glob("*/*")}
    assert not run_study("study-2.toml", Path("study-2"), runs=2).failures
    assert all(path.read_bytes() == content for path, content in files.items())
    assert before.items() < scores("study-2").items()
