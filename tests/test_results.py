"""The manual's tables are those of the recorded runs, and those are of today's studies."""

import runpy
from pathlib import Path

import pytest

TABLES = runpy.run_path(str(Path(__file__).parent.parent / "docs/tables.py"))
BLOCKS = [match[0] for match in TABLES["BLOCK"].finditer(TABLES["PAGE"].read_text("utf-8"))]


@pytest.mark.parametrize("block", BLOCKS, ids=lambda block: block.split('"')[1])
def test_a_table_is_made_from_the_recorded_runs(block):
    if '"cooperation-study"' in block:
        pytest.importorskip("torchrl")
    assert TABLES["rewritten"](block) == block, "run `python docs/tables.py`"


def test_an_edit_to_a_table_shows():
    edited = BLOCKS[0].replace("| does not hold |", "| holds |", 1)
    assert TABLES["rewritten"](edited) != edited
