"""Write `report.html`, which needs no other file, and the tidy tables beside it."""

import base64
from importlib.metadata import version
from pathlib import Path

import jinja2

from trainers.evaluation import describe_task
from trainers.runs.files import replace_file
from trainers.study.design import chosen_test
from trainers.study.figures import draw
from trainers.study.results import Results, as_csv
from trainers.study.statistics import ALPHA, summarise
from trainers.study.verdicts import Verdict, contrasts, judge
from trainers.viz.figures import Format, encode


def write_report(results: Results, out: Path, format: Format) -> list[Verdict]:
    """Judge the claims, draw the figures, and write every file of the report."""
    study = results.study
    verdicts = [judge(results, claim) for claim in study.claim]
    comparisons = [(each, contrasts(results, each, each.by)) for each in study.comparison]
    tables = results.tables()
    tables["claims"] = [
        {
            "claim": v.claim.text,
            "paper": v.claim.paper,
            "ours": "; ".join(v.ours),
            "verdict": v.verdict,
            "reason": v.reason,
        }
        for v in verdicts
    ]
    tables["comparisons"] = [
        {"comparison": each.title, "test": chosen_test(each), **vars(contrast)}
        for each, found in comparisons
        for contrast in found
    ]
    for name, rows in tables.items():
        replace_file(out / f"{name}.csv", as_csv(rows))

    figures = []
    for number, figure in enumerate(study.figure, 1):
        canvas, means = draw(results, figure), []
        picture = encode(canvas, "png", dpi=110) if canvas else None
        if canvas and picture:
            content = picture if format == "png" else encode(canvas, format)
            replace_file(out / f"figure-{number}.{format}", content)
        if figure.kind == "points" and not figure.by:
            means = [
                (n, summarise(results.values(figure, n), figure.success is not None))
                for n in results.names(figure)
            ]
        figures.append((figure, picture and base64.b64encode(picture).decode(), means))
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("trainers.study", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    page = pages.get_template("report.html").render(
        study=study,
        results=results,
        verdicts=verdicts,
        comparisons=comparisons,
        figures=figures,
        alpha=ALPHA,
        chosen_test=chosen_test,
        describe_task=describe_task,
        version=version("roads-and-rivers"),
    )
    replace_file(out / "report.html", page.encode())
    return verdicts
