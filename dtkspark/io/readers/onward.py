"""Let a worker's next split of a compressed file go on from where its last one stopped.

Such a file can only be decoded from its start. Tasks are handed out in order, so a worker that keeps its
stream open decodes the file once, however many tasks it runs.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator
from itertools import chain

from dtkspark.io.readers.layout import Source
from dtkspark.messages import limits

# A split reads past its end to finish a record, and one of CSV first looks back for the start of a row.
_RECORDS_REMEMBERED = 4


class _Stream:
    def __init__(self, source: Source, blocks: Iterator[bytes]) -> None:
        self.source = source
        self.remembered_from = 0
        self._blocks, self._end = blocks, 0
        self._recent: deque[bytes] = deque()

    def blocks(self) -> Iterator[bytes]:
        """From ``remembered_from`` on."""
        return chain(list(self._recent), map(self._remember, self._blocks))

    def _remember(self, block: bytes) -> bytes:
        self._recent.append(block)
        self._end += len(block)
        while self._end - self.remembered_from > _RECORDS_REMEMBERED * limits.MAX_RECORD_BYTES:
            self.remembered_from += len(self._recent.popleft())
        return block


_parked: deque[_Stream] = deque(maxlen=1)


def blocks_from(source: Source, start: int, decode: Callable[[], Iterator[bytes]]) -> Iterator[bytes]:
    """What ``decode`` gives from offset ``start`` on."""
    stream = _take(source, start) or _Stream(source, decode())
    skipped = start - stream.remembered_from
    try:
        for block in stream.blocks():
            if skipped < len(block):
                yield block[skipped:]
            skipped = max(skipped - len(block), 0)
    except GeneratorExit:  # so a stream that ended or failed is never used again
        _parked.append(stream)


def _take(source: Source, start: int) -> _Stream | None:
    try:
        stream = _parked.pop()
    except IndexError:
        return None
    return stream if stream.source == source and stream.remembered_from <= start else None
