"""What the three river simulations share: worlds, layouts, info, state and pictures."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np
from gymnasium import spaces

from envs.river import episode
from envs.river.activity import Activity
from envs.river.arguments import RiverArguments
from envs.simulation import Simulation, checked_levels
from inputcheck.values import Arguments
from jitcore.arrays import Float32Array, Int64Array, UInt8Array, UInt64Array
from jitcore.packing import pack
from riverworld import DEFAULT_TABLE, Cell, format_layout, parse_layout, shunt
from riverworld.layout import Layout
from riverworld.state import empty_rivers

MAX_CELLS_IN_BATCH = 100_000_000


class RiverTask(Simulation):
    """The worlds that all three river ids play in."""

    agent_name = "animat"
    render_modes = ("human", "rgb_array", "annotated", "ansi")
    render_fps = 8
    shaping_args: ClassVar[tuple[str, ...]] = ("step_cost",)
    reset_options = ("layout",)
    view_radius: int | None = None
    camera: int | None = None

    def __init__(self, worlds: int, arguments: RiverArguments, animats: int = 1) -> None:
        self.arguments = arguments
        self._layout = layout = arguments.read_layout()
        self.rules = rules = arguments.rules(animats, layout)
        self.shape = (arguments.size, arguments.size) if layout is None else layout.grid.shape
        if max(self.shape) > arguments.size and arguments.steps is None:
            self.rules_version = 2  # under 1, a large layout had the step limit of `size`
        cells = self.shape[0] * self.shape[1]
        if worlds * animats * cells > MAX_CELLS_IN_BATCH:
            raise ValueError(f"num_envs: a batch holds at most {MAX_CELLS_IN_BATCH:,} cells")
        moves = rules.step_limit * (rules.last_width - rules.first_width + 1)
        super().__init__(worlds, animats, *self._spaces(), max_steps=moves)
        if layout is None and rules.first_width < rules.last_width:  # a ladder starts with no river
            self.picture_args = {"width": min(rules.last_width, 2)}
        self.step_cost = arguments.step_cost
        self.rivers = empty_rivers(worlds, animats, self.shape)
        self.report = report = episode.Report(
            solved=np.zeros(worlds, bool),
            steps=np.zeros(worlds, np.int32),
            width=np.zeros(worlds, np.int32),
            failure=np.zeros(worlds, np.int32),
            died=np.zeros(worlds, bool),
            position=np.zeros((worlds, animats, 2), np.float32),
            speed=np.zeros((worlds, animats), np.float32),
            carrying=np.zeros((worlds, animats), bool),
        )
        self.world_info = {key: x for key, x in report._asdict().items() if x.ndim == 1}
        self.agent_info |= {key: x for key, x in report._asdict().items() if x.ndim > 1}
        self.state_space = spaces.Box(0.0, 1.0, (len(Cell) * cells + 4 * animats + 1,))
        self.keep_to(checked_levels(arguments.levels, arguments.first_level))
        if layout and self.levels:
            raise ValueError("levels: a layout is one world, so it has none")
        levels = self.world_info.get("level", np.zeros(0, np.int64))
        self.batch = pack(episode.Batch(rules, self.rivers, report, self.out, levels))

    @abstractmethod
    def _spaces(self) -> tuple[spaces.Box, spaces.Box | spaces.Discrete[np.int64]]:
        """One animat's observation and action spaces."""

    @abstractmethod
    def _first_look(self, worlds: Int64Array) -> None:
        """Write the first observations of new episodes."""

    def start(self, worlds: Int64Array, seeds: UInt64Array, options: Arguments) -> None:
        """Generate each world from its seed, or copy the layout into it."""
        text = options.get("layout")
        layout = self._layout if text is None else parse_layout(text)
        if layout:
            self._lay_out(worlds, layout)
        if self.levels:
            self.choose_levels(worlds, seeds)
        episode.start(self.batch, worlds, seeds, bool(layout))
        self._first_look(worlds)

    def _lay_out(self, worlds: Int64Array, layout: Layout) -> None:
        (grid, animats), rivers = layout, self.rivers
        if grid.shape != self.shape:
            raise ValueError(
                "layout: it has {} x {} cells and this environment {} x {}; to change the size,"
                " pass it as the `layout` argument".format(*grid.shape, *self.shape)
            )
        if len(animats) != self.agents:
            row, col = animats[min(self.agents, len(animats) - 1)]
            raise ValueError(
                f"layout: row {row}, column {col}: it has {len(animats)} animats,"
                f" and the environment {self.agents}"
            )
        rivers.grids[worlds] = grid
        rivers.animats["row"][worlds], rivers.animats["col"][worlds] = np.transpose(animats)
        width = (grid == Cell.WATER).any(axis=1).sum()
        facts = (width, width, *np.argwhere(grid == Cell.RESOURCE)[0])
        rivers.worlds[["width", "last_width", "resource_row", "resource_col"]][worlds] = facts

    def states(self) -> Float32Array:
        """A plane for each `Cell`; each animat's row, column, load and presence; the time used."""
        grids, animats = self.rivers.grids, self.rivers.animats
        planes = grids[:, None] == np.arange(len(Cell), dtype=grids.dtype)[:, None, None]
        places = [animats[key] / max(max(self.shape) - 1, 1) for key in ("row", "col")]
        each = np.stack([*places, animats["carrying"], animats["playing"]], axis=-1)
        time_used = self.rivers.worlds["steps"] / self.rules.step_limit
        parts = [part.reshape(self.worlds, -1) for part in (planes, each, time_used)]
        return np.concatenate(parts, axis=1, dtype=np.float32)

    def text(self, world: int) -> str:
        """The world in the form of a layout."""
        animats = self.rivers.animats[world]
        return format_layout(self.rivers.grids[world], animats[["row", "col"]][animats["playing"]])

    def activity(self, world: int) -> Activity:
        """The landscape to draw: here, what the shunting model would give the first animat."""
        grid, animat = self.rivers.grids[world], self.rivers.animats[world, 0]
        desires = np.r_[0, DEFAULT_TABLE[len(Cell) * animat["carrying"], 1:]]  # by `Cell`
        return Activity("the shunting model's landscape", shunt(desires[grid]))

    def picture(self, world: int) -> UInt8Array:
        """The grid, or what is around one animat."""
        from envs.river.drawing import Sight, draw

        return draw(self.rivers, world, Sight(self.view_radius, self.camera))

    def annotated_picture(self, world: int) -> UInt8Array:
        """The world beside its `activity`."""
        from envs.river.drawing import Sight, draw_annotated

        sight = Sight(self.view_radius, self.camera)
        return draw_annotated(self.rivers, world, sight, self.activity(world))
