"""Thrift's compact protocol, as far as Parquet's page headers and footers use it."""

from __future__ import annotations

from io import BytesIO
from typing import Any

TRUE, FALSE, BYTE, I16, I32, I64, DOUBLE, BINARY, LIST = range(1, 10)
STRUCT = 12
_FIXED_BYTES = {TRUE: 1, FALSE: 1, BYTE: 1, DOUBLE: 8}

Struct = dict[int, tuple[int, Any]]
"""Each field's number, with its type and value. The value of a list is its items' type, and the items."""


def varint(number: int) -> bytes:
    packed = bytearray()
    while number > 127:
        packed.append(number & 127 | 128)
        number >>= 7
    return bytes([*packed, number])


def dumps(struct: Struct) -> bytes:
    pieces, previous = [], 0
    for number, (kind, value) in sorted(struct.items()):
        step, previous = number - previous, number
        pieces.append(bytes([step << 4 | kind]) if step < 16 else bytes([kind]) + _dump(I16, number))
        if kind not in (TRUE, FALSE):  # such a field's type is its value
            pieces.append(_dump(kind, value))
    return b"".join(pieces) + b"\0"


def load(stream: BytesIO) -> Struct:
    struct: Struct = {}
    number = 0
    while header := stream.read(1)[0]:
        step, kind = divmod(header, 16)
        number = number + step if step else _load(I16, stream)
        struct[number] = kind, None if kind in (TRUE, FALSE) else _load(kind, stream)
    return struct


def _dump(kind: int, value: Any) -> bytes:
    if kind in (I16, I32, I64):
        return varint(value << 1 ^ value >> 63)
    if kind == BINARY:
        return varint(len(value)) + value
    if kind == LIST:
        of, items = value
        size = bytes([min(len(items), 15) << 4 | of]) + (varint(len(items)) if len(items) >= 15 else b"")
        return size + b"".join(_dump(of, item) for item in items)
    return dumps(value) if kind == STRUCT else value


def _load(kind: int, stream: BytesIO) -> Any:
    if kind in (I16, I32, I64):
        zigzag = _load_varint(stream)
        return zigzag >> 1 ^ -(zigzag & 1)
    if kind == BINARY:
        return stream.read(_load_varint(stream))
    if kind == LIST:
        size, of = divmod(stream.read(1)[0], 16)
        return of, [_load(of, stream) for _ in range(size if size < 15 else _load_varint(stream))]
    return load(stream) if kind == STRUCT else stream.read(_FIXED_BYTES[kind])


def _load_varint(stream: BytesIO) -> int:
    number = shift = 0
    while (byte := stream.read(1)[0]) > 127:
        number |= (byte & 127) << shift
        shift += 7
    return number | byte << shift
