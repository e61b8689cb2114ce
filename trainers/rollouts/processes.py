"""Worker processes that leave Ctrl-C to their parent, and never outlive it."""

import os
import signal
import threading
import time
from collections.abc import Callable
from typing import Any

import loky


def process_pool(workers: int, prepare: Callable[[], None] = lambda: None) -> Any:
    """Unlike the standard library's, it takes lambdas and needs no `__main__` guard."""
    return loky.ProcessPoolExecutor(workers, initializer=_start, initargs=(prepare,))


def _start(prepare: Callable[[], None]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_follow, args=(os.getppid(),), daemon=True).start()
    prepare()


def _follow(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)
