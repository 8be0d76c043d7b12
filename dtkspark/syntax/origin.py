"""Where a tree's words are in their sentence, and in the text that was parsed."""

from __future__ import annotations

import struct
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

_PLACE = struct.Struct("<ii")


class Origin(NamedTuple):
    """A tree shares ``text`` and ``packed`` with its subtrees."""

    text: str
    packed: bytes
    """The start and end in ``text`` of each word of the sentence. Bytes are quick to make and to pickle."""
    first_word: int = 0

    def places(self, first: int, end: int) -> list[tuple[int, int]] | None:
        own = self.packed[first * _PLACE.size : end * _PLACE.size]
        return list(_PLACE.iter_unpack(own)) if self.packed else None


NOWHERE = Origin("", b"")


def origins(texts: Sequence[str], lengths: Any, starts: Any, ends: Any) -> Iterator[Origin]:
    """Those of sentences with ``lengths`` words, from arrays of all the words' places."""
    packed = np.stack([starts, ends], axis=1).astype("<i4").tobytes()
    bounds = pairwise([0, *(np.cumsum(lengths) * _PLACE.size).tolist()])
    return map(Origin, texts, [packed[start:end] for start, end in bounds])
