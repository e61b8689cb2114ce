"""The driving rules, against shapely, Box2D and cases worked by hand."""

import gymnasium as gym
import numpy as np
import pytest
import shapely
from scripted import TRACKS, CarefulDriver, blind_follower, play_batch

from envs.driving.arguments import DrivingArguments
from envs.driving.dynamics.contacts import first_touch
from envs.driving.simulation import Driving
from envs.driving.state import MAX_SPEED_MPS, SUBSTEP_S, Body
from envs.driving.track.build import build_track
from envs.driving.track.placing import corners
from envs.driving.track.schema import Car, Route, TrackSpec
from envs.driving.track.sources import TrackSource
from jitcore.records import records

STRAIGHT = "[[route]]\nwidth = 30\npoints = [[0, 0], [1000, 0]]\n"


@pytest.fixture
def custom(tmp_path):
    def make(text, **arguments):
        (tmp_path / "track.toml").write_text(text)
        arguments = {"cars": 1, "noise": 0} | arguments
        env = gym.make("CollectiveDrive-Custom", track=tmp_path / "track.toml", **arguments)
        env.reset(seed=0)
        return env

    return make


def drive(env, action, steps=10_000):
    total = 0.0
    for _ in range(steps):
        observation, reward, terminated, truncated, info = env.step(action)
        total += reward
        if terminated or truncated:
            break
    return total, observation, info


def place(env, car, **fields):
    for name, value in fields.items():
        env.unwrapped.simulation.cars.bodies[name][0, car] = value


def surface_of(track):
    return shapely.build_area(shapely.MultiLineString(track.rings))


@pytest.mark.parametrize("sensors", ["thesis", "focused", [(c, 40) for c in range(-160, 181, 34)]])
@pytest.mark.parametrize("name", ["Track1", "Track3-Hard", "Random", "Circuit"])
def test_sensors_agree_with_shapely(name, sensors):
    extra = {"hills": 0, "merges": 2, "traffic": 8, "length": 400} if name == "Random" else {}
    env = gym.make(
        f"CollectiveDrive-{name}",
        sensors=sensors,
        typed_sensors=True,
        on_collision="penalise",
        **extra,
    )
    simulation, chance = env.unwrapped.simulation, np.random.default_rng(0)
    count, kinds_seen = len(simulation.wedges), set()
    observation, _ = env.reset(seed=4)
    track = simulation.track(0)
    walls, obstacles = (
        shapely.MultiLineString(track.rings),
        shapely.polygons(corners(track.obstacles)),
    )
    for step in range(400):
        observation = observation.reshape(simulation.agents, -1)
        steer = 2 * observation[:, count] + chance.normal(0, 0.3, simulation.agents)
        observation, _, terminated, _, info = env.step(np.c_[steer, np.ones_like(steer)].ravel())
        if terminated:
            break
        bodies = simulation.cars.bodies[0]
        boxes, is_car = (
            shapely.polygons(corners(bodies)),
            np.arange(len(bodies)) < simulation.agents,
        )
        for me in np.flatnonzero(info["active"])[: 3 * (step % 12 == 0)]:
            car, others = bodies[me], bodies["present"] & (np.arange(len(bodies)) != me)
            things = [[walls], obstacles, boxes[others & ~is_car], boxes[others & is_car]]
            eye, readings = (
                np.array([car["x"], car["y"]]),
                observation.reshape(simulation.agents, -1)[me],
            )
            for k, (centre, width) in enumerate(np.radians(simulation.wedges)):
                angles = (
                    np.arctan2(car["sin"], car["cos"]) + centre + np.array([-0.5, 0, 0.5]) * width
                )
                wedge = shapely.Polygon([eye, *(eye + 99 * np.c_[np.cos(angles), np.sin(angles)])])
                gaps = [
                    shapely.distance(shapely.Point(eye), shapely.intersection(wedge, x))
                    for x in things
                ]
                gaps = np.array([np.nanmin([50, *each]) for each in gaps])
                if gaps.min() > 0:  # traffic can drive through a car that it has pinned
                    assert readings[k] == pytest.approx(1 - gaps.min() / 50, abs=2e-4)
                    kind = round(4 * readings[count + 2 + k])
                    assert gaps[kind - 1] - gaps.min() < 0.01 if kind else gaps.min() > 49.99
                    kinds_seen.add(kind)
    assert kinds_seen >= ({1, 4} if name == "Circuit" else {1, 2, 4})


