"""`python -m trainers.evaluate RUN`."""

from json import dumps
from typing import Literal

import tyro

from trainers.cli.command import EnvArgs, run
from trainers.reading import parse_pairs


def evaluate(
    policy: str,
    /,
    env: str | None = None,
    env_arg: EnvArgs = (),
    episodes: int = 100,
    seed: int = 0,
    per: Literal["agent", "team"] = "agent",
    workers: int | None = None,
    json: bool = False,
) -> None:
    """Score a policy on episodes that no training or validation has seen.

    Args:
        policy: A run's folder, a champion's file, a shipped champion (driving or river), or
            module:callable.
        env: The environment; by default the champion's own.
        env_arg: An argument of the environment, such as cars=5. May be repeated.
        episodes: How many to play.
        seed: The first episode's seed.
        per: Whether module:callable takes one agent's observation or the whole team's.
        workers: Cores to use; all by default.
        json: Print one JSON object.
    """
    from trainers.scoring import score

    args = parse_pairs(env_arg)
    result = score(
        policy, env, env_args=args, episodes=episodes, seed=seed, per=per, workers=workers
    )
    if json:
        report = {
            "env": result.env,
            "episodes": episodes,
            "seed": seed,
            "mean_return": result.mean_return,
            "interval_95": result.interval,
            "mean_last_info": {key: float(x.mean()) for key, x in result.last_info.items()},
        }
        print(dumps(report))
        return
    interval = (
        " (95% interval {:.4f} to {:.4f})".format(*result.interval) if result.interval else ""
    )
    print(f"{result.env}: mean return {result.mean_return:.4f}{interval} in {episodes} episodes")


if __name__ == "__main__":
    run(lambda: tyro.cli(evaluate, prog="python -m trainers.evaluate"))
