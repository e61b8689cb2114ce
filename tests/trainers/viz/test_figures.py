"""What the figures show, and the files that they become."""

import gc

import msgspec
import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from run_files import BRIEF, TRACK1

from hyperneat import Network, Node
from trainers import load_champion, plots, replay, score, train
from trainers.evaluation import prepare_evaluation
from trainers.runs.champion import Champion
from trainers.viz.layout import Layout
from trainers.viz.substrate import landscapes


def texts(figure):
    return {text.get_text() for axes in figure.axes for text in axes.texts}


@given(st.integers(0, 2**32), st.integers(0, 12), st.booleans())
def test_no_link_runs_through_an_unrelated_node(seed, hidden, recurrent):
    rng, keys, nodes = np.random.default_rng(seed), [*range(2, 2 + hidden), 0, 1], []
    for i, key in enumerate(keys):
        sources = [*range(-7, 0), *(keys if recurrent else keys[:i])]
        links = tuple((k, rng.normal()) for k in sources if rng.random() < 0.3)
        nodes.append(Node(key, "tanh", "sum", 0, 1, links))
    network = Network(7, 2, recurrent, tuple(nodes))
    layout = Layout(Champion(network, load_champion("driving").metadata))
    assert len(layout.links) == network.connections
    for link in layout.links:
        path = shapely.LineString(link.path / layout.room)
        assert (
            link.path[[0, -1]] == [layout.places[link.source], layout.places[link.target]]
        ).all()
        for key in layout.places.keys() - {link.source, link.target}:
            assert path.distance(shapely.Point(np.divide(layout.places[key], layout.room))) > 0.999


def test_networks_name_their_inputs_and_outputs():
    assert {"wedge -14°", "bearing", "speed", "steer"} <= texts(plots("driving")["network"])
    assert {"x1", "dx", "distance", "bias", "weight"} <= texts(plots("river")["network"])


def test_a_name_is_never_read_as_mathematics():
    driving = load_champion("driving")
    named = msgspec.structs.replace(driving.metadata, action_names=("$\\nosuch$", "b"))
    assert plots(Champion(driving.network, named))["network"]._repr_png_().startswith(b"\x89PNG")


def test_the_landscapes_show_a_river_unless_told_otherwise():
    def rows_of_water(**arguments):
        figure = landscapes({"a": prepare_evaluation("river", None, arguments)}, seed=0)
        assert len(figure.axes) == 4 + 2  # and the two colour bars
        return (figure.axes[0].images[0].get_array() < 0).all(axis=1).sum()

    assert (rows_of_water(), rows_of_water(width=1)) == (2, 1)


@pytest.mark.parametrize(
    ("changes", "own"),
    [
        ({}, {"species"}),
        ({"search": "novelty"}, {"species", "novelty", "archive"}),
        (
            {"trainer": "cmaes", "search": "hybrid", "behaviour": lambda x: [x.speed.sum()]},
            {"novelty", "archive"},
        ),
        ({"trainer": "mapelites"}, {"archive", "coverage"}),
        (
            {"trainer": "mapelites", "behaviour": lambda x: x.speed.sum(axis=0)},
            {"archive", "coverage"},
        ),
    ],
)
def test_a_run_with_no_folder_has_its_history_and_plots_while_its_champion_lives(changes, own):
    champion = train(TRACK1, **BRIEF | changes)
    assert champion.history["generation"].tolist() == list(range(6))
    figures = plots(champion)
    assert figures.keys() == {"returns", "network"} | own
    assert (
        figures["returns"].axes[0].lines[0].get_ydata() == champion.history["best_return"]
    ).all()
    if "species" in own:
        assert "species 1" in [text.get_text() for text in figures["species"].legends[0].texts]
    if "coverage" in own:
        assert (
            figures["archive"].axes[0].images[0].get_array().max()
            == champion.history["best_return"].max()
        )
    folder = champion.folder
    del champion
    gc.collect()
    assert not folder.exists()


@pytest.mark.parametrize(("format", "start"), [("svg", b"<?xml"), ("pdf", b"%PDF")])
def test_the_command_writes_other_formats_and_replaces_only_its_own(
    command, tmp_path, format, start
):
    for _ in range(2):
        command(f"trainers.plot driving --format {format}")
    assert (tmp_path / f"network.{format}").read_bytes().startswith(start)
    (tmp_path / f"network.{format}").write_text("mine")
    assert "we did not write it" in command(f"trainers.plot driving --format {format}", fails=True)


def test_a_replay_is_the_episode_that_score_plays():
    task = {"env": TRACK1, "env_args": {"seconds": 2, "reward": "dense"}, "seed": 4, "episodes": 1}
    video = replay("driving", **task)
    assert video.returns == pytest.approx(score("driving", **task).returns)
    assert video.mp4[4:8] == b"ftyp"
    assert video._repr_html_().startswith("<video")
