"""Loops, widths that vary, following the road, and generated circuits."""

import gymnasium as gym
import numpy as np
import pettingzoo
import pytest
import shapely
import tomli_w
from scripted import ROAD_SENSORS, follow_road, play_batch

from trainers import score

CUSTOM, CIRCUIT = "CollectiveDrive-Custom", "CollectiveDrive-Circuit"
TURN = np.linspace(0, 2 * np.pi, 61)
CIRCLE = 100 * np.c_[np.sin(TURN), 1 - np.cos(TURN)]
EIGHT = np.c_[200 * np.cos(TURN), 80 * np.sin(2 * TURN)]
HAIRPIN = [
    [0, 0],
    [100, 0],
    [200, 0],
    [212, 5],
    [217, 15],
    [212, 25],
    [200, 30],
    [100, 30],
    [0, 30],
]


@pytest.fixture
def saved(tmp_path):
    def save(points, width=12, extra=None, **keys):
        route = {"points": np.asarray(points).tolist(), "width": np.asarray(width).tolist()}
        (tmp_path / "t.toml").write_text(tomli_w.dumps(keys | {"route": [route | (extra or {})]}))
        return tmp_path / "t.toml"

    return save


def opened(track, name=CUSTOM, seed=0, **arguments):
    env = gym.make(name, **({"track": track} if track else {}), **{"cars": 1} | arguments)
    env.reset(seed=seed)
    return env, env.unwrapped.simulation.track(0)


def drive(env):
    """Each step's reward and info, by the scripted driver."""
    (observation, _), steps, done = env.reset(seed=0), [], False
    while not done:
        observation, reward, terminated, truncated, info = env.step(follow_road(observation))
        steps.append((reward, info))
        done = terminated or truncated
    return zip(*steps, strict=True)


def surface_of(track):
    return shapely.build_area(shapely.MultiLineString(track.rings))


def test_a_loop_is_a_ring_with_no_dead_end(saved):
    env, track = opened(saved(CIRCLE))
    radii = np.hypot(*(np.concatenate(track.rings) - (0, 100)).T)
    assert np.abs(np.abs(radii - 100) - 6).max() < 0.25
    assert (len(track.rings), len(track.arrays.gates), env.metadata["rules_version"]) == (2, 6, 2)


def test_a_loop_keeps_its_hill_across_the_join(saved):
    env, track = opened(saved(np.c_[CIRCLE, 10 * np.sin(TURN)]), noise=0)
    stations = track.lines[0].stations
    np.testing.assert_allclose(stations["slope"], 0.1 * (1 - stations["y"] / 100), atol=0.002)
    speeds = [env.step([0, 1])[4]["speed"][0] for _ in range(10)]
    assert speeds[-1] == pytest.approx(5 - 0.976, abs=0.02)


@pytest.mark.parametrize("physics", ["fast", "box2d"])
def test_laps(saved, physics):
    env, _ = opened(saved(CIRCLE, laps=2), laps=3, physics=physics, **ROAD_SENSORS)
    rewards, infos = drive(env)
    path = np.array([info["position"][0] for info in infos])
    assert sum(rewards) == pytest.approx(1)
    assert infos[-1]["checkpoints"] == 18
    assert np.hypot(*np.diff(path, axis=0).T).sum() == pytest.approx(3 * 200 * np.pi, rel=0.01)


def test_the_time_limit_suits_the_length(saved):
    def seconds(*args, **arguments):
        return opened(*args, **arguments)[0].metadata["max_steps"] / 10

    assert seconds(saved(CIRCLE)) == 100
    assert seconds(saved(CIRCLE), laps=10) == 629
    assert seconds(saved(CIRCLE), scale=5) == 315
    assert seconds(saved(CIRCLE, seconds=40)) == 40
    assert seconds(saved(CIRCLE, seconds=40), seconds=7) == 7
    assert seconds(saved([[0, 0], [3000, 0]], format_version=2)) == 300
    assert seconds(saved([[0, 0], [3000, 0]])) == 100  # as in version 1


def test_checkpoints_by_count_or_by_distance(saved):
    for keys, count in ({"checkpoints": 4}, 4), ({"checkpoint_spacing": 50}, 13):
        assert len(opened(saved(CIRCLE, extra=keys))[1].arrays.gates) == count


