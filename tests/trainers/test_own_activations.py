"""A user's activation runs wherever a built-in one does."""

import math

import numpy as np
import pytest
import toys
from run_files import SMALL, contents
from scipy import special

from hyperneat import Network, NetworkBatch, Node, PaintedBatch, Substrate, add_activation
from hyperneat.networks import activations
from trainers import train


@pytest.fixture(autouse=True)
def _forget_them_afterwards():
    yield
    while activations.OWN_ACTIVATIONS:
        del activations.ACTIVATIONS[activations.OWN_ACTIVATIONS.popitem()[0]]


def test_a_network_and_a_cppn_compute_it():
    add_activation("ripple", toys.ripple)
    ripple = np.vectorize(toys.ripple)
    network = Network(3, 1, False, (Node(0, "ripple", "sum", 0.1, 2.0, ((-1, 0.7),)),))
    inputs = np.linspace(-1, 1, 27).reshape(9, 3)
    found = NetworkBatch([network], 9)(inputs, np.ones(9, bool))
    np.testing.assert_allclose(found[:, 0], ripple(0.1 + 1.4 * inputs[:, 0]), atol=1e-6)

    substrate = Substrate(absolute=False, dead_zone=0, weight_scale=1)
    dx = np.subtract.outer(np.linspace(-1, 1, 7), np.linspace(-1, 1, 95))
    weights = PaintedBatch([network], substrate, (7,), (95,)).weights()
    np.testing.assert_allclose(weights, ripple(0.1 + 1.4 * dx), atol=1e-5)


def test_worker_processes_get_it_and_a_change_stops_a_resume(tmp_path):
    add_activation("swish", lambda z: z / (1 + math.exp(-z)))
    genome = {"activation_default": "swish", "activation_options": "swish"}
    settings = SMALL | {"neat": {"DefaultGenome": genome}, "generations": 2}
    for workers in (1, 2):
        champion = train("Pendulum-v1", out=tmp_path / str(workers), workers=workers, **settings)
    assert {node.activation for node in champion.network.nodes} == {"swish"}
    assert contents(tmp_path / "1") == contents(tmp_path / "2")
    add_activation("swish", toys.ripple)
    with pytest.raises(ValueError, match=r"a change to .*the activation swish"):
        train("Pendulum-v1", out=tmp_path / "1", resume=True, **settings)


def test_the_commands_name_it_and_a_stored_file_imports_nothing(command):
    command("trainers.cmaes --env CartPole-v1 --generations 1 --activation toys:ripple --out run")
    assert "--add-activation" in command("trainers.evaluate run", fails=True)
    assert "mean return" in command(
        "trainers.evaluate run --add-activation toys:ripple --episodes 2"
    )


@pytest.mark.parametrize(
    ("name", "function", "cause"),
    [
        ("tanh", math.tanh, "needs a new name"),
        ("two words", math.tanh, "needs a new name"),
        ("erf", lambda z: special.erf(z), "Numba cannot compile it"),
        ("pair", lambda a, b: a, "Numba cannot compile it"),
    ],
)
def test_what_it_refuses(name, function, cause):
    with pytest.raises(ValueError, match=cause):
        add_activation(name, function)
