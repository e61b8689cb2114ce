"""Compiled networks and painted substrates against neat-python's own `activate`."""

import json
import math
import random

import neat
import numpy as np
import pytest
from neat.export import export_network_json

from hyperneat import Network, NetworkBatch, PaintedBatch, Substrate, grid
from hyperneat.networks.activations import ACTIVATIONS, AGGREGATIONS
from hyperneat.networks.network import Node
from hyperneat.simd.lanes import WIDTH
from hyperneat.substrates.queries import MOST_PLANES
from trainers.optimisers.neat.config import build_config
from trainers.presets.breeding import merge_sections

PAPERS_ACTIVATIONS = {
    "thesis_sigmoid": lambda z: 1 / (1 + math.exp(-max(4.9 * z, -60))),
    "half_tanh": lambda z: math.tanh(z / 2),
    "plain_sin": lambda z: math.sin(z),
    "plain_gauss": lambda z: math.exp(-z * z),
    "third_clamped": lambda z: max(-1, min(1, z / 3)),
}


def random_genomes(count, inputs, outputs, mutations=12, seed=0, **keys):
    keys = {"node_add_prob": 0.5, "conn_add_prob": 0.8, "enabled_mutate_rate": 0.1} | keys
    keys |= {"response_mutate_rate": 0.2, "response_mutate_power": 0.1}
    sections = merge_sections("neat-python", ("test", {"DefaultGenome": keys}))
    config = build_config("neat-python", sections, count, inputs, outputs)
    for name, function in PAPERS_ACTIVATIONS.items():
        config.genome_config.add_activation(name, function)
    genomes = list(neat.Population(config, seed=seed).population.values())
    for genome in genomes:
        for _ in range(random.randrange(mutations + 1)):
            genome.mutate(config.genome_config)
    return config, genomes


def test_every_built_in_of_neat_python_is_known():
    assert set(ACTIVATIONS) == {
        *neat.activations.ActivationFunctionSet().functions,
        *PAPERS_ACTIVATIONS,
    }
    assert set(AGGREGATIONS) == set(neat.aggregations.AggregationFunctionSet().functions)


@pytest.mark.parametrize("feed_forward", [True, False])
@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_batches_match_activate(activation, feed_forward):
    config, genomes = random_genomes(
        20,
        4,
        3,
        feed_forward=feed_forward,
        activation_default="random",
        activation_options=f"{activation} {activation} clamped",
        aggregation_default="random",
        aggregation_options=" ".join(AGGREGATIONS),
    )
    kind = neat.nn.FeedForwardNetwork if feed_forward else neat.nn.RecurrentNetwork
    theirs = [kind.create(genome, config) for genome in genomes for _ in range(2)]
    ours = NetworkBatch([Network.from_genome(g, config.genome_config) for g in genomes], copies=2)
    for inputs in np.random.default_rng(0).uniform(-1, 1, (3, 40, 4)).astype(np.float32):
        expected = [net.activate(row.tolist()) for net, row in zip(theirs, inputs, strict=True)]
        with np.errstate(over="ignore"):
            expected = np.float32(expected)
        np.testing.assert_allclose(ours(inputs, np.ones(40, bool)), expected, rtol=1e-5, atol=1e-6)


@pytest.mark.filterwarnings("ignore:datetime.datetime.utcnow")
@pytest.mark.parametrize("feed_forward", [True, False])
def test_json_is_neat_pythons(feed_forward):
    config, genomes = random_genomes(20, 3, 2, feed_forward=feed_forward)
    kind = neat.nn.FeedForwardNetwork if feed_forward else neat.nn.RecurrentNetwork
    for genome in genomes:
        network = Network.from_genome(genome, config.genome_config)
        assert (
            Network.from_json(json.loads(export_network_json(kind.create(genome, config))))
            == network
        )
        assert neat.export.json_format.validate_json(network.to_json({}))
        assert Network.from_json(network.to_json({})) == network


def test_signed_outputs_are_bounded_and_a_missing_input_is_a_bias():
    nodes = (
        Node(0, "thesis_sigmoid", "sum", 0, 1, ((-2, 0.1),)),
        Node(1, "identity", "sum", 0, 1, ((-1, 5.0),)),
    )
    batch = NetworkBatch([Network(2, 2, False, nodes)], copies=2, signed=True)
    outputs = batch(np.float32([[1], [np.nan]]), np.ones(2, bool))
    steer = 2 / (1 + math.exp(-0.49)) - 1
    np.testing.assert_allclose(outputs, [[steer, 1], [steer, 0]], rtol=1e-6)


