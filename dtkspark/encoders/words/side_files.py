"""Text files that configure an encoder, in any compression and Unicode encoding that a corpus may have."""

from __future__ import annotations

import io
from collections.abc import Iterator

from dtkspark.errors import DtkError
from dtkspark.io.location import Location
from dtkspark.io.readers.layout import Source
from dtkspark.io.readers.lines import SPACES, Damaged, Lines
from dtkspark.io.readers.streams import HEAD_BUFFER_BYTES, open_file, read_head


def numbered_lines(location: Location, expected: str) -> Iterator[tuple[int, str]]:
    """The lines that are not blank, numbered from 1. ``expected`` says what the file should hold."""
    info = location.info()
    if not info.is_file:
        raise DtkError(f"{location}: no such file; name a text file with {expected}")
    source = Source(location.name, info.size, 0, "text", "text", info.size)
    with open_file(location.name, info.size) as file:
        try:
            source, _ = read_head(io.BufferedReader(file, HEAD_BUFFER_BYTES), source, None)
        except DtkError:
            raise DtkError(
                f"{location}: this is binary or an archive; unpack it, or save it as text with {expected}"
            ) from None
    for _, earlier, text in Lines(source, 0, 2**63).owned():
        if isinstance(text, Damaged):
            raise DtkError(
                f"{location}, line {earlier + 1}: this is not a line of UTF-8 text; "
                f"remove it, or save the file as UTF-8 with {expected}"
            )
        if text.strip(SPACES):
            yield earlier + 1, text
