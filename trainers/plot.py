"""`python -m trainers.plot RUN`."""

from pathlib import Path
from typing import Literal

import tyro

from inputcheck.flags import Repeated
from trainers.cli.command import run


def plot(
    champion: str,
    /,
    format: Literal["png", "svg", "pdf"] = "png",
    out: Path | None = None,
    add_activation: Repeated = (),
) -> None:
    """Save a run's figures: its returns, its champion's network, and its species or archive.

    Args:
        champion: A run's folder; or for the network alone, a champion's file or a shipped name.
        format: Of the files.
        out: The folder for them; by default the run's, or else the current one.
        add_activation: module:callable, for an activation of your own that the champion uses.
    """
    from trainers.own_activations import add_named
    from trainers.viz.figures import save_figures
    from trainers.viz.plots import plots

    add_named(add_activation)
    folder = out or Path(champion if Path(champion).is_dir() else ".")
    is_ours = folder == Path(champion) and format == "png"  # as training wrote those
    for path in save_figures(plots(champion), folder, format, is_ours):
        print(f"Saved {path}")


if __name__ == "__main__":
    run(lambda: tyro.cli(plot, prog="python -m trainers.plot"))
