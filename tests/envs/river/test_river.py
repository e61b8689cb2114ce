"""The river's rules, on small maps and as seeded properties."""

import gymnasium as gym
import numpy as np
import pettingzoo
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import convolve2d

import riverworld
from envs.canvas import agent_colour
from riverworld import DEFAULT_TABLE, Cell, Failure, parse_layout, shunt

UP, LEFT, RIGHT, DOWN, HANDLE = 1, 3, 4, 6, 8
SMALL = """
    ..R..
    ~~~~~
    x.o..
    ..A..
"""


def make(layout, name="RiverCrossing", **arguments):
    env = gym.make(name, layout=layout, render_mode="ansi", **arguments)
    env.reset(seed=0)
    return env


def solve(name, policy, worlds, **arguments):
    env = gym.make_vec(name, worlds, autoreset_mode="Disabled", **arguments)
    observation, info = env.reset(seed=0)
    returns, done = np.zeros(worlds), np.zeros(worlds, bool)
    actions = np.zeros(env.action_space.shape, np.float32)
    while not done.all():
        actions[~done] = policy(observation[~done])
        observation, rewards, terminated, truncated, info = env.step(actions)
        returns, done = returns + rewards, terminated | truncated
    return returns, info


@pytest.mark.parametrize(
    ("width", "solved", "steps"), [(0, 100, 17.6), (1, 100, 25.9), (2, 100, 31.6), (3, 99.1, 45.1)]
)
def test_the_shunting_model_matches_the_reference(width, solved, steps):
    returns, info = solve("RiverCrossing-Landscape", shunt, 10_000, width=width)
    assert 100 * returns.mean() == pytest.approx(solved, abs=0.3)
    assert info["steps"][info["solved"]].mean() == pytest.approx(steps, abs=0.5)


@given(st.integers(0, 999), st.integers(1, 20), st.integers(1, 20))
def test_shunt_is_the_papers_equation(seed, rows, cols):
    iota = np.random.default_rng(seed).choice([-1.0, 0, 1], (rows, cols), p=[0.15, 0.7, 0.15])
    activity, ring = np.zeros_like(iota), np.array([[1, 1, 1], [1, 0, 1], [1, 1, 1]])
    for _ in range(50):
        activity = np.minimum(iota + convolve2d(activity.clip(0), ring, "same") / 8, 15)
        activity[iota < 0] = -1
    np.testing.assert_allclose(shunt(iota), activity, rtol=1e-5, atol=1e-35)


def test_building_a_bridge():
    env = make(SMALL, step_cost=0.01)
    assert env.step(UP + HANDLE)[4]["carrying"].all()
    assert not env.step(UP + HANDLE)[4]["carrying"].any()
    env.step(DOWN)
    assert env.render() == "..R..\n~~.~~\nx.A..\n....."
    env.step(UP)
    _, reward, terminated, _, info = env.step(UP)
    assert (reward, terminated, info["solved"], info["steps"], info["width"]) == (
        0.99,
        True,
        True,
        5,
        1,
    )


@pytest.mark.parametrize(
    ("actions", "failure"),
    [
        ([UP, UP + HANDLE], Failure.DROWNED),
        ([UP + HANDLE, UP], Failure.DROWNED),
        ([LEFT, 0], Failure.TRAPPED),
        ([DOWN] * 100, Failure.OUT_OF_STEPS),
    ],
)
def test_ways_to_fail(actions, failure):
    env = make(SMALL)
    results = [env.step(action) for action in actions]
    assert [result[2] for result in results] == [False] * (len(actions) - 1) + [True]
    info = results[-1][4]
    assert (info["failure"], info["solved"]) == (failure, False)
    assert info["died"] == (failure != Failure.OUT_OF_STEPS)


def test_what_an_animat_sees():
    observation, _ = make(SMALL, view_radius=1).reset()
    planes = observation[:-5].reshape(6, 3, 3)
    assert np.argwhere(planes).tolist() == [[1, 0, 1], [5, 2, 0], [5, 2, 1], [5, 2, 2]]
    assert observation[-5:].tolist() == [0.75, 0.5, 0, -0.75, 0]
    planes = make(SMALL).reset()[0][:-5].reshape(6, 4, 5)
    assert planes.sum(axis=(1, 2)).tolist() == [1, 1, 5, 1, 0, 1]
    assert planes[5, 3, 2] == 1


def test_dense_reward_cannot_be_farmed():
    env = make(SMALL, reward="dense")
    assert sum(env.step(action)[1] for action in (UP, DOWN)) == pytest.approx(0)
    assert env.step(UP + HANDLE)[1] == pytest.approx(0.12)
    assert env.step(UP + HANDLE)[1] == pytest.approx(0.12)


