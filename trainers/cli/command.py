"""What every command shares: flags from typed settings, and errors without a traceback."""

import os
import sys
from collections.abc import Callable
from typing import Annotated

import tyro

EnvArgs = Annotated[tyro.conf.UseAppendAction[tuple[str, ...]], tyro.conf.arg(metavar="KEY=VALUE")]


def run(main: Callable[[], object], if_stopped: str = "") -> None:
    """Run a command. `if_stopped` says how to carry on after Ctrl-C or a full disk."""
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
    try:
        main()
    except ValueError as error:
        sys.exit(f"error: {error}")
    except OSError as error:
        sys.exit(f"error: {error}. {if_stopped}".rstrip())
    except KeyboardInterrupt:
        print(f"Stopped. {if_stopped}".rstrip(), file=sys.stderr)
        sys.exit(130)
