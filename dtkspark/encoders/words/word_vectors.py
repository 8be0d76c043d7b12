"""Unit vectors for words: from a GloVe or word2vec text file, from a mapping, or from a hash."""

from __future__ import annotations

import gzip
import hashlib
import warnings
from array import array
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dtkspark.algebra.space import Space
from dtkspark.encoders.words.side_files import numbered_lines
from dtkspark.errors import DtkError, DtkWarning
from dtkspark.io.batching import in_batches
from dtkspark.io.digests import digest
from dtkspark.io.location import PathLike, locate
from dtkspark.messages.plurals import counted
from dtkspark.syntax.escapes import escaped, unescaped

HASHED_SIZE = 128
"""k when there are no vectors."""
_UNKNOWN_ROLE = "unknown word"
_FORM = "a word and its numbers on each line, as GloVe and word2vec write them"
_ROWS_PER_BLOCK = 4096


@dataclass(frozen=True, eq=False)
class WordVectors:
    rows: dict[str, int]
    units: NDArray[np.float32]
    checksum: str

    @classmethod
    def none(cls) -> WordVectors:
        return cls.of([], np.empty((0, HASHED_SIZE), np.float32))

    @classmethod
    def of(cls, words: Sequence[str], vectors: NDArray[np.float32]) -> WordVectors:
        """Scales ``vectors`` in place. A word's first vector holds, and a zero vector counts as none."""
        lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors, dtype=np.float64))[:, None]
        np.divide(vectors, lengths, out=vectors, where=lengths > 0)
        vectors += 0  # -0.0 and 0.0 must have one checksum
        rows = {words[row]: row for row in np.flatnonzero(lengths)[::-1].tolist()}
        in_order = sorted(rows)
        numbers = hashlib.sha256()
        for block in in_batches(map(rows.__getitem__, in_order), _ROWS_PER_BLOCK):
            numbers.update(vectors[block].astype("<f4").tobytes())
        return cls(rows, vectors, digest([in_order, vectors.shape[1], numbers.hexdigest()]))

    @property
    def size(self) -> int:
        return self.units.shape[1]

    def __getitem__(self, words: Sequence[str]) -> NDArray[np.float32]:
        """A unit row for each word as written, or else in lower case."""
        rows = np.array([self.rows.get(word, self.rows.get(word.lower(), -1)) for word in words], np.int64)
        # An unknown word's vector does not follow the encoder's seed: it is part of K.
        unknown = [(_UNKNOWN_ROLE, words[i]) for i in np.flatnonzero(rows < 0).tolist()]
        bits = np.unpackbits(Space(self.size, "product", 0).bits(unknown), 1, self.size, "little")
        vectors = np.empty((len(words), self.size), np.float32)
        vectors[rows < 0] = (1.0 - 2.0 * bits) / np.sqrt(self.size)
        vectors[rows >= 0] = self.units[rows[rows >= 0]]
        return vectors


def from_mapping(mapping: Mapping[str, Any]) -> WordVectors:
    vectors: list[NDArray[np.float32]] = []
    for word, value in mapping.items():
        try:
            with np.errstate(over="ignore"):
                vector = np.asarray(value, np.float32)
        except (TypeError, ValueError):
            vector = np.empty(0, np.float32)
        is_vector = vector.ndim == 1 and len(vector) >= 2 and np.isfinite(vector).all()
        if not isinstance(word, str) or not is_vector or (vectors and len(vector) != len(vectors[0])):
            raise DtkError(
                f"word_vectors[{word!r}] is not usable; map each word, as a string, to "
                f"{len(vectors[0]) if vectors else 'two or more'} finite numbers"
            )
        vectors.append(vector)
    if not vectors:
        raise DtkError("word_vectors is empty; pass None to go without")
    return WordVectors.of(list(mapping), np.stack(vectors))


def read_word_vectors(path: PathLike) -> WordVectors:
    location = locate(path)
    # As bytes, so that only ASCII spaces split: real files have no-break spaces in words.
    lines: Iterator[tuple[int, bytes]] = (
        (number, text.encode()) for number, text in numbered_lines(location, _FORM)
    )
    first = next(lines, None)
    if first is None:
        raise DtkError(f"{location}: it is empty; name a file with {_FORM}")
    fields = first[1].split()
    if len(fields) == 2 and all(map(bytes.isdigit, fields)):
        promised, size = map(int, fields)
    else:
        promised, size = None, _trailing_numbers(fields[1:])
        lines = chain([first], lines)
    if size < 2:
        raise DtkError(
            f"{location}, line {first[0]}: expected a word and two or more numbers, not {_shown(first[1])}; "
            "remove any title, put spaces between the fields, and write numbers as 0.25"
        )
    words, line_numbers, values = [], [], array("f")
    for number, line in lines:
        try:
            word, vector = _entry(line, size)
        except ValueError:
            raise DtkError(
                f"{location}, line {number}: expected a word and {size} numbers, as line {first[0]} sets, "
                f"not {_shown(line)}; correct or remove this line, or fetch the whole file again"
            ) from None
        words.append(word)
        line_numbers.append(number)
        values.fromlist(vector)
    if not words:
        raise DtkError(f"{location}: it holds a header and no vectors; download or write it again")
    vectors = np.frombuffer(values, np.float32).reshape(-1, size)
    if len(broken := np.flatnonzero(~np.isfinite(vectors.sum(axis=1, dtype=np.float64)))):
        raise DtkError(
            f"{location}, line {line_numbers[broken[0]]}: a number is not finite; remove this line"
        )
    if promised not in (None, len(words)):
        message = (
            f"{location}: its header promises {promised:,} words and it has {len(words):,}; is it whole?"
        )
        warnings.warn(message, DtkWarning, stacklevel=2)
    return WordVectors.of(words, vectors)


def write_word_vectors(vectors: Mapping[str, NDArray[np.float32]], path: PathLike) -> None:
    """As word2vec text, with the digits that give the same float32 back."""
    lines = [f"{len(vectors)} {len(next(iter(vectors.values())))}"]
    lines += [
        " ".join([_writable(word), *map("{:.9g}".format, vector.tolist())])
        for word, vector in vectors.items()
    ]
    location, data = locate(path), "\n".join([*lines, ""]).encode()
    location.write_bytes(gzip.compress(data, 1, mtime=0) if location.name.endswith(".gz") else data)


def _writable(word: str) -> str:
    """The end of a word such as "10 000" would pass for a number of its vector."""
    return escaped(word) if _trailing_numbers(word.encode().split()[1:]) else word


def _entry(line: bytes, size: int) -> tuple[str, list[float]]:
    """The numbers are counted from the right, since a word may hold spaces, or be one."""
    word, *numbers = line.rsplit(None, size)
    if len(numbers) == size - 1 and line[:1].isspace() and _trailing_numbers([word]):
        word, numbers = b" ", [word, *numbers]
    if len(numbers) != size or _trailing_numbers(word.split()[1:]):
        raise ValueError
    text = word.strip().decode() or " "
    return unescaped(text) if escaped(" ") in text[1:] else text, list(map(float, numbers))


def _trailing_numbers(fields: list[bytes]) -> int:
    for count, field in enumerate(reversed(fields)):
        try:
            float(field)
        except ValueError:
            return count
    return len(fields)


def _shown(line: bytes) -> str:
    text = line.decode().strip()
    return f"{text[:40] + '...' * (len(text) > 40)!r} ({counted(len(line.split()), 'field')})"
