"""What a substrate computes, in plain NumPy: the readable oracle for the vector painter."""

from itertools import pairwise

import numpy as np

ACTIVATIONS = {
    "identity": lambda z: z,
    "half_tanh": lambda z: np.tanh(z / 2),
    "plain_sin": np.sin,
    "plain_gauss": lambda z: np.exp(-z * z),
    "third_clamped": lambda z: np.clip(z / 3, -1, 1),
}


def weights(cppn, substrate, sources, targets, depth):
    """Ask the CPPN about every (source, target) pair at once, and turn its answers into weights."""
    (x1, y1), (x2, y2) = sources.T[:, :, None], targets.T[:, None, :]
    inputs = [x1, y1, x2, y2] if substrate.absolute else []
    inputs += [x1 - x2, y1 - y2] if substrate.delta else []
    inputs += [np.hypot(x1 - x2, y1 - y2)] if substrate.distance else []
    values = {-1 - i: value for i, value in enumerate([*inputs, substrate.cppn_bias])}
    for node in cppn.nodes:
        total = sum(weight * values[source] for source, weight in node.links)
        values[node.key] = ACTIVATIONS[node.activation](node.bias + node.response * total)
    output = np.broadcast_to(values[depth], (len(sources), len(targets)))

    past_dead_zone = np.sign(output) * np.maximum(np.abs(output) - substrate.dead_zone, 0)
    if not substrate.normalise:
        return substrate.weight_scale * past_dead_zone / (1 - substrate.dead_zone)
    scaled = to_length(past_dead_zone, substrate.normalise)
    return to_length(np.where(np.abs(scaled) < substrate.prune, 0, scaled), substrate.normalise)


def to_length(matrix, length):
    """Scale each target's incoming weights."""
    norms = np.linalg.norm(matrix, axis=0)
    return matrix * length / np.where(norms > 0, norms, 1)


def outputs(cppn, substrate, observation, output_shape):
    """Feed one observation through every layer."""
    layers = substrate.layers(observation.shape, output_shape)
    signal = observation.ravel().clip(0) if substrate.positive_only else observation.ravel()
    for depth, (sources, targets) in enumerate(pairwise(layers)):
        if substrate.bias_at:
            sources, signal = np.vstack([sources, substrate.bias_at]), np.append(signal, 1)
        matrix = weights(cppn, substrate, sources, targets, depth)
        if substrate.split_signs and depth == 0:
            negative = weights(cppn, substrate, sources, targets, len(layers) - 1)
            matrix = np.where(signal[:, None] < 0, negative, matrix)
        signal = (signal @ matrix).clip(0) if substrate.rectify else signal @ matrix
        if substrate.squash or targets is not layers[-1]:
            signal = np.tanh(signal / 2)
    return signal + substrate.input_gain * observation.ravel() if substrate.input_gain else signal
