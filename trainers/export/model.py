"""A whole champion as an ONNX model: its scaling, its network or substrate, and its actions."""

import math
from pathlib import Path

import numpy as np
from gymnasium import spaces

from hyperneat import PaintedBatch, Substrate
from hyperneat.simd.elementary import TANH_LIMIT
from inputcheck.marks import check_ours
from trainers.export.graph import Graph, Tensor
from trainers.export.networks import run_network
from trainers.rollouts.team import Team
from trainers.runs.champion import Champion, load_champion
from trainers.runs.files import replace_file


def export_onnx(champion: Champion | str | Path, path: str | Path) -> str:
    """Write a model that maps one agent's `observations`, (batch, values), to its `actions`.

    A recurrent champion also takes `memory`, which is zeros as an episode starts and then the
    `next_memory` of the step before. One whose action mask is in `info` takes `action_mask`.

    Args:
        champion: Itself, its run, its file or a shipped name.
        path: The .onnx file. Only an earlier export is replaced.

    Returns:
        The model's inputs and outputs, as text.

    Raises:
        ValueError: If the champion has an activation of your own, or `path` is another file.
    """
    champion = champion if isinstance(champion, Champion) else load_champion(champion)
    graph, metadata, team = Graph(), champion.metadata, champion.team
    values = math.prod(team.input_shape)
    inputs = observations = graph.input("observations", np.float32, [values])
    if scaling := metadata.scaling:
        centred = graph.op("Sub", observations, np.array(scaling.centre, np.float32))
        inputs = graph.op("Div", centred, np.array(scaling.spread, np.float32))

    if substrate := metadata.substrate:
        outputs = _run_substrate(graph, champion, substrate, inputs)
    else:
        outputs = run_network(graph, champion.network, inputs, values)
    if metadata.masked:
        legal = _mask(graph, team, observations, metadata.mask_offset)
        outputs = graph.op("Where", legal, outputs, np.float32(-np.inf))

    is_raw = substrate is not None and substrate.raw_actions
    actions = outputs if is_raw else _actions(graph, team, outputs)
    dtype = np.float32 if is_raw else np.dtype(metadata.actions.dtype)
    graph.output("actions", actions, dtype, team.action_space.shape or ())

    check_ours(path := Path(path))
    path.parent.mkdir(parents=True, exist_ok=True)
    replace_file(path, graph.to_bytes(f"A policy for one agent of {metadata.env}"))
    return graph.summary()


def _run_substrate(
    graph: Graph, champion: Champion, substrate: Substrate, inputs: Tensor
) -> Tensor:
    """The weights are painted now, so the model holds no CPPN."""
    team = champion.team
    painted = PaintedBatch([champion.network], substrate, team.input_shape, team.output_shape)
    signals = graph.op("Relu", inputs) if substrate.positive_only else inputs
    if substrate.split_signs:
        parts = graph.op("Relu", inputs), graph.op("Min", inputs, np.float32(0))
        signals = graph.op("Concat", *parts, axis=1)
    for depth in range(substrate.depth):
        if substrate.bias_at:
            signals = graph.op("Pad", signals, [0, 0, 0, 1], np.float32(1))
        signals = graph.op("MatMul", signals, painted.weights(depth=depth))
        if substrate.rectify:
            signals = graph.op("Relu", signals)
        if substrate.squash or depth < substrate.depth - 1:
            half, limit = graph.op("Mul", signals, np.float32(0.5)), np.float32(TANH_LIMIT)
            signals = graph.op("Tanh", graph.op("Clip", half, -limit, limit))  # so ties stay ties
    if substrate.input_gain:
        signals = graph.op(
            "Add", signals, graph.op("Mul", inputs, np.float32(substrate.input_gain))
        )
    if isinstance(team.action_space, spaces.Box) and not substrate.raw_actions:
        signals = graph.op("Clip", signals, np.float32(-1), np.float32(1))
    return signals


def _mask(graph: Graph, team: Team, observations: Tensor, offset: int | None) -> Tensor:
    choices = math.prod(team.output_shape)
    if offset is None:
        return graph.input("action_mask", np.bool_, [choices])
    return graph.cast(graph.columns(observations, range(offset, offset + choices)), np.bool_)


def _actions(graph: Graph, team: Team, outputs: Tensor) -> Tensor:
    """`Team.actions`, space for space."""
    space = team.action_space
    if isinstance(space, spaces.Box):
        if team.centre_and_reach is None:
            return outputs
        centre, reach = team.centre_and_reach
        values = graph.op("Add", graph.op("Mul", graph.cast(outputs, np.float64), reach), centre)
        values = graph.op("Max", values, space.low.ravel().astype(float))
        values = graph.op("Min", values, space.high.ravel().astype(float))
        return values if space.dtype.kind == "f" else graph.op("Round", values)
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        ends = np.cumsum(space.n if isinstance(space, spaces.Discrete) else space.nvec).tolist()
        parts = [graph.columns(outputs, range(*x)) for x in zip([0, *ends], ends, strict=False)]
        choices = graph.join(*(graph.op("ArgMax", part, axis=1) for part in parts))
        return graph.op("Add", choices, np.ravel(space.start).astype(np.int64))
    return graph.op("Greater", outputs, np.float32(0))
