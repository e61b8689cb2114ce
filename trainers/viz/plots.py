"""The pictures in a run's folder."""

import io
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.image import imsave

from inputcheck.marks import MARK
from jitcore.arrays import RecordArray
from trainers.result_files import SPECIES
from trainers.runs.champion import Champion
from trainers.runs.files import HISTORY, replace_file
from trainers.viz.network import NetworkDrawing


def read_table(path: Path) -> RecordArray:
    """Read one of a run's CSV files."""
    return np.atleast_1d(np.genfromtxt(path, delimiter=",", names=True))


def png(figure: Figure) -> bytes:
    """A figure as a file's contents."""
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=110, metadata={"Software": MARK})
    return buffer.getvalue()


def network_png(champion: Champion, size: tuple[int, int] = (720, 480), title: str = "") -> bytes:
    """A drawing of a champion's network, as a file's contents."""
    kind = "CPPN" if champion.encoding.paints else "network"
    title = title or f"The champion's {kind} (orange is positive, blue negative)"
    picture = NetworkDrawing(champion.network, size, title).picture()
    buffer = io.BytesIO()
    imsave(buffer, picture, format="png", metadata={"Software": MARK})
    return buffer.getvalue()


def plot_run(folder: Path, champion: Champion) -> None:
    """Draw a finished run's returns, species and champion into its folder."""
    replace_file(folder / "returns.png", png(_returns(read_table(folder / HISTORY))))
    if (folder / SPECIES).exists():
        replace_file(folder / "species.png", png(_species(read_table(folder / SPECIES))))
    replace_file(folder / "network.png", network_png(champion))


def _returns(history: RecordArray) -> Figure:
    figure = Figure((7, 4), layout="constrained")
    axes = figure.subplots()
    for name in ("best", "mean"):
        axes.plot(history["generation"], history[f"{name}_return"], ".-", markersize=3, label=name)
    axes.set(xlabel="generation", ylabel="task return")
    axes.grid(alpha=0.3)
    axes.legend()
    return figure


def _species(table: RecordArray) -> Figure:
    """A column a generation, with a pixel a genome in its species' colour."""
    generations = int(table["generation"].max()) + 1
    members = np.repeat(table["species"] % 20, table["size"].astype(int)).reshape(generations, -1)
    figure = Figure((7, 4), layout="constrained")
    axes = figure.subplots()
    options = {"origin": "lower", "aspect": "auto", "interpolation": "nearest"}
    axes.imshow(members.T, cmap="tab20", vmin=0, vmax=20, **options)  # type: ignore[arg-type]
    axes.set(xlabel="generation", ylabel="genomes, by species")
    return figure
