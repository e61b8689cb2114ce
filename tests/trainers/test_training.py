"""Training from Python: any environment, every search, and runs that resume exactly."""

import errno
import json
import math
import pickle
import random
import re
import shutil
import tomllib

import gymnasium as gym
import neat
import numpy as np
import pytest
import toys
from hypothesis import given
from hypothesis import strategies as st
from neat.export.json_format import validate_json
from run_files import BRIEF, SMALL, TRACK1, contents

import riverworld
from hyperneat import Network, Node
from trainers import Champion, load_champion, loop, score, train
from trainers.rollouts.seeds import SPAN, Stream, draw_seeds, evaluation_seeds
from trainers.runs.folder import RunFolder

LANDSCAPE = "RiverCrossing-Landscape"
CASES = {
    "default": (TRACK1, BRIEF),
    "speed": (TRACK1, BRIEF | {"search": "novelty", "behaviour": "speed", "preset": "thesis"}),
    "cohesion": (TRACK1, BRIEF | {"search": "hybrid", "behaviour": "speed-cohesion"}),
    "location": (TRACK1, BRIEF | {"search": "hybrid", "behaviour": "location", "preset": "thesis"}),
    "function": (TRACK1, BRIEF | {"search": "novelty", "behaviour": toys.final_place}),
    "general": ("CollectiveDrive-Random", BRIEF | {"preset": "general", "search": "hybrid"}),
    "recurrent": (
        "CartPole-v1",
        SMALL | {"search": "novelty", "neat": {"DefaultGenome": {"feed_forward": False}}},
    ),
    "paper": (
        LANDSCAPE,
        SMALL | {"trainer": "hyperneat", "preset": "paper", "episodes": 2, "fatal_events": True},
    ),
    "planner": (
        LANDSCAPE,
        SMALL | {"trainer": "hyperneat", "search": "hybrid", "behaviour": "location"},
    ),
    "substrate": (TRACK1, BRIEF | {"trainer": "hyperneat"}),
}


class StopAt(neat.reporting.BaseReporter):
    def __init__(self, generation):
        self.generation = generation

    def start_generation(self, generation):
        random.random()  # a stray draw, which must not matter
        if generation == self.generation:
            raise KeyboardInterrupt


@pytest.mark.parametrize("case", CASES)
def test_a_stopped_or_extended_run_equals_an_unbroken_one(case, tmp_path, monkeypatch):
    env, settings = CASES[case]
    train(env, out=tmp_path / "whole", **settings)
    broken = {"out": tmp_path / "broken", "resume": True}
    train(env, **broken, **settings | {"generations": 2})
    monkeypatch.setattr(loop, "CHECKPOINT_SHARE", math.inf)
    for stop, seconds in ((4, 1e9), (5, 0)):  # with logs ahead of the checkpoint, then level
        monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", seconds)
        with pytest.raises(KeyboardInterrupt):
            train(env, **broken, reporters=[StopAt(stop)], **settings)
    train(env, **broken, **settings)
    assert contents(tmp_path / "broken") == contents(tmp_path / "whole")
    assert ("archive.f32" in contents(tmp_path / "whole")) == ("search" in settings)


