"""Checksums of the bytes that a task read, so that its work outlasts a correction elsewhere in the file."""

import zlib
from collections.abc import Iterable, Iterator
from typing import NamedTuple


class Stretch(NamedTuple):
    start: int
    size: int
    """One more than was read if the stream ended there, so that a longer stream differs."""
    checksum: int

    def is_at_start_of(self, blocks: Iterable[bytes]) -> bool:
        checksum, remaining = 0, self.size
        for block in blocks:
            checksum, remaining = zlib.crc32(block[:remaining], checksum), remaining - len(block)
            if remaining <= 0:
                break
        return checksum == self.checksum


def noted(blocks: Iterable[bytes], start: int, stretches: list[Stretch]) -> Iterator[bytes]:
    """The blocks. Adds a stretch to the list, which always covers those that have been handed out."""
    place, size, checksum = len(stretches), 0, 0
    stretches.append(Stretch(start, size, checksum))
    for block in blocks:
        size, checksum = size + len(block), zlib.crc32(block, checksum)
        stretches[place] = Stretch(start, size, checksum)
        yield block
    stretches[place] = Stretch(start, size + 1, checksum)
