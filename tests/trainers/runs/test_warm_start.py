"""A run that starts from a champion begins with a network that acts just as that did."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from run_files import SMALL, TRACK1, contents

from hyperneat import Network
from trainers import Optimiser, TrainerWarning, load_champion, score, train
from trainers.runs.champion import Champion
from trainers.runs.selection import Shortlist

pytestmark = pytest.mark.filterwarnings("ignore:every genome has had")  # as a Keeper's do
QUICK = SMALL | {"workers": 1}
RECURRENT = {"DefaultGenome": {"feed_forward": False, "conn_add_prob": 0.9, "node_add_prob": 0.5}}


class Keeper(Optimiser):
    """Proposes the starting network, and nothing else."""

    def ask(self):
        return [self.problem.init] * self.problem.settings.population

    def tell(self, returns, behaviours):
        return None

    def state(self):
        return None

    def restore(self, state):
        pass


def kept(env, init, **changes):
    return train(env, trainer=Keeper, init=init, **QUICK | {"generations": 1} | changes)


def first_return(folder):
    """Of the first network of the first generation."""
    return np.loadtxt(folder / "returns.csv", delimiter=",", skiprows=1, ndmin=2)[0, 1]


def pole_with_noise():
    space = spaces.Box(-np.inf, np.inf, (6,))
    pole = gym.make("CartPole-v1")
    return gym.wrappers.TransformObservation(pole, lambda x: np.r_[x, 500 + 90 * x[:2]], space)


@pytest.mark.parametrize(
    "changes",
    [{}, {"preset": "thesis"}, {"breeding": "gauci"}, {"trainer": "cmaes"}],
    ids=["neat-python", "sharpneat", "gauci", "cmaes"],
)
def test_the_champion_itself_plays_first_and_the_run_resumes(tmp_path, changes):
    settings = SMALL | changes | {"init": "driving", "episode_seeds": "shared"}
    kept(TRACK1, "driving", out=tmp_path / "kept")
    champion = train(TRACK1, out=tmp_path / "whole", **settings)
    assert first_return(tmp_path / "whole") == first_return(tmp_path / "kept") > 0.2
    assert champion.metadata.env_args["sensors"] == "focused"
    train(TRACK1, out=tmp_path / "parts", **settings | {"generations": 2})
    train(TRACK1, out=tmp_path / "parts", resume=True, **settings)
    assert contents(tmp_path / "parts") == contents(tmp_path / "whole")


@pytest.mark.parametrize(
    ("source", "trainer"),
    [
        ({"trainer": "cmaes", "optimiser_args": {"sigma": 40}}, "neat"),
        ({"neat": RECURRENT}, "neat"),
        ({"neat": RECURRENT}, "cmaes"),
        ({"preset": "thesis"}, "cmaes"),
        ({"trainer": "hyperneat", "substrate": {"delta": False}}, "hyperneat"),
        ({"trainer": "hyperneat"}, "cmaes"),
    ],
    ids=["large weights", "recurrent", "recurrent, fixed", "a bias input", "CPPN", "CPPN, fixed"],
)
def test_one_trainer_takes_over_from_another(tmp_path, source, trainer):
    start = train("Pendulum-v1", **QUICK | source | {"generations": 3})
    kept("Pendulum-v1", start, out=tmp_path / "kept")
    found = train("Pendulum-v1", trainer=trainer, init=start, out=tmp_path / "run", **QUICK)
    assert first_return(tmp_path / "run") == pytest.approx(
        first_return(tmp_path / "kept"), rel=1e-4
    )
    assert load_champion(tmp_path / "run").network.recurrent == start.network.recurrent
    stored, live = (score(x, episodes=2, workers=1).returns for x in (tmp_path / "run", found))
    assert stored == pytest.approx(live)


def test_new_inputs_are_matched_by_name_and_start_with_no_effect():
    wider = [(90, 20), (45, 48), (14, 14), (0, 14), (-14, 14), (-45, 48), (-90, 20)]
    champion = kept(TRACK1, "driving", env_args={"sensors": wider, "typed_sensors": True})
    assert champion.network.inputs == 16
    assert champion.network.connections > load_champion("driving").network.connections
    expected = score("driving", TRACK1, episodes=5).returns
    assert score(champion, episodes=5).returns == pytest.approx(expected)


def test_inputs_that_are_gone_are_named():
    with pytest.warns(TrainerWarning, match="links go: wedge 45°, wedge 14°"):
        kept(TRACK1, "driving", env_args={"sensors": "thesis"})


def test_without_names_new_inputs_come_last_and_get_their_own_scaling():
    start = train("CartPole-v1", scaling="running", **QUICK)
    with pytest.warns(TrainerWarning, match="the first 4 of these 6"):
        champion = kept(pole_with_noise, start, scaling="running")
    assert champion.metadata.scaling.centre[:4] == start.metadata.scaling.centre
    assert champion.metadata.scaling.centre[4:] == pytest.approx([500, 500], abs=20)
    assert champion([0.1, 0, 0.05, 0, 1e6, -1e6]) == start([0.1, 0, 0.05, 0])
    with pytest.raises(ValueError, match="observation_names"):
        kept("CartPole-v1", champion)


def test_a_cppn_may_gain_an_input():
    start = train("Pendulum-v1", trainer="hyperneat", **QUICK | {"generations": 1})
    champion = kept("Pendulum-v1", start, substrate={"distance": True})
    assert champion([0.3, 0.2, -2]) == pytest.approx(start([0.3, 0.2, -2]), abs=1e-5)


@pytest.mark.parametrize(
    ("env", "changes", "cause"),
    [
        (
            "CartPole-v1",
            {"init": "driving"},
            "2 outputs for Box actions, but this run needs 2 for D",
        ),
        (TRACK1, {"init": "driving", "trainer": "hyperneat"}, "not a CPPN"),
        (TRACK1, {"init": "river"}, "start trainers.hyperneat"),
        (TRACK1, {"init": "nowhere"}, "no run folder or champion file"),
    ],
)
def test_what_it_refuses(env, changes, cause):
    with pytest.raises(ValueError, match=cause):
        train(env, **QUICK | changes)


def test_resuming_needs_the_same_champion_and_the_run_keeps_a_copy(tmp_path, command):
    driving = load_champion("driving")
    other = Network.with_parameters(driving.network, driving.network.parameters() / 2)
    Champion(other, driving.metadata).save(tmp_path / "other.json")
    line = f"trainers.neat --env {TRACK1} --env-arg seconds=5 --population 8 --out run --resume"
    command(f"{line} --generations 1 --init driving")
    for init in ("--env-arg sensors=focused", "--init other.json"):
        assert "it has init = 'the champion" in command(f"{line} {init}", fails=True)
    command(f"{line} --generations 2 --init run/init.json")


def test_the_starting_champion_is_kept_if_nothing_beats_it(monkeypatch):
    monkeypatch.setattr(
        Shortlist, "hall_of_fame", property(lambda _: [], lambda *_: None)
    )  # as if luckier ones had filled it

    class Spoiler(Keeper):
        def ask(self):
            init = self.problem.init
            blank = init.with_parameters(0 * init.parameters())
            return [blank if self.problem.generation else init, blank]

    settings = SMALL | {"population": 2, "candidates": 2}
    champion = train(TRACK1, trainer=Spoiler, init="driving", **settings)
    assert champion.network == load_champion("driving").network