def queried(network, substrate, sources, targets, output=0):
    def inputs(x1, y1, x2, y2):
        distance = [math.hypot(x1 - x2, y1 - y2)] * substrate.distance
        deltas = [x1 - x2, y1 - y2] * substrate.delta
        return [x1, y1, x2, y2] * substrate.absolute + deltas + distance + [substrate.cppn_bias]

    return np.array([[network.activate(inputs(*s, *t))[output] for t in targets] for s in sources])


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_substrate_weights_match_activate_query_by_query(activation):
    substrate = Substrate(distance=True, cppn_bias=0.3, dead_zone=0, weight_scale=1)
    # float32 has 7 digits, so near a pole or far up a power it cannot hold four decimals.
    wild = activation in ("inv", "log", "exp", "square", "cube")
    config, genomes = random_genomes(
        12,
        8,
        1,
        mutations=3 if wild else 10,
        activation_default="random",
        activation_options=f"{activation} {activation} half_tanh",
        bias_init_mean=4 * (activation in ("inv", "log")),
        weight_init_stdev=0.3 if wild else 1,
    )
    cppns = [Network.from_genome(genome, config.genome_config) for genome in genomes]
    painted = PaintedBatch(cppns, substrate, (3, 5), (6, 7))
    for i, genome in enumerate(genomes):
        network = neat.nn.FeedForwardNetwork.create(genome, config)
        expected = queried(network, substrate, grid(3, 5).tolist(), grid(6, 7).tolist())
        tame = np.abs(expected) < 2 if wild else slice(None)
        np.testing.assert_allclose(painted.weights(i)[tame], expected[tame], rtol=0, atol=1e-4)


@pytest.mark.parametrize("targets", [1, WIDTH - 1, WIDTH, WIDTH + 1, 2 * WIDTH + 17])
@pytest.mark.parametrize(("xs", "ys"), [(4, 5), (MOST_PLANES + 1, 2), (1, MOST_PLANES + 1)])
def test_weights_are_right_for_any_count_of_targets_and_any_sharing_of_coordinates(xs, ys, targets):
    chance = np.random.default_rng(targets)
    places = np.arange(max(xs, ys, 12))
    x, y = (chance.uniform(-1, 1, n)[chance.permutation(places) % n] for n in (xs, ys))
    sources, ends = np.column_stack([x, y]), chance.uniform(-1, 1, (targets, 2))
    substrate = Substrate(
        inputs=tuple(map(tuple, sources)), outputs=tuple(map(tuple, ends)), dead_zone=0
    )
    by_x = Node(1, "plain_sin", "sum", 0.1, 1, ((-5, 2.0), (-4, 1.0)))
    by_y = Node(2, "plain_gauss", "sum", 0.2, 1, ((-6, 1.0),))
    x_again = Node(3, "half_tanh", "sum", 0.3, 1, ((1, 3.0), (-1, 1.0)))
    cppns = [
        Network(7, 1, False, (by_x, by_y, x_again, Node(0, "identity", "sum", 0, 1, links)))
        for links in (((3, 1.0), (2, -1.0)), ((3, 1.0),), ((2, 1.0),), ((-2, 1.0),), ((-3, 1.0),))
    ]
    (x1, y1), (x2, y2) = sources.T[:, :, None], ends.T
    third = np.tanh((0.3 + 3 * np.sin(0.1 + 2 * (x1 - x2) + y2) + x1) / 2)
    second = np.exp(-((0.2 + y1 - y2) ** 2))
    painted = PaintedBatch(cppns, substrate, (len(sources),), (targets,))
    signals = chance.normal(size=(len(sources), 5)).T / 20  # float64, and not contiguous
    outputs = painted(signals, np.ones(5, bool))
    for row, expected in enumerate(np.broadcast_arrays(third - second, third, second, y1, x2)):
        np.testing.assert_allclose(painted.weights(row), 3 * expected, atol=1e-4)
        np.testing.assert_allclose(outputs[row], np.tanh(signals[row] @ expected * 1.5), atol=1e-4)


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_huge_sums_give_finite_weights_and_bounded_activations_their_limits(activation):
    cppn = Network(7, 1, False, (Node(0, activation, "sum", 0, 1, ((-5, 1e6),)),))
    substrate = Substrate(dead_zone=0, weight_scale=1)
    weights = PaintedBatch([cppn], substrate, (2,), (2,)).weights()
    inputs = np.float32([[0, 0, 0, 0, delta, 0] for delta in (0, -2, 2, 0)])
    exact = NetworkBatch([cppn], copies=4)(inputs, np.ones(4, bool)).reshape(2, 2)
    assert np.abs(weights).max() <= 1e12
    if activation != "plain_sin":  # float32 cannot place two million within a turn
        np.testing.assert_allclose(weights, exact.clip(-1e12, 1e12), rtol=1e-5, atol=1e-4)


