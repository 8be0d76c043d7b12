"""Whole tasks side by side. That keeps cores busier than threads inside each product do."""

from __future__ import annotations

import contextvars
import os
import threading
from collections.abc import Callable, Iterable
from typing import Any

from threadpoolctl import threadpool_info, threadpool_limits

Task = Callable[[], Any]


def thread_count() -> int:
    """As many as BLAS would take, so that ``OMP_NUM_THREADS`` and a limited affinity hold here too."""
    counts = [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]
    return max(counts, default=os.cpu_count() or 1)


def run_tasks(tasks: Iterable[Task], at_most: int | None = None) -> None:
    """A task is drawn only when a thread is free for it, so ``tasks`` may build large inputs as it goes.

    If ``at_most`` leaves cores over, BLAS gets them.
    """
    waiting, lock, cores = iter(tasks), threading.Lock(), thread_count()
    errors: list[BaseException] = []

    def run_next() -> bool:
        with lock:
            task = None if errors else next(waiting, None)
        if task is not None:
            task()
        return task is not None

    def work() -> None:
        try:
            while run_next():
                pass
        except BaseException as error:
            errors.append(error)

    # Daemons, so that Ctrl-C need not wait minutes for a decomposition.
    threads = [
        threading.Thread(target=contextvars.copy_context().run, args=[work], daemon=True)
        for _ in range(min(cores, at_most or cores))
    ]
    with threadpool_limits(cores // len(threads), "blas"):
        try:
            for thread in threads:
                thread.start()
            for thread in threads:
                thread.join()
        except BaseException as error:
            errors.append(error)
            raise
    if errors:
        raise errors[0]
