import multiprocessing
import threading
from dataclasses import dataclass

from dtkspark.caching import cached_property


@dataclass(frozen=True)
class Slow:
    started: threading.Event
    may_end: threading.Event

    @cached_property
    def value(self):
        self.started.set()
        self.may_end.wait()
        return object()


def test_a_fork_does_not_wait_for_a_value_that_another_thread_is_computing():
    busy, ready = Slow(threading.Event(), threading.Event()), Slow(threading.Event(), threading.Event())
    ready.may_end.set()
    (thread := threading.Thread(target=lambda: busy.value)).start()
    busy.started.wait()
    (child := multiprocessing.get_context("fork").Process(target=lambda: ready.value)).start()
    child.join(60)
    child.kill()
    busy.may_end.set()
    thread.join()
    assert child.exitcode == 0
    assert busy.value is busy.value is not ready.value