def test_the_papers_substrate_normalises_prunes_and_adds_iota():
    substrate = Substrate(
        cppn_bias=0.3, dead_zone=0, normalise=3, prune=0.05, positive_only=True, input_gain=1
    )
    config, genomes = random_genomes(3, 7, 1, activation_default="half_tanh")
    iota = np.random.default_rng(0).integers(-1, 2, (1, 144)).astype(np.float32)
    for genome in genomes:
        network = neat.nn.FeedForwardNetwork.create(genome, config)
        weights = 3 * queried(network, substrate, grid(12, 12), grid(12, 12))
        weights *= 3 / np.linalg.norm(weights, axis=0)
        weights[np.abs(weights) < 0.05] = 0
        weights *= 3 / np.linalg.norm(weights, axis=0)
        cppn = Network.from_genome(genome, config.genome_config)
        painted = PaintedBatch([cppn], substrate, (12, 12), (12, 12))
        np.testing.assert_allclose(painted.weights(), weights, atol=1e-4)
        landscape = np.tanh(iota.clip(0) @ weights / 2) + iota
        np.testing.assert_allclose(painted(iota, np.ones(1, bool)), landscape, atol=1e-4)


def test_hidden_layers_bias_node_and_dead_zone():
    hidden, bias = ((-0.5, 0.0), (0.5, 0.1), (0.0, 0.3)), (0.2, -0.4)
    substrate = Substrate(absolute=False, hidden=(hidden,), bias_at=bias, squash=False)
    config, genomes = random_genomes(4, 3, 2, activation_default="tanh")
    cppns = [Network.from_genome(genome, config.genome_config) for genome in genomes]
    inputs = np.random.default_rng(0).normal(size=(8, 5)).astype(np.float32)
    outputs = PaintedBatch(cppns, substrate, (5,), (2,), copies=2)(inputs, np.ones(8, bool))
    layers = substrate.layers((5,), (2,))
    for row, signal in enumerate(inputs):
        network = neat.nn.FeedForwardNetwork.create(genomes[row // 2], config)
        for depth in (0, 1):
            raw = queried(network, substrate, [*layers[depth], bias], layers[depth + 1], depth)
            signal = np.r_[signal, 1] @ (3 * np.sign(raw) * (np.abs(raw) - 0.2).clip(0) / 0.8)
            signal = signal if depth else np.tanh(signal / 2)
        np.testing.assert_allclose(outputs[row], signal, atol=1e-4)


def test_what_cannot_run_is_refused():
    loop = Network(1, 1, True, (Node(0, "tanh", "sum", 0, 1, ((0, 1.0),)),)).to_json({})
    with pytest.raises(ValueError, match="in a loop"):
        Network.from_json(loop | {"network_type": "feedforward"})
    with pytest.raises(ValueError, match="feed-forward, with sum"):
        PaintedBatch([Network(7, 1, True, ())], Substrate(), (2,), (2,))
    with pytest.raises(ValueError, match="expected 48 points, got 1"):
        Substrate(inputs=[[0, 0]]).layers((4, 4, 3), (2,))


def test_a_pictures_channels_lie_side_by_side():
    last, first = (Substrate().layers(shape, (2,))[0] for shape in ((4, 5, 3), (3, 4, 5)))
    wide = grid(4, 15).reshape(4, 3, 5, 2)
    np.testing.assert_array_equal(last.reshape(4, 5, 3, 2), wide.transpose(0, 2, 1, 3))
    np.testing.assert_array_equal(first.reshape(3, 4, 5, 2), wide.transpose(1, 0, 2, 3))
    np.testing.assert_array_equal(Substrate().layers((4, 5, 1), (2,))[0], grid(4, 5))


@pytest.mark.parametrize("hidden", [[[-1, 0], [1, 0]], [[[-1, 0], [1, 0]]], grid(1, 2)])
def test_a_whole_config_and_a_plain_list_of_hidden_nodes(hidden):
    config = build_config("neat-python", merge_sections("neat-python"), 2, 7, 2)
    genome = next(iter(neat.Population(config).population.values()))
    cppn = Network.from_genome(genome, config)
    assert cppn == Network.from_genome(genome, config.genome_config)
    assert PaintedBatch([cppn], Substrate(hidden=hidden), (3,), (4,)).weights().shape == (3, 2)
