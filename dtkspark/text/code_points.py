"""Text as an array of its characters' numbers, for compiled code."""

from __future__ import annotations

import sys
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Codes = NDArray[np.int32]


def code_points(text: str) -> Codes:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.int32)


def text_of(codes: Codes) -> str:
    return codes.tobytes().decode("utf-32-le", "surrogatepass")


class CharacterTable:
    """A number for each character, which is never 0 and is worked out when the character is first met."""

    def __init__(self, compute: Callable[[str], int]) -> None:
        self._compute, self._numbers = compute, np.zeros(sys.maxunicode + 1, np.int32)

    def __getitem__(self, character: str) -> int:
        return int(self._numbers[ord(character)]) or self._compute(character)

    def of(self, codes: Codes) -> Codes:
        numbers = self._numbers.take(codes)
        if np.count_nonzero(numbers) < len(numbers):
            for code in set(codes[numbers == 0].tolist()):
                self._numbers[code] = self._compute(chr(code))
            numbers = self._numbers.take(codes)
        return numbers
