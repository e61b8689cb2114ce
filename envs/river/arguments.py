"""The keyword arguments of the river ids. Their docstrings end `help(env)`."""

import warnings
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta

from inputcheck.files import read_text
from inputcheck.values import Fields
from riverworld.layout import MAX_CHARACTERS, Layout, parse_layout
from riverworld.state import Rules

PAPER_SIZE, PAPER_BANK_ROW, PAPER_TRAPS, PAPER_STONES, PAPER_STEPS = 20, 6, 7, 17, 100
LADDER_TOP = 3

Output = Annotated[float, Meta(ge=-1e6, le=1e6)]
Row = Annotated[tuple[Output, ...], Meta(min_length=5, max_length=5)]


class RiverArguments(Fields, frozen=True, kw_only=True):
    """
    width: "ladder" for rivers 0 to 3 rows wide in turn, or one width.
    step_cost: Charged for each move.
    size: The grid's side. The next three, unless given, keep in proportion to it.
    traps: How many; 7 in the paper.
    stones: How many, besides one for each row of water; 17 in the paper.
    steps: The limit in one world; 100 in the paper.
    random_resource: Put the resource anywhere on the far bank.
    layout: One world to play at every reset, as text or a file's path.
    levels: Play only this many ladders or worlds; by default every seed has its own.
    first_level: The first of them. Level k starts with the world that the seed k has by default.
    """

    width: Literal["ladder"] | Annotated[int, Meta(ge=0, le=100)] = "ladder"
    step_cost: Annotated[float, Meta(ge=0, le=1000)] = 0.0
    size: Annotated[int, Meta(ge=8, le=200)] = PAPER_SIZE
    traps: Annotated[int, Meta(ge=0)] | None = None
    stones: Annotated[int, Meta(ge=0)] | None = None
    steps: Annotated[int, Meta(ge=1, le=1_000_000)] | None = None
    random_resource: bool = False
    layout: str | None = None
    levels: Annotated[int, Meta(ge=1, le=2**62)] | None = None
    first_level: Annotated[int, Meta(ge=0, lt=2**62)] = 0

    def read_layout(self) -> Layout | None:
        """The world that `layout` gives, as text or in a file."""
        if self.layout is None:
            return None
        if "\n" in self.layout:
            return parse_layout(self.layout)
        text = read_text(Path(self.layout).expanduser(), MAX_CHARACTERS)
        try:
            return parse_layout(text)
        except ValueError as error:
            raise ValueError(f"{self.layout}: {error}") from None

    def rules(self, animats: int, layout: Layout | None) -> Rules:
        """What the kernels need of these arguments. Refuses a world that could not be laid out."""
        first, last = (0, LADDER_TOP) if self.width == "ladder" else (self.width, self.width)
        scale = self.size / PAPER_SIZE
        side = self.size if layout is None else max(self.size, *layout.grid.shape)
        rules = Rules(
            first_width=first,
            last_width=last,
            # A wide river pushes the near bank down, to leave the far bank its three rows.
            bank_row=max(round(PAPER_BANK_ROW * scale), last + 3, 4),
            traps=round(PAPER_TRAPS * scale**2) if self.traps is None else self.traps,
            stones=round(PAPER_STONES * scale**2) if self.stones is None else self.stones,
            random_resource=self.random_resource,
            step_limit=self.steps or round(PAPER_STEPS * side / PAPER_SIZE),
        )
        if layout is None:
            self._check_room(rules, animats)
        elif (
            self.width != "ladder"
            or self.random_resource
            or (self.traps, self.stones) != (None, None)
        ):
            unused = "width, traps, stones and random_resource"
            warnings.warn(f"{unused} have no effect beside a layout", stacklevel=1)
        return rules

    def _check_room(self, rules: Rules, animats: int) -> None:
        """Refuse what `generate` could not lay out."""
        width, room = rules.last_width, (self.size - rules.bank_row) * self.size
        if room < 2 * self.size:
            raise ValueError(f"width: a river {width} wide needs a size of at least {width + 5}")
        if rules.traps + rules.stones + width > room // 2:
            raise ValueError(
                f"traps and stones: {rules.traps + rules.stones + width} objects would fill over"
                f" half of the near bank's {room} cells"
            )
        if animats > self.size // 2:
            raise ValueError(f"animats: at most {self.size // 2} can start in a row of {self.size}")


class GridArguments(RiverArguments, frozen=True, kw_only=True):
    """
    animats: How many share the stones and the bridge.
    view_radius: Observe a window that reaches this far, in place of the whole grid.
    reward: "paper", or "dense" to pay also for nearing the resource and for bridging.
    camera: The animat, from 0, whose surroundings pictures show; by default the whole grid.
    """

    animats: Annotated[int, Meta(ge=1)] = 1
    view_radius: Annotated[int, Meta(ge=1, le=50)] | None = None
    reward: Literal["paper", "dense"] = "paper"
    camera: Annotated[int, Meta(ge=0)] | None = None


class LandscapeArguments(RiverArguments, frozen=True, kw_only=True):
    """
    animats: How many share the stones and the bridge.
    decision: A 10 x 5 table from `riverworld.decision_table`, in place of the default.
    """

    animats: Annotated[int, Meta(ge=1)] = 1
    decision: Annotated[tuple[Row, ...], Meta(min_length=10, max_length=10)] | None = None
