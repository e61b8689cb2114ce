"""Centre lines as people publish and save them."""

import json

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scripted import ROAD_SENSORS, follow_road, play_batch

TURN = np.linspace(0, 2 * np.pi, 80, endpoint=False)
OVAL = np.c_[300 * np.sin(TURN), 120 - 120 * np.cos(TURN), 5 + np.sin(TURN), np.full(80, 7.25)]
HEADER = "# x_m,y_m,w_tr_right_m,w_tr_left_m\n"
# Metres in a degree of longitude and of latitude at 60 degrees north, on WGS 84.
DEGREES = OVAL[:, :2] / (55_800, 111_412) + (10, 60)


def rows(table, delimiter=",", digits=4):
    return "".join(delimiter.join(f"{x:.{digits}f}" for x in row) + "\n" for row in table)


CLEAN = HEADER + rows(OVAL)


@pytest.fixture
def opened(tmp_path):
    def open_(text, name="a.csv", **arguments):
        (tmp_path / name).write_bytes(text.encode())
        env = gym.make("CollectiveDrive-Custom", track=tmp_path / name, **arguments)
        return env.unwrapped.simulation.track(0)

    return open_


def shape(track):
    return np.array(track.lines[0].stations[["x", "y", "z", "left", "right"]].tolist())


def test_a_published_circuit(opened, tmp_path):
    track = opened(CLEAN)
    assert track.lines[0].is_loop
    assert track.lines[0].length_m == pytest.approx(1380.8, abs=0.5)
    assert shape(track)[0].tolist() == [0, 0, 0, 7.25, 5]
    assert len(track.arrays.gates) == 14
    arguments = {"track": tmp_path / "a.csv", "cars": 1, "laps": 2} | ROAD_SENSORS
    assert play_batch("CollectiveDrive-Custom", follow_road, 2, **arguments)[0] == pytest.approx(1)


@pytest.mark.parametrize(
    "text",
    [
        rows(OVAL),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "  ").replace("\n", " \n"),
        CLEAN.replace(",", ", ").replace("-", "\N{MINUS SIGN}"),
        "My circuit, 2024,,,\n\n" + CLEAN + ",,,\n",
        CLEAN + rows(OVAL[:1]),
        CLEAN + rows(OVAL[:2]),
        "Width left (m),Y [m],X [m],Width right (m)\nm,m,m,m\n" + rows(OVAL[:, [3, 1, 0, 2]]),
        ",x,y,right,left,grip\n" + rows(np.c_[np.arange(80), OVAL, np.ones(80)]),
        CLEAN.replace("\n", "\n# a remark, with 2 commas,\n", 3),
    ],
    ids=lambda text: ascii(text[:12]),
)
def test_as_people_save_them(opened, text):
    np.testing.assert_allclose(shape(opened(text, "A.CSV")), shape(opened(CLEAN)), atol=1e-9)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER, "at least two points"),
        (rows(OVAL[:, :3]), "line 1: without a header"),
        ("a,b\n" + rows(OVAL[:, :2]), "line 1: expected the columns x and y"),
        ("x,y,Breite\n" + rows(OVAL[:, :3]), "unknown column 'Breite'"),
        ("x,y,left\n" + rows(OVAL[:, :3]), "one side only"),
        ("x,y,x_m\n" + rows(OVAL[:, :3]), "two columns are both x"),
        (CLEAN.replace("23.5377", "n/a", 1), "line 3: expected a number, got 'n/a'"),
        (CLEAN.replace("23.5377", "#N/A", 1), "line 3: expected a number, got '#N/A'"),
        (CLEAN.replace("23.5377", "23,5377", 1), "line 3: expected 4 values, got 5"),
        ('x,y\n0,0\n900,0\n"1,800",40\n', "line 4: '1,800' can be read in two ways"),
        ("x;y\n0;0\n900;0\n1.800;40\n", "line 4: '1.800' can be read in two ways"),
        (rows(OVAL / 10), "1.23 m wide at point 1, .* give scale="),
        (rows(OVAL[:, :2] * 1000), "m long, .* give scale="),
        (rows(OVAL * (1, 1, -1, 1)), "negative width"),
        (rows(DEGREES, digits=8), "look like degrees"),
        ("lon,lat\n" + rows(OVAL[:, :2]), "is not a longitude and a latitude"),
        (rows(np.c_[np.arange(20_001), np.zeros(20_001)]), "may have 20,000 points"),
    ],
    ids=lambda text: ascii(text[:12]),
)
def test_what_is_unclear_is_refused(opened, text, message):
    with pytest.raises(ValueError, match=f"a.csv: .*{message}"):
        opened(text)


