"""Junctions, roundabouts and bottlenecks, and the sensors that they need."""

import gymnasium as gym
import numba
import numpy as np
import pytest
from msgspec.structs import replace
from scripted import ROAD_SENSORS, follow_road, play_batch, steady_road_follower

from envs.__main__ import save
from envs.canvas import agent_colour
from envs.driving.arguments import DrivingArguments
from envs.driving.dynamics.crowds import list_near
from envs.driving.dynamics.motion import ENGINE_MPS2
from envs.driving.simulation import Driving
from envs.driving.state import Body
from envs.driving.track.build import build_track
from envs.driving.track.sources import TrackSource
from jitcore.records import records
from trainers import score

SCENARIOS = [f"CollectiveDrive-{name}" for name in ("Junction", "Roundabout", "Bottleneck")]
CROSSROADS = """
[[route]]
width = 14
points = [[-100, 0], [100, 0]]
[[route]]
width = 14
points = [[0, -100], [0, 100]]
[[car]]
along = 30
offset = -3
[[car]]
along = 10
[[car]]
route = 1
"""


@pytest.fixture
def custom(tmp_path):
    def make(text, **arguments):
        (tmp_path / "t.toml").write_text(text)
        return gym.make("CollectiveDrive-Custom", track=tmp_path / "t.toml", **arguments)

    return make


def tracks_of(name, count, **arguments):
    env = gym.make_vec(name, count, **arguments)
    env.reset(seed=0)
    return [env.unwrapped.simulation.track(world) for world in range(count)]


@pytest.mark.parametrize("name", SCENARIOS)
def test_ignoring_other_cars_fails(name):
    for policy in (follow_road, steady_road_follower(8)):
        _, info = play_batch(name, policy, 60, **ROAD_SENSORS)
        assert info["finish_rate"].mean() < 0.5
        assert info["hit_car"].mean() > 0.5
        assert not info["hit_wall"].any()


@pytest.mark.parametrize("name", SCENARIOS)
def test_any_car_alone_finishes_in_time(name):
    for seed, track in enumerate(tracks_of(name, 8)):
        alone = build_track(replace(track.spec, cars=track.spec.cars[seed : seed + 1]))
        simulation = Driving(1, DrivingArguments(**ROAD_SENSORS), TrackSource(alone))
        simulation.reset(np.arange(1), [seed])
        while simulation.running().any():
            simulation.step(follow_road(simulation.out.observations), (1, 1, 2))
        assert simulation.cars.measures.finished.all()


@pytest.mark.parametrize("name", SCENARIOS)
def test_there_is_no_time_to_take_turns(name):
    """Even if each went flat out, whatever the bends."""
    for track in tracks_of(name, 60):
        starts, gates = track.arrays.starts, track.arrays.gates
        distances = gates["along"][starts["first_gate"] + starts["gates"] - 1] - starts["along"]
        assert np.sqrt(2 * distances / ENGINE_MPS2).sum() > 1.2 * track.seconds


@pytest.mark.parametrize("name", SCENARIOS)
@pytest.mark.parametrize("cars", [1, 8])
def test_every_scenario_can_be_built(name, cars):
    tracks = tracks_of(name, 20, cars=cars, width=(8, 24))
    entries = 2 if name.endswith("Bottleneck") else 4
    assert {len(track.arrays.starts) for track in tracks} == {entries * cars}
    assert {len(track.rings) for track in tracks} == {2 if name.endswith("Roundabout") else 1}


@pytest.mark.parametrize("name", [*SCENARIOS, "CollectiveDrive-Circuit", "CollectiveDrive-Random"])
def test_a_saved_track_plays_the_same(name, tmp_path):
    save(name, out=tmp_path / "a.toml", seed=5)
    envs = gym.make(name), gym.make("CollectiveDrive-Custom", track=tmp_path / "a.toml")
    first, second = (
        [env.reset(seed=5)[0]]
        + [env.step(np.resize([0.02, 1], env.action_space.shape))[0] for _ in range(60)]
        for env in envs
    )
    np.testing.assert_array_equal(first, second)
    assert envs[0].metadata["max_steps"] == envs[1].metadata["max_steps"]
    with pytest.raises(FileExistsError):
        save(name, out=tmp_path / "a.toml")


@pytest.mark.parametrize("name", SCENARIOS)
def test_the_shipped_champion_cooperates(name):
    assert score("collective", name, episodes=20, workers=1).last_info["finish_rate"].mean() > 0.85


def test_the_shipped_champion_copes_with_a_drawn_crossroads(tmp_path):
    (path := tmp_path / "t.toml").write_text(CROSSROADS.partition("[[car]]")[0])
    task = {"env_args": {"track": path}, "episodes": 10, "workers": 1}
    assert score("collective", "CollectiveDrive-Custom", **task).mean_return > 0.95