@pytest.mark.parametrize("name", ["Track1", "Track2-Hard", "Track4-Hard", "Random", "Circuit"])
def test_no_car_leaves_the_road_at_top_speed(name):
    extra = {"merges": 2, "width": 12, "curves": 2.5, "traffic": 10} if name == "Random" else {}
    worlds, chance = 48, np.random.default_rng(1)
    env = gym.make_vec(
        f"CollectiveDrive-{name}", worlds, cars=5, on_collision="penalise", stuck_seconds=0, **extra
    )
    env.reset(seed=[0] * worlds)
    simulation = env.unwrapped.simulation
    bodies, track = simulation.cars.bodies[:, : simulation.agents], simulation.track(0)
    surface = surface_of(track).buffer(0.02)
    solid = shapely.union_all(shapely.polygons(corners(track.obstacles, -0.3)))
    shapely.prepare([surface, solid])
    held = chance.choice([-1, -0.1, 0, 0, 0.1, 1], bodies.shape)
    for step in range(400):
        if step % 20 == 0:  # fling every car somewhere, at the cap
            angle = np.arctan2(bodies["sin"], bodies["cos"]) + chance.normal(0, 0.7, bodies.shape)
            moving = MAX_SPEED_MPS * bodies["mobility"]
            bodies["vx"], bodies["vy"] = moving * np.cos(angle), moving * np.sin(angle)
        steer = np.where(np.arange(worlds)[:, None] % 2, held, chance.uniform(-9, 9, bodies.shape))
        *_, info = env.step(np.stack([steer, np.ones_like(steer)], -1).reshape(worlds, -1))
        assert info["speed"].max() <= MAX_SPEED_MPS + 1e-4
        assert shapely.contains_xy(surface, *corners(bodies.ravel()).T).all()
        if name != "Random":  # there, traffic can crush a car against an obstacle
            assert not shapely.contains_xy(solid, bodies["x"], bodies["y"]).any()
    assert info["collisions"].mean() > 3


def test_the_sweep_misses_no_hit_that_fine_steps_find():
    chance, hits = np.random.default_rng(0), 0
    for _ in range(400):
        pair, heading = records(Body, 2).view(np.recarray), chance.uniform(0, 7, 2)
        pair.half_length, pair.half_width = 2.25, 0.9
        pair.cos, pair.sin = np.cos(heading), np.sin(heading)
        pair.x, pair.y = chance.uniform(-3, 3, (2, 2))
        pair.vx, pair.vy = MAX_SPEED_MPS * pair.cos, MAX_SPEED_MPS * pair.sin
        times = np.linspace(0, SUBSTEP_S, 200)
        moved = corners(pair) + times[:, None, None, None] * np.c_[pair.vx, pair.vy][:, None]
        gaps = shapely.distance(*shapely.polygons(moved).T)
        time = first_touch(pair[0], pair[1])[0]
        if gaps.min() == 0:
            hits += time > 0
            assert 0 <= time <= times[gaps.argmin()]
        elif gaps.min() > 0.05:
            assert time < 0
    assert hits > 30


@pytest.mark.parametrize("name", TRACKS)
def test_a_careful_driver_finishes_every_track_untouched(name):
    env = gym.make(name, cars=1, seconds=100)
    env.reset(seed=0)
    driver, total, done = CarefulDriver(env), 0.0, False
    while not done:
        _, reward, terminated, truncated, info = env.step(driver())
        total, done = total + reward, terminated or truncated
    assert total == pytest.approx(1)
    assert not info["collisions"].any()


@pytest.mark.parametrize("name", [name for name in TRACKS if name.endswith(("1", "Hard"))])
def test_no_track_can_be_driven_blind(name):
    best = max(
        play_batch(name, blind_follower(gain, speed), 20)[0].mean()
        for gain in (1, 3, 10)
        for speed in (0.4, 0.7, 1)
    )
    assert best < (0.5 if name.endswith("1") else 0.3)


def test_one_connection_is_not_enough_for_track1():
    chance, bests = np.random.default_rng(0), []
    for seed in range(10):
        weights = np.zeros((100, 16))
        weights[np.arange(100), chance.integers(16, size=100)] = chance.uniform(-5, 5, 100)

        def policy(observation, weights=weights):
            inputs = np.dstack([observation, np.ones(observation.shape[:2])])
            return 2 / (1 + np.exp(-4.9 * inputs @ weights.reshape(100, 8, 2))) - 1

        bests.append(play_batch("CollectiveDrive-Track1", policy, 100, seed=100 * seed)[0].max())
    assert 0 < np.mean(bests) < 0.5