@pytest.mark.parametrize(
    ("points", "keys", "arguments", "message"),
    [
        (CIRCLE, {"extra": {"checkpoints": 1}}, {}, "checkpoints: a loop needs at least 3"),
        (CIRCLE, {"extra": {"checkpoints": 200}}, {}, "must be 5 m apart"),
        (CIRCLE, {"extra": {"checkpoints": 5, "checkpoint_spacing": 50}}, {}, "not both"),
        (CIRCLE, {"width": [12, 12]}, {}, "61 points, but 2 widths"),
        (CIRCLE, {"width": [[1, 1]] * 61}, {}, "width: a road must be 4 to 200 m wide, not 2"),
        (CIRCLE, {}, {"scale": 0.1}, "must be 4 to 200 m wide, not 1.2"),
        (HAIRPIN, {}, {"laps": 2}, "laps: only a loop has them"),
        (np.c_[EIGHT, 4 * np.sin(TURN)], {"format_version": 2}, {}, "cross 8 m apart in height"),
    ],
)
def test_what_cannot_be_driven_is_refused(saved, points, keys, arguments, message):
    with pytest.raises(ValueError, match=message):
        opened(saved(points, **keys), **arguments)


def test_heights_can_be_dropped(saved):
    _, track = opened(saved(np.c_[EIGHT, 4 * np.sin(TURN)], format_version=2), heights=False)
    assert not track.arrays.stations["z"].any()


def test_each_side_has_its_own_width(saved):
    sides = [[3, 9], [3, 9], [11, 2], [11, 2]]
    env, track = opened(saved([[0, 0], [100, 0], [200, 0], [300, 0]], sides), cars=3)
    for x, span in (50, (-9, 3)), (150, (-5.5, 7)), (250, (-2, 11)):
        cut = surface_of(track).intersection(shapely.LineString([(x, -50), (x, 50)]))
        assert cut.bounds[1::2] == pytest.approx(span, abs=0.25)
    assert env.reset(seed=0)[1]["position"][:, 1].mean() == pytest.approx(-3, abs=0.5)


def test_a_road_wider_than_its_bend_has_no_splinters(saved):
    points = shapely.get_coordinates(shapely.LineString(HAIRPIN).segmentize(12))
    _, track = opened(saved(points, np.linspace(34, 40, len(points))))
    assert len(track.rings) == 1
    assert surface_of(track).contains(shapely.LineString(HAIRPIN).buffer(16, cap_style="flat"))


def test_a_narrow_road_starts_in_single_file(saved):
    env, _ = opened(saved(HAIRPIN, 5), cars=6, noise=0)
    positions = env.reset(seed=0)[1]["position"]
    np.testing.assert_allclose(np.hypot(*np.diff(positions, axis=0).T), 8, atol=1e-4)


@pytest.mark.parametrize("points", [HAIRPIN, EIGHT], ids=["hairpin", "eight"])
def test_the_dense_reward_follows_the_road(saved, points):
    track = saved(points, extra={"checkpoints": 3})
    rewards, _ = drive(opened(track, reward="dense", **ROAD_SENSORS)[0])
    assert min(rewards) > 0
    assert sum(rewards) == pytest.approx(1)


def test_a_crash_can_cost_a_share_of_the_score(saved):
    track = saved([[0, 0], [1000, 0]], obstacle=[{"along": 450}])
    for cost in (0, 0.25):
        returns, _ = play_batch(
            CUSTOM,
            lambda x: x[..., :2] * 0 + (0, 1),
            1,
            track=track,
            cars=1,
            noise=0,
            crash_cost=cost,
        )
        assert returns[0] == pytest.approx(0.4 * (1 - cost))


def test_turning_at_a_crossing_is_no_shortcut(saved):
    env, _ = opened(saved(EIGHT), reward="dense", **ROAD_SENSORS)
    other_way = shapely.LineString(np.r_[EIGHT[:16], EIGHT[46:]])
    bodies, total = env.unwrapped.simulation.cars.bodies, 0
    for along in np.arange(0, 2 * other_way.length, 2.0):  # twice round one half
        here, there = (other_way.interpolate((along + x) % other_way.length) for x in (0, 2))
        vx, vy = 10 * (there.x - here.x), 10 * (there.y - here.y)
        pose = here.x, here.y, vx / 20, vy / 20, vx, vy
        bodies[["x", "y", "cos", "sin", "vx", "vy"]][0, 0] = pose
        _, reward, terminated, _, info = env.step([0, 0])
        total += reward
        assert not terminated
    assert info["checkpoints"] == 2
    assert total <= 0.3 + 1e-9  # of ten checkpoints


