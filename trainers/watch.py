"""`python -m trainers.watch RUN`."""

from pathlib import Path
from typing import Literal

import tyro

from inputcheck.flags import EnvArgs, Repeated, parse_pairs
from trainers.cli.command import run


def watch(
    policy: str = "collective",
    /,
    env: str | None = None,
    env_arg: EnvArgs = (),
    video: Path | None = None,
    elite: int | None = None,
    add_activation: Repeated = (),
    episodes: int = 1,
    seed: int = 0,
    per: Literal["agent", "team"] = "agent",
) -> None:
    """Watch a policy play, with its network beside it.

    Args:
        policy: A run's folder, a champion's file, a shipped champion's name, or
            module:callable.
        env: The environment; by default the task that the champion trained on.
        env_arg: An argument of the environment, such as cars=5. May be repeated.
        video: Save a .gif or .mp4 instead of opening a window.
        elite: Of a MAP-Elites run, the elite to play, by its number in elites.csv.
        add_activation: module:callable, for an activation of your own that the champion uses.
        episodes: How many to play.
        seed: The first episode's seed.
        per: Whether module:callable takes one agent's observation or the whole team's.
    """
    from trainers.evaluation import describe_task, prepare_evaluation
    from trainers.own_activations import add_named
    from trainers.rollouts.seeds import evaluation_seeds
    from trainers.runs.champion import load_champion
    from trainers.viz.episodes import EpisodeRenderer, show_in_window
    from trainers.viz.video import save_video

    add_named(add_activation)
    evaluation = prepare_evaluation(
        policy if elite is None else load_champion(policy, elite=elite),
        env,
        parse_pairs(env_arg),
        per,
    )
    renderer = EpisodeRenderer(evaluation, evaluation_seeds(seed, episodes))
    print(f"Playing {describe_task(renderer.title, evaluation.spec.args)}")
    for note in evaluation.notes:
        print(f"Note: {note}")
    if video is None:
        show_in_window(renderer)
    else:
        save_video(renderer, renderer.fps, video)
        print(f"Saved {video}")
    for total in renderer.returns:
        print(f"Return {total:.3f}")


if __name__ == "__main__":
    run(lambda: tyro.cli(watch, prog="python -m trainers.watch"))