def test_tracks_have_the_thesis_layouts():
    roads = [gym.make(name).unwrapped.simulation.track(0) for name in TRACKS]
    assert [len(track.obstacles) for track in roads] == [2, 3, 4, 9, 3, 9, 17, 0, 7, 16]
    assert [len(track.lines) for track in roads] == [1] * 7 + [3] * 3
    assert [track.arrays.summary["hilly"][0] for track in roads] == [0, 1, 1, 1, 0, 0, 0, 1, 1, 1]
    for line in (line for track in roads for line in track.lines):
        turns = np.diff(np.unwrap(np.arctan2(line.stations["sin"], line.stations["cos"])))
        assert line.length_m == pytest.approx(1000, abs=5)
        assert line.spacing_m / np.abs(turns).max() > 75


def test_engine_brakes_cap_and_steering(custom):
    env = custom(STRAIGHT)
    assert drive(env, [0, 5], 20)[2]["speed"] == pytest.approx(10)
    assert drive(env, [0, 1], 60)[1][-1] == pytest.approx(1)
    assert drive(env, [0, -1], 10)[2]["speed"] == pytest.approx(MAX_SPEED_MPS - 9)
    assert drive(env, [0, -1], 40)[2]["speed"] == pytest.approx(0, abs=1e-6)

    env = custom(STRAIGHT.replace("30", "60"))
    drive(env, [0, 1], 5)
    path = np.array([env.step([1, 0])[4]["position"][0] for _ in range(150)])
    assert np.ptp(path[:, 1]) / 2 == pytest.approx(2.73 / np.tan(np.radians(25)), rel=0.03)
    assert path[:, 1].mean() > 0


def test_slopes_change_speed_and_crests_hide_things(custom):
    for rise, gain in ((100, -1), (-100, 1)):
        env = custom(STRAIGHT.replace("[1000, 0]", f"[1000, 0, {rise}]"))
        assert drive(env, [0, 1], 30)[2]["speed"] == pytest.approx(15 + 3 * gain * 0.976, abs=0.15)

    def reading(heights):
        points = [[10 * i, 0, height] for i, height in enumerate([*heights, *heights[-1:] * 20])]
        env = custom(f"[[route]]\npoints = {points}\n[[obstacle]]\nalong = 42\n")
        return env.reset()[0][2]

    assert reading([0]) == pytest.approx(1 - 40 / 50)
    assert reading([0, 1, 2, 3, 4, 5]) == pytest.approx(1 - 40 / 50)  # the pyramid tilts too
    assert reading([0, 0, 1.6, 1.6, 0]) == 0  # behind a crest
    assert reading([0, 0, 0, 2, 5, 7]) == 0  # above the pyramid
    assert reading([0, 0, -1, -3, -6, -8]) == 0  # below it


@pytest.mark.parametrize("physics", ["fast", "box2d"])
def test_both_collision_rules(custom, physics):
    blocked = STRAIGHT + "[[obstacle]]\nalong = 350\n"
    total, _, info = drive(custom(blocked, physics=physics, on_collision="penalise"), [0, 1])
    assert (info["checkpoints"], info["collisions"], total) == (3, 1, pytest.approx(0.3 * 0.9))
    total, _, info = drive(custom(blocked, physics=physics), [0, 1])
    assert (info["active"], total) == (False, pytest.approx(0.3))
    assert info["position"][0, 0] == pytest.approx(348 - 2.25, abs=0.1)

    env = custom(STRAIGHT, cars=2, physics=physics)  # one car runs into another, and both stop
    place(env, 1, y=0)
    assert drive(env, [0, 0, 0, 1], 15)[2]["active"].tolist() == [False, False]


def test_riding_a_wall_counts_each_second(custom):
    env = custom(STRAIGHT, on_collision="penalise")
    place(env, 0, y=14.0, vx=10)
    assert drive(env, [0.3, 0.6], 55)[2]["collisions"] in (5, 6)


def test_the_return_is_the_thesis_fitness():
    returns, info = play_batch("CollectiveDrive-Track1", blind_follower(1, 1), 30)
    fitness = (info["checkpoints"] / 10 * 0.9 ** info["collisions"]).mean(axis=1)
    np.testing.assert_allclose(returns, fitness)
    assert info["collisions"].max() > 1


def test_skipping_and_reversing_earn_nothing(custom):
    env = custom(STRAIGHT)
    place(env, 0, x=110)
    assert drive(env, [0, 1], 100)[0] == 0
    env = custom(STRAIGHT)
    place(env, 0, x=110, cos=-1)
    env.step([0, 0])
    assert drive(env, [0, 1], 40)[0] == 0


