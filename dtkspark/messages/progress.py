"""Progress on standard error. It is silent until a command turns it on, so the library never prints."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from tqdm import tqdm

from dtkspark.errors import printable

_shown = ContextVar("progress_shown", default=False)
_TICK_SECONDS = 0.5
_LOG_INTERVAL_SECONDS = 30
_COUNTED = "{desc}: {percentage:3.0f}% |{bar:24}| {n_fmt}/{total_fmt} [{elapsed}<{remaining}]"
_UNCOUNTED = "{desc} [{elapsed}]"


@contextmanager
def showing_progress(shown: bool = True) -> Iterator[None]:
    token = _shown.set(shown)
    try:
        yield
    finally:
        _shown.reset(token)


def note(message: str) -> None:
    if _shown.get():
        tqdm.write(printable(message), file=sys.stderr)


@contextmanager
def step(label: str, total: int | None = None, done: Callable[[], int] | None = None) -> Iterator[None]:
    """Show a running clock, and a bar if ``done`` tells how much of ``total`` is finished.

    A terminal gets a line that is redrawn. A log gets a new line now and then.
    """
    if not _shown.get():
        yield
        return
    label, on_terminal = printable(label), sys.stderr.isatty()
    layout = _COUNTED if total and done else _UNCOUNTED
    bar = tqdm(
        desc=label, total=total, bar_format=layout, file=sys.stderr, leave=False, disable=not on_terminal
    )
    finished = threading.Event()

    def keep_showing() -> None:
        ticks = 0
        while not finished.wait(_TICK_SECONDS):
            ticks += 1
            count, elapsed = min(done(), total) if done and total else 0, ticks * _TICK_SECONDS
            if on_terminal:
                bar.n = count
                bar.refresh()
            elif elapsed % _LOG_INTERVAL_SECONDS == 0:
                print(
                    tqdm.format_meter(count, total, elapsed, prefix=label, bar_format=layout), file=sys.stderr
                )

    if not on_terminal:
        print(f"{label} ...", file=sys.stderr, flush=True)
    shower = threading.Thread(target=keep_showing, daemon=True)
    shower.start()
    try:
        yield
    finally:
        finished.set()
        shower.join()
        bar.close()
