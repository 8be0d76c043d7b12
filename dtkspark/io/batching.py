"""Cut a stream into lists, or work on its next items in threads."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")
_REQUESTS_AT_ONCE = 32


def in_batches(items: Iterable[T], size: int) -> Iterator[list[T]]:
    iterator = iter(items)
    while batch := list(islice(iterator, size)):
        yield batch


def in_threads(work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """``map`` for work that waits on a remote store. Unlike a pool's own, it keeps only a little ahead."""
    pending: deque[Future[R]] = deque()
    with ThreadPoolExecutor(_REQUESTS_AT_ONCE) as pool:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > 2 * _REQUESTS_AT_ONCE:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