def test_a_contested_stone_goes_to_each_animat_about_as_often():
    env, winners = (
        pettingzoo.make("parallel", "RiverCrossing", animats=2, layout="..R..\n.AoA."),
        [],
    )
    for seed in [*range(200), 0]:
        env.reset(seed=seed)
        infos = env.step({"animat_0": RIGHT + HANDLE, "animat_1": LEFT + HANDLE})[4]
        carrying = [info["carrying"] for info in infos.values()]
        assert sum(carrying) == 1
        assert [info["position"][1] for info in infos.values()] in ([2, 3], [1, 2])
        winners.append(carrying.index(True))
    assert 80 < sum(winners) < 120
    assert winners[0] == winners[-1]


def test_climbing_takes_the_first_highest_and_any_finite_slope():
    layout = "..R..\n.o.o.\n..A.."
    for height in (1e-300, 1e300):
        landscape = np.zeros((3, 5))
        landscape[1, [1, 3]] = height
        info = make(layout, "RiverCrossing-Landscape").step(landscape)[4]
        assert (info["position"].tolist(), info["steps"]) == ([[1, 1]], 1)


def test_on_a_flat_landscape_it_roams_blindly():
    layout = "xxx\nxAx\nxxR"
    _, info = solve("RiverCrossing-Landscape", np.zeros_like, 4000, layout=layout)
    assert info["solved"].mean() == pytest.approx(1 / 8, abs=0.02)
    assert (info["steps"] > 1).mean() == pytest.approx(1 / 9, abs=0.02)


@given(st.integers(0, 999))
def test_a_decision_network_and_its_table_play_alike(seed):
    chance = np.random.default_rng(seed)
    network = riverworld.DecisionNetwork(chance.normal(size=(4, 6)), chance.normal(size=(5, 4)))
    table = np.array(riverworld.decision_table(network))
    if seed % 2:  # a nearly right table gets further than a random one
        table = np.where(chance.random((10, 5)) < 0.1, table, DEFAULT_TABLE)

    def look_up(observation):
        return table[(5 * observation[:, 5]).astype(int) + observation[:, :5].argmax(axis=1)]

    policy = look_up if seed % 2 else lambda observation: [network(row) for row in observation]
    deciding = solve("RiverCrossing-Decision", policy, 4)
    planning = solve("RiverCrossing-Landscape", shunt, 4, decision=table)
    np.testing.assert_array_equal(deciding[0], planning[0])
    for key in ("steps", "failure", "position"):
        np.testing.assert_array_equal(deciding[1][key], planning[1][key])


@pytest.mark.parametrize("width", range(4))
def test_generated_worlds(width):
    env = gym.make_vec("RiverCrossing", 500, width=width, render_mode="ansi")
    env.reset(seed=0)
    layouts = [parse_layout(text) for text in env.render()]
    grids = np.array([layout.grid for layout in layouts])
    assert (grids[:, 6 - width : 6] == Cell.WATER).all()
    assert (grids == Cell.WATER).sum() == 500 * 20 * width
    assert (grids[:, 2 if width <= 1 else 1, 10] == Cell.RESOURCE).all()
    assert ((grids == Cell.STONE).sum(axis=(1, 2)) == 17 + width).all()
    assert np.argwhere(grids == Cell.STONE)[:, 1].min() == (6 if width else 5)
    assert 6.8 < (grids == Cell.TRAP).sum() / 500 < 7
    assert (grids[:, 0] == Cell.TRAP).any()
    assert {layout.animats[0] for layout in layouts} == {(19, col) for col in range(20)}


@given(st.integers(0, 9999), st.integers(1, 4), st.integers(0, 6), st.booleans())
def test_stones_are_conserved_nothing_lives_in_danger_and_batches_match(
    seed, animats, width, scatter
):
    arguments = {"animats": animats, "width": width, "size": 14, "random_resource": scatter}
    batch = gym.make_vec("RiverCrossing", 3, autoreset_mode="Disabled", **arguments)
    single, chance = gym.make("RiverCrossing", **arguments), np.random.default_rng(seed)
    batch.reset(seed=seed)
    single.reset(seed=seed + 1)
    grids = batch.unwrapped.simulation.rivers.grids

    def stones(carried):
        return (
            (grids == Cell.STONE).sum(axis=(1, 2))
            + carried
            - (grids == Cell.WATER).sum(axis=(1, 2))
        )

    at_start = stones(0)
    for _ in range(60):
        actions = chance.choice([8, 9, 9, 10, 11, 12, 14, 1], batch.action_space.shape)
        observation, *_, info = batch.step(actions)
        np.testing.assert_array_equal(single.step(actions[1])[0], observation[1])
        np.testing.assert_array_equal(stones(info["carrying"].sum(axis=1)), at_start)
        for grid, places, active in zip(
            grids, info["position"].astype(int), info["active"], strict=True
        ):
            assert not np.isin(grid[*places[active].T], [Cell.WATER, Cell.TRAP]).any()
            assert len(np.unique(places[active], axis=0)) == active.sum()


