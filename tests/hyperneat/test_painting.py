"""The vector painter against a plain NumPy decoder, for any CPPN and any settings."""

import numpy as np
import plain_substrate
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hyperneat import Layered, Network, NetworkBatch, Node, PaintedBatch, Substrate, line

SUBSTRATES = st.builds(
    lambda signs, **others: Substrate(**dict.fromkeys(signs, True), **others),
    absolute=st.booleans(),
    delta=st.booleans(),
    distance=st.booleans(),
    cppn_bias=st.sampled_from([0.3, 1.0]),
    weight_scale=st.sampled_from([0.2, 1.0]),
    dead_zone=st.sampled_from([0.0, 0.2]),
    normalise=st.sampled_from([0.0, 3.0]),
    prune=st.sampled_from([0.0, 0.05]),
    squash=st.booleans(),
    rectify=st.booleans(),
    signs=st.sampled_from([(), ("positive_only",), ("split_signs",)]),
    hidden_grid=st.sampled_from([None, (2, 3)]),
    input_gain=st.sampled_from([0.0, 2.0]),
    hidden=st.sampled_from([[], line(3, 0.1).tolist()]),
    bias_at=st.sampled_from([None, (0.3, -0.7)]),
)


def random_cppn(substrate, rng):
    """Sparse enough that nodes see the source alone, the target alone, one axis, or all."""
    sources, nodes = list(range(-substrate.cppn_inputs, 0)), []
    for key in [*range(10, 10 + rng.integers(7)), *range(substrate.cppn_outputs)]:
        chosen = rng.choice(sources, min(rng.integers(1, 4), len(sources)), replace=False)
        links = tuple((int(source), rng.normal()) for source in chosen)
        activation = rng.choice(list(plain_substrate.ACTIVATIONS))
        nodes.append(
            Node(key, str(activation), "sum", rng.normal(0, 0.3), rng.normal(1, 0.1), links)
        )
        sources.append(key)
    return Network(substrate.cppn_inputs, substrate.cppn_outputs, False, tuple(nodes))


@given(SUBSTRATES, st.sampled_from([(5,), (3, 4), (9, 10), (4, 3, 2)]), st.integers(0, 999))
def test_the_painter_equals_the_plain_decoder(substrate, shape, seed):
    rng = np.random.default_rng(seed)
    cppns = [random_cppn(substrate, rng) for _ in range(3)]
    observations = rng.integers(-1, 2, (3, *shape)).astype(np.float32)
    found = PaintedBatch(cppns, substrate, shape, shape)(
        observations.reshape(3, -1), np.ones(3, bool)
    )
    for cppn, observation, row in zip(cppns, observations, found, strict=True):
        expected = plain_substrate.outputs(cppn, substrate, observation, shape)
        np.testing.assert_allclose(row, expected, atol=1e-3)


def test_a_substrate_made_by_hand_is_checked():
    with pytest.raises(ValueError, match="dead_zone: Expected"):
        PaintedBatch([Network(7, 1, False, ())], Substrate(dead_zone=1), (2,), (2,))


def test_negative_inputs_cannot_be_both_dropped_and_split():
    with pytest.raises(ValueError, match="turn positive_only off"):
        Substrate(positive_only=True, split_signs=True)


def test_a_layered_network_is_its_matrices():
    shape = Layered(3, 2, hidden=[4], activation="half_tanh")
    vector, inputs = np.random.default_rng(0).normal(size=shape.size), np.float32([[0.1, -0.5, 2]])
    first, second = vector[:16].reshape(4, 4), vector[16:].reshape(2, 5)
    hidden = np.tanh(first @ np.append(inputs, 1) / 2)
    found = NetworkBatch([shape.network(vector)])(inputs, np.ones(1, bool))
    np.testing.assert_allclose(found[0], np.tanh(second @ np.append(hidden, 1) / 2), rtol=1e-6)
    with pytest.raises(ValueError, match="expected 26 finite numbers"):
        shape.network(vector * np.nan)


def test_a_link_from_an_input_that_is_not_there_is_refused():
    with pytest.raises(ValueError, match="an input past the network's 2"):
        NetworkBatch([Network(2, 1, False, (Node(0, "tanh", "sum", 0, 1, ((-99, 1.0),)),))])
