"""`python -m trainers.hyperneat.pictures RUN`: look inside an evolved substrate."""

from pathlib import Path
from typing import Literal

import tyro

from inputcheck.flags import EnvArgs, Repeated, parse_pairs
from trainers.cli.command import run


def pictures(
    policy: str,
    /,
    cell: tuple[int, ...] = (),
    beside: str | None = None,
    env: str | None = None,
    env_arg: EnvArgs = (),
    seed: int = 0,
    out: Path | None = None,
    format: Literal["png", "svg", "pdf"] = "png",
    add_activation: Repeated = (),
) -> None:
    """Save the CPPN, the weights into one output, and the outputs in one world.

    Args:
        policy: A HyperNEAT run's folder, its champion's file, or the shipped champion, river.
        cell: The output whose weights to draw, as ROW COL on a grid; by default the middle one.
        beside: Another policy to draw on the same world, such as riverworld:shunt.
        env: The environment; by default the task that the champion trained on.
        env_arg: An argument of the environment, such as width=3. May be repeated.
        seed: The world's seed.
        out: The folder for the pictures; by default the run's, or else the current one.
        format: Of the files.
        add_activation: module:callable, for an activation of your own that the CPPN uses.
    """
    from trainers.evaluation import prepare_evaluation
    from trainers.own_activations import add_named
    from trainers.viz.figures import save_figures, styled
    from trainers.viz.network import network_figure
    from trainers.viz.substrate import landscapes, weight_pattern

    add_named(add_activation)
    evaluation = prepare_evaluation(policy, env, parse_pairs(env_arg), "agent")
    if evaluation.champion is None or not evaluation.champion.encoding.paints:
        raise ValueError(f"{policy} is not a HyperNEAT champion")
    evaluations = {"evolved": evaluation}
    if beside:
        evaluations[beside] = prepare_evaluation(
            beside, evaluation.spec.env, evaluation.spec.args, "agent"
        )
    with styled():
        figures = {
            "cppn": network_figure(evaluation.champion),
            "weights": weight_pattern(evaluation, cell),
            "landscapes": landscapes(evaluations, seed),
        }
    folder = out or Path(policy if Path(policy).is_dir() else ".")
    is_ours = folder == Path(policy) and format == "png"  # in a run's folder, these names are
    for path in save_figures(figures, folder, format, is_ours):
        print(f"Saved {path}")


if __name__ == "__main__":
    run(lambda: tyro.cli(pictures, prog="python -m trainers.hyperneat.pictures"))
