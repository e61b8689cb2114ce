"""Released behaviour. The tolerances cover the rounding of both AVX2 and AVX-512."""

import golden_cases as cases
import numpy as np
import pytest

CHANGED = "the rules have changed: undo that, or raise rules_version and run tests/golden/record.py"
TOLERANCES = {"observation": 1e-4, "position": 1e-3, "speed": 1e-3}  # 1e-6 for all else


def load(folder, case):
    return dict(np.load(cases.HERE / folder / f"{case}.npz"))


def compare(found, stored, message):
    if "rules_version" in stored:
        assert found["rules_version"] == stored["rules_version"], "run tests/golden/record.py"
    for key in stored.keys() - {"actions"}:
        tolerance = TOLERANCES.get(key, 1e-6)
        ours, theirs = np.asarray(found[key], float), stored[key].astype(float)
        np.testing.assert_allclose(ours, theirs, 0, tolerance, err_msg=f"{key}: {message}")


@pytest.mark.parametrize("case", cases.TRAJECTORIES)
def test_trajectory(case):
    stored = load("trajectories", case)
    compare(cases.replay(case, stored["actions"]), stored, CHANGED)


@pytest.mark.parametrize("case", cases.GEOMETRY)
def test_geometry(case):
    compare(cases.geometry(case), load("geometry", case), CHANGED)


@pytest.mark.parametrize("case", cases.BREEDING)
def test_breeding(case):
    message = "breeding has changed, so stored runs would not resume as they began"
    compare(cases.breed(case), load("breeding", case), message)
