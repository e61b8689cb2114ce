"""CMA-ES: it learns, resumes exactly, and keeps to the shape that it is given."""

import numpy as np
import pytest
import toys
from run_files import SMALL, TRACK1, contents

from hyperneat import NetworkBatch
from trainers import Problem, Settings, load_champion, score, train
from trainers.optimisers.cmaes import CmaEs

DENSE = {"seconds": 10, "reward": "dense"}


def optimiser(inputs=4, **options):
    return CmaEs(Problem(inputs, 2, Settings(population=12)), **options)


def test_it_balances_the_pole():
    champion = train("CartPole-v1", trainer="cmaes", target=500, generations=60, workers=1)
    assert score(champion, episodes=20, workers=1).mean_return > 475


@pytest.mark.parametrize(
    "changes",
    [
        {"optimiser_args": {"covariance": "full"}},
        {"optimiser_args": {"covariance": "full", "hidden": [30]}, "population": 6},
        {"optimiser_args": {"covariance": "separable"}},
        {"optimiser_args": {"patience": 1, "averaging": 3}},
        {"search": "hybrid"},
        {"substrate": {"bias_at": [0, 0]}},
    ],
    ids=["full", "decomposed now and then", "separable", "restarting", "hybrid", "a CPPN"],
)
def test_it_resumes_exactly_on_other_cores(tmp_path, changes):
    settings = SMALL | {"trainer": "cmaes", "generations": 20, "env_args": DENSE} | changes
    train(TRACK1, out=tmp_path / "whole", workers=2, **settings)
    for generations in (1, 2, 3, 4, 5, 6, 9, 20):
        settings["generations"] = generations
        train(TRACK1, out=tmp_path / "parts", resume=True, workers=1, **settings)
    assert contents(tmp_path / "parts") == contents(tmp_path / "whole")


def test_it_starts_afresh_only_once_it_has_stalled():
    def restarts(medians):
        strategy = optimiser(patience=3)
        noise = np.linspace(-1, 1, 12)
        return [strategy.ask() and strategy.tell(x + noise, None)["restarts"] for x in medians]

    assert restarts([0, 1, 2, 3, 2, 3, 3, 3, 3, 3, 3, 3, 0]) == [0] * 10 + [1] * 3


def test_averaging_steadies_the_favourite_and_leaves_the_search_alone():
    def play(averaging):
        strategy, rng, generations = optimiser(averaging=averaging), np.random.default_rng(0), []
        for strategy.problem.generation in range(5):
            generations.append([network.parameters() for network in strategy.ask()])
            strategy.tell(rng.random(12), None)
        return np.array(generations)

    plain, averaged = play(1), play(10)
    np.testing.assert_array_equal(plain[:, 1:], averaged[:, 1:])
    np.testing.assert_allclose(averaged[-1, 0], plain[1:, 0].mean(axis=0))


def test_the_covariance_is_separable_for_a_large_network():
    assert "sm.C" in optimiser(hidden=[4]).state()
    assert "sm.C" not in optimiser(hidden=[64]).state()


def test_a_wide_network_starts_no_more_saturated_than_a_narrow_one():
    def typical_output(inputs):
        networks = optimiser(inputs, hidden=[inputs], sigma=0.5).ask()[1:]
        seen = np.random.default_rng(0).normal(size=(len(networks) * 20, inputs))
        return np.abs(NetworkBatch(networks, 20)(seen, np.ones(len(seen), bool))).mean()

    assert 0.1 < typical_output(4) < 0.6
    assert 0.1 < typical_output(100) < 0.6


def test_it_leaves_the_global_generator_alone():
    np.random.seed(1)
    expected = np.random.random()
    np.random.seed(1)
    optimiser().ask()
    assert np.random.random() == expected


def test_a_task_that_pays_all_alike_does_not_break_it():
    with pytest.warns(UserWarning, match="nothing to go by"):
        train(
            toys.Walk,
            trainer="cmaes",
            env_args={"pay": 0},
            workers=1,
            **SMALL | {"generations": 150},
        )


def test_the_command_takes_the_shape_as_flags(command, tmp_path):
    line = "trainers.cmaes --env toys:Walk --workers 1 --generations 2 --out run"
    command(f"{line} --hidden 5 3 --no-direct")
    assert load_champion(tmp_path / "run").network.connections == 3 * 5 + 5 * 3 + 3 * 2
    assert "optimiser_args.hidden = [5, 3], not [0]" in command(
        f"{line} --hidden 0 --no-direct --resume", fails=True
    )


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"population": 3}, "CMA-ES needs 5"),
        ({"optimiser_args": {"hiden": [3]}}, "did you mean 'hidden'"),
        ({"optimiser_args": {"activation": "rellu"}}, "did you mean 'relu'"),
        ({"optimiser_args": {"hidden": [10_000, 10_000]}}, "at most 5,000,000 weights"),
        ({"optimiser_args": {"hidden": [100, 100], "covariance": "full"}}, "at most 5,000 weights"),
        ({"neat": {"DefaultGenome": {"num_hidden": 2}}}, "mean nothing to cmaes"),
    ],
)
def test_what_it_refuses(changes, cause):
    with pytest.raises(ValueError, match=cause):
        train(toys.Walk, trainer="cmaes", workers=1, **changes)