def test_dense_reward_pays_every_step_and_the_same_in_all(custom):
    env = custom(STRAIGHT, reward="dense")
    rewards = [env.step([0, 1])[1] for _ in range(300)]
    assert min(rewards) > 0
    assert sum(rewards) + drive(env, [0, 1])[0] == pytest.approx(1)


def test_a_stuck_car_ends_and_stays_in_the_way(custom):
    env = custom(STRAIGHT, cars=2)
    place(env, 1, x=-20, y=0)
    _, observation, info = drive(env, [0, -1, 0, 0.1], 30)
    assert info["active"].tolist() == [False, True]
    assert observation[7 + 2] > 0.6
    assert drive(custom(STRAIGHT, stuck_seconds=0), [0, -1], 100)[2]["active"].all()


@pytest.mark.parametrize("kind", ["oncoming", "crossing"])
def test_traffic_is_seen_and_hit(custom, kind):
    lane = "offset = 0\nalong = 60" if kind == "oncoming" else "along = 0"
    env = custom(f'{STRAIGHT}[[traffic]]\nkind = "{kind}"\n{lane}\n', stuck_seconds=0)
    assert drive(env, [0, -1], 100)[2]["collisions"] == 1


@pytest.mark.parametrize("name", ["Track1", "Track2-Easy"])
def test_without_contact_the_engines_agree(name):
    paths = []
    for physics in ("fast", "box2d"):
        env = gym.make_vec(f"CollectiveDrive-{name}", 8, physics=physics, cars=1, width=120)
        env.reset(seed=0)
        steps = np.arange(100)[:, None] + 9 * np.arange(8)
        actions = np.stack([0.15 * np.sin(steps / 4), 0.7 + 0.5 * np.cos(steps / 9)], axis=-1)
        infos = [env.step(action)[4] for action in actions]
        assert not infos[-1]["collisions"].any()
        paths.append(np.array([info["position"] for info in infos]))
    assert np.linalg.norm(paths[0][-1], axis=-1).min() > 100
    assert np.linalg.norm(paths[0] - paths[1], axis=-1).max() < 0.5


def test_routes_may_have_unequal_groups_and_checkpoints():
    routes = tuple(Route(points=((0, 9 * n), (300, 9 * n)), checkpoints=n) for n in (3, 12))
    cars = Car(route=0), Car(route=1, offset=5), Car(route=1, offset=-5)
    track = build_track(TrackSpec(routes=routes, cars=cars))
    simulation = Driving(1, DrivingArguments(noise=0), TrackSource(track))
    simulation.reset(np.arange(1), [0])
    rewards = []
    while simulation.running().any():
        simulation.step([[0, 1]] * 3, (3, 2))
        rewards.append(simulation.out.rewards[0].copy())
    assert simulation.cars.checkpoints.tolist() == [[3, 12, 12]]
    np.testing.assert_allclose(np.max(rewards, axis=0), [1 / 3, 1 / 12, 1 / 12])
    np.testing.assert_allclose(simulation.states()[0, -4:-1], 1)
    assert simulation.picture(0).std() > 10


def test_the_bearing_to_the_next_checkpoint(custom):
    env = custom(STRAIGHT, stuck_seconds=0)
    for heading in np.linspace(-3.14, 3.14, 101):
        place(env, 0, cos=np.cos(heading), sin=np.sin(heading))
        assert env.step([0, -1])[0][5] == pytest.approx(-heading / np.pi, abs=1e-6)


def test_sensor_noise_blurs_the_wedges_and_nothing_else():
    def seen(**arguments):
        env = gym.make("CollectiveDrive-Track1", close_ranges=[40], **arguments)
        first = env.reset(seed=3)[0]
        return np.array([first, *(env.step(np.float32([0, 1] * 3))[0] for _ in range(30))]).reshape(
            31, 3, -1
        )

    noisy = seen(sensor_noise=0.1)
    errors = np.abs(noisy - seen())
    np.testing.assert_array_equal(noisy, seen(sensor_noise=0.1))
    np.testing.assert_array_equal(errors[..., 5:7], 0)
    wedges = np.delete(errors, [5, 6], axis=-1)
    assert 0.09 < wedges.max() <= 0.1 + 1e-6
    assert wedges.any(axis=(1, 2)).all()
    assert wedges.any(axis=(0, 1)).all()
