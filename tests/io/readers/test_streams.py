import bz2
import gzip
import lzma
import tracemalloc
import zlib

import pyarrow as pa
import pytest

from dtkspark.errors import DtkError
from dtkspark.io.readers.options import ReadOptions
from dtkspark.io.readers.reader import read_records
from dtkspark.io.readers.sources import find_sources
from dtkspark.messages import limits

COMPRESSORS = [
    gzip.compress,
    bz2.compress,
    lzma.compress,
    lambda data: pa.compress(data, "zstd", asbytes=True),
]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_encodings_marks_and_line_ends_in_joined_files(read, sample, encoding):
    _, text, expected = sample
    for mark in ("", "\ufeff"):
        for line_end in ("\n", "\r\n", "\r"):
            one_file = (mark + text.replace("\n", line_end)).encode(encoding)
            assert read(one_file * 2) == expected * 2, (mark, line_end)


@pytest.mark.parametrize("compress", COMPRESSORS)
def test_joined_archives(read, sample, compress):
    _, text, expected = sample
    assert read(compress(text.encode("utf-16")) * 2) == expected * 2


def test_no_final_line_end_or_a_dos_end_mark(read, sample):
    _, text, expected = sample
    assert read(text.rstrip()) == read(text + "\x1a") == expected


def test_a_legacy_encoding_must_be_declared(read, sample):
    _, text, expected = sample
    assert read(text.encode("cp1252"), encoding="cp1252") == expected
    undeclared = read(text.encode("cp1252"))
    assert undeclared[0].startswith("!")
    assert undeclared[1:] == expected[1:]


@pytest.mark.parametrize("odd", ["\xa0", "\u2009", "\u2028", "\x85", "\x1c"])
def test_unicode_spaces_and_separators_stay_inside_tokens(read, sample, odd):
    _, text, expected = sample
    assert read(text.replace("café", f"ca{odd}fé")) == [
        item.replace("café", f"ca{odd}fé") for item in expected
    ]


def test_damage_in_utf16_costs_one_line(read):
    damaged = "Moths fly.\n".encode("utf-16") + b"\x00\xd8" + "x\nRain fell.\n".encode("utf-16-le")
    assert read(damaged) == ["Moths fly.", "!2", "Rain fell."]


@pytest.mark.parametrize("compress", COMPRESSORS)
def test_a_truncated_archive_is_an_error(read, compress):
    packed = compress("".join(f"Moth {n} flies.\n" for n in range(20_000)).encode())
    with pytest.raises(DtkError, match="truncated"):
        read(packed[:-20])


@pytest.mark.parametrize("compress", COMPRESSORS)
def test_joined_streams_cut_or_damaged_anywhere_are_never_read_in_part(read, compress):
    first, second = compress(b"Moths fly.\n"), compress(b"Rain fell.\n")
    assert read(compress(b"") + first + compress(b"") + second) == ["Moths fly.", "Rain fell."]
    cuts = [(first + second)[:end] for end in range(1, len(first + second)) if end != len(first)]
    for packed in [*cuts, first + b"?" + second[1:], first + b"Plain text.\n"]:
        with pytest.raises(DtkError, match="truncated, corrupt"):
            read(packed, "corpus.gz")


@pytest.mark.parametrize("compress", [gzip.compress, bz2.compress, lzma.compress])
@pytest.mark.parametrize("zeros", [4, 2**17])
def test_padding_between_streams_is_passed_over(read, compress, zeros):
    texts = [f"Moth {n} flies." for n in range(12_000)]
    halves = ("".join(f"{text}\n" for text in half).encode() for half in (texts[:6_000], texts[6_000:]))
    assert read(b"".join(compress(half) + bytes(zeros) for half in halves)) == texts


def test_streams_as_pzstd_and_hadoop_write_them(read):
    skippable = b"\x50\x2a\x4d\x18\x04\0\0\0size"
    assert read((skippable + pa.compress(b"Go on.\n", "zstd", asbytes=True)) * 2) == ["Go on."] * 2
    assert read(zlib.compress(b"text\nGo on.\n"), "t.csv.deflate") == ["Go on."]
    with pytest.raises(DtkError, match="snappy compression is not read"):
        read(b"\0\0\0\x07\0\0\0\x09\x07\x18Go on.\n", "t.txt.snappy")


def test_a_file_that_changes_or_vanishes_after_listing(save):
    path = save("Moths fly.\n")
    listing = find_sources([path], ReadOptions())
    path.write_text("Moths fly far.\n")
    with pytest.raises(DtkError, match="size changed"):
        list(read_records(listing, ReadOptions()))
    path.unlink()
    with pytest.raises(DtkError, match="missing"):
        list(read_records(listing, ReadOptions()))


def test_an_endless_line_is_not_held_in_memory(read):
    packed = gzip.compress(b"a" * 2**20) * 100 + gzip.compress(b"\nMoths fly.\n")
    tracemalloc.start()
    records = read(packed)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert records == ["!1", "Moths fly."]
    assert peak < 8 * limits.MAX_RECORD_BYTES


def test_too_many_tokens(read, sample, monkeypatch):
    monkeypatch.setattr(limits, "MAX_TOKENS", 2)
    _, text, expected = sample
    first, second = read(text)
    assert first.startswith("!")
    assert second == expected[1]