@pytest.mark.parametrize("points", [HAIRPIN, EIGHT], ids=["hairpin", "eight"])
def test_lookahead_agrees_with_shapely(saved, points):
    env, track = opened(saved(points, format_version=2), **ROAD_SENSORS)
    centre = track.lines[0]
    dense = np.arange(-10, centre.length_m + 60, 0.5)
    xs, ys, *_ = track.roads.places(0, dense)
    (observation, _), along, done = env.reset(seed=0), 0.0, False
    while not done:
        observation, _, done, _, info = env.step(follow_road(observation))
        car, nearby = env.unwrapped.simulation.cars.bodies[0, 0], abs(dense - along) < 9
        stretch = shapely.LineString(np.c_[xs, ys][nearby])
        along = dense[nearby][0] + stretch.project(shapely.Point(car["x"], car["y"]))
        x, y, *_ = track.roads.places(0, along + np.array(ROAD_SENSORS["lookahead"]))
        towards = (x - car["x"] + 1j * (y - car["y"])) / (car["cos"] + 1j * car["sin"])
        np.testing.assert_allclose(observation[-3:], np.angle(towards) / np.pi, atol=0.008)
    assert info["finished"].all()


def test_lookahead_is_named_and_kept_with_a_policy():
    env = gym.make("CollectiveDrive-Track1", lookahead=True, typed_sensors=True)
    assert env.metadata["observation_names"][-6:-4] == ["kind -40\N{DEGREE SIGN}", "road 8 m"]
    assert env.metadata["policy_args"]["lookahead"] is True
    assert env.reset(seed=0)[0] in env.observation_space


def test_close_ranges_are_the_wedges_on_shorter_scales():
    arguments = {"cars": 1, "width": 12, "typed_sensors": True} | ROAD_SENSORS
    plain = gym.make("CollectiveDrive-Track1", **arguments).reset(seed=0)[0]
    env = gym.make("CollectiveDrive-Track1", close_ranges=[10, 30], **arguments)
    seen, distances = env.reset(seed=0)[0], 50 * (1 - plain[:5])
    expected = (1 - distances / [[10], [30]]).clip(0).ravel()
    assert 0 < np.count_nonzero(expected) < 10
    np.testing.assert_allclose(seen, np.r_[plain[:12], expected, plain[12:]], atol=1e-6)
    assert env.metadata["observation_names"][17] == "wedge 40\N{DEGREE SIGN} to 30 m"


def test_oncoming_traffic_goes_round_and_round(saved):
    traffic = [{"kind": "oncoming", "along": 100, "speed": 40, "offset": 5}]
    env, _ = opened(saved(CIRCLE, 14, traffic=traffic), stuck_seconds=0, noise=0)
    for _ in range(400):
        env.step([0, -1])
    vehicle = env.unwrapped.simulation.cars.bodies[0, 1]
    turn = (100 - 40 * 40) / 100
    assert vehicle["present"]
    assert (vehicle["x"], vehicle["y"]) == pytest.approx(
        (95 * np.sin(turn), 100 - 95 * np.cos(turn)), abs=0.3
    )


def test_generated_circuits_are_varied_and_within_their_limits():
    env = gym.make_vec(CIRCUIT, 60, cars=15, length=(1000, 3000))
    env.reset(seed=0)
    tracks = [env.unwrapped.simulation.track(world) for world in range(60)]
    turns, tightest = [], []
    for line in (track.lines[0] for track in tracks):
        heading = line.stations["cos"] + 1j * line.stations["sin"]
        bends, widths = np.angle(heading[1:] / heading[:-1]), line.stations[["left", "right"]]
        assert line.is_loop
        assert 990 < line.length_m < 3030
        assert all(8 - 1e-9 <= left + right <= 16 + 1e-9 for left, right in widths)
        turns.append(round(bends.sum() / (2 * np.pi)))
        tightest.append(line.spacing_m / np.abs(bends).max())
    assert set(turns) == {-1, 0, 1}  # both ways round, and figures of eight
    assert 10.5 < min(tightest) < np.median(tightest) < 13
    assert all(len(track.rings) >= 2 for track in tracks)


def test_the_scripted_driver_laps_generated_circuits():
    returns, info = play_batch(CIRCUIT, follow_road, 30, cars=1, length=1500, **ROAD_SENSORS)
    np.testing.assert_allclose(returns, 1)
    assert not info["crashed"].any()


def test_a_circuit_is_drawn_in_every_view():
    team = pettingzoo.make("parallel", CIRCUIT, laps=2, render_mode="annotated")
    team.reset(seed=0)
    batch = gym.make_vec(CIRCUIT, 1, laps=2, render_mode="annotated")
    batch.reset(seed=0)
    np.testing.assert_array_equal(team.render(), batch.render()[0])
    assert len(np.unique(batch.unwrapped.simulation.overview(0).reshape(-1, 3)[:, 0])) > 5


def test_the_shipped_champion_races_on_circuits_that_it_never_saw():
    arguments = {"cars": 1, "length": 2000, "levels": 40, "first_level": 10**7}
    last = score("circuit", env_args=arguments, episodes=40, workers=1).last_info
    assert last["finish_rate"].mean() >= 0.9
    assert 2000 / last["seconds"][last["finish_rate"] == 1].mean() > 23