def test_the_ladder_stops_at_the_first_failure():
    returns, info = solve("RiverCrossing-Landscape", shunt, 300, steps=30)
    assert set(returns) >= {1, 2, 3}
    np.testing.assert_array_equal(returns, info["width"] + info["solved"])


def test_a_larger_world_with_a_wider_river():
    returns, _ = solve(
        "RiverCrossing-Landscape", shunt, 100, size=40, width=4, random_resource=True
    )
    assert returns.mean() > 0.8


@pytest.mark.parametrize("saved", [SMALL, SMALL.replace("\n", "\r\n"), f"\ufeff\n\t{SMALL} \n\n"])
def test_layouts_as_people_save_them(saved, tmp_path):
    clean = "..R..\n~~~~~\nx.o..\n..A.."
    (tmp_path / "é world.txt").write_bytes(saved.encode())
    env = make(tmp_path / "é world.txt")
    assert env.render() == clean
    env.reset(options={"layout": saved.replace("x", ".")})
    assert env.render() == clean.replace("x", ".")


@pytest.mark.parametrize(
    ("layout", "message"),
    [
        ("..R\n..\n.A.", "row 1, column 2: this row has 2 cells"),
        ("..R\n.?.\n.A.", r"row 1, column 1: '\?'"),
        ("..R\n...", r"no animat \(A\) in rows 0 to 1"),
        ("...\n.A.", r"no resource \(R\)"),
        ("R.R\n.A.", "row 0, column 2: a second resource"),
        ("..R\n.A.", "it has 2 x 3 cells and this environment 20 x 20"),
        (" \n", "empty"),
    ],
)
def test_bad_layouts(layout, message):
    with pytest.raises(ValueError, match=message):
        gym.make("RiverCrossing").reset(options={"layout": layout})


@given(st.integers(0, len(SMALL)), st.text(".o~xRA \n\r\0é", max_size=3), st.integers(0, 3))
def test_a_damaged_layout_plays_or_is_refused(at, added, removed):
    try:
        env, refusal = make(f"{SMALL[:at]}{added}{SMALL[at + removed :]}\n"), ""
    except ValueError as error:
        env, refusal = None, str(error)
    assert refusal.startswith("RiverCrossing: layout: ") or env.step(UP)[0] in env.observation_space


def test_a_large_layout_has_limits_in_proportion():
    rows = ["R" + "." * 149, *["." * 150] * 148]
    env = gym.make("RiverCrossing-Landscape", layout="\n".join([*rows, "A" + "." * 149]))
    env.reset(seed=0)
    _, reward, *_, info = env.step(-np.indices((150, 150)).sum(axis=0))
    assert (reward, info["steps"]) == (1, 149)
    assert env.metadata["rules_version"] == 2

    layout = "\n".join([*rows, "A" * 40 + "." * 110])
    env = gym.make("RiverCrossing", layout=layout, animats=40, view_radius=1)
    env.reset(seed=0)
    endings = [env.step([6] * 40)[2] for _ in range(750)]  # against the grid's edge
    assert endings == [False] * 749 + [True]


def test_arguments_that_a_layout_overrides_are_named():
    with pytest.warns(UserWarning, match="width, .* no effect beside a layout"):
        gym.make("RiverCrossing", layout="R\nA", width=3)


def frame(mode="rgb_array", **arguments):
    env = gym.make("RiverCrossing", render_mode=mode, **arguments)
    env.reset(seed=0)
    return env.render()


def test_pixels_are_the_world_alone():
    """Moving the resource changes the planner's landscape everywhere, but only two cells."""
    layouts = ["R...\n....\n....\nA...", "...R\n....\n....\nA..."]
    first, second = (frame(layout=layout) for layout in layouts)
    changed = (first != second).any(axis=2).reshape(4, 100, 4, 100).any(axis=(1, 3))
    assert np.argwhere(changed).tolist() == [[0, 0], [0, 3]]
    first, second = (frame("annotated", layout=layout)[:, -400:] for layout in layouts)
    assert (first != second).any(axis=2).mean() > 0.4


def test_the_view_window_is_lit_and_the_camera_shows_just_that():
    arguments = {"layout": "R....\n.....\n....o\n.....\nA...A", "animats": 2, "view_radius": 1}
    corners = frame(**arguments)[::80, ::80].sum(axis=2)  # of each cell
    assert (corners == corners.max()).astype(int).tolist() == [[0] * 5] * 3 + [[1, 1, 0, 1, 1]] * 2
    followed = frame(**arguments, camera=1)
    assert tuple(followed[200, 200]) == agent_colour(2)
    far_away = {"layout": arguments["layout"].replace("o", ".")}
    assert (frame(**arguments | far_away, camera=1) == followed).all()
