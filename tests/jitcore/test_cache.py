"""Compiled code matches the source and the processor, whatever state its cache is in."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import riverworld
from trainers import score

FILES = {
    "constants.py": """
from typing import NamedTuple
GAIN = 5.0
class Pair(NamedTuple):
    first: float
    second: float
""",
    "helpers.py": """
from constants import GAIN
from jitcore.compiler import helper
@helper
def amplify(x):
    return GAIN * x
""",
    "kernels.py": """
from helpers import amplify
from jitcore.compiler import kernel
@kernel
def run(pair):
    return amplify(pair.first)
""",
}
CALL = "import constants, kernels; print(kernels.run(constants.Pair(first=1.0, second=3.0)))"


def python(script, folder, **variables):
    """Give what a fresh interpreter prints, and whether it had to compile."""
    inherited = {k: v for k, v in os.environ.items() if k != "NUMBA_CACHE_DIR"}
    done = subprocess.run(
        [sys.executable, "-B", "-c", script],
        cwd=folder,
        env=inherited | {key: str(value) for key, value in variables.items()},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip(), "Compiling" in done.stderr


@pytest.fixture
def package(tmp_path):
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    assert python(CALL, tmp_path) == ("5.0", True)
    return tmp_path


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_an_edit_in_any_file_takes_effect_and_leaves_one_cache_file(package):
    assert python(CALL, package) == ("5.0", False)
    edit(package / "constants.py", "5.0", "2.0")
    assert python(CALL, package) == ("2.0", True)
    edit(package / "helpers.py", "GAIN * x", "GAIN + x")
    assert python(CALL, package) == ("3.0", True)
    assert len(list(package.glob("__pycache__/*"))) == 1
    edit(package / "constants.py", "first: float\n    second", "second: float\n    first")
    assert python(CALL, package) == ("3.0", True)


def test_a_constant_that_a_script_replaces_holds_for_that_script_alone(package):
    assert python(f"import helpers; helpers.GAIN = 7.0; {CALL}", package)[0] == "7.0"
    assert python(CALL, package)[0] == "5.0"


def test_a_damaged_cache_is_mended(package):
    (path,) = package.glob("__pycache__/*")
    whole = path.read_bytes()
    for damaged in (b"", whole[:500] + b"damage" + whole[506:]):
        path.write_bytes(damaged)
        assert python(CALL, package) == ("5.0", True)
    assert python(CALL, package) == ("5.0", False)


def test_a_read_only_install_uses_the_users_cache_or_none(package):
    shutil.rmtree(package / "__pycache__")
    (package / "__pycache__").touch()  # a file in a folder's place stops root, too
    nowhere = package / "__pycache__" / "home"
    assert python(CALL, package, HOME=nowhere, XDG_CACHE_HOME=nowhere) == ("5.0", True)
    for compiles in (True, False):
        assert python(CALL, package, HOME=package, XDG_CACHE_HOME=package) == ("5.0", compiles)


def test_an_upgrade_ignores_the_files_of_numbas_own_cache(tmp_path):
    """0.1.0 used that cache, and pip leaves its files behind."""
    shutil.copytree(Path(riverworld.__file__).parent, tmp_path / "riverworld")
    old = (
        "import numba, jitcore.compiler as c; c.kernel = numba.njit(cache=True, **c.OPTIONS); "
        "import riverworld.shunting as s; s.MAX_ACTIVITY = s.np.float32(0.5); "
    )
    script = "import riverworld; print(riverworld.shunt([[1]]).item())"
    assert python(old + script, tmp_path)[0] == "0.5"
    assert list(tmp_path.glob("riverworld/__pycache__/*.nbi"))
    assert python(script, tmp_path)[0] == "1.0"


def test_each_processor_has_its_own_code(package):
    for compiles in (True, False):
        assert python(CALL, package, NUMBA_CPU_NAME="generic") == ("5.0", compiles)
    assert python(CALL, package) == ("5.0", False)


def test_two_processors_share_a_generic_cache(tmp_path):
    script = """
from numba.core import codegen
codegen.get_host_cpu_features = lambda: {features!r}
import numpy as np
from hyperneat import PaintedBatch
from trainers.evaluation import find_policy
river = find_policy("river")
painted = PaintedBatch([river.network], river.metadata.substrate, (20, 20), (20, 20))
print(painted.weights().tobytes().hex())
"""
    shared = {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": tmp_path}
    first, second = (
        python(script.format(features=features), tmp_path, **shared)
        for features in ("+avx2,+avx512f", "+avx2,-avx512f")
    )
    assert first[0] == second[0]
    assert (first[1], second[1]) == (True, False)


def test_the_rules_and_networks_run_uncompiled(pytestconfig):
    cases = "Track1-fast or Custom-box2d or RiverCrossing"
    arguments = ["-q", "-W", "error::RuntimeWarning", "tests/golden", "-k", cases]
    script = f"import pytest, sys; sys.exit(pytest.main({arguments}))"
    assert "passed" in python(script, pytestconfig.rootpath, NUMBA_DISABLE_JIT=1)[0]

    for champion, arguments in (("river", {"width": 1}), ("driving", {"seconds": 12})):
        script = f"""
from trainers import score
print(score({champion!r}, env_args={arguments}, episodes=1).mean_return)
"""
        found = float(python(script, pytestconfig.rootpath, NUMBA_DISABLE_JIT=1)[0])
        assert found == pytest.approx(score(champion, env_args=arguments, episodes=1).mean_return)
        assert found > 0
