"""Run the substrates that many CPPNs have painted."""

import math
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from hyperneat.networks.flat import Flat, flatten
from hyperneat.networks.network import Network
from hyperneat.simd.elementary import at_least, tanh
from hyperneat.simd.lanes import WIDTH, load, store
from hyperneat.substrates.painting import Painter, Term, WeightOptions, Workspace, paint
from hyperneat.substrates.queries import Queries, build_queries
from hyperneat.substrates.substrate import Shape, Substrate
from inputcheck.values import checked
from jitcore.arrays import BoolArray, Float32Array, Int64Array, UInt32Array
from jitcore.bits import lowest_bit
from jitcore.compiler import helper, kernel
from jitcore.records import records

_LINE_BYTES = 64
_MARKS = 48  # sources whose signals are tested at once
_Painted = tuple[Float32Array, Float32Array]  # a layer's weights and scales


class _Layer(NamedTuple):
    """The weights into one layer, for every CPPN, and how that layer is fed."""

    weights: Float32Array  # (cppns, sources, targets); any bias node is the last source
    scales: Float32Array  # (cppns, targets), which multiply them
    outputs: Float32Array  # (rows, targets)
    owners: Int64Array  # (rows,) the CPPN that drives each
    live: UInt32Array  # (sources,) room to list the sources that carry a signal
    positive_only: bool
    rectify: bool
    squash: bool
    input_gain: float


class PaintedBatch:
    """Paint a substrate with each of many CPPNs, and run them all in one call.

    Args:
        cppns: Feed-forward networks with the substrate's `cppn_inputs` and `cppn_outputs`. Equal
            ones are painted once.
        substrate: The layers, and how a CPPN's output becomes a weight.
        input_shape: The shape of one agent's observation.
        output_shape: The shape of its outputs.
        copies: How many rows each CPPN drives: CPPN `i` has rows `i * copies` onwards.

    Raises:
        ValueError: If a CPPN or the shapes do not fit the substrate.

    Example:
        >>> painted = PaintedBatch([cppn], Substrate(), (20, 20), (20, 20))
        >>> painted.weights().shape
        (400, 400)
    """

    def __init__(
        self,
        cppns: Sequence[Network],
        substrate: Substrate,
        input_shape: Shape,
        output_shape: Shape,
        copies: int = 1,
    ) -> None:
        all_queries = _queries(substrate, tuple(input_shape), tuple(output_shape))
        distinct: dict[Network, int] = {}
        owners = np.repeat([distinct.setdefault(cppn, len(distinct)) for cppn in cppns], copies)
        for cppn in distinct:
            _check(cppn, substrate)
        flat, slots = flatten(list(distinct))
        self._shape = len(owners), math.prod(input_shape)
        self._split_signs = substrate.split_signs
        self._layers = []
        for depth, queries in enumerate(all_queries):
            weights, scales = _painted(substrate, queries, flat, slots, depth)
            if substrate.split_signs and depth == 0:
                negative = _painted(substrate, queries, flat, slots, substrate.depth)
                weights, scales = _joined((weights, scales), negative, self._shape[1])
            is_last = depth == substrate.depth - 1
            layer = _Layer(
                weights=weights,
                scales=scales,
                outputs=_aligned(len(owners), scales.shape[1]),
                owners=owners,
                live=np.zeros(weights.shape[1], np.uint32),
                positive_only=substrate.positive_only and depth == 0,
                rectify=substrate.rectify,
                squash=substrate.squash or not is_last,
                input_gain=float(substrate.input_gain if is_last else 0),
            )
            layer.outputs[:] = 0
            self._layers.append(layer)

    def weights(self, row: int = 0, depth: int = 0) -> Float32Array:
        """The (sources, targets) weights out of layer `depth`; any bias node is the last source.

        With `split_signs` the inputs are sources twice: as positive, and then as negative.
        """
        layer = self._layers[depth]
        return np.asarray(layer.weights[layer.owners[row]] * layer.scales[layer.owners[row]])

    def __call__(self, inputs: Float32Array, acting: BoolArray) -> Float32Array:
        """Map (rows, values) inputs to outputs, for the rows where `acting` is true.

        The next call overwrites the result.
        """
        if inputs.shape != self._shape or len(acting) != self._shape[0]:
            raise ValueError(f"expected inputs of shape {self._shape}, got {inputs.shape}")
        signals = np.hstack([inputs.clip(0), inputs.clip(None, 0)]) if self._split_signs else inputs
        for layer in self._layers:
            _feed(layer, acting, signals, inputs)
            signals = layer.outputs
        return signals


def _check(cppn: Network, substrate: Substrate) -> None:
    expected = substrate.cppn_inputs, substrate.cppn_outputs
    if (cppn.inputs, cppn.outputs) != expected:
        raise ValueError(f"expected a CPPN with (inputs, outputs) {expected}, got {cppn[:2]}")
    if cppn.recurrent or any(node.aggregation != "sum" for node in cppn.nodes):
        raise ValueError("a CPPN must be feed-forward, with sum as its only aggregation")


