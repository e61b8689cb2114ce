"""The manual's examples run, and the Python API explains itself."""

import pydoc
import re
import subprocess
import sys
from importlib.metadata import version

import gymnasium as gym
import nbclient
import nbformat
import pettingzoo
import pytest

import envs
import hyperneat
import riverworld
import trainers
from envs.registry import TASKS
from trainers.training import Changes

CHECKS_ON_EXTENDING = """
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import parallel_api_test

assert careful.network[:2] == (8, 2) and score(careful, together).env_args == {"seconds": 20}
assert score(careful, together, env_args={"speed_cost": 1}).mean_return < -100
check_env(single)
parallel_api_test(team)
assert (batch.reset(seed=3)[0][1] == gym.make("Homing", agents=4).reset(seed=4)[0]).all()
assert score(homing).mean_return > 0.9
assert {node.activation for node in smooth.network.nodes} == {"swish", "tanh"}
assert explorer.metadata.validation_return > 0.1
whole = train("CartPole-v1", trainer=CrossEntropy, generations=8, **options | {"out": "runs/whole"})
assert whole.network == pole.network and score(pole).mean_return > 475
"""


@pytest.mark.parametrize(
    ("page", "checks"),
    [
        ("docs/extending.md", CHECKS_ON_EXTENDING),
        ("docs/trainers.md", "assert action in (0, 1)"),
        ("docs/optimisers.md", "assert score(pole).mean_return > 475"),
        ("docs/rl.md", "assert state in batch.state_space and each_car[1].shape == (64, 3)"),
        ("docs/neat.md", "assert weights.shape == (400, 400) and outputs.any()"),
        ("docs/tutorial.md", "assert not env.agents"),
        ("README.md", "assert len(team.possible_agents) == 3"),
    ],
    ids=lambda text: text if text.endswith(".md") else "",
)
def test_a_pages_python_runs(page, checks, pytestconfig, tmp_path):
    text = (pytestconfig.rootpath / page).read_text(encoding="utf-8")
    blocks = re.findall(r"```python\n(.*?)```", text, re.DOTALL)
    (tmp_path / "page.py").write_text("\n".join([*blocks, checks]))
    done = subprocess.run([sys.executable, "page.py"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "TrainerWarning" not in done.stderr


@pytest.mark.parametrize("page", ["files", "junctions", "tutorial"])
def test_a_pages_tracks_can_be_driven(page, pytestconfig, tmp_path):
    text = (pytestconfig.rootpath / f"docs/{page}.md").read_text(encoding="utf-8")
    tracks = [x for x in re.findall(r"```toml\n(.*?)```", text, re.DOTALL) if "[[route]]" in x]
    assert tracks
    for track in tracks:
        (tmp_path / "track.toml").write_text(track)
        _, info = gym.make("CollectiveDrive-Custom", track=tmp_path / "track.toml").reset()
        assert info["active"].all()


@pytest.mark.parametrize("package", [envs, hyperneat, riverworld, trainers])
def test_dir_and_help_show_every_public_name(package):
    shown = pydoc.render_doc(package, renderer=pydoc.plaintext)
    for name in set(package.__all__) - {"__version__"}:
        assert name in dir(package)
        assert re.search(rf"^    (class )?{name}\b", shown, re.MULTILINE)


def test_the_version_is_the_distributions():
    assert envs.__version__ == trainers.__version__ == version("roads-and-rivers")


def test_train_names_every_setting():
    assert {*Changes.__annotations__, "optimiser", "protocol"} == {
        *trainers.Settings.__struct_fields__
    }


@pytest.mark.parametrize("name", [name for name in TASKS if "Custom" not in name])
def test_help_gives_an_environments_rules_and_every_argument(name):
    for env in (gym.make(name), gym.make_vec(name), pettingzoo.make("parallel", name)):
        shown = pydoc.render_doc(env)
        for heading in ("Observations", "Actions", "Rewards", "Start", "End"):
            assert f"{heading}:" in shown
        for argument in env.simulation.arguments.__struct_fields__:
            assert f" {argument}=" in shown


def test_the_example_notebook_runs_and_shows_its_pictures(pytestconfig, tmp_path):
    notebook = nbformat.read(pytestconfig.rootpath / "examples/notebook.ipynb", as_version=4)
    nbclient.execute(notebook, cwd=tmp_path)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    pages = "".join(output.get("data", {}).get("text/html", "") for output in outputs)
    printed = "".join(output.get("text", "") for output in outputs)
    assert (pages.count("<img"), pages.count("<video")) == (3, 1)
    assert any("image/png" in output.get("data", {}) for output in outputs)
    assert "20/20" in printed
    assert "Warning" not in printed
    assert trainers.load_champion(tmp_path / "runs/expert.json").metadata.validation_return >= 0.9


def test_novelty_search_solves_the_example_maze_and_objective_search_is_trapped(
    pytestconfig, monkeypatch
):
    monkeypatch.syspath_prepend(pytestconfig.rootpath / "examples")
    settings = {"episodes": 1, "validation_episodes": 1, "target": 1}
    novelty = trainers.train(
        "maze:Maze", search="novelty", behaviour="maze:destination", **settings
    )
    objective = trainers.train("maze:Maze", generations=len(novelty.history), **settings)
    assert objective.metadata.validation_return < novelty.metadata.validation_return == 1
