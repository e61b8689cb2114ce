"""What 0.1.0 stored. The files never change, and every later release must keep these passing."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from trainers import load_champion, score, train

STORED = Path(__file__).parent / "stored"
EXPECTED = json.loads((STORED / "expected.json").read_text())  # as 0.1.0 scored and extended them


@pytest.fixture
def stored(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(STORED, tmp_path / "stored"))


def mean_returns(run):
    return np.genfromtxt(Path(run, "history.csv"), delimiter=",", names=True)["mean_return"]


@pytest.mark.parametrize("run", EXPECTED)
def test_a_stored_run_scores_the_same(stored, run):
    env, arguments = EXPECTED[run]["env"], EXPECTED[run]["train"].get("env_args", {})
    arguments = {key: value for key, value in arguments.items() if key != "reward"}
    returns = score(run, env, env_args=arguments, episodes=10, workers=1).returns
    np.testing.assert_allclose(returns, EXPECTED[run]["returns"], atol=1e-5)


@pytest.mark.parametrize("run", EXPECTED)
def test_a_stored_run_carries_on_as_it_would_have(stored, run):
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