def test_scale_and_width(opened):
    model = opened(rows(OVAL / 10, digits=5), scale=10)
    np.testing.assert_allclose(shape(model), shape(opened(CLEAN)), atol=1e-6)
    assert shape(opened(CLEAN, width=24.5))[0, 3:] == pytest.approx([14.5, 10])
    assert (shape(opened(rows(OVAL[:, :2])))[:, 3:] == 6).all()
    assert (shape(opened(rows(OVAL[:, :2] / 10), scale=10, width=9))[:, 3:] == 4.5).all()


def test_an_open_road_with_heights_on_a_national_grid(opened):
    table = np.c_[OVAL[:40, :2] + (512_000, 4_800_000), np.arange(40), np.full(40, 9)]
    track = opened("easting,northing,elevation,width\n" + rows(table))
    assert not track.lines[0].is_loop
    assert shape(track)[-1] == pytest.approx([*OVAL[39, :2], 39, 4.5, 4.5], abs=1e-3)


def feature(kind, coordinates):
    return {"type": "Feature", "geometry": {"type": kind, "coordinates": coordinates}}


LINE = [*DEGREES.tolist(), DEGREES[0].tolist()]


@pytest.mark.parametrize(
    "found",
    [
        {"type": "LineString", "coordinates": LINE[:-1]},
        feature("Polygon", [LINE]),
        feature("MultiLineString", [LINE[:30], LINE[29:]]),
        {
            "type": "FeatureCollection",
            "features": [feature("Point", LINE[0]), feature("LineString", LINE)],
        },
        "lat,lon\n" + rows(DEGREES[:, ::-1], digits=9),
    ],
    ids=lambda found: str(found)[:24],
)
def test_longitudes_and_latitudes(opened, found):
    track = opened(found) if isinstance(found, str) else opened(json.dumps(found), "a.geojson")
    np.testing.assert_allclose(shape(track), shape(opened(rows(OVAL[:, :2]))), atol=0.05)


@pytest.mark.parametrize(
    ("found", "message"),
    [
        (feature("Point", LINE[0]), "no LineString"),
        (feature("MultiLineString", [LINE[:30], LINE[40:]]), "2 lines, which do not join"),
        (feature("LineString", [[1], [2]]), "a longitude and a latitude"),
        (feature("LineString", OVAL[:, :2].tolist()), "is not a longitude and a latitude"),
        (LINE, "not GeoJSON"),
    ],
    ids=lambda found: str(found)[:24],
)
def test_geojson_that_is_not_one_line(opened, found, message):
    with pytest.raises(ValueError, match=f"a.json: .*{message}"):
        opened(json.dumps(found), "a.json")


def test_a_straight_that_a_map_gives_by_its_ends_stays_straight(opened):
    bend = 500 + 20 * np.c_[np.sin(TURN[4:40:4]), -np.cos(TURN[4:40:4])] + (0, -480)
    stations = shape(opened(rows([(0, 0), (500, 0), *bend, (500, 40), (200, 40)])))
    straights = stations[stations[:, 0] < 470, 1]
    assert np.abs(np.abs(straights - 20) - 20).max() < 0.01


@given(st.data())
def test_a_damaged_file_gives_a_track_or_an_error(tmp_path_factory, data):
    text = list(CLEAN)
    for _ in range(data.draw(st.integers(1, 3))):
        at = data.draw(st.integers(0, len(text) - 1))
        text[at : at + data.draw(st.integers(0, 9))] = data.draw(st.sampled_from('9-e,;\n"#\0 '))
    path = tmp_path_factory.mktemp("t") / "a.csv"
    path.write_text("".join(text))
    try:
        env, refusal = gym.make("CollectiveDrive-Custom", track=path, lookahead=True), ""
    except ValueError as error:
        env, refusal = None, str(error)
    assert str(path) in refusal or env.reset(seed=0)[0] in env.observation_space
