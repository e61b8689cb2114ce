"""What a study's figures draw."""

from types import SimpleNamespace

import numpy as np

from trainers.study.design import Figure
from trainers.study.figures import draw

RETURNS = {"a": {1: [0.1, 0.7], 2: [0.2, 0.3]}, "b": {1: [0.5, 0.6], 2: [0.9, 0.0]}}


def test_the_fittest_line_goes_through_the_best_run_of_any_condition():
    trained = [SimpleNamespace(job=SimpleNamespace(settings=True))]
    results = SimpleNamespace(
        study=SimpleNamespace(points=dict),
        runs=dict.fromkeys(RETURNS, trained),
        names=lambda figure: list(RETURNS),
        levels=lambda figure, by: [{by: 1}, {by: 2}],
        values=lambda figure, name, level: np.array(RETURNS[name][level["generation"]]),
    )
    canvas = draw(results, Figure(title="", kind="lines", by="generation", fittest=True))
    assert canvas.axes[0].lines[-1].get_ydata().tolist() == [0.7, 0.9]
    assert [x.get_text() for x in canvas.legends[0].texts] == ["a", "b", "the fittest run"]
