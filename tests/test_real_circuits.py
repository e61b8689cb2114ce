"""The example that laps a folder of circuits."""

import runpy
import sys

import numpy as np
import pytest

RADIUS = 120  # metres


def test_it_times_the_circuits_that_have_a_reference(tmp_path, pytestconfig, monkeypatch, capsys):
    ring = RADIUS * np.exp(2j * np.pi * np.arange(100) / 100)
    for name in ("Ring", "Unlisted"):
        np.savetxt(tmp_path / f"{name}.csv", [[z.real, z.imag, 6, 6] for z in ring], delimiter=",")
    (tmp_path / "reference.tsv").write_text("circuit\tseconds\nRing\t20\n", "utf-8-sig")
    monkeypatch.setattr(sys, "argv", ["real_circuits.py", str(tmp_path)])
    runpy.run_path(str(pytestconfig.rootpath / "examples/real_circuits.py"))
    _, lap, mean = (line.split() for line in capsys.readouterr().out.splitlines())
    name, finished, seconds, ratio, _ = lap
    assert (name, finished) == ("Ring", "100.0%")
    assert 15 < 2 * np.pi * RADIUS / float(seconds) < 30  # metres a second
    assert float(ratio) == pytest.approx(float(seconds) / 20, abs=0.005)
    assert mean[1:] == lap[1:]
