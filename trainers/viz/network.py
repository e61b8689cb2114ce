"""A champion's network as a figure."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import LinearSegmentedColormap, Normalize

from jitcore.arrays import Float64Array
from trainers.runs.champion import Champion
from trainers.viz.figures import Figure, new_figure
from trainers.viz.layout import Layout, Link

WEIGHT_COLOURS = LinearSegmentedColormap.from_list("weights", ["#1558a8", "#bdbdbd", "#c4440e"])
MOST_NUMBERS = 16  # links, up to which each has its weight written on it
MARGINS = 0.3, 0.25  # beside the inputs and the outputs, for their names


def network_figure(champion: Champion) -> Figure:
    """Inputs are on the left and outputs on the right. A dashed link runs backwards."""
    layout = Layout(champion)
    rows = max(sum(x == column for x, _ in layout.places.values()) for column in (0, 1))
    figure = new_figure(8, float(np.clip(0.26 * rows, 4.5, 10)))
    axes = figure.subplots()
    draw_network(axes, layout, height_inches=figure.get_figheight(), width_inches=7)
    kind = "CPPN" if champion.encoding.paints else "network"
    shown = f" ({len(layout.links):,} strongest links)" if layout.omitted else ""
    axes.set_title(f"The champion's {kind}{shown}")
    return figure


def draw_network(axes: Axes, layout: Layout, width_inches: float, height_inches: float) -> None:
    """Fill some axes of about this size, and set a colour bar for the weights beside them."""
    weights = np.array([link.weight for link in layout.links])
    strongest = np.abs(weights).max(initial=0) or 1
    lines = LineCollection(
        [link.path for link in layout.links],
        array=weights,
        cmap=WEIGHT_COLOURS,
        norm=Normalize(-strongest, strongest),
        linewidths=0.5 + 2.1 * np.abs(weights) / strongest,
        linestyles=["dashed" if link.is_backward else "solid" for link in layout.links] or "solid",
    )
    axes.add_collection(lines)
    axes.figure.colorbar(lines, ax=axes, label="weight", shrink=0.6, aspect=30, pad=0.01)

    inches = width_inches / (1 + sum(MARGINS)), 0.85 * height_inches  # of the unit square
    radius = min(
        9, *(72 * 0.75 * x * y for x, y in zip(layout.room, inches, strict=True))
    )  # points
    x, y = np.transpose(list(layout.places.values()))
    axes.scatter(
        x, y, (2 * radius) ** 2, "white", edgecolors="#333", linewidths=radius / 8, zorder=3
    )
    size = min(9, 1.6 * width_inches + 1)
    backing = {"boxstyle": "round,pad=0.1", "color": "white", "alpha": 0.85}

    def write(
        text: str, at: tuple[float, float], shift: tuple[float, float], **style: object
    ) -> None:
        common = {"textcoords": "offset points", "va": "center", "bbox": backing, "size": size}
        axes.annotate(text, at, shift, **common | style)  # type: ignore[arg-type]

    for key, name in layout.labels.items():
        side, align = (-1, "right") if key < 0 else (1, "left")
        write(name, layout.places[key], (side * (radius + 5), 0), ha=align)
    for key, name in layout.activations.items():
        write(
            name, layout.places[key], (0, -radius - 6), ha="center", size=size - 2, style="italic"
        )
    if len(layout.links) <= MOST_NUMBERS:
        for link, place in zip(layout.links, _free_places(layout), strict=True):
            write(f"{link.weight:.2f}", place, (0, 0), ha="center", size=size - 2)
    axes.set(xlim=(-MARGINS[0], 1 + MARGINS[1]), ylim=(1.03, -0.03))
    axes.set_axis_off()


def _free_places(layout: Layout) -> list[tuple[float, float]]:
    """For each link, the point of it that lies farthest from the other links, nodes and numbers."""
    places: list[tuple[float, float]] = []
    for link in layout.links:
        others = [_dense(each) for each in layout.links if each is not link]
        own, marks = _dense(link), np.array([*layout.places.values(), *places])
        clearance = np.linalg.norm(own[:, None] - marks, axis=2).min(axis=1) - 0.06
        if others:
            from_links = np.linalg.norm(own[:, None] - np.vstack(others), axis=2).min(axis=1)
            clearance = np.minimum(clearance, from_links)
        places.append(tuple(own[clearance.argmax()]))
    return places


def _dense(link: Link) -> Float64Array:
    """Evenly spread points of its path."""
    along = np.r_[0, np.linalg.norm(np.diff(link.path, axis=0), axis=1).cumsum()]
    steps = np.linspace(0, along[-1], 80)
    return np.column_stack([np.interp(steps, along, values) for values in link.path.T])
