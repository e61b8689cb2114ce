"""Other people's environments: they are checked as they arrive, and a fault names its cause."""

import resource
import subprocess
import sys

import gymnasium as gym
import imageio.v3 as imageio
import neat
import numpy as np
import pytest
import toys
from gymnasium import spaces

from trainers import load_champion, score, train

TRACK1 = "CollectiveDrive-Track1"
SMALL = {"population": 10, "generations": 2, "episodes": 1, "validation_episodes": 3, "workers": 1}


@pytest.mark.parametrize(
    ("env", "message"),
    [
        ("toys:TooFewValues", r"shape \(40,\), as observation_space says, got \(3,\)"),
        ("toys:LateNan", "expected finite numbers in an observation, got nan at index 1"),
        ("toys:RewardInAnArray", r"a reward that is one number, got the shape \(1,\)"),
        ("toys:FourResults", "must return 5 values, not 4: that is the old gym API"),
        (lambda: gym.wrappers.TimeLimit(toys.FourResults(), 9), "4 values, not 5: that is the old"),
        ("toys:NoSeed", "takes no seed: that is the old gym API"),
        ("toys:from_old_gym", "of the old gym package"),
        (lambda: toys.Pair(linger=True), "'a' has ended, but is still in `agents`"),
        ("classic/tictactoe-v3", "is turn-based"),
        ("pettingzoo.classic.tictactoe.tictactoe:env", "is turn-based"),
    ],
)
def test_a_faulty_environment_is_refused_with_its_cause(env, message):
    with pytest.raises(ValueError, match=message):
        train(env, **SMALL)


def test_a_shared_instance_is_refused():
    shared = gym.make("Pendulum-v1")
    for env in (shared, lambda: shared, lambda: gym.wrappers.ClipAction(shared)):
        with pytest.raises(ValueError, match=r"instance.*Pendulum"):
            train(env, **SMALL)


def test_an_observation_that_cannot_be_read_names_its_key_and_the_wrapper():
    class Mission(spaces.Space):  # like MiniGrid's, it does not say whether it flattens
        pass

    class Told(toys.Walk):
        observation_space = spaces.Dict(seen=toys.Walk.observation_space, mission=Mission())

    with pytest.raises(ValueError, match=r"'mission'.*FilterObservation\(env, \['seen'\]\)"):
        train(Told)


@pytest.mark.parametrize("env", [toys.MaskInObservation, toys.MaskInInfo, toys.Pair])
@pytest.mark.parametrize("trainer", ["neat", "hyperneat"])
@pytest.mark.filterwarnings("ignore:every genome has had the same return")
def test_only_legal_actions_are_played(env, trainer):
    """Each of these environments asserts that."""
    assert score(train(env, trainer=trainer, **SMALL), env, workers=1).mean_return > 0


def test_a_champion_finds_a_mask_in_its_observation(tmp_path):
    train(toys.MaskInObservation, out=tmp_path, **SMALL)
    env, champion = toys.MaskInObservation(), load_champion(tmp_path)
    for seed in range(30):
        observation, _ = env.reset(seed=seed)
        assert env.legal[champion(spaces.flatten(env.observation_space, observation))]


@pytest.mark.filterwarnings("ignore:every genome has had the same return")
def test_taxis_mask_is_in_its_info(tmp_path):
    champion = train("Taxi-v4", env_args={"max_episode_steps": 20}, out=tmp_path, **SMALL)
    assert np.loadtxt(tmp_path / "returns.csv", delimiter=",", skiprows=1).min() >= -20  # no fines
    env = gym.make("Taxi-v4")
    for seed in range(30):
        observation, info = env.reset(seed=seed)
        flat = spaces.flatten(env.observation_space, observation)
        assert info["action_mask"][champion(flat, info["action_mask"])]
    with pytest.raises(ValueError, match="trained with an action mask"):
        champion(flat)


def test_actions_have_their_spaces_dtype(tmp_path):
    train(toys.Int32Choices, out=tmp_path, **SMALL)
    assert load_champion(tmp_path)([0, 0, 0]).dtype == np.int32


@pytest.mark.parametrize(
    ("env", "samples", "distinct"), [("mpe2:mpe/simple_spread-v4", 25, 25), (toys.Walk, 100, 10)]
)
def test_samples_span_the_episode_behind_wrappers_or_with_no_stated_limit(env, samples, distinct):
    traces = []
    train(env, search="novelty", behaviour=lambda trace: traces.append(trace) or [0], **SMALL)
    observations = traces[0].observations
    assert (len(observations), len(np.unique(observations, axis=0))) == (samples, distinct)


