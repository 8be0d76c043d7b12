"""A cache for functions of short strings, whose memory stays flat however much text goes through it."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

MAX_ENTRIES = 2**16
MAX_KEY_LENGTH = 48

Value = TypeVar("Value")


class BoundedCache(dict[str, Value]):
    """``cache[key]`` is ``compute(key)``. A hit runs no Python code."""

    def __init__(self, compute: Callable[[str], Value]) -> None:
        super().__init__()
        self.compute = compute

    def __missing__(self, key: str) -> Value:
        value = self.compute(key)
        if len(key) <= MAX_KEY_LENGTH:
            if len(self) >= MAX_ENTRIES:
                self.clear()  # common words are back within a few sentences
            self[key] = value
        return value
