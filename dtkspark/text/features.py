"""What the tagger sees of a word and its neighbours. Saved models depend on every detail of this file."""

from __future__ import annotations

import re
import string
import struct
from collections.abc import Sequence
from itertools import chain
from zlib import crc32

import numpy as np

from dtkspark.text.cache import BoundedCache

ATTRIBUTES = (
    *("nothing", "word", "lower", "shape", "outline"),
    *("suffix1", "suffix2", "suffix3", "suffix4", "suffix5"),
    *("prefix1", "prefix2", "prefix3", "prefix4"),
)

_SINGLES = [
    *((0, name) for name in ATTRIBUTES),
    *((offset, "lower") for offset in (-2, -1, 1, 2)),
    *((offset, "shape") for offset in (-2, -1, 1, 2)),
    *((offset, name) for offset in (-1, 1) for name in ("suffix2", "suffix3")),
]
_PAIRS = [
    ((-1, "lower"), (0, "lower")),
    ((0, "lower"), (1, "lower")),
    ((-1, "lower"), (1, "lower")),
    ((-1, "shape"), (0, "shape")),
    ((0, "shape"), (1, "shape")),
    ((-1, "lower"), (0, "suffix2")),
    ((0, "suffix2"), (1, "lower")),
]

TEMPLATES = np.array(
    [
        [(offset, ATTRIBUTES.index(name)) for offset, name in pair]
        for pair in [*((single, (0, "nothing")) for single in _SINGLES), *_PAIRS]
    ],
    dtype=np.int64,
)
"""Shape (templates, 2, 2). A feature joins two (offset from the word, attribute) pairs."""

_LONGEST_WORD = 64
_CHARACTER_CLASSES = str.maketrans(
    string.ascii_uppercase + string.ascii_lowercase + string.digits, "X" * 26 + "x" * 26 + "0" * 10
)
_FOREIGN_LETTER = re.compile(r"[^\W_Xx0]")
_REPEAT = re.compile(r"(.)(?=\1)")
_PACKED = struct.Struct(f"{len(ATTRIBUTES)}I")


def attributes(word: str) -> tuple[str, ...]:
    """The values of ``ATTRIBUTES``. "Abcg5" has the outline "Xxxx0" and the shape "Xx0"."""
    if len(word) > _LONGEST_WORD:
        word = word[: _LONGEST_WORD // 2] + word[-_LONGEST_WORD // 2 :]
    lower = word.lower()
    outline = word.translate(_CHARACTER_CLASSES)
    if not word.isascii():
        outline = _FOREIGN_LETTER.sub("α", outline)
    return (
        *("", word, lower, _REPEAT.sub("", outline), outline[:6]),
        *(lower[-1:], lower[-2:], lower[-3:], lower[-4:], lower[-5:]),
        *(word[:1], lower[:2], lower[:3], lower[:4]),
    )


def _checksums(word: str) -> bytes:
    # Starting from 1 keeps the empty string apart from 0, which stands for "outside the sentence".
    return _PACKED.pack(*[crc32(value.encode("utf-8", "surrogatepass"), 1) for value in attributes(word)])


_CHECKSUMS = BoundedCache(_checksums)


def describe(sentences: Sequence[Sequence[str]]) -> tuple[np.ndarray, np.ndarray]:
    """Checksums of attributes, shape (words, attributes), and the rows at which sentences start and end."""
    packed = b"".join(map(_CHECKSUMS.__getitem__, chain.from_iterable(sentences)))
    bounds = np.cumsum([0, *map(len, sentences)], dtype=np.int64)
    return np.frombuffer(packed, dtype=np.uint32).reshape(-1, len(ATTRIBUTES)), bounds
