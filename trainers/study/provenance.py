"""What a result was computed with, since a run repeats exactly only where all of it is the same."""

import platform
import subprocess
from functools import cache
from pathlib import Path

from llvmlite.binding import get_host_cpu_name

from trainers.runs.modules import versions

_SOURCE = Path(__file__).parent.parent.parent
_PACKAGES = "envs", "hyperneat", "inputcheck", "jitcore", "riverworld", "trainers"


@cache  # the source counts as it was loaded
def provenance() -> dict[str, str]:
    """The commit, the packages' versions and the processor."""
    found = {"python": platform.python_version()} | versions([])
    return {
        "commit": _commit(),
        "versions": " ".join(f"{name}=={version}" for name, version in found.items()),
        "processor": f"{platform.machine()} {get_host_cpu_name()}",
    }


def _commit() -> str:
    """Empty unless this package runs from a clone. It says so if the source has been edited."""

    def git(*arguments: str) -> str:
        return subprocess.check_output(["git", *arguments], cwd=_SOURCE, text=True).strip()

    if not (_SOURCE / ".git").exists():
        return ""
    try:
        edits = git("--no-optional-locks", "status", "--porcelain", *_PACKAGES)
        return git("rev-parse", "--short=10", "HEAD") + (" with edits" if edits else "")
    except (OSError, subprocess.CalledProcessError):
        return ""
