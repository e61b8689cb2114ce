"""Copy out what a simulation of one world has written. It is most of what a step costs."""

from collections.abc import Mapping

from inputcheck.values import Table
from jitcore.arrays import Array


class FirstWorld:
    """Calling it gives the first world's entry of each array: a copy, or a plain number.

    The keys of `by_agent` are there too, to be filled in for each agent.
    """

    def __init__(self, arrays: Mapping[str, Array], by_agent: Mapping[str, Array]) -> None:
        self._arguments, self._blank = (arrays, by_agent), dict.fromkeys([*arrays, *by_agent])
        self._readers = [(key, x[0].copy if x.ndim > 1 else x.item) for key, x in arrays.items()]
        self._columns = [(k, x[0].copy if x.ndim > 2 else x[0].tolist) for k, x in by_agent.items()]

    def __call__(self) -> Table:
        """Read them all now."""
        found: Table = self._blank.copy()
        for key, read in self._readers:
            found[key] = read()
        return found

    def by_agent(self) -> list[tuple[str, Array]]:
        """Each of those keys, with every agent's value."""
        return [(key, read()) for key, read in self._columns]

    def __reduce__(self) -> tuple[object, ...]:
        return FirstWorld, self._arguments  # a copy of a view would not follow its array's copy
