"""The manual's tables are those of the recorded runs, and those are of today's studies."""

import runpy


def test_the_manuals_tables_are_made_from_the_recorded_runs(pytestconfig):
    tables = runpy.run_path(str(pytestconfig.rootpath / "docs/tables.py"))
    page = tables["PAGE"].read_text("utf-8")
    assert tables["rewritten"](page) == page, "run `python docs/tables.py`"
    edited = page.replace("| does not hold |", "| holds |", 1)
    assert tables["rewritten"](edited) != edited
