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