@pytest.mark.parametrize("write", range(0, 40, 3))
def test_a_full_disk_at_any_write_loses_nothing(write, tmp_path, monkeypatch):
    settings = BRIEF | {"search": "novelty", "generations": 8}
    train(TRACK1, out=tmp_path / "whole", **settings)
    append, writes = RunFolder.append, iter(range(1000))

    def fill_up(folder, name, content):
        if next(writes) == write:
            append(folder, name, content[: len(content) // 2])
            raise OSError(errno.ENOSPC, "No space left on device")
        append(folder, name, content)

    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(loop, "CHECKPOINT_SHARE", math.inf)
    monkeypatch.setattr(RunFolder, "append", fill_up)
    with pytest.raises(OSError, match="No space"):
        train(TRACK1, out=tmp_path / "broken", **settings)
    train(TRACK1, out=tmp_path / "broken", resume=True, **settings)
    assert contents(tmp_path / "broken") == contents(tmp_path / "whole")


@pytest.mark.parametrize(
    ("env", "settings"),
    [
        (TRACK1, BRIEF | {"population": 150, "episodes": 2, "search": "hybrid"}),
        (LANDSCAPE, CASES["paper"][1] | {"population": 60}),
        ("CartPole-v1", SMALL | {"population": 300, "episodes": 4}),
        ("Acrobot-v1", SMALL | {"generations": 2, "env_args": {"max_episode_steps": 30}}),
        (lambda: toys.Counting("box"), SMALL),
    ],
)
def test_results_do_not_depend_on_the_cores(env, settings, tmp_path):
    for workers in (1, 3):
        train(env, out=tmp_path / str(workers), workers=workers, **settings)
    assert contents(tmp_path / "1") == contents(tmp_path / "3")


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    arguments = {"sensors": "focused", "reward": "dense", "cars": 1}
    train(TRACK1, out=folder, **SMALL, env_args=arguments, search="hybrid")
    return folder, SMALL | {"env_args": arguments, "search": "hybrid"}


def test_the_run_folder(finished):
    folder, _ = finished
    history = np.genfromtxt(folder / "history.csv", delimiter=",", names=True)
    returns = np.loadtxt(folder / "returns.csv", delimiter=",", skiprows=1)[:, 1:]
    np.testing.assert_allclose(history["best_return"], returns.max(axis=1), atol=1e-6)
    np.testing.assert_allclose(history["mean_return"], returns.mean(axis=1), atol=1e-6)
    assert (history["agent_steps"] < 20 * 450).all()
    assert load_champion(folder, 3).metadata.fitness == history["best_return"][3]
    assert validate_json(json.loads((folder / "champion.json").read_text()))
    settings = tomllib.loads((folder / "settings.toml").read_text())
    assert (settings["format_version"], settings["seed"], settings["rho"]) == (2, 0, 0.5)
    assert settings["versions"]["numpy"] == np.__version__


def test_a_folder_is_never_overwritten_or_shared(finished, tmp_path):
    folder, settings = finished
    before = contents(folder)
    for changes, message in [
        ({}, "holds a run; add --resume"),
        ({"resume": True, "seed": 1}, "it has seed = 0, not 1"),
        ({"resume": True, "generations": 2}, "already has 6 generations"),
    ]:
        with pytest.raises(ValueError, match=message):
            train(TRACK1, out=folder, **settings | changes)
    assert contents(folder) == before

    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(ValueError, match="holds other files"):
        train(TRACK1, out=tmp_path, resume=True, **settings)
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]

    class Intruder(neat.reporting.BaseReporter):
        def start_generation(self, generation):
            train(TRACK1, out=tmp_path / "run", resume=True, **settings)

    with pytest.raises(ValueError, match="in use by another process"):
        train(TRACK1, out=tmp_path / "run", reporters=[Intruder()], **settings)


def test_a_champion_is_a_plain_policy_and_plays_its_own_task_unshaped(finished):
    champion = pickle.loads(pickle.dumps(load_champion(finished[0])))
    env, total, done = gym.make(TRACK1, sensors="focused", cars=1), 0.0, False
    observation, _ = env.reset(seed=2)
    assert champion(observation[:7]).shape == (2,)
    assert champion(np.tile(observation, (4, 3))).shape == (4, 6)
    while not done:
        observation, reward, terminated, truncated, _ = env.step(champion(observation))
        total, done = total + reward, terminated or truncated
    assert score(finished[0], episodes=3).returns[2] == total > 0
    with pytest.raises(ValueError, match=f"trained on {TRACK1}, and does not fit CartPole-v1"):
        score(champion, "CartPole-v1")
    with pytest.raises(ValueError, match=r"has \(inputs, outputs\) \(7, 2\), but .* needs \(12, 2"):
        score(champion, env_args={"typed_sensors": True})


@given(st.data())
def test_damaged_files_give_a_result_or_an_error(finished, tmp_path_factory, data):
    folder = shutil.copytree(finished[0], tmp_path_factory.mktemp("damaged") / "run")
    names = ["champion.json"] * 4 + [
        "checkpoint.json",
        "settings.toml",
        "archive.f32",
        "history.csv",
    ]
    path = folder / data.draw(st.sampled_from(names))
    content = bytearray(whole := path.read_bytes())
    at = data.draw(st.integers(0, len(content) - 1))
    content[at : at + data.draw(st.sampled_from([0, 1, 3, 10**6]))] = data.draw(
        st.sampled_from([b"", b"9", b"-", b"99999999", b"e400", b"}", b'"', b"\xff", b"null"])
    )
    path.write_bytes(content)
    if path.name == "champion.json":
        try:
            champion, refusal = load_champion(folder), ""
        except ValueError as error:
            champion, refusal = None, str(error)
        if champion is None:
            assert refusal.startswith(f"{path}: ")
        else:
            assert np.isfinite(champion(np.ones(champion.metadata.input_shape))).all()
    else:
        try:
            train(TRACK1, out=folder, resume=True, **finished[1])
        except ValueError as error:
            assert re.search(f"cannot resume|{path.name}", str(error))  # noqa: PT017
            assert path.read_bytes() == content != whole
        else:
            assert contents(folder) == contents(finished[0])


def test_a_stored_file_never_imports_code(finished, tmp_path):
    data = json.loads((finished[0] / "champion.json").read_text())
    data["metadata"]["env"] = "no_such_module:anything"
    (tmp_path / "champion.json").write_text(json.dumps(data))
    with pytest.raises(ValueError, match="never imports code"):
        score(tmp_path)


def test_a_recurrent_champion_remembers_until_it_is_reset(finished):
    steps = [Node(key, "identity", "sum", 0.1, 1.0, ((key, 1.0),)) for key in (0, 1)]
    counter = Champion(Network(7, 2, True, tuple(steps)), load_champion(finished[0]).metadata)
    first, second = counter(np.zeros(7)), counter(np.zeros(7))
    np.testing.assert_allclose(second - first, 0.1, rtol=1e-5)
    counter.reset()
    np.testing.assert_array_equal(counter(np.zeros(7)), first)


@pytest.mark.parametrize(
    ("actions", "best"),
    [("box", 12), ("integers", 60), ("discrete", 3), ("multi", 12), ("binary", 9)],
)
def test_every_kind_of_action(actions, best, tmp_path):
    arguments = {"actions": actions}
    train(toys.Counting, env_args=arguments, out=tmp_path, workers=1, **SMALL | {"generations": 15})
    assert score(tmp_path, "toys:Counting", env_args=arguments, workers=1).mean_return > 0.95 * best
    env = toys.Counting(actions)
    observation = gym.spaces.flatten(env.observation_space, env.reset()[0])
    assert load_champion(tmp_path)(observation) in env.action_space


def test_fatal_events_forfeit_later_episodes():
    settings = SMALL | {"episodes": 3, "champion": "last", "workers": 1}
    assert train(toys.Counting, **settings).metadata.fitness == 3
    assert train(toys.Counting, fatal_events=True, **settings).metadata.fitness == 1


def test_pettingzoo_and_gymnasium_views_train_alike(tmp_path):
    import pettingzoo

    def factory():
        return pettingzoo.make("parallel", TRACK1, seconds=15)

    settings = SMALL | {"search": "hybrid", "behaviour": "location", "generations": 2, "workers": 1}
    train(TRACK1, out=tmp_path / "native", env_args={"seconds": 15}, **settings)
    train(factory, preset="plain", out=tmp_path / "zoo", **settings)
    ours, theirs = contents(tmp_path / "native"), contents(tmp_path / "zoo")
    for name in ("returns.csv", "archive.f32"):
        assert ours[name] == theirs[name]


def test_a_wrapper_that_changes_the_spaces_makes_one_agent():
    def factory():
        return gym.wrappers.TimeAwareObservation(gym.wrappers.TimeLimit(gym.make(TRACK1), 5))

    with pytest.warns(UserWarning, match="one policy drives all 3 agents at once"):
        assert train(factory, workers=1, **SMALL).network[:2] == (22, 6)


def test_it_learns_to_drive():
    assert score(train(TRACK1, generations=25)).mean_return > 0.6


def test_it_solves_cartpole_and_stops_at_the_target(tmp_path):
    statistics = neat.StatisticsReporter()
    reporters = [statistics, neat.StdOutReporter(True)]
    champion = train("CartPole-v1", target=495, out=tmp_path, reporters=reporters)
    assert score(champion).mean_return >= 475
    assert len(statistics.most_fit_genomes) == champion.metadata.generation + 1 < 50


def test_an_evolved_decision_network_serves_the_landscape_task():
    champion = train("RiverCrossing-Decision")
    assert (champion.metadata.fitness, champion.network.connections) == (4, 6 * 4 + 4 * 5)
    arguments = {"decision": riverworld.decision_table(champion), "width": 3}
    assert score(riverworld.shunt, LANDSCAPE, env_args=arguments, episodes=500).mean_return >= 0.98


def test_any_policy_is_scored_by_the_same_protocol():
    each = score("toys:full_throttle", TRACK1, episodes=4)
    team = score(toys.team_full_throttle, TRACK1, episodes=3, seed=1, per="team")
    np.testing.assert_array_equal(each.returns[1:], team.returns)
    assert each.interval[0] < each.mean_return < each.interval[1]
    with pytest.raises(ValueError, match="needs --per team"):
        score(lambda observation: np.zeros(6), TRACK1)


def test_an_endless_episode_is_refused_rather_than_left_to_hang():
    with pytest.raises(ValueError, match="give the environment a time limit"):
        score(lambda observation: 0, "CliffWalking-v1", episodes=1)
    limited = score(
        lambda observation: 0, "CliffWalking-v1", env_args={"max_episode_steps": 9}, episodes=1
    )
    assert limited.mean_return == -9


def test_a_run_does_not_resume_on_a_changed_track(tmp_path):
    track, settings = tmp_path / "road.toml", SMALL | {"out": tmp_path / "run", "resume": True}
    track.write_text("[[route]]\npoints = [[0, 0], [90, 0]]")
    train("CollectiveDrive-Custom", env_args={"track": track}, **settings)
    track.write_text("[[route]]\npoints = [[0, 0], [80, 0]]")
    with pytest.raises(ValueError, match=r"a change to the file .*road\.toml"):
        train("CollectiveDrive-Custom", env_args={"track": track}, **settings)


def test_seed_streams_cannot_overlap():
    assert evaluation_seeds(10, 5).max() < SPAN
    for stream in (Stream.VALIDATION, Stream.TRAINING):
        assert set(draw_seeds(stream, 3, 4, (1000,)) // SPAN) == {stream}
    with pytest.raises(ValueError, match="seeds from 0 to"):
        evaluation_seeds(SPAN, 1)


@pytest.mark.parametrize(
    ("env", "settings", "message"),
    [
        ("CollectiveDrive-Trak1", {}, "did you mean 'CollectiveDrive-Track1'"),
        (TRACK1, {"generation": 3}, "unknown key 'generation'; did you mean 'generations'"),
        (TRACK1, {"search": "novel"}, "did you mean 'novelty'"),
        (TRACK1, {"behaviour": "sped"}, "did you mean 'speed'"),
        (TRACK1, {"preset": "theses"}, "did you mean 'thesis'"),
        (TRACK1, {"preset": "paper"}, "a preset for trainers.hyperneat"),
        (TRACK1, {"population": 1}, "population: Expected `int` >= 2"),
        (TRACK1, {"fatal_events": True}, "needs info"),
        (LANDSCAPE, {"population": 1000}, "use fewer, or HyperNEAT"),
        ("CartPole-v1", {"behaviour": "speed"}, "try 'observations'"),
        ("CartPole-v1", {"env_args": {"mass": 1}}, "unexpected keyword argument 'mass'"),
        ("toys:Counting", {"env_args": {"actions": "tuple"}}, "cannot drive actions in Tuple"),
        ("toys:Countin", {}, "did you mean 'Counting'"),
        ("mpe2.simple_adversary_v3:parallel_env", {}, "cannot drive unlike agents"),
        ("builtins:dict", {}, "gave a dict, not a Gymnasium Env"),
    ],
)
def test_refusals_leave_no_folder(env, settings, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        train(env, out=tmp_path / "run", **settings)
    assert not (tmp_path / "run").exists()
