"""`python -m trainers.evaluate RUN`."""

from json import dumps
from typing import Literal

import tyro

from inputcheck.flags import EnvArgs, Repeated, parse_pairs
from inputcheck.values import plain
from trainers.cli.command import run
from trainers.notices import collected_notices


def evaluate(
    policy: str,
    /,
    env: str | None = None,
    env_arg: EnvArgs = (),
    elite: int | None = None,
    add_activation: Repeated = (),
    episodes: int = 100,
    seed: int = 0,
    per: Literal["agent", "team"] = "agent",
    workers: int | None = None,
    side_by_side: bool = False,
    json: bool = False,
) -> None:
    """Score a policy on episodes that no training or validation has seen.

    Args:
        policy: A run's folder, a champion's file, a shipped champion's name, or
            module:callable.
        env: The environment; by default the task that the champion trained on.
        env_arg: An argument of the environment, such as cars=5. May be repeated.
        elite: Of a MAP-Elites run, the elite to play, by its number in elites.csv.
        add_activation: module:callable, for an activation of your own that the champion uses.
        episodes: How many to play.
        seed: The first episode's seed.
        per: Whether module:callable takes one agent's observation or the whole team's.
        workers: Cores to use; all by default.
        side_by_side: Play module:callable's episodes in one batch. That is quicker, and right only
            if it keeps no memory between calls.
        json: Print one JSON object.
    """
    from trainers.evaluation import describe_task
    from trainers.intervals import FEWEST_FOR_A_CUT
    from trainers.own_activations import add_named
    from trainers.runs.champion import load_champion
    from trainers.scoring import score

    add_named(add_activation)
    with collected_notices() as notices:
        result = score(
            policy if elite is None else load_champion(policy, elite=elite),
            env,
            env_args=parse_pairs(env_arg),
            episodes=episodes,
            seed=seed,
            per=per,
            workers=workers,
            side_by_side=side_by_side,
        )
    notes = [*result.notes, *notices]
    if json:
        report = {
            "env": result.env,
            "env_args": plain(result.env_args),
            "notes": notes,
            "episodes": episodes,
            "seed": seed,
            "mean_return": result.mean_return,
            "interval_95": result.interval,
            "mean_last_info": {key: float(x.mean()) for key, x in result.last_info.items()},
        }
        print(dumps(report))
        return
    spread = ""
    if result.interval:
        kind = "95% interval" if episodes >= FEWEST_FOR_A_CUT else "about"
        spread = " ({} {:.4f} to {:.4f})".format(kind, *result.interval)
    print(f"{result.env}: mean return {result.mean_return:.4f}{spread} in {episodes} episodes")
    if result.last_info:
        means = (f"{key} {values.mean():.4g}" for key, values in result.last_info.items())
        print(f"At an episode's end, on average: {', '.join(means)}")
    print(f"Played {describe_task(result.env, result.env_args)}")
    for note in notes:
        print(f"Note: {note}")


if __name__ == "__main__":
    run(lambda: tyro.cli(evaluate, prog="python -m trainers.evaluate"))
