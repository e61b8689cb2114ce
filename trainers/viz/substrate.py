"""Figures of what a substrate computes."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from scipy.stats import rankdata

from hyperneat import PaintedBatch
from jitcore.arrays import FloatArray
from trainers.evaluation import Evaluation

MOMENTS = 2  # of an episode: on the river, seeking a stone and then carrying it


def weight_pattern(evaluation: Evaluation, cell: tuple[int, ...]) -> Figure:
    """The weights into one output, each at its source's coordinates."""
    assert evaluation.champion is not None
    substrate, team = evaluation.champion.metadata.substrate, evaluation.survey.team
    assert substrate is not None
    shape = team.output_shape
    cell = cell or tuple(side // 2 for side in shape)
    if len(cell) != len(shape) or not all(0 <= i < n for i, n in zip(cell, shape, strict=False)):
        raise ValueError(f"--cell {' '.join(map(str, cell))} is not in outputs of shape {shape}")
    *_, sources, targets = substrate.layers(team.input_shape, shape)
    target = np.ravel_multi_index(cell, shape)
    painted = PaintedBatch([evaluation.champion.network], substrate, team.input_shape, shape)
    weights = painted.weights(depth=-1)[: len(sources), target]

    figure = Figure((5.6, 4.6), layout="constrained")
    axes, reach = figure.subplots(), np.abs(weights).max() or 1
    style: dict[str, Any] = {"marker": "s", "cmap": "RdBu_r", "vmin": -reach, "vmax": reach}
    dots = axes.scatter(
        sources[:, 0], sources[:, 1], c=weights, s=min(62_000 / len(sources), 900), **style
    )
    axes.plot(*targets[target], "k+", markersize=12)
    axes.set(title=f"Weights into output {cell} (+)", xlabel="x", ylabel="y", aspect="equal")
    axes.set(xlim=(-1.1, 1.1), ylim=(1.1, -1.1))
    figure.colorbar(dots)
    return figure


def landscapes(evaluations: Mapping[str, Evaluation], seed: int) -> Figure:
    """Each policy's output for the same observations, as the first of them plays one world."""
    adapter = next(iter(evaluations.values())).spec.adapter()
    team, acting = adapter.team, np.ones(adapter.team.agents, bool)
    actors = {name: each.actor(adapter) for name, each in evaluations.items()}
    figure = Figure((3.2 * (len(actors) + 1), 3.3 * MOMENTS), layout="constrained")
    observations, _ = adapter.reset(seed)
    done = False
    for step, row in enumerate(figure.subplots(MOMENTS, len(actors) + 1, squeeze=False)):
        for axes in row:
            axes.set_axis_off()
        if done:
            continue
        row[0].imshow(_as_plane(observations[0], team.input_shape), cmap="RdBu_r", vmin=-1, vmax=1)
        row[0].set_title(f"observation at step {step}")
        actions = [actor(observations, acting, adapter.masks) for actor in actors.values()]
        for axes, name, action in zip(row[1:], actors, actions, strict=True):
            axes.imshow(_as_plane(rankdata(action[0], "dense"), team.action_space.shape or ()))
            axes.set_title(f"{name}, by rank", parse_math=False)
        observations, _, done, _ = adapter.step(actions[0])
    return figure


def _as_plane(values: FloatArray, shape: tuple[int, ...]) -> FloatArray:
    return values.reshape(shape[0] if len(shape) > 1 else 1, -1)
