"""Several animats that climb landscapes in one world."""

import gymnasium as gym
import numpy as np
import pettingzoo
import pytest
from hypothesis import given
from hypothesis import strategies as st

from riverworld import Cell, shunt
from trainers import load_champion, score

NAME = "RiverCrossing-Landscape"


def team(layout, **arguments):
    env = pettingzoo.make("parallel", NAME, animats=layout.count("A"), layout=layout, **arguments)
    return env, env.reset(seed=0)[0]


def follow_the_shunting_model(env, maps):
    return env.step({agent: shunt(maps[agent]) for agent in env.agents})


def places(infos):
    return [info["position"].tolist() for info in infos.values()]


def test_each_has_its_own_map_and_a_step_ends_when_any_map_changes():
    env, maps = team("...R...\n~~~~~~~\no.....o\n.......\nA.....x\n.......\n......A")
    maps, _, _, _, infos = follow_the_shunting_model(env, maps)
    assert [info["carrying"] for info in infos.values()] == [True, False]
    assert [info["speed"] for info in infos.values()] == [2, 2]
    assert [(x[1, 0], x[2, 0], x[2, 6]) for x in maps.values()] == [(0, 0, -1), (-1, 0, 1)]


def test_a_team_shares_its_bridge():
    def solved(animats):
        arguments = {"width": 7, "animats": animats}
        return score(shunt, NAME, env_args=arguments, episodes=200).last_info["solved"].mean()

    assert solved(1) < 0.1 < 0.3 < solved(3)


def test_a_blocked_animat_takes_the_next_highest_square_or_waits():
    peak = np.array([[0, 0, 0, 0], [0, 0, 0, 0], [3, 9, 0, 0]])
    env, _ = team("...R\n....\nA.A.", steps=1)
    assert sorted(places(env.step(dict.fromkeys(env.agents, peak))[4])) in (
        [[2, 0], [2, 1]],
        [[2, 1], [2, 2]],
    )
    peak[1, 1] = 5
    env.reset(seed=0)
    assert sorted(places(env.step(dict.fromkeys(env.agents, peak))[4])) == [[1, 1], [2, 1]]


def test_each_pays_for_its_own_moves():
    env, maps = team("R.....\nA....A", step_cost=0.01)
    paid = dict.fromkeys(env.agents, 0)
    while env.agents:
        maps, rewards, *_ = follow_the_shunting_model(env, maps)
        paid = {agent: paid[agent] + rewards.get(agent, 0) for agent in paid}
    np.testing.assert_allclose(list(paid.values()), [0.99, 0.95])


@given(st.integers(0, 9999), st.integers(2, 5))
def test_on_a_ladder_none_shares_a_square_and_each_is_paid_once_a_world(seed, animats):
    batch = gym.make_vec(NAME, 4, animats=animats, size=12, autoreset_mode="Disabled")
    (maps, _), rivers = batch.reset(seed=seed), batch.unwrapped.simulation.rivers
    returns, done = np.zeros((4, animats)), np.zeros(4, bool)
    while not done.all():
        maps, _, terminated, truncated, info = batch.step(shunt(maps))
        returns, done = returns + info["rewards"], terminated | truncated
        assert not truncated.any()
        for grid, each in zip(rivers.grids, rivers.animats, strict=True):
            rows, cols = each["row"][each["playing"]], each["col"][each["playing"]]
            assert len(set(zip(rows, cols, strict=True))) == len(rows)
            assert not np.isin(grid[rows, cols], [Cell.WATER, Cell.TRAP]).any()
    np.testing.assert_array_equal(returns == 4, ~rivers.animats["failed"])
    assert returns.max() <= 4


def test_the_shipped_planner_needs_its_team():
    def solved(policy, animats):
        arguments = {"width": 8, "steps": 110, "animats": animats}
        return score(policy, NAME, env_args=arguments, episodes=300).last_info["solved"].mean()

    together = solved("river-team", 4)
    assert solved("river-team", 1) < 0.1 < 0.9 < together
    assert 1 - together < (1 - solved(shunt, 4)) / 2


@pytest.mark.parametrize("policy", [shunt, load_champion("river-team")], ids=["shunt", "champion"])
def test_a_planner_takes_a_teams_maps_as_they_come(policy):
    arguments = {"width": 8, "steps": 110, "animats": 4}
    env, returns = gym.make(NAME, **arguments), np.zeros(3)
    for seed in range(3):
        maps, done = env.reset(seed=seed)[0], False
        assert maps.shape == (4, 20, 20)
        while not done:
            maps, reward, done, *_ = env.step(policy(maps))
            returns[seed] += reward
    assert returns.any()
    for how in ({}, {"per": "team"}, {"per": "team", "side_by_side": True}):
        scored = score(lambda maps: policy(maps), NAME, env_args=arguments, episodes=3, **how)
        np.testing.assert_allclose(scored.returns, returns)