def test_a_wrapper_that_adds_an_input_for_each_car_can_keep_one_shared_network():
    def factory(says_so):
        env = gym.wrappers.TransformObservation(
            gym.make(TRACK1, seconds=10),
            lambda seen: np.pad(seen.reshape(3, 7), ((0, 0), (0, 1))).ravel(),
            spaces.Box(-1, 1, (24,)),
        )
        if says_so:
            env.metadata = env.metadata | {
                "team": env.metadata["team"] | {"observation_shape": (8,)}
            }
        return env

    assert train(factory, env_args={"says_so": True}, **SMALL).network[:2] == (8, 2)
    with pytest.warns(UserWarning, match=r'drives all 3 agents at once.*metadata\["team"\]'):
        train(factory, env_args={"says_so": False}, **SMALL)


@pytest.mark.parametrize(
    ("env", "message"),
    [
        ("classic/rps-v2", "add up to 0, as in a contest"),
        (lambda: toys.Walk(pay=0), "the same return in each generation"),
        (toys.Unseeded, "differently each time for one seed"),
    ],
)
@pytest.mark.filterwarnings("ignore:every genome has had the same return")
def test_a_task_that_cannot_give_a_sound_result_is_told(env, message):
    with pytest.warns(UserWarning, match=message):
        train(env, **SMALL)


@pytest.mark.parametrize("shape", [(84, 84, 1), (96, 96, 3), (4, 84, 84)])
def test_hyperneat_learns_from_pictures(shape):
    settings = SMALL | {"population": 30, "generations": 3, "env_args": {"shape": shape}}
    champion = train(toys.Pictures, trainer="hyperneat", **settings)
    assert score(champion, toys.Pictures, episodes=5, workers=1).mean_return == 10


def test_ids_that_a_script_registers_reach_the_workers(tmp_path, pytestconfig):
    (tmp_path / "script.py").write_text(f"""
import sys
sys.path.insert(0, {str(pytestconfig.rootpath / "tests" / "helpers")!r})
import gymnasium as gym, toys, trainers
class Mine(toys.Walk):
    pass
gym.register("Mine-v0", Mine, kwargs={{"pay": 2}})
for env in ("Mine-v0", lambda: gym.make("Mine-v0")):
    print(trainers.train(env, population=40, generations=3, workers=2).metadata.fitness)
""")
    assert (
        subprocess.check_output([sys.executable, "script.py"], cwd=tmp_path).split()
        == [b"20.0"] * 2
    )


def test_neat_pythons_checkpointer_works(tmp_path):
    saver = neat.Checkpointer(1, filename_prefix=str(tmp_path / "saved-"))
    train(toys.Walk, reporters=[saver], **SMALL)
    population = neat.Checkpointer.restore_checkpoint(tmp_path / "saved-2")

    def by_size(genomes, config):
        for _, genome in genomes:
            genome.fitness = len(genome.connections)

    assert population.run(by_size, 2).fitness >= 6


@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.parametrize(
    ("how", "line", "cause"),
    [
        ("value", 'int("my mistake")', "ValueError: invalid literal"),
        ("exit", "sys.exit(0)", "sys.exit(0) was called"),
        ("unusual", "raise Unusual", "Unusual: this and that"),
    ],
)
def test_a_fault_in_the_users_code_shows_their_line(command, workers, how, line, cause):
    flags = f"--env-arg how={how} --workers {workers}"
    *lines, last = command(f"trainers.neat --env toys:Faulty {flags}", fails=True).splitlines()
    assert any(line in each for each in lines)
    assert not any("trainers" in each for each in lines)
    assert cause in last


def test_watching_an_endless_episode_ends(command, tmp_path):
    line = "trainers.watch toys:do_nothing --env toys:Endless --video e.mp4"
    assert "ran 20,000 steps without ending" in command(line, fails=True)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["a.mp4", "a.gif"])
def test_a_video_is_whole_or_an_error_and_replaces_only_our_own(command, tmp_path, name):
    line = f"trainers.watch toys:do_nothing --env toys:Walk --episodes 9 --video {name}"

    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000))

    assert f"could not write {name}" in command(line, fails=True, preexec_fn=little_room)
    assert not list(tmp_path.iterdir())
    for _ in range(2):
        assert "Saved" in command(line)
    assert len(imageio.imread(tmp_path / name, index=...)) == 99
    (tmp_path / name).write_text("mine")
    assert "we did not write it" in command(line, fails=True)
    assert (tmp_path / name).read_text() == "mine"


@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("envs draw RiverCrossing", "RiverCrossing.png"),
        ("trainers.hyperneat.pictures river", "cppn.png"),
    ],
)
def test_a_picture_replaces_only_our_own(command, tmp_path, line, name):
    for _ in range(2):
        assert "Saved" in command(line)
    (tmp_path / name).write_text("mine")
    assert f"{name} exists" in command(line, fails=True)
    assert (tmp_path / name).read_text() == "mine"
