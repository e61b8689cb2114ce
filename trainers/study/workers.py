"""Do jobs on this machine's cores or on a Dask cluster, and yield each as it ends."""

import queue
import tempfile
from collections.abc import Generator, Sequence
from concurrent.futures import BrokenExecutor, Executor, ThreadPoolExecutor, as_completed

import loky

from inputcheck.extras import needs_extra
from trainers.rollouts.processes import process_pool, stop_pool
from trainers.study.jobs import Done, Job, run_job

TRIES = 3  # for a job whose worker dies
Outcomes = Generator[tuple[Job, Done], None, None]


def on_cores(jobs: Sequence[Job], workers: int | None) -> Outcomes:
    """Each core has a pool of its own, since one death breaks every job of a shared pool."""
    count = min(workers or loky.cpu_count(), len(jobs))
    pools: list[Executor] = []
    idle: queue.SimpleQueue[Executor | None] = queue.SimpleQueue()
    stopping = False
    scratch = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)  # a killed worker's too

    def attempt(job: Job) -> tuple[Job, Done]:
        for _ in range(TRIES):
            if (pool := idle.get()) is None:
                pools.append(pool := process_pool(1))
            try:
                if not stopping:
                    return job, pool.submit(run_job, job, scratch.name).result()
            except BrokenExecutor:
                pool = None
            finally:
                idle.put(pool)
        return job, Done(error=f"its worker died {TRIES} times")

    for _ in range(count):
        idle.put(None)
    threads = ThreadPoolExecutor(count)
    try:
        for future in as_completed([threads.submit(attempt, job) for job in jobs]):
            yield future.result()
    finally:
        stopping = True
        threads.shutdown(wait=False, cancel_futures=True)
        for pool in pools:
            stop_pool(pool)
        scratch.cleanup()


def on_cluster(jobs: Sequence[Job], scheduler: str) -> Outcomes:
    """The scheduler itself hands a dead worker's job to another."""
    with needs_extra("--scheduler", "cluster"):
        import distributed

    with distributed.Client(scheduler) as client:
        waiting = {
            client.submit(run_job, job, pure=False, priority=-i): job for i, job in enumerate(jobs)
        }
        for future in distributed.as_completed(list(waiting)):
            try:
                done = future.result()
            except Exception as error:  # such as its workers dying too often
                done = Done(error=f"{type(error).__name__}: {error}")
            yield waiting.pop(future), done
            future.release()
