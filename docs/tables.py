"""Write the tables of results.md from `results/`: `python docs/tables.py`.

A table lies between `<!-- EXPRESSION -->` and `<!-- end -->`, and the expression calls one of the
functions in `TABLES`.
"""

import re
from functools import cache
from pathlib import Path

import jinja2
from scipy.stats import spearmanr

from trainers.presets import Presets
from trainers.study.design import Comparison, Measured, read_study
from trainers.study.jobs import importing_from
from trainers.study.planning import Request, plan
from trainers.study.records import Records
from trainers.study.results import Results
from trainers.study.statistics import ALPHA, deciding_interval
from trainers.study.verdicts import contrasts, judge

PAGE = Path(__file__).with_name("results.md")
ROOT = Path(__file__).absolute().parent.parent
BLOCK = re.compile(r"^<!-- (\w+\(.*?\)) -->\n.*?^<!-- end -->", re.MULTILINE | re.DOTALL)


@cache
def results_of(name):
    """A built-in study's recorded runs, or an example's. They must be all of it, as it is today."""
    example, folder = ROOT / "examples" / f"{name}.toml", ROOT / "results" / name
    study, path = read_study(str(example) if example.is_file() else name)
    with importing_from(path.parent):
        planned = plan(Request(study, path.parent, folder, Presets.current()))
    runs = Records(folder).runs_of(planned.jobs)
    if len(runs) < len(planned.jobs):
        raise ValueError(f"results/{name} has {len(runs)} of its {len(planned.jobs)} runs")
    return Results(study, planned, runs, {}, [])


def claims(name, digits=2):
    """Each claim, with the figures that it rests on."""
    results, rows = results_of(name), []
    for claim in results.study.claim:
        verdict = judge(results, claim)
        names = dict.fromkeys([*results.names(claim), *claim.than])
        ours = [f"{x} {_cell(results.values(claim, x), claim, digits)}" for x in names]
        ours += verdict.ours[len(names) :]  # differences, ratios and counts
        rows.append([claim.text, "<br>".join(ours), verdict.verdict])
    return _markdown(["Claim", "Ours", "Verdict"], rows)


def means(name, columns, conditions=(), against=None, digits=2, intervals=True):
    """A row a condition. `columns` has the keys of a measure, by heading.

    A star marks a significant difference from the condition `against`.
    """
    results = results_of(name)
    names, cells = conditions or [each.name for each in results.study.condition], []
    for keys in columns.values():
        asked = Comparison(title="", conditions=tuple(names), than=(against,), **keys)
        tests = contrasts(results, asked) if against else []
        starred = {each.first for each in tests if each.corrected_p <= ALPHA}
        cell = {x: _cell(results.values(asked, x), asked, digits, intervals) for x in names}
        cells.append([cell[x] + " *" * (x in starred) for x in names])
    return _markdown(["", *columns], zip(names, *cells, strict=True))


def across(measure, column, values, heading="{}", **keys):
    """Columns for `means`: a measure at each of a column's values."""
    return {heading.format(x): {"measure": measure, "where": {column: x}, **keys} for x in values}


def p_values(name, published):
    """The tests of some comparisons, with the corrected p in brackets, under the published ones.

    `published` has the p at each level, by the comparison's title.
    """
    results, rows = results_of(name), []
    comparisons = {each.title: each for each in results.study.comparison}
    for title, theirs in published.items():
        tests = contrasts(results, comparisons[title], comparisons[title].by)
        pair = f"{tests[0].first} against {tests[0].second}"
        rows.append([f"{pair}, the paper", *map(str, theirs)])
        rows.append([f"{pair}, ours", *(f"{x.p:.2g} ({x.corrected_p:.2g})" for x in tests)])
    return _markdown(["p", *(each.level for each in tests)], rows)


def size_and_score(name, measure, conditions):
    """Spearman's correlation of a champion's connections with a measure, within each condition."""
    results, rows = results_of(name), []
    for condition in conditions:
        pair = (results.values(Measured(measure=x), condition) for x in ("connections", measure))
        rows.append([condition, *(f"{x:z.2f}" for x in spearmanr(*pair))])
    return _markdown(["", "Rank correlation", "p"], rows)


def _cell(values, asked, digits, intervals=True):
    if not len(values):
        return ""
    if asked.success is not None:
        return f"{values.sum():.0f} of {len(values)}"
    if asked.measure in ("connections", "generations_to"):
        digits = 1
    mean = f"{values.mean():z.{digits}f}"
    if len(values) == 1 or not intervals:
        return mean
    return "{} ({} to {})".format(mean, *(f"{x:z.{digits}f}" for x in deciding_interval(values)))


def _markdown(headings, rows):
    return "\n".join(f"| {' | '.join(row)} |" for row in [headings, ["---"] * len(headings), *rows])


TABLES = {each.__name__: each for each in (claims, means, across, p_values, size_and_score)}


def rewritten(page):
    """The page's text, with every table made afresh."""

    def block(match):
        table = jinja2.Environment().compile_expression(match[1])(**TABLES)
        return f"<!-- {match[1]} -->\n{table}\n<!-- end -->"

    return BLOCK.sub(block, page)


if __name__ == "__main__":
    PAGE.write_text(rewritten(PAGE.read_text("utf-8")), "utf-8")
