"""The `optimiser_args` of the built-in optimisers. Each is also a flag of its command."""

from typing import Annotated, Literal

from msgspec import Meta

from inputcheck.values import Fields

Step = Annotated[float, Meta(ge=1e-9, le=1000)]
Number = Annotated[float, Meta(ge=-1e30, le=1e30)]


class ShapeOptions(Fields, frozen=True, kw_only=True):
    """The fixed network whose weights are searched. With `init`, the champion's shape is kept."""

    hidden: Annotated[tuple[Annotated[int, Meta(ge=0, le=10_000)], ...], Meta(max_length=32)] = (8,)
    """The size of each hidden layer; 0 for none."""
    activation: str = "tanh"
    """Of the hidden nodes, by its name in neat-python. The outputs' is tanh."""
    direct: bool = False
    """Also link each input straight to each output."""
    sigma: Step | None = None
    """How far the first networks spread. By default 1, or 0.1 with --init."""


class CmaOptions(ShapeOptions, frozen=True, kw_only=True):
    """CMA-ES."""

    covariance: Literal["auto", "full", "separable"] = "auto"
    """Learn how all weights vary together, or each one's spread alone; auto goes by their count."""
    patience: Annotated[int, Meta(ge=0, le=100_000)] = 75
    """Start afresh if this many generations do no better than as many before them; 0 never does."""
    averaging: Annotated[int, Meta(ge=1, le=100_000)] = 1
    """Offer as champion the mean's average over about this many generations; for noisy tasks."""


class EliteOptions(ShapeOptions, frozen=True, kw_only=True):
    """MAP-Elites."""

    measures: tuple[str, ...] = ()
    """Keys of info, whose last values place a network in the archive. Or give --behaviour."""
    cells: Annotated[tuple[Annotated[int, Meta(ge=1)], ...], Meta(min_length=1)] = (20,)
    """Along each measure; one number serves all."""
    ranges: tuple[tuple[Number, Number], ...] = ()
    """LOW HIGH for each measure. Without them, the archive widens to hold all that it meets."""
    mutation: Step = 0.2
    """The size of a child's random step, in the units of sigma."""
    qd_offset: Number | None = None
    """The return that adds nothing to the QD-score; by default 0, or the first generation's
    lowest if that is less."""


OPTIONS: dict[str, type[ShapeOptions]] = {"cmaes": CmaOptions, "mapelites": EliteOptions}
