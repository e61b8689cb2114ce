"""A world as text."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from jitcore.arrays import UInt8Array
from riverworld.state import Cell

SYMBOLS = {".": Cell.GRASS, "R": Cell.RESOURCE, "o": Cell.STONE, "~": Cell.WATER, "x": Cell.TRAP}
ANIMAT = "A"
MAX_CHARACTERS = 100_000


class Layout(NamedTuple):
    """One world as it starts."""

    grid: UInt8Array  # (rows, cols) Cell
    animats: list[tuple[int, int]]  # (row, col) in reading order


def parse_layout(text: object) -> Layout:
    """Read a world from lines of `.` grass, `o` stone, `~` water, `x` trap, `R` and each `A`.

    Raises:
        ValueError: Naming the row and column at fault, counted from 0 as positions are.
    """
    if not isinstance(text, str) or len(text) > MAX_CHARACTERS:
        raise ValueError(f"layout: expected text of at most {MAX_CHARACTERS:,} characters")
    lines = [line.strip() for line in text.removeprefix("\ufeff").strip().splitlines()]
    if not lines:
        raise ValueError("layout: it is empty")
    found: dict[str, list[tuple[int, int]]] = {ANIMAT: [], "R": []}
    cells = []
    for row, line in enumerate(lines):
        for col, symbol in enumerate(line):
            if symbol != ANIMAT and symbol not in SYMBOLS:
                known = " ".join([*SYMBOLS, ANIMAT])
                raise ValueError(
                    f"layout: row {row}, column {col}: {symbol!r} is not one of {known}"
                )
            cells.append(SYMBOLS.get(symbol, Cell.GRASS))
            if symbol in found:
                found[symbol].append((row, col))
        if len(line) != len(lines[0]):
            raise ValueError(
                f"layout: row {row}, column {min(len(line), len(lines[0]))}:"
                f" this row has {len(line)} cells and row 0 has {len(lines[0])}"
            )
    for symbol, name in ((ANIMAT, "animat"), ("R", "resource")):
        if not found[symbol]:
            raise ValueError(
                f"layout: no {name} ({symbol}) in rows 0 to {len(lines) - 1},"
                f" columns 0 to {len(lines[0]) - 1}"
            )
    if len(found["R"]) > 1:
        raise ValueError("layout: row {}, column {}: a second resource".format(*found["R"][1]))
    return Layout(np.array(cells, np.uint8).reshape(len(lines), -1), found[ANIMAT])


def format_layout(grid: UInt8Array, animats: Iterable[tuple[int, int]]) -> str:
    """Write a grid, with animats at some (row, col), in the form that `parse_layout` reads."""
    symbols = np.array(list(SYMBOLS))[grid]
    for row, col in animats:
        symbols[row, col] = ANIMAT
    return "\n".join("".join(line) for line in symbols)
