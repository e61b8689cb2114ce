"""`python -m envs list | draw ID | save ID | play ID`."""

import sys
from collections.abc import Callable
from pathlib import Path

import gymnasium as gym
import numpy as np
import tyro

from envs.registry import TASKS, find_task, simulate
from inputcheck.flags import EnvArgs, parse_pairs
from inputcheck.marks import MARK, check_ours


def list_ids() -> None:
    """List every id."""
    for name, task in TASKS.items():
        print(f"{name:32}{task.summary}")


def draw(id: str, /, out: Path | None = None, seed: int = 0, env_arg: EnvArgs = ()) -> None:
    """Save a picture of a whole world.

    Args:
        id: An id from `list`.
        out: The picture's file; ID.png unless given.
        seed: The reset's seed.
        env_arg: An argument of the environment, such as cars=5. May be repeated.
    """
    from PIL import Image, PngImagePlugin

    simulation = simulate(id, 1, parse_pairs(env_arg))
    simulation.reset(np.zeros(1, np.int64), [seed])
    out = out or Path(f"{id}.png")
    check_ours(out)
    text = PngImagePlugin.PngInfo()
    text.add_text("Software", MARK)
    Image.fromarray(simulation.overview(0)).save(out, pnginfo=text, comment=MARK)
    print(f"Saved {out}")


def save(id: str, /, out: Path | None = None, seed: int = 0, env_arg: EnvArgs = ()) -> None:
    """Save a driving id's track as a file, to edit and to play as CollectiveDrive-Custom.

    Args:
        id: An id from `list`.
        out: A new file; ID-SEED.toml unless given.
        seed: The reset's seed.
        env_arg: An argument of the environment, such as cars=5. May be repeated.
    """
    simulation = simulate(id, 1, parse_pairs(env_arg))
    simulation.reset(np.zeros(1, np.int64), [seed])
    text, out = simulation.track_file(0), out or Path(f"{id}-{seed}.toml")
    with out.open("x", encoding="utf-8") as file:
        file.write(text)
    print(f"Saved {out}")


def play(id: str, /, seed: int | None = None, env_arg: EnvArgs = ()) -> None:
    """Control every agent from the keyboard.

    Args:
        id: An id from `list`.
        seed: The first episode's seed.
        env_arg: An argument of the environment, such as cars=1. May be repeated.
    """
    import pygame

    arguments = parse_pairs(env_arg)
    arguments["render_mode"] = "human"
    with gym.make(find_task(id).name, **arguments) as env:
        simulation = env.get_wrapper_attr("simulation")
        if not simulation.keys_help:
            raise ValueError(f"{id} takes a network's output, not keys; play RiverCrossing")
        print(f"{simulation.keys_help} R starts again and Esc quits.")
        env.reset(seed=seed)
        if pygame.display.get_driver() == "offscreen":
            raise ValueError("there is no screen here to play on")
        held: set[str] = set()
        total = 0.0
        while "escape" not in (pressed := _read_keys(held)):
            action, ended = simulation.action_for_keys(held | pressed, pressed), "r" in pressed
            if action is None:
                env.render()
            else:
                actions = np.reshape([action] * simulation.agents, env.action_space.shape or ())
                _, reward, terminated, truncated, _ = env.step(actions)
                total, ended = total + float(reward), ended or terminated or truncated
            if ended:
                print(f"Return {total:.2f}", flush=True)
                env.reset()
                total = 0.0


def _read_keys(held: set[str]) -> set[str]:
    """Update `held`, and give the keys that went down. Closing the window counts as Esc."""
    import pygame

    pressed = set()
    for event in pygame.event.get():
        if event.type == pygame.QUIT:
            pressed.add("escape")
        elif event.type == pygame.KEYDOWN:
            pressed.add(pygame.key.name(event.key))
            held.add(pygame.key.name(event.key))
        elif event.type == pygame.KEYUP:
            held.discard(pygame.key.name(event.key))
    return pressed


def main() -> None:
    """Run the command."""
    try:
        commands: dict[str, Callable[..., None]] = {
            "list": list_ids,
            "draw": draw,
            "save": save,
            "play": play,
        }
        tyro.extras.subcommand_cli_from_dict(commands, prog="python -m envs")
    except (ValueError, OSError) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
