"""`python -m trainers.export RUN --onnx FILE`."""

from pathlib import Path

import tyro

from trainers.cli.command import run


def export(champion: str, /, onnx: Path, elite: int | None = None) -> None:
    """Write a champion as a model that maps observations to actions, without this package.

    Args:
        champion: A run's folder, a champion's file, or a shipped champion's name.
        onnx: The file to write.
        elite: Of a MAP-Elites run, the elite to write, by its number in elites.csv.
    """
    from trainers.export.model import export_onnx
    from trainers.runs.champion import load_champion

    print(export_onnx(load_champion(champion, elite=elite), onnx))
    print(f"Saved {onnx}")


if __name__ == "__main__":
    run(lambda: tyro.cli(export, prog="python -m trainers.export"))