def test_a_file_places_its_own_cars(custom):
    env = custom(CROSSROADS, noise=0, reward="dense")
    _, info = env.reset(seed=0)
    np.testing.assert_allclose(info["position"], [[-70, -3], [-90, 0], [0, -100]], atol=1e-5)
    total, done = 0, False
    while not done:
        _, reward, done, _, info = env.step([0, 1, 0, 1, 0, 0.3])
        total += reward
    assert info["checkpoints"].tolist() == [9, 10, 10]
    assert total == pytest.approx(1)


def test_a_gate_in_a_junction_belongs_to_its_route(custom):
    gates = custom(CROSSROADS).unwrapped.simulation.track(0).arrays.gates
    assert np.abs(gates["x"][4]) < 1e-9
    assert gates["left"].max() == gates["right"].max() == 9


@pytest.mark.parametrize(
    ("old", "new", "arguments", "message"),
    [
        ("along = 10", "along = 27\noffset = -3", {}, r"car\[0\]: no room.*car\[1\] is too near"),
        ("along = 10", "along = 199", {}, r"car\[1\].along: it starts at its route's finish"),
        ("offset = -3", "offset = -6.5", {}, r"car\[0\]: no room to start on the road"),
        ("route = 1", "route = 2", {}, r"car\[2\].route: no route 2"),
        ("", "", {"cars": 2}, "cars: .* places its own"),
    ],
)
def test_cars_that_do_not_fit(custom, old, new, arguments, message):
    with pytest.raises(ValueError, match=message):
        custom(CROSSROADS.replace(old, new, 1), **arguments)


def brute_force(bodies, me, count):
    """What docs/junctions.md says that a car senses, with the plane's points as x + iy."""
    heading = bodies["cos"][me] + 1j * bodies["sin"][me]
    places, velocities = bodies["x"] + 1j * bodies["y"], bodies["vx"] + 1j * bodies["vy"]
    neighbours, threats = [], []
    for other in np.flatnonzero(bodies["present"]):
        p, v = (
            (places[other] - places[me]) / heading,
            (velocities[other] - velocities[me]) / heading,
        )
        if other == me or abs(p) > 50:
            continue
        t = np.clip(-(p / v).real, 0, 4) if v else 0
        m = p + v * t
        g = max(0, 1 - abs(m) / 10) * (1 - t / 4.5)
        neighbours.append((abs(p), 1, p / 50, v / 75))
        threats.append((abs(m) + 2 * t, g, g * p / abs(p), g * m / (abs(m) + 1)))
    readings = np.zeros((2, count, 5))
    for kind, found in enumerate((neighbours, threats)):
        for place, (_, first, a, b) in enumerate(sorted(found, key=lambda x: x[0])[:count]):
            readings[kind, place] = first, a.real, a.imag, b.real, b.imag
    return readings


@pytest.mark.parametrize("physics", ["fast", "box2d"])
@pytest.mark.parametrize(
    ("name", "arguments"), [("Junction", {"cars": 3}), ("Random", {"traffic": 20, "length": 400})]
)
def test_neighbours_and_threats_agree_with_brute_force(name, arguments, physics):
    sensors = {"neighbours": 3, "threats": 3, "on_collision": "penalise"} | ROAD_SENSORS
    env = gym.make(f"CollectiveDrive-{name}", physics=physics, **arguments | sensors)
    simulation, (observation, _), seen = env.unwrapped.simulation, env.reset(seed=1), []
    for step in range(150):
        own = observation.reshape(simulation.agents, -1)[:, :10]
        observation, *_, info = env.step(follow_road(own).ravel())
        for me in np.flatnonzero(info["active"] & (step % 5 == 0)):
            seen.append(observation.reshape(simulation.agents, -1)[me, 10:].reshape(2, 3, 5))
            expected = brute_force(simulation.cars.bodies[0], me, 3)
            np.testing.assert_allclose(seen[-1], expected, atol=1e-5)
    assert np.abs(seen).max(axis=0).min() > 0.01  # every value was put to the test


def test_vehicles_are_found_among_more_than_a_word_has_bits():
    bodies, listed = records(Body, 200), np.zeros(200, np.uint32)
    bodies["x"], bodies["present"] = np.arange(200) % 9, np.arange(200) % 5 > 0
    count = numba.njit(list_near)(bodies, 63, 2, 1.5, listed)
    assert listed[:count].tolist() == [i for i in range(2, 200) if i % 9 < 2 and i % 5 and i != 63]


def test_each_car_and_its_exit_share_a_colour():
    env = gym.make("CollectiveDrive-Junction", cars=1, threats=2, render_mode="rgb_array")
    env.reset(seed=0)
    picture = env.render()
    for car in range(4):
        pixels = np.argwhere((picture == agent_colour(car)).all(axis=2))
        assert np.ptp(pixels, axis=0).max() > 40
