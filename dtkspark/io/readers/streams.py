"""A text file as a stream of bytes whose line ends are ASCII, whatever its compression and encoding."""

from __future__ import annotations

import bz2
import codecs
import gzip
import io
import lzma
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from typing import Any

import pyarrow as pa

from dtkspark.errors import DtkError, MachineFailure, StoreFailure
from dtkspark.io.readers.ahead import open_input
from dtkspark.io.readers.layout import Source, Storage
from dtkspark.io.readers.onward import blocks_from
from dtkspark.messages import limits

BLOCK_BYTES = 2**16
# Each read from an object store is a request, and decompressors ask for a few kilobytes at a time.
HEAD_BUFFER_BYTES = 2**17
_BUFFER_BYTES = 2**21
_PACKED_BYTES = 2**13
_LONG_STREAM_BYTES = 2**20

_COMPRESSIONS = {
    "gzip": re.compile(rb"\x1f\x8b"),
    "bz2": re.compile(rb"BZh[1-9](?:1AY&SY|\x17rE8P\x90)"),
    "xz": re.compile(rb"\xfd7zXZ\x00"),
    "zstd": re.compile(rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18"),  # pzstd starts with a skippable frame
}
_CUT_IN_MAGIC = re.compile(rb"\x1f|BZ?|BZh[1-9]?(?:1[AY&S]*)?|\xfd[7zXZ]*|\x28\xb5?\x2f?")
_OTHER_CODECS = (".snappy", ".sz", ".lz4", ".lzo", ".br", ".lzma", ".Z")
COMPRESSED_NAME = re.compile(r"\.(?:gz|bz2|xz|zstd?|deflate)$", re.IGNORECASE)
# UTF-32 comes first: its little-endian mark starts with that of UTF-16.
_MARKED_ENCODINGS = ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be", "utf-8")
_CONTROL_BYTES = bytes([*range(9), *range(14, 26)])

# A lone surrogate is invalid as UTF-8, so the line that holds the damage is rejected like any other.
codecs.register_error("dtkspark.mark", lambda error: ("\udcff", error.end))


@dataclass(frozen=True)
class Head:
    """The start of a text file."""

    storage: Storage
    data: bytes
    complete: bool
    length: int


@contextmanager
def open_file(name: str, size: int) -> Iterator[Any]:
    """The file as stored. Whatever goes wrong in reading it becomes a DtkError."""
    try:
        with open_input(name) as file:
            if file.size() != size:
                raise DtkError(
                    f"{name}: its size changed from {size:,} to {file.size():,} bytes during the run; "
                    "run again once nothing writes to it"
                )
            yield file
    except StoreFailure as failure:
        raise MachineFailure(str(failure)) from None
    except FileNotFoundError:
        raise DtkError(
            f"{name}: the file is missing; keep inputs in place, on storage that every worker can reach"
        ) from None
    except PermissionError:
        raise DtkError(f"{name}: permission denied; make the file readable") from None
    except (OSError, EOFError, UnicodeError, zlib.error, lzma.LZMAError, pa.ArrowException) as error:
        raise DtkError(
            f"{name}: the file is truncated, corrupt or unreadable ({error}); copy or download it again"
        ) from None


def read_blocks(source: Source, start: int) -> Iterator[bytes]:
    """The decoded stream from offset ``start`` on."""
    if source.storage.seekable or not start:
        return _decoded(source, start)
    return blocks_from(source, start, lambda: _decoded(source, 0))


def _decoded(source: Source, stored_offset: int) -> Iterator[bytes]:
    with open_file(source.name, source.size) as unbuffered:
        file = io.BufferedReader(unbuffered, min(source.size + 1, _BUFFER_BYTES))
        file.seek(min(stored_offset, source.size))
        yield from filter(None, _transcode(_decompress(file, source.storage.compression), source.storage))


def read_head(file: Any, name: str, size: int, encoding: str | None) -> Head:
    """Detect the compression and encoding, and read enough lines to detect the format."""
    compression = _detect_compression(name, file.read(10))
    file.seek(0)
    stored = _decompress(file, compression)
    first = next(stored, b"")
    storage = _detect_storage(first, compression, encoding)
    blocks = _transcode(chain([first], stored), storage)
    data = b""
    for block in blocks:
        data += block
        line_ends = max(data.count(b"\n"), data.count(b"\r"))
        if len(data) > limits.MAX_RECORD_BYTES or (len(data) >= 2**16 and line_ends > 4):
            length = size if storage.seekable else _estimate_length(file, size, blocks, len(data))
            if compression == "gzip" and not storage.transcoded and length > _LONG_STREAM_BYTES:
                length = _gzip_length(file, size, length)
            return Head(storage, data, False, length)
    return Head(storage, data, True, len(data))


def _estimate_length(file: Any, size: int, blocks: Iterator[bytes], decoded: int) -> int:
    # Decompressors read ahead. Only when one asks for more is all that it took accounted for.
    consumed = file.tell()
    for block in blocks:
        if (file.tell() > consumed >= max(2**15, size // 2**8)) or decoded > 2**24:
            return int(size * decoded / consumed)
        consumed = file.tell()
        decoded += len(block)
    return decoded


def _gzip_length(file: Any, size: int, estimate: int) -> int:
    """The last task takes all that an estimate misses, while the other cores wait.

    gzip ends with its length modulo 2³². That of joined files is only the last one's, and so too small.
    """
    file.seek(size - 4)
    stated = int.from_bytes(file.read(4), "little")
    length = stated + 2**32 * max(round((estimate - stated) / 2**32), 0)
    return length if length > 0.9 * estimate else estimate


def _detect_compression(name: str, magic: bytes) -> str | None:
    found = next((kind for kind, pattern in _COMPRESSIONS.items() if pattern.match(magic)), None)
    if found or not magic:
        return found
    if name.endswith(_OTHER_CODECS):
        raise DtkError(
            f"{name.rpartition('.')[2]} compression is not read; decompress the file, or write it with gzip"
        )
    if COMPRESSED_NAME.search(name) and _CUT_IN_MAGIC.fullmatch(magic):
        raise EOFError("it ends inside its header")
    return "zlib" if name.endswith(".deflate") else None  # Hadoop's default, which has no magic number


def _decompress(file: Any, compression: str | None) -> Iterator[bytes]:
    if compression in ("xz", "bz2"):
        return _joined_streams(file, lzma.LZMADecompressor if compression == "xz" else bz2.BZ2Decompressor)
    if compression == "gzip":
        file = gzip.GzipFile(fileobj=file, mode="rb")
    elif compression:
        file = pa.CompressedInputStream(file, "gzip" if compression == "zlib" else compression)
    return iter(lambda: file.read(BLOCK_BYTES), b"")


def _joined_streams(file: Any, new_decompressor: Any) -> Iterator[bytes]:
    """Python's own readers take padding, or a damaged second stream, for the end of the file."""
    data = block = b""
    while data := data or file.read(_PACKED_BYTES):
        if not (data := data.lstrip(b"\0")):
            continue
        stream = new_decompressor()
        while not stream.eof:
            if stream.needs_input and not (data := data or file.read(_PACKED_BYTES)):
                raise EOFError("it ends inside a stream")
            block, data = block + stream.decompress(data, BLOCK_BYTES - len(block)), b""
            if len(block) == BLOCK_BYTES:
                yield block
                block = b""
        data = stream.unused_data
    if block:
        yield block


def _transcode(blocks: Iterator[bytes], storage: Storage) -> Iterator[bytes]:
    if not storage.transcoded:
        yield from blocks
        return
    decoder = codecs.getincrementaldecoder(storage.encoding)("dtkspark.mark")
    for block in chain(blocks, [b""]):
        yield decoder.decode(block, final=not block).encode("utf-8", "surrogatepass")


def _detect_storage(start: bytes, compression: str | None, declared: str | None) -> Storage:
    if start.startswith((b"PK\x03\x04", b"7z\xbc\xaf", b"Rar!\x1a")) or start[257:263] in (
        b"ustar\0",
        b"ustar ",
    ):
        raise DtkError("this is an archive or an office file; unpack it, or export it as CSV or text")
    if start.startswith((b"ORC\x11", b"ORC\0", b"Obj\x01", b"ARROW1\0", b"SEQ\x06")):
        raise DtkError("ORC, Avro, Arrow and sequence files are not read; convert this one to Parquet")
    if compression and start.startswith(b"PAR1\x15"):
        raise DtkError("this Parquet file is compressed as a whole; decompress it first")
    encoding = _detect_encoding(start[:4096], declared and codecs.lookup(declared).name)
    stateful = encoding.startswith(("iso2022", "utf-7", "hz"))
    transcoded = stateful or "\r\n".encode(encoding) != b"\r\n"
    controls = len(start) - len(start.translate(None, _CONTROL_BYTES))
    if not transcoded and (controls > 4 + len(start) // 25 or start.startswith(b"%PDF-")):
        raise DtkError("this is not a text file; leave it out, or name its encoding with --encoding")
    return Storage(compression, encoding, transcoded)


def _detect_encoding(start: bytes, declared: str | None) -> str:
    for encoding in _MARKED_ENCODINGS:
        if start.startswith("\ufeff".encode(encoding)):
            return encoding
    if declared not in (None, "utf-16", "utf-32"):
        return str(declared).removesuffix("-sig")
    # With no mark, the zero bytes beside spaces and line ends show the width and the byte order.
    zeros = [start[lane::4].count(0) for lane in range(4)]
    units = len(start) // 4
    if units and zeros[3] == units and zeros[2] > units / 2 > zeros[0]:
        return "utf-32-le"
    if units and zeros[0] >= units and zeros[1] > units / 2 > zeros[3]:
        return "utf-32-be"
    even, odd = zeros[0] + zeros[2], zeros[1] + zeros[3]
    if max(even, odd) > max(4 * min(even, odd), units / 10, 1):
        encoding = "utf-16-le" if odd > even else "utf-16-be"
        if not re.search("[\0-\x08]", start.decode(encoding, "replace")):
            return encoding
    return f"{declared}-le" if declared else "utf-8"
