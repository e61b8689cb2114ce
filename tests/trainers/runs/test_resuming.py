"""A run never mixes two tasks in one history, and one that ends early keeps its best."""

import subprocess
import sys
import tomllib
from functools import partial

import gymnasium as gym
import neat
import numpy as np
import pytest
import toys

from trainers import load_champion, score, train
from trainers.runs import modules

CUSTOM = "CollectiveDrive-Custom"
SMALL = {"population": 10, "episodes": 1, "validation_episodes": 2, "workers": 1}
ROAD = "[[route]]\npoints = [[0, 0], [{}, 0]]"


@pytest.fixture
def carry_on(tmp_path, monkeypatch):
    """Each call trains one generation more. With `refused`, it must write nothing."""
    monkeypatch.chdir(tmp_path)
    generations = iter(range(1, 100))

    def run(env, refused=None, **settings):
        settings = (
            SMALL | {"out": "run", "resume": True, "generations": next(generations)} | settings
        )
        if refused is None:
            return train(env, **settings)
        before = {path: path.read_bytes() for path in tmp_path.glob("run/*")}
        with pytest.raises(ValueError, match=refused):
            train(env, **settings)
        assert {path: path.read_bytes() for path in tmp_path.glob("run/*")} == before
        return None

    return run


@pytest.mark.parametrize(
    ("env", "settings"),
    [
        (CUSTOM, {"variants": [{"track": "a.toml"}, {"track": "b.toml"}]}),
        (CUSTOM, {"env_args": {"track": "~/a.toml"}}),
        (partial(gym.make, CUSTOM, track="a.toml"), {}),
        (lambda: gym.make(CUSTOM, track="a.toml"), {}),
    ],
)
def test_an_edited_track_is_named(carry_on, tmp_path, monkeypatch, env, settings):
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in "ab":
        (tmp_path / f"{name}.toml").write_text(ROAD.format(90))
    carry_on(env, **settings)
    carry_on(env, **settings)
    (tmp_path / "a.toml").write_text(ROAD.format(80))
    carry_on(env, refused=r"a change to the file (~/)?a\.toml", **settings)


def paying(pay):
    return lambda: toys.Walk(pay=pay)


def weighing(weight):
    return {"search": "novelty", "behaviour": lambda trace: weight * trace.observations[0]}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (lambda x: {"env": partial(toys.Walk, pay=x)}, "the factory's argument pay"),
        (lambda x: {"env": paying(x)}, "the factory"),
        (lambda x: {"env": toys.Walk, "env_args": {"pay": np.array(x)}}, "pay"),
        (lambda x: {"env": toys.Walk, **weighing(x)}, "the behaviour"),
    ],
)
def test_a_changed_argument_is_named(carry_on, arguments, message):
    carry_on(**arguments(2))
    carry_on(**arguments(2))
    carry_on(**arguments(3), refused=message)


def test_changed_spaces_and_registrations_are_named(carry_on, monkeypatch):
    spec = gym.envs.registration.EnvSpec("Mine-v0", toys.Walk, kwargs={"pay": 2})
    monkeypatch.setitem(gym.registry, spec.id, spec)
    carry_on(spec.id)
    with monkeypatch.context() as patch:
        patch.setattr(toys.Walk, "observation_space", gym.spaces.Box(-2, 2, (3,)))
        carry_on(spec.id, refused="a change to the spaces")
    spec.kwargs["pay"] = 3
    carry_on(spec.id, refused="a change to the id's registration")


class Later(toys.Walk):
    pass


def test_new_rules_in_any_variant_are_named(carry_on, monkeypatch):
    for name, kind in ("First-v0", toys.Walk), ("Second-v0", Later):
        monkeypatch.setitem(gym.registry, name, gym.envs.registration.EnvSpec(name, kind))
    variants = [{}, {"env-id": "Second-v0"}]
    carry_on("First-v0", variants=variants)
    monkeypatch.setattr(Later, "metadata", Later.metadata | {"rules_version": 2})
    carry_on("First-v0", variants=variants, refused="a change to the variants' rules_version")


