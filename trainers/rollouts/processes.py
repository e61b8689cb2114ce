"""Worker processes that leave Ctrl-C to their parent, and never outlive it."""

import os
import signal
import threading
import time
import warnings
from collections.abc import Callable
from concurrent.futures import Executor

import loky


def process_pool(workers: int, prepare: Callable[[], None] = lambda: None) -> Executor:
    """Unlike the standard library's, it takes lambdas and needs no `__main__` guard."""
    # loky takes a large import for a leak, and replaces that worker between jobs. No work is lost.
    warnings.filterwarnings("ignore", "A worker was restarted", module="loky")
    pool: Executor = loky.ProcessPoolExecutor(workers, initializer=_start, initargs=(prepare,))
    return pool


def stop_pool(pool: Executor) -> None:
    """End a `process_pool` at once, whatever its workers are doing."""
    loky.ProcessPoolExecutor.shutdown(pool, kill_workers=True)


def _start(prepare: Callable[[], None]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_follow, args=(os.getppid(),), daemon=True).start()
    prepare()


def _follow(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)
