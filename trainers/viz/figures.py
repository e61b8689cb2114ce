"""Figures as files, and as a notebook shows them."""

import io
from collections.abc import Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Literal

import matplotlib as mpl
import matplotlib.figure

from inputcheck.marks import MARK, check_ours
from trainers.runs.files import replace_file

Format = Literal["png", "svg", "pdf"]
# Names come from users, and may hold dollar signs. Journals refuse matplotlib's default PDF fonts.
STYLE = {
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "pdf.fonttype": 42,
    "svg.hashsalt": MARK,
}
_METADATA: dict[Format, dict[str, str | None]] = {  # with no date, so that a file repeats
    "png": {"Software": MARK},
    "svg": {"Date": None},
    "pdf": {"Creator": MARK, "CreationDate": None},
}


class Figure(matplotlib.figure.Figure):
    """A figure that a notebook shows without pyplot."""

    def _repr_png_(self) -> bytes:
        return encode(self, "png", dpi=90)


def new_figure(width: float, height: float) -> Figure:
    """Of this size in inches. Draw on it under `styled`."""
    return Figure((width, height), layout="constrained")


def styled() -> AbstractContextManager[None]:
    """The style of all our figures, for a block."""
    return mpl.rc_context(STYLE)  # type: ignore[arg-type]


def encode(figure: Figure, format: Format, dpi: int = 150) -> bytes:
    """A figure as a file's contents, which carry our mark."""
    buffer = io.BytesIO()
    with styled():
        figure.savefig(buffer, format=format, dpi=dpi, metadata=_METADATA[format])
    if format == "svg":  # its metadata would escape the mark
        buffer.write(f"<!-- {MARK} -->\n".encode())
    return buffer.getvalue()


def save_figures(
    figures: Mapping[str, Figure], folder: Path, format: Format, is_ours: bool
) -> list[Path]:
    """Write each under its name. Unless the folder `is_ours`, replace only files that we wrote."""
    paths = [folder / f"{name}.{format}" for name in figures]
    for path in () if is_ours else paths:
        check_ours(path)
    folder.mkdir(parents=True, exist_ok=True)
    for path, figure in zip(paths, figures.values(), strict=True):
        replace_file(path, encode(figure, format))
    return paths
