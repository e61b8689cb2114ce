"""Answer an unknown name with the one that was meant."""

import difflib
from collections.abc import Iterable

NEAR = 0.65  # the least likeness, from 0 to 1, of a slip to the name that was meant
MOST_LISTED = 30  # names in an error


def nearest(name: str, known: Iterable[str], likeness: float = NEAR) -> str | None:
    """The known name that `name` may be a slip for, if there is one."""
    by_lower_case = {each.lower(): each for each in known}
    matches = difflib.get_close_matches(str(name).lower(), by_lower_case, n=1, cutoff=likeness)
    return by_lower_case[matches[0]] if matches else None


def suggestion(name: str, known: Iterable[str]) -> str:
    """Offer the name that is near, or else all of them if they are few."""
    known = list(known)
    if match := nearest(name, known):
        return f"did you mean {match!r}?"
    if len(known) > MOST_LISTED:
        return "no known name is near it"
    return f"there are {', '.join(known) or 'none'}"
