"""Run the substrates that many CPPNs have painted."""

import math
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

import numpy as np

from hyperneat.networks.flat import flatten
from hyperneat.networks.network import Network
from hyperneat.simd.elementary import tanh
from hyperneat.simd.lanes import WIDTH, load, store
from hyperneat.substrates.painting import Finish, Room, Term, paint
from hyperneat.substrates.queries import F, Queries, build_queries
from hyperneat.substrates.substrate import Substrate
from jitcore.arrays import Array
from jitcore.compiler import kernel
from jitcore.records import records

Shape = tuple[int, ...]
_LINE_BYTES = 64


class PaintedBatch:
    """Like `NetworkBatch`, but each network is a CPPN and its substrate drives the rows.

    Equal CPPNs are painted once.
    """

    def __init__(
        self,
        cppns: Sequence[Network],
        substrate: Substrate,
        input_shape: Shape,
        output_shape: Shape,
        copies: int = 1,
    ) -> None:
        distinct: dict[Network, int] = {}
        owners = [distinct.setdefault(cppn, len(distinct)) for cppn in cppns]
        for cppn in distinct:
            _check(cppn, substrate)
        self._substrate = substrate
        self._owners = np.repeat(owners, copies)
        flat, slots = flatten(list(distinct))
        finish = Finish(*(float(getattr(substrate, name)) for name in Finish._fields))
        self._layers = []
        for depth, queries in enumerate(_queries(substrate, input_shape, output_shape)):
            (inputs, sources), targets = queries.by_source.shape, queries.by_target.shape[1]
            rows = _aligned(slots, sources), _aligned(slots, targets), np.zeros(slots, np.uint32)
            for spare, known in zip(rows, queries, strict=False):
                spare[:inputs], spare[inputs:] = known, 0
            values = _aligned(int(queries.planes.max()) + 1, slots, WIDTH)
            room = Room(values, records(Term, len(flat.links)), *np.empty((2, slots), np.uint32))
            weights = _aligned(len(distinct), sources, targets)
            scales, widened = _aligned(len(distinct), targets), Queries(*rows, *queries[3:])
            paint(flat, widened, inputs, inputs + depth, finish, room, weights, scales)
            outputs = _aligned(len(self._owners), targets)
            outputs[:] = 0
            self._layers.append((weights, scales, outputs))
        self._live = np.zeros(max(layer[0].shape[1] for layer in self._layers), np.uint32)
        self._input_size = self._layers[0][0].shape[1] - (substrate.bias_at is not None)

    def weights(self, row: int = 0, depth: int = 0) -> Array:
        """The (sources, targets) weights out of layer `depth`; any bias node is the last source."""
        weights, scales, _ = self._layers[depth]
        return np.asarray(weights[self._owners[row]] * scales[self._owners[row]])

    def __call__(self, inputs: Array, acting: Array) -> Array:
        """Map (rows, values) float32 inputs to outputs, which the next call overwrites."""
        expected, substrate = (len(self._owners), self._input_size), self._substrate
        if inputs.shape != expected or len(acting) != expected[0]:
            raise ValueError(f"expected inputs of shape {expected}, got {inputs.shape}")
        signals = inputs
        for depth, (weights, scales, outputs) in enumerate(self._layers, 1):
            last = depth == len(self._layers)
            _feed(
                weights, scales, self._owners, acting, signals, outputs, inputs, self._live,
                substrate.positive_only and depth == 1, substrate.squash or not last,
                float(substrate.input_gain * last),
            )  # fmt: skip
            signals = outputs
        return signals


def _check(cppn: Network, substrate: Substrate) -> None:
    expected = substrate.cppn_inputs, substrate.cppn_outputs
    if (cppn.inputs, cppn.outputs) != expected:
        raise ValueError(f"expected a CPPN with (inputs, outputs) {expected}, got {cppn[:2]}")
    if cppn.recurrent or any(node.aggregation != "sum" for node in cppn.nodes):
        raise ValueError("a CPPN must be feed-forward, with sum as its only aggregation")


@lru_cache(maxsize=8)
def _queries(substrate: Substrate, input_shape: Shape, output_shape: Shape) -> list[Queries]:
    bias = np.reshape(substrate.bias_at or (), (-1, 2))
    return [
        build_queries(substrate, np.concatenate([sources, bias]), targets)
        for sources, targets in pairwise(substrate.layers(input_shape, output_shape))
    ]


def _aligned(*shape: int) -> Array:
    """An empty float32 array that starts on a cache line, so that no vector load straddles two."""
    size = math.prod(shape)
    spare = np.empty(size + _LINE_BYTES // 4, F)
    start = -spare.ctypes.data % _LINE_BYTES // 4
    return spare[start : start + size].reshape(shape)


@kernel
def _feed(
    weights: Array, scales: Array, owners: Array, acting: Array, signals: Array, outputs: Array,
    inputs: Array, live: Array, positive_only: bool, squash: bool, input_gain: float,
) -> None:  # fmt: skip
    sources, gain = signals.shape[1], F(input_gain)
    for row in range(len(owners)):
        if not acting[row]:
            continue
        matrix, scale, out = weights[owners[row]], scales[owners[row]], outputs[row]
        count = 0
        for source in range(sources):  # most of a map is 0; listing the rest needs no branch
            signal, live[count] = signals[row, source], source
            count += (signal > 0) | ((signal < 0) & (not positive_only))
        for i in range(len(out)):
            out[i] = 0
        for k in range(0, count, 2):  # two sources a pass, to halve the traffic through `out`
            first, second = live[k], live[min(k + 1, count - 1)]
            a, b = signals[row, first], signals[row, second] if k + 1 < count else F(0)
            for i in range(len(out)):
                out[i] += a * matrix[first, i] + b * matrix[second, i]
        for start in range(0, len(out), WIDTH):
            total = load(out[start:])
            if len(matrix) > sources:  # the bias node
                total += load(matrix[sources, start:])
            total *= load(scale[start:])
            store(out[start:], tanh(total * 0.5) if squash else total)
        if gain:
            for i in range(len(out)):
                out[i] += gain * inputs[row, i]
