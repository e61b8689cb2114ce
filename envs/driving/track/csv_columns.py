"""Read a centre line's columns from a CSV file. See docs/circuits.md."""

import csv
import math
import re

import numpy as np

from jitcore.arrays import Float64Array

Row = tuple[int, list[str]]  # a line's number, and its cells

# A heading's words, less those that say nothing of which column it is.
_FILLERS = {"m", "meters", "metres", "deg", "degrees", "in", "to", "the", "tr", "track", "pos"}
_HEADINGS = {
    "x": ("x", "east", "easting"),
    "y": ("y", "north", "northing"),
    "z": ("z", "height", "elevation", "ele", "altitude", "alt"),
    "lon": ("lon", "lng", "long", "longitude"),
    "lat": ("lat", "latitude"),
    "width": ("w", "width"),
    "left": ("left", "left w", "left width"),
    "right": ("right", "right w", "right width"),
    "": ("", "i", "id", "index", "n", "no", "point", "s", "0 unnamed"),  # known, and of no use
}
_UNNAMED = {2: ["x", "y"], 4: ["x", "y", "right", "left"]}  # as racing lines are published
_CELL_ERROR = re.compile(r'"?#[A-Z0/#]{2,}[!?]?"?[,;\t]')  # such as a spreadsheet's #N/A
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")


def read_columns(text: str, has_width: bool) -> dict[str, Float64Array]:
    """The columns that we know, by our names for them.

    Unless the caller `has_width`, a column of numbers that might be the road's width is an error.
    """
    delimiter, rows = _split(text.replace("\N{MINUS SIGN}", "-").splitlines())
    names, headings, data = _find_header(rows)
    if len(data) < 2:
        raise ValueError("expected a row of numbers for each point, and at least two points")
    if not has_width and not {"width", "left", "right"} & set(names):
        for heading, name, cell in zip(headings, names, data[0][1], strict=False):
            if name is None and _is_number(cell):
                raise ValueError(
                    f"unknown column {heading!r}; name it width if it is that, or else give width="
                )
    used = {name: i for i, name in enumerate(names) if name}
    for line, cells in data:
        if len(cells) > len(names) or len(cells) <= max(used.values()):
            raise ValueError(f"line {line}: expected {len(names)} values, got {len(cells)}")
    picked = [(line, [cells[i] for i in used.values()]) for line, cells in data]
    _check_decimal_marks(picked, delimiter)
    table = np.array([[_number(cell, line) for cell in cells] for line, cells in picked])
    return dict(zip(used, table.T, strict=True))


def _split(lines: list[str]) -> tuple[str, list[Row]]:
    """The delimiter, and the rows that hold anything, without their trailing empty cells."""
    sample = [line.strip() for line in lines if re.search(r"\d", line)] or [""]
    delimiter = next((each for each in ";\t," if each in sample[len(sample) // 2]), " ")
    rows = []
    for number, line in enumerate(lines, 1):
        is_comment = line.lstrip('" ').startswith("#") and not _CELL_ERROR.match(line)
        try:
            (cells,) = csv.reader([line], delimiter=delimiter, skipinitialspace=True)
        except csv.Error as error:
            raise ValueError(f"line {number}: {error}") from None
        cells = [cell.strip() for cell in cells]
        if cells[:1] == ["#"] and delimiter == " ":
            del cells[0]
        while cells and not cells[-1]:
            cells.pop()
        if cells and (not is_comment or _is_header(cells)):
            rows.append((number, cells))
    return delimiter, rows


def _name(heading: str) -> str | None:
    words = " ".join(sorted(set(re.findall(r"[^\W_]+", heading.lower())) - _FILLERS))
    return next((name for name, known in _HEADINGS.items() if words in known), None)


def _is_header(cells: list[str]) -> bool:
    names = set(map(_name, cells))
    return {"x", "y"} <= names or {"lon", "lat"} <= names


def _find_header(rows: list[Row]) -> tuple[list[str | None], list[str], list[Row]]:
    """Our name for each column, its heading, and the rows of data. Titles may come first."""
    first = next((i for i, (_, cells) in enumerate(rows) if _is_header(cells)), None)
    if first is not None:
        line, headings = rows[first]
        names = list(map(_name, headings))
        for name in filter(None, names):
            if names.count(name) > 1:
                raise ValueError(f"line {line}: two columns are both {name}")
        data = rows[first + 1 :]
        has_units = data and all(_name(cell) == "" for cell in data[0][1])
        return names, headings, data[1:] if has_units else data

    first = next((i for i, (_, cells) in enumerate(rows) if any(map(_is_number, cells))), len(rows))
    count = len(rows[first][1]) if rows[first:] else 2
    if first and len(rows[first - 1][1]) > 1:
        line, headings = rows[first - 1]
        raise ValueError(
            f"line {line}: expected the columns x and y, or lon and lat, not {headings!r:.80}"
        )
    if count not in _UNNAMED:
        raise ValueError(
            f"line {rows[first][0]}: without a header, a row is x, y or x, y, right, left; name"
            f" these {count} columns in a first line, such as x,y,width or x,y,z"
        )
    return [*_UNNAMED[count]], _UNNAMED[count], rows[first:]


def _check_decimal_marks(rows: list[Row], delimiter: str) -> None:
    """A comma may be the decimal mark, but only where it cannot be grouping thousands."""
    cells = [(line, cell) for line, row in rows for cell in row]
    commas, points = ([(line, cell) for line, cell in cells if mark in cell] for mark in ",.")
    marked = commas or (points if delimiter == ";" else [])
    may_group = len(marked) < len(cells) and all(_THOUSANDS.fullmatch(x) for _, x in marked)
    if (commas and points) or (marked and may_group):
        line, cell = (points if 0 < len(points) < len(commas) else marked)[0]
        raise ValueError(
            f"line {line}: {cell!r:.40} can be read in two ways; save the file with one decimal"
            " mark, and no separator of thousands"
        )


def _is_number(cell: str) -> bool:
    try:
        return math.isfinite(float(cell.replace(",", ".")))
    except ValueError:
        return False


def _number(cell: str, line: int) -> float:
    if not _is_number(cell):
        raise ValueError(f"line {line}: expected a number, got {cell!r:.40}")
    return float(cell.replace(",", "."))
