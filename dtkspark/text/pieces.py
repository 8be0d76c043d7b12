"""One compiled pass that cuts a batch of sentences at white space, and numbers the distinct pieces."""

from __future__ import annotations

import secrets
from typing import NamedTuple

import numpy as np

from dtkspark.algebra.compiled import entry
from dtkspark.text.code_points import Codes, text_of
from dtkspark.text.edits import Ints

SPACE, LOWER, CAPITAL, CLOSER, OTHER = 1, 2, 4, 8, 16
"""A bit for each kind of character. Higher bits are the caller's."""
WORD, CHUNK, TAIL = range(3)
"""The kinds of piece: letters with no capital but the first, any other, and the end of a sentence.

A tail is a sentence's last chunk, with any chunks of closing marks that follow it.
"""
NEVER = 2**30
_NEW_LINE, _BLANK, _ASCII = 10, 32, 128
_SPREAD = np.uint64(0x9E3779B97F4A7C15)
_SEED = secrets.randbits(63)  # so that no text can be made to collide; the result does not depend on it


class Pieces(NamedTuple):
    distinct: list[str]
    kinds: Ints
    """Of each distinct piece."""
    numbers: Ints
    ends: Ints
    """For each sentence, how many pieces there are up to its end."""


def cut_pieces(codes: Codes, kinds: Codes, ends: Ints, shortest: Ints) -> Pieces:
    """Sentence i ends at ``ends[i]``, where a space must stand.

    A mark is cut from the end of a word of at least ``shortest[is_tail, mark]`` letters.
    """
    most = 2 * int(np.count_nonzero(kinds & SPACE))
    table = np.zeros(2 ** (most + _ASCII).bit_length(), np.int32)
    numbers, piece_kinds, bounds = (
        np.empty(most, np.int64),
        np.empty(most, np.int64),
        np.empty(most + 1, np.int64),
    )
    spelled, ends = np.empty(len(codes) + most, np.int32), ends.copy()
    count = _cut(codes, kinds, ends, shortest, _SEED, table, numbers, piece_kinds, bounds, spelled)
    distinct = text_of(spelled[: bounds[count]]).split("\n")[:-1]
    return Pieces(distinct, piece_kinds[:count], numbers[: ends[-1] if len(ends) else 0], ends)


@entry
def _cut(
    codes: Codes,
    kinds: Codes,
    ends: Ints,
    shortest: Ints,
    seed: int,
    table: Codes,
    numbers: Ints,
    piece_kinds: Ints,
    bounds: Ints,
    spelled: Codes,
) -> int:
    """Distinct piece i goes on a line of ``spelled``, from ``bounds[i]``. Gives how many there are."""
    at = count = total = bounds[0] = 0
    mask = len(table) - 1
    for sentence in range(len(ends)):
        end = ends[sentence]
        while end > at and kinds[end - 1] & SPACE:
            end -= 1
        tail = end
        while tail > at and kinds[tail - 1] & (SPACE | CLOSER):
            tail -= 1
        while tail > at and not kinds[tail - 1] & SPACE:
            tail -= 1
        while at < end:
            if kinds[at] & SPACE:
                at += 1
                continue
            start, is_tail, kind = at, 1 if at >= tail else 0, WORD
            if kinds[at] & (LOWER | CAPITAL):
                at += 1
                while kinds[at] & LOWER:
                    at += 1
            has_mark = at < end and codes[at] < _ASCII and at - start >= shortest[is_tail, codes[at]]
            after = at + 1 if has_mark else at
            if after < end if is_tail else not kinds[after] & SPACE:
                kind, at = CHUNK + is_tail, end if is_tail else at
                while not kinds[at] & SPACE:
                    at += 1
            # Written as if it were new, and then compared with each piece that the table offers.
            first, size, key = bounds[count], at - start, np.uint64(seed + kind)
            for i in range(size):
                code = _BLANK if kinds[start + i] & SPACE else codes[start + i]
                spelled[first + i] = code
                key = (key ^ (key >> np.uint64(29)) ^ np.uint64(code)) * _SPREAD
            spelled[first + size] = _NEW_LINE
            place = np.int64(key >> np.uint64(32)) & mask
            while table[place]:
                other, same = bounds[table[place] - 1], 0
                while same <= size and spelled[other + same] == spelled[first + same]:
                    same += 1
                if same > size and piece_kinds[table[place] - 1] == kind:
                    break
                place = (place + 1) & mask
            if not table[place]:
                piece_kinds[count] = kind
                count += 1
                table[place], bounds[count] = count, first + size + 1
            numbers[total] = table[place] - 1
            total += 1
        at, ends[sentence] = ends[sentence] + 1, total
    return count
