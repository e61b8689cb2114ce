"""Networks of a fixed shape."""

import numpy as np

from hyperneat import Layered, NetworkBatch


def test_a_layered_network_is_a_product_of_matrices():
    shape, rng = Layered(inputs=3, outputs=2, hidden=[4]), np.random.default_rng(0)
    vector, inputs = rng.normal(0, 0.3, shape.size), rng.normal(size=3)
    signals = inputs
    for layer in (vector[:16].reshape(4, 4), vector[16:].reshape(2, 5)):
        signals = np.tanh(2.5 * (layer[:, :-1] @ signals + layer[:, -1]))  # neat-python's tanh
    batch = NetworkBatch([shape.network(vector)])
    outputs = batch(np.float32([inputs]), np.ones(1, bool))
    np.testing.assert_allclose(outputs[0], signals, atol=1e-5)


def test_direct_links_pass_the_hidden_layer_by():
    shape = Layered(2, 1, hidden=[3], activation="identity", direct=True)
    vector = np.zeros(shape.size)
    vector[-3:] = 2, 3, 0.5
    network = shape.network(vector)
    assert NetworkBatch([network])(np.array([[1, 10]]), np.ones(1, bool)) == 32.5
    assert (network.parameters() == vector).all()
