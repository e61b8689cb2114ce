"""`python -m trainers.hyperneat.pictures RUN`: look inside an evolved substrate."""

from pathlib import Path

import tyro

from inputcheck.flags import EnvArgs, parse_pairs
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
    """
    from inputcheck.marks import check_ours
    from trainers.evaluation import prepare_evaluation
    from trainers.runs.files import replace_file
    from trainers.viz.plots import network_png, png
    from trainers.viz.substrate import landscapes, weight_pattern

    evaluation = prepare_evaluation(policy, env, parse_pairs(env_arg), "agent")
    if evaluation.champion is None or not evaluation.champion.encoding.paints:
        raise ValueError(f"{policy} is not a HyperNEAT champion")
    evaluations = {"evolved": evaluation}
    if beside:
        evaluations[beside] = prepare_evaluation(
            beside, evaluation.spec.env, evaluation.spec.args, "agent"
        )
    files = {
        "cppn.png": network_png(evaluation.champion),
        "weights.png": png(weight_pattern(evaluation, cell)),
        "landscapes.png": png(landscapes(evaluations, seed)),
    }
    folder = out or Path(policy if Path(policy).is_dir() else ".")
    if folder != Path(policy):  # in a run's folder, these names are ours
        for name in files:
            check_ours(folder / name)
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        replace_file(folder / name, content)
        print(f"Saved {folder / name}")


if __name__ == "__main__":
    run(lambda: tyro.cli(pictures, prog="python -m trainers.hyperneat.pictures"))