def test_an_edit_to_the_users_modules_is_named_but_a_comment_is_no_edit(command, tmp_path):
    files = {
        "mine.py": "import toys\nfrom rates.pay import PAY\nmake = lambda: toys.Walk(pay=PAY)\n",
        "rates/pay.py": "PAY = float(open('pay.txt').read())\n",
        "pay.txt": "2",
    }
    (tmp_path / "rates").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    line = (
        "trainers.neat --env mine:make --population 5 --workers 1 --out run --resume --generations"
    )
    command(f"{line} 1")
    for name, addition, label in [
        ("mine.py", "PAY *= 2", "the module mine"),
        ("rates/pay.py", "PAY *= 2", "the module rates.pay"),
        ("pay.txt", "0", "the file pay.txt"),
    ]:
        (tmp_path / name).write_text(files[name] + addition)
        assert f"a change to {label}." in command(f"{line} 2", fails=True)
        (tmp_path / name).write_text(files[name])
    (tmp_path / "mine.py").write_text("# My task\n\n" + files["mine.py"])
    command(f"{line} 2")


def test_a_script_may_raise_its_generations_but_not_change_its_task(tmp_path, pytestconfig):
    script = f"""
import argparse, sys
sys.path.insert(0, {str(pytestconfig.rootpath / "tests" / "helpers")!r})
import toys, trainers
args = argparse.Namespace(generations=1, pay=2)
BONUS, calls = 5, 0
class Mine(toys.Walk):
    def reward(self, action):
        global calls
        calls += 1
        return super().reward(action) + BONUS
settings = {SMALL} | dict(generations=args.generations, out="run", resume=True)
trainers.train(lambda: Mine(pay=args.pay), **settings)
"""

    def errors(old, new):
        (tmp_path / "script.py").write_text(script.replace(old, new))
        return subprocess.run(
            [sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True
        ).stderr

    assert "Error" not in errors("", "")
    assert "a change to the factory" in errors("pay=2", "pay=3")
    assert "the class Mine" in errors("= 5, 0", "= 6, 0")
    assert "the class Mine" in errors("+ BONUS", "- BONUS")
    assert "Error" not in errors("generations=1,", "generations=2,")
    assert len((tmp_path / "run" / "history.csv").read_text().splitlines()) == 3


def test_the_versions_of_every_stretch_are_kept(carry_on, tmp_path, monkeypatch):
    carry_on(toys.Walk)
    usual = modules.importlib.metadata.version
    monkeypatch.setattr(
        modules.importlib.metadata, "version", lambda x: "9.9" if x == "numpy" else usual(x)
    )
    carry_on(toys.Walk)
    carry_on(toys.Walk)
    stored = tomllib.loads((tmp_path / "run" / "settings.toml").read_text())
    assert stored["versions"]["numpy"] == np.__version__
    assert [(x["generation"], x["versions"]["numpy"]) for x in stored["resumed"]] == [(1, "9.9")]


def test_a_run_carries_on_under_the_preset_that_it_began_with(carry_on, change_presets):
    carry_on(toys.Walk)
    change_presets()
    with pytest.warns(UserWarning, match="a built-in preset has changed .* it keeps rho = 0.5"):
        carry_on(toys.Walk)
    carry_on(toys.Walk, preset="thesis", refused="it has episode_seeds = 'shared', not 'own'")
    carry_on(toys.Walk, rho=0.25, refused="it has rho = 0.5, not 0.25")


@pytest.mark.filterwarnings("ignore:every genome has had the same return")
def test_after_extinction_the_best_so_far_is_the_champion(carry_on, tmp_path):
    sections = {
        "NEAT": {"reset_on_extinction": False},
        "DefaultStagnation": {"max_stagnation": 1, "species_elitism": 0},
    }
    for _ in range(2):
        with pytest.warns(
            UserWarning, match="ended after . generations, as every species died out"
        ):
            carry_on(toys.Walk, neat=sections, generations=20)
        assert score(tmp_path / "run", toys.Walk, workers=1).mean_return > 8


def test_a_run_that_fails_leaves_its_best_so_far(carry_on, tmp_path):
    class Failing(neat.reporting.BaseReporter):
        def start_generation(self, generation):
            assert generation < 3

    with pytest.raises(AssertionError):
        carry_on(toys.Walk, reporters=[Failing()], generations=5)
    with pytest.raises(ValueError, match=r"no champion yet.*best-so-far\.json"):
        load_champion("run")
    history = np.genfromtxt("run/history.csv", delimiter=",", names=True)
    assert load_champion("run/best-so-far.json").metadata.fitness == history["best_return"].max()
    carry_on(toys.Walk, generations=5)
    assert not (tmp_path / "run" / "best-so-far.json").exists()


def test_a_folder_with_only_a_partial_download_is_not_ours(tmp_path):
    (tmp_path / "settings.partial").write_text("mine")
    with pytest.raises(ValueError, match="holds other files"):
        train(toys.Walk, out=tmp_path, **SMALL)
