"""The commands, as a user runs them."""

import json
import signal
import subprocess
import sys
import time

import imageio.v3 as imageio
import pygame
import pytest
from run_files import contents

from envs.__main__ import play
from envs.registry import TASKS

TRAIN = "trainers.neat --env CollectiveDrive-Track1 --population 30 --validation-episodes 5"


def test_train_evaluate_and_watch(command, tmp_path):
    assert "Saved in" in command(f"{TRAIN} --generations 3 --env-arg cars=1 --out run")
    assert {path.name for path in tmp_path.glob("run/*.png")} == {
        "returns.png",
        "species.png",
        "network.png",
    }
    report = json.loads(command("trainers.evaluate run --episodes 9 --json"))
    assert report["episodes"] == 9
    assert report["interval_95"][0] <= report["mean_return"] <= report["interval_95"][1]
    command("trainers.watch run --env-arg seconds=1 --video a.gif")
    assert imageio.imread(tmp_path / "a.gif").shape[:3] == (11, 480, 1040)
    command("trainers.watch run --env-arg seconds=1 --video a.mp4")
    assert imageio.immeta(tmp_path / "a.mp4")["size"] == (1040, 480)
    assert "Return" in command("trainers.watch run --env-arg seconds=0.2")


def test_hyperneat_flags_and_pictures(command, tmp_path):
    train = "trainers.hyperneat --env RiverCrossing-Landscape --preset paper --population 20"
    command(f"{train} --generations 2 --episodes 1 --no-delta --out run")
    champion = json.loads((tmp_path / "run" / "champion.json").read_text())
    assert champion["topology"]["num_inputs"] == 5
    command("trainers.hyperneat.pictures run --cell 3 4 --beside riverworld:shunt")
    for name in ("cppn", "weights", "landscapes"):
        assert imageio.imread(tmp_path / "run" / f"{name}.png").std() > 5
    assert "mean return" in command("trainers.evaluate run --env-arg size=40 --episodes 2")


def test_real_signals_lose_nothing(command, tmp_path):
    train = f"{TRAIN} --generations 150 --episodes 1 --search hybrid --resume --out"
    command(f"{train} whole")
    history = tmp_path / "broken" / "history.csv"
    for stop, rows in ((signal.SIGKILL, 20), (signal.SIGINT, 50)):
        line = [sys.executable, "-m", *train.split(), "broken"]
        with subprocess.Popen(
            line,
            cwd=tmp_path,
            stderr=subprocess.PIPE,
            text=True,
            # A background job inherits an order to ignore Ctrl-C.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as process:
            while not history.exists() or history.read_text().count("\n") < rows:
                assert process.poll() is None
                time.sleep(0.005)
            process.send_signal(stop)
            message = process.communicate()[1]
        assert process.returncode != 0
    assert message.endswith("Stopped. Repeat the command with --resume to carry on.\n")
    assert "finish it with --resume" in command("trainers.evaluate broken", fails=True)
    command(f"{train} broken")
    assert contents(tmp_path / "broken") == contents(tmp_path / "whole")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("trainers.neat --env CollectiveDrive-Track5", "did you mean 'CollectiveDrive-Track1'"),
        (f"{TRAIN} --env-arg car=1", "did you mean 'cars'"),
        (f"{TRAIN} --env-arg cars", "takes KEY=VALUE"),
        (f"{TRAIN} --generation 3", "--generations"),
        ("trainers.evaluate nowhere", "no run folder"),
        ("trainers.watch riverworld:shunt", "needs --env"),
        ("envs draw RiverCrosing", "did you mean 'RiverCrossing'"),
        ("envs draw CollectiveDrive-Custom --env-arg track=none.toml", "none.toml"),
    ],
)
def test_mistakes_get_short_errors(command, line, message):
    assert message in command(line, fails=True)


def test_a_users_own_envs_folder_is_named(command, tmp_path):
    (tmp_path / "envs").mkdir()
    (tmp_path / "envs" / "__init__.py").touch()
    assert "hides the installed package" in command(TRAIN, fails=True)


def test_list_and_draw(command, tmp_path):
    assert [line.split()[0] for line in command("envs list").splitlines()] == list(TASKS)
    command("envs draw CollectiveDrive-Track4-Hard --env-arg cars=5")
    assert imageio.imread(tmp_path / "CollectiveDrive-Track4-Hard.png").std() > 10


def test_playing_the_river_from_the_keyboard(monkeypatch, capsys):
    keys = iter([pygame.K_UP, pygame.K_w, pygame.K_e, pygame.K_ESCAPE])
    monkeypatch.setattr(pygame.event, "get", lambda: [pygame.Event(pygame.KEYDOWN, key=next(keys))])
    play("RiverCrossing", env_arg=["layout=.R\n~~\no.\nA."])
    assert capsys.readouterr().out.endswith("Return 1.00\n")


@pytest.mark.parametrize(("name", "least"), [("driving", 0.6), ("river", 3.9)])
def test_the_shipped_champions_play_well(command, name, least):
    assert json.loads(command(f"trainers.evaluate {name} --json"))["mean_return"] > least


def test_only_the_box2d_engine_asks_for_box2d(command, tmp_path):
    (tmp_path / "Box2D.py").write_text("raise ImportError('not installed')")
    assert "mean return" in command("trainers.evaluate driving --episodes 1")
    line = "envs draw CollectiveDrive-Track1 --env-arg physics=box2d"
    assert 'pip install ".[box2d]"' in command(line, fails=True)
