"""Track files as people write and save them."""

import re

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scripted import blind_follower, play_batch

from envs.driving.track.schema import BUILT_IN

CLEAN = """# Côte d'Azur
[[route]]
width = 30.0
points = [[0.0, 0.0], [250.0, 40.0], [500.0, 0.0, 12.0]]

[[obstacle]]
along = 350.0
offset = -4.0
size = [4.0, 6.0]

[[traffic]]
kind = "oncoming"
along = 400.0
speed = 12.0
"""


def open_track(folder, content, **arguments):
    path = folder / "my tracks é" / "a track.toml"
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return gym.make("CollectiveDrive-Custom", track=path, **arguments)


def states(env, steps=40):
    env.reset(seed=0)
    return [env.step(np.resize([0, 1], env.action_space.shape))[0] for _ in range(steps)]


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(".0", ""),
        CLEAN.replace("[250.0, 40.0]", "[250.0, 40.0], [250, 40]"),
    ],
    ids=["byte-order mark", "CRLF", "whole numbers", "repeated point"],
)
def test_as_editors_save_them(tmp_path, saved):
    expected = states(open_track(tmp_path, CLEAN))
    np.testing.assert_array_equal(states(open_track(tmp_path, saved)), expected)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("width", "widht", r"route\[0\]: unknown key 'widht'; did you mean 'width'"),
        ("[[obstacle]]", "[[obstacles]]", "did you mean 'obstacle'"),
        ("oncoming", "incoming", r"traffic\[0\].kind: .* did you mean 'oncoming'"),
        ("30.0", "-30", r"route\[0\].width"),
        ("30.0", "nan", r"route\[0\].width"),
        ("30.0", "30,5", "line 3"),
        ("30.0", "4", r"obstacle\[0\].offset: -4 m is off the road"),
        ("350.0", "900", r"obstacle\[0\].along: 900 m is past the route's end"),
        ("350.0", "350\nroute = 1", r"obstacle\[0\].route: no route 1"),
        ("350.0", "0", r"no room to start 3 cars: obstacle\[0\] is in the way"),
        ("[[obstacle]]", "[[route]]\npoints = [[0, 1], [400, 0]]\n[[obstacle]]", "starts too near"),
        ("12.0]", "400]", r"route\[0\].points: the slope"),
        ("[500.0, 0.0, 12.0]", "[90000, 0]", "must be 50 to 50,000 m long"),
        ("[250.0, 40.0], [500.0, 0.0, 12.0]", "[0, 0]", "must be 50 to"),
        ("# C", "#" * 2_000_000, "at most 2,000,000 bytes"),
    ],
    ids=lambda value: value[:20],
)
def test_mistakes_name_the_file_and_key(tmp_path, old, new, message):
    with pytest.raises(ValueError, match=f"a track.toml: .*{message}"):
        open_track(tmp_path, CLEAN.replace(old, new, 1))


def test_another_encoding_gets_a_plain_error(tmp_path):
    with pytest.raises(ValueError, match="save it as UTF-8"):
        open_track(tmp_path, CLEAN.encode("utf-16"))


def test_a_route_may_cross_itself(pytestconfig):
    track = pytestconfig.rootpath / "examples" / "figure_eight.toml"
    arguments = {"track": track, "cars": 1, "without_obstacles": [0, 1], "width": 44}
    returns, _ = play_batch("CollectiveDrive-Custom", blind_follower(3, 0.5), 5, **arguments)
    assert returns.max() == pytest.approx(1)


@given(st.data())
def test_a_damaged_file_gives_a_track_or_an_error(tmp_path_factory, data):
    text = bytearray(
        (BUILT_IN / data.draw(st.sampled_from(["track1.toml", "track4-hard.toml"]))).read_bytes()
    )
    for _ in range(data.draw(st.integers(1, 3))):
        at = data.draw(st.integers(0, len(text) - 1))
        text[at : at + data.draw(st.integers(0, 3))] = data.draw(
            st.sampled_from([b"", b"9", b"-", b"e9", b"]", b"\n", b"\xff", b"nan", b"0", b'"'])
        )
    folder = tmp_path_factory.mktemp("t")
    try:
        env, refusal = open_track(folder, bytes(text)), ""
    except ValueError as error:
        env, refusal = None, str(error)
    if env is None:  # it names the file, and then a line or a key
        assert re.search(
            rf"{folder}.*: .*(line \d|end of doc|UTF-8|key|route|obstacle|traffic|format_v)",
            refusal,
        )
    else:
        assert np.isfinite(states(env)).all()


@given(
    st.lists(
        st.lists(st.integers(-12, 12).map(lambda x: 25 * x), min_size=2, max_size=2),
        min_size=2,
        max_size=7,
    ),
    st.sampled_from([4, 9, 30, 200]),
    st.sampled_from(["fast", "box2d"]),
)
def test_any_scribble_gives_a_track_or_names_its_route(tmp_path_factory, points, width, physics):
    text = f"[[route]]\nwidth = {width}\npoints = {points}\n"
    try:
        env, refusal = open_track(tmp_path_factory.mktemp("t"), text, physics=physics), ""
    except ValueError as error:
        env, refusal = None, str(error)
    assert "route[0]" in refusal or all(
        observation in env.observation_space for observation in states(env, 80)
    )
