"""What every command shares: flags from typed settings, and errors that name their cause."""

import os
import sys
import warnings
from collections.abc import Callable

from trainers.notices import TrainerWarning
from trainers.user_code import summary, users_traceback


def run(main: Callable[[], object], if_stopped: str = "") -> None:
    """Run a command. `if_stopped` says how to carry on after Ctrl-C or a full disk."""
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
    _shorten_warnings()
    try:
        main()
    except KeyboardInterrupt:
        print(f"Stopped. {if_stopped}".rstrip(), file=sys.stderr)
        sys.exit(130)
    except (Exception, SystemExit) as error:
        if lines := users_traceback(error):
            sys.exit(f"{lines}error: {summary(error)}")
        if isinstance(error, ValueError):
            sys.exit("; ".join([f"error: {error}", *getattr(error, "__notes__", ())]))
        if isinstance(error, OSError):
            sys.exit(f"error: {error}. {if_stopped}".rstrip())
        raise


def _shorten_warnings() -> None:
    """A global effect, which a command may have: our warnings take one line, with no source."""
    usual = warnings.formatwarning

    def one_line(message: Warning | str, category: type[Warning], *place: object) -> str:
        if category is TrainerWarning:
            return f"warning: {message}\n"
        return usual(message, category, *place)  # type: ignore[arg-type]

    warnings.formatwarning = one_line  # type: ignore[assignment]