@lru_cache(maxsize=8)
def _queries(substrate: Substrate, input_shape: Shape, output_shape: Shape) -> list[Queries]:
    checked(substrate, Substrate, "substrate")  # one that was built by hand has had no check
    bias = np.reshape(substrate.bias_at or (), (-1, 2))
    return [
        build_queries(substrate, np.concatenate([sources, bias]), targets)
        for sources, targets in pairwise(substrate.layers(input_shape, output_shape))
    ]


def _painted(
    substrate: Substrate, queries: Queries, flat: Flat, slots: int, output: int
) -> _Painted:
    """What one output of each CPPN paints."""
    cppns, targets = len(flat.starts) - 1, queries.by_target.shape[1]
    painted = _aligned(cppns, queries.by_source.shape[1], targets), _aligned(cppns, targets)
    paint(flat, _painter(substrate, queries, flat, slots, output), *painted)
    return painted


def _joined(positive: _Painted, negative: _Painted, inputs: int) -> _Painted:
    """One layer with each input as two sources. A bias node keeps its first weights."""
    first, second = (weights * scales[:, None] for weights, scales in (positive, negative))
    parts = first[:, :inputs], second[:, :inputs], first[:, inputs:]
    return np.concatenate(parts, axis=1), np.ones_like(positive[1])


def _painter(
    substrate: Substrate, queries: Queries, flat: Flat, slots: int, output: int
) -> Painter:
    inputs = substrate.cppn_inputs
    by_source = _aligned(slots, queries.by_source.shape[1])
    by_target = _aligned(slots, queries.by_target.shape[1])
    depends = np.zeros(slots, np.uint32)
    by_source[:inputs], by_source[inputs:] = queries.by_source, 0
    by_target[:inputs], by_target[inputs:] = queries.by_target, 0
    depends[:inputs] = queries.depends
    return Painter(
        queries=queries._replace(by_source=by_source, by_target=by_target, depends=depends),
        distance_slot=inputs - 2,  # just before the bias
        output_slot=inputs + output,
        options=WeightOptions(*(float(getattr(substrate, key)) for key in WeightOptions._fields)),
        workspace=Workspace(
            values=_aligned(int(queries.planes.max()) + 1, slots, WIDTH),
            terms=records(Term, len(flat.links)),
            ends=np.empty(slots, np.uint32),
            queue=np.empty(slots, np.uint32),
        ),
    )


def _aligned(*shape: int) -> Float32Array:
    """An empty array that starts on a cache line, so that no vector load straddles two."""
    size = math.prod(shape)
    spare = np.empty(size + _LINE_BYTES // 4, np.float32)
    start = -spare.ctypes.data % _LINE_BYTES // 4
    return spare[start : start + size].reshape(shape)


@kernel
def _feed(layer: _Layer, acting: BoolArray, signals: Float32Array, inputs: Float32Array) -> None:
    """Fill a layer's outputs from the `signals` of the layer before."""
    gain = np.float32(layer.input_gain)
    for row in range(len(layer.owners)):
        if not acting[row]:
            continue
        weights, scale = layer.weights[layer.owners[row]], layer.scales[layer.owners[row]]
        outputs = layer.outputs[row]
        _weighted_sums(layer, weights, signals[row], outputs)
        has_bias = len(weights) > signals.shape[1]
        for start in range(0, len(outputs), WIDTH):
            total = load(outputs[start:])
            if has_bias:
                total += load(weights[signals.shape[1], start:])
            total *= load(scale[start:])
            if layer.rectify:
                total = at_least(total, 0)
            store(outputs[start:], tanh(total * 0.5) if layer.squash else total)
        if gain:
            for i in range(len(outputs)):
                outputs[i] += gain * inputs[row, i]


@helper
def _weighted_sums(
    layer: _Layer, weights: Float32Array, signals: Float32Array, sums: Float32Array
) -> None:
    live, count = layer.live, 0
    least = np.float32(-np.inf if layer.positive_only else 0)
    for first in range(0, len(signals), _MARKS):  # most of a map is 0
        block, marks = signals[first : first + _MARKS], 0
        for i in range(len(block)):
            marks |= int((block[i] > 0) | (block[i] < least)) << i
        while marks:
            live[count], count = first + lowest_bit(marks), count + 1
            marks &= marks - 1
    for i in range(len(sums)):
        sums[i] = 0
    for k in range(0, count, 2):  # two sources a pass, to halve the traffic through `sums`
        one, other = live[k], live[min(k + 1, count - 1)]
        one_signal = signals[one]
        other_signal = signals[other] if k + 1 < count else np.float32(0)
        for i in range(len(sums)):
            sums[i] += one_signal * weights[one, i] + other_signal * weights[other, i]
