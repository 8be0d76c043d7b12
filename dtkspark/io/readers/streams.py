"""A text file as a stream of bytes whose line ends are ASCII, whatever its compression and encoding."""

import bz2
import codecs
import gzip
import io
import lzma
import re
import zlib
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain, islice
from typing import Any

import pyarrow as pa

from dtkspark.errors import DtkError, MachineFailure, StoreFailure
from dtkspark.io.location import locate
from dtkspark.io.readers.layout import Source, Storage
from dtkspark.messages import limits

BLOCK_BYTES = 2**16
# Each read from an object store is a request, and decompressors ask for a few kilobytes at a time.
HEAD_BUFFER_BYTES = 2**17
_BUFFER_BYTES = 2**21
_MEASURED_BLOCKS = 64
_BLOCKS_REMEMBERED = 256  # a split reads past its end, and one of CSV first looks back
# The last task takes all that an estimate misses, so it is better too high than too low.
_LENGTH_MARGIN = 1.1

COMPRESSED_NAME = re.compile(r"\.(gz|bz2|xz|zstd?|deflate)$", re.IGNORECASE)
ENCODING_REMEDY = "save the file as UTF-8, or if all the inputs share an encoding, name it with --encoding"
# UTF-32 comes first: its little-endian mark starts with that of UTF-16.
_MARKED_ENCODINGS = ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be", "utf-8")
_DECOMPRESSORS = {"xz": lzma.LZMADecompressor, "bz2": bz2.BZ2Decompressor}
_CONTROL_BYTES = bytes([*range(9), *range(14, 26)])

Block = tuple[int, bytes]
"""Decoded bytes, after their offset."""
_parked: dict[Source, tuple[deque[Block], Iterator[Block]]] = {}


@contextmanager
def open_file(name: str, size: int) -> Iterator[Any]:
    """The file as stored. Whatever goes wrong in reading it becomes a DtkError."""
    try:
        with locate(name).open_input() as file:
            if file.size() != size:
                raise DtkError(f"{name}: its size changed during the run; run again when it is complete")
            yield file
    except StoreFailure as failure:
        raise MachineFailure(str(failure)) from None
    except FileNotFoundError:
        raise DtkError(f"{name}: the file is missing; keep it where every worker can reach it") from None
    except PermissionError:
        raise DtkError(f"{name}: permission denied; make the file readable") from None
    except UnicodeError as error:
        raise DtkError(f"{name}: the file cannot be decoded ({error}); {ENCODING_REMEDY}") from None
    except (OSError, EOFError, zlib.error, lzma.LZMAError, pa.ArrowException) as error:
        raise DtkError(f"{name}: it is truncated, corrupt or misnamed ({error}); copy it again") from None


def read_blocks(source: Source, start: int) -> Iterator[bytes]:
    """The decoded stream from offset ``start`` on.

    A compressed file can only be decoded from its start. Tasks are handed out in order, so a worker keeps
    its stream open for its next split, with the last blocks, and decodes the file once.
    """
    if source.storage.seekable:
        yield from (block for _, block in _decoded(source, start))
        return
    recent, blocks = _parked.pop(source, (None, iter(())))
    if not recent or recent[0][0] > start:
        recent, blocks = deque(maxlen=_BLOCKS_REMEMBERED), _decoded(source, 0)
    try:
        for at, block in chain(list(recent), blocks):
            if not recent or at > recent[-1][0]:
                recent.append((at, block))
            if at + len(block) > start:
                yield block[max(start - at, 0) :]
    except GeneratorExit:  # so a stream that ended or failed is never used again
        _parked.clear()
        _parked[source] = recent, blocks


def _decoded(source: Source, offset: int) -> Iterator[Block]:
    with open_file(source.name, source.size) as unbuffered:
        file = io.BufferedReader(unbuffered, min(source.size + 1, _BUFFER_BYTES))
        file.seek(min(offset, source.size))
        stored = _decompress(file, source.storage.compression)
        for block in filter(None, _transcode(stored, source.storage.transcoded_from)):
            yield offset, block
            offset += len(block)


def read_head(file: Any, source: Source, encoding: str | None) -> tuple[Source, bytes]:
    """The source with its storage and its decoded length, and enough of its start to show its format."""
    compression = found[1].lower() if (found := COMPRESSED_NAME.search(source.name)) else None
    stored = _decompress(file, compression)
    storage = _storage(first := next(stored, b""), compression, encoding)
    blocks, data = _transcode(chain([first], stored), storage.transcoded_from), b""
    for block in blocks:
        data += block
        if len(data) > limits.MAX_RECORD_BYTES or (len(data) >= 2**16 and len(data.splitlines()) > 5):
            break
    length = source.size
    if not storage.seekable:
        length = len(data) + sum(map(len, islice(blocks, _MEASURED_BLOCKS)))
        length = int(_LENGTH_MARGIN * length * source.size / file.tell()) if any(blocks) else length
    return replace(source, length=length, storage=storage), data


def _decompress(file: Any, compression: str | None) -> Iterator[bytes]:
    if compression in _DECOMPRESSORS:
        return filter(None, _joined_streams(file, _DECOMPRESSORS[compression]))
    if compression == "gz":
        file = gzip.GzipFile(fileobj=file, mode="rb")
    elif compression:
        file = pa.CompressedInputStream(file, "gzip" if compression == "deflate" else "zstd")
    return iter(lambda: file.read(BLOCK_BYTES), b"")


def _joined_streams(file: Any, new_decompressor: Any) -> Iterator[bytes]:
    """Read joined streams whole. ``lzma.open`` and ``bz2.open`` stop silently at padding or at damage."""
    data = b""
    while data := data or file.read(BLOCK_BYTES):
        if data := data.lstrip(b"\0"):
            stream = new_decompressor()
            while not stream.eof:
                if stream.needs_input and not (data := data or file.read(BLOCK_BYTES)):
                    raise EOFError("it ends inside a stream")
                yield stream.decompress(data, BLOCK_BYTES)
                data = stream.unused_data


def _transcode(blocks: Iterator[bytes], stored_as: str | None) -> Iterator[bytes]:
    return map(str.encode, codecs.iterdecode(blocks, stored_as)) if stored_as else blocks


def _storage(start: bytes, compression: str | None, declared: str | None) -> Storage:
    """A byte-order mark decides the encoding, then --encoding. With neither it is UTF-8."""
    marked = (each for each in _MARKED_ENCODINGS if start.startswith("\ufeff".encode(each)))
    encoding = next(marked, codecs.lookup(declared or "utf-8").name.removesuffix("-sig"))
    is_stateful = encoding.startswith(("iso2022", "utf-7", "hz"))
    transcoded = is_stateful or "\r\n".encode(encoding) != b"\r\n"
    controls = len(start) - len(start.translate(None, _CONTROL_BYTES))
    if not transcoded and controls > 2 + len(start) // 25:
        raise DtkError(
            "this is not a text file; unpack an archive, end a compressed file's name in .gz, .bz2, .xz or "
            ".zst, or give --encoding utf-16-le for UTF-16 with no byte-order mark"
        )
    if encoding != "utf-8" and not start.isascii() and "\ufffd" not in start.decode("utf-8", "replace")[:-1]:
        raise DtkError(
            f"this is UTF-8, which --encoding {declared} would garble; "
            "convert the other inputs to UTF-8 too, or run them separately"
        )
    return Storage(compression, "utf-8", encoding) if transcoded else Storage(compression, encoding)
