"""Sets of small numbers as the bits of one word, which a kernel keeps in a register."""

from collections.abc import Callable

from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import overload

WORD = 63  # the bits that a signed word has to spare


def lowest_bit(word: int) -> int:
    """The place of the lowest bit that is set."""
    return (int(word) & -int(word)).bit_length() - 1


@overload(lowest_bit, strict=False)
def _compiled_lowest_bit(word: int) -> Callable[[int], int]:
    return lambda word: trailing_zeros(word)  # type: ignore[call-arg]
