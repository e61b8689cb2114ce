"""Seeded property tests, no screen, and the fixtures that several folders use."""

import copy
import os
import subprocess
import sys
from pathlib import Path

os.environ.setdefault("SDL_VIDEODRIVER", "dummy")

import pytest
from hypothesis import settings

import envs  # noqa: F401 - registers the ids

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture
def command(tmp_path):
    """Run `python -m LINE` in the test's folder. Give its output or, if it `fails`, its errors."""

    def run(line, fails=False, **options):
        done = subprocess.run(
            [sys.executable, "-m", *line.split()],
            cwd=tmp_path,
            env=os.environ | {"PYTHONPATH": str(Path(__file__).parent / "helpers")},
            capture_output=True,
            text=True,
            **options,
        )
        assert (done.returncode != 0) == fails, done.stderr
        assert "Traceback (most" not in done.stderr
        run.errors = done.stderr
        return done.stderr if fails else done.stdout

    return run


@pytest.fixture
def change_presets(tmp_path, monkeypatch):
    """Call it to do what a later release will: change every built-in preset and a default."""
    from trainers import presets

    def change():
        (folder := tmp_path / "later-presets").mkdir()
        for path in presets.PRESETS.glob("*.toml"):
            (folder / path.name).write_text(f"rho = 0.25\n{path.read_text()}")
        defaults = copy.deepcopy(presets.breeding_defaults())
        defaults["common"]["DefaultGenome"]["weight_max_value"] = 1.0
        monkeypatch.setattr(presets, "PRESETS", folder)
        monkeypatch.setattr(presets, "breeding_defaults", lambda: defaults)

    return change
