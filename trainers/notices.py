"""Tell users what they would want to know about a result that is still sound."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager


class TrainerWarning(UserWarning):
    """Something about a task or a setting that may not be what its author meant."""


def notify(text: str) -> None:
    """Give a `TrainerWarning`."""
    warnings.warn(text, TrainerWarning, stacklevel=2)


@contextmanager
def collected_notices() -> Iterator[list[str]]:
    """Gather `TrainerWarning`s, once each, in place of showing them."""
    notices: list[str] = []
    show_other = warnings.showwarning

    def show(message: Warning | str, category: type[Warning], *place: object) -> None:
        if category is not TrainerWarning:
            show_other(message, category, *place)  # type: ignore[arg-type]
        elif str(message) not in notices:
            notices.append(str(message))

    with warnings.catch_warnings():
        warnings.simplefilter("always", TrainerWarning)
        warnings.showwarning = show  # type: ignore[assignment]
        yield notices
