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

COMPRESSORS = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "XZ": lzma.compress,
    "zst": lambda data: pa.compress(data, "zstd", asbytes=True),
}


def twice(sample):
    """The records of two copies, joined. CSV has no way to mark a second header, so it is a row."""
    name, _, expected = sample
    return [*expected, *["text"] * (name == "csv"), *expected]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_encodings_marks_and_line_ends_in_joined_files(read, sample, encoding):
    text = sample[1]
    for mark in ("", "\ufeff"):
        for line_end in ("\n", "\r\n", "\r"):
            one_file = (mark + text.replace("\n", line_end)).encode(encoding)
            assert read(one_file * 2, encoding=None if mark else encoding) == twice(sample), (mark, line_end)


@pytest.mark.parametrize(("extension", "compress"), COMPRESSORS.items())
def test_joined_archives(read, sample, extension, compress):
    assert read(compress(sample[1].encode("utf-16")) * 2, f"a.{extension}") == twice(sample)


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


@pytest.mark.parametrize(
    "content",
    ["Moths fly.\n".encode("utf-16-le"), "Moths fly.\n".encode("utf-16") + b"\x00\xd8x\x00"],
    ids=["no mark", "damaged"],
)
def test_utf16_that_cannot_be_read_names_the_file_and_the_flag(read, content):
    with pytest.raises(DtkError, match=r"corpus: .*--encoding"):
        read(content)


@pytest.mark.parametrize("compress", COMPRESSORS.values())
def test_compression_goes_by_the_extension(read, compress):
    with pytest.raises(DtkError, match=r"corpus: .*end a compressed file's name in \.gz"):
        read(compress("".join(f"Moth {n} flies.\n" for n in range(200)).encode()))
    with pytest.raises(DtkError, match=r"a\.gz: .*misnamed"):
        read("Moths fly.\n", "a.gz")


@pytest.mark.parametrize(("extension", "compress"), COMPRESSORS.items())
def test_a_truncated_archive_is_an_error(read, extension, compress):
    packed = compress("".join(f"Moth {n} flies.\n" for n in range(20_000)).encode())
    with pytest.raises(DtkError, match="truncated"):
        read(packed[:-20], f"a.{extension}")


@pytest.mark.parametrize(("extension", "compress"), COMPRESSORS.items())
def test_joined_streams_cut_or_damaged_anywhere_are_never_read_in_part(read, extension, compress):
    first, second = compress(b"Moths fly.\n"), compress(b"Rain fell.\n")
    assert read(compress(b"") + first + compress(b"") + second, f"a.{extension}") == [
        "Moths fly.",
        "Rain fell.",
    ]
    cuts = [(first + second)[:end] for end in range(1, len(first + second)) if end != len(first)]
    for packed in [*cuts, first + b"?" + second[1:], first + b"Plain text.\n"]:
        with pytest.raises(DtkError, match="truncated, corrupt"):
            read(packed, f"a.{extension}")


@pytest.mark.parametrize(("extension", "compress"), list(COMPRESSORS.items())[:3])
@pytest.mark.parametrize("zeros", [4, 2**17])
def test_padding_between_streams_is_passed_over(read, extension, compress, zeros):
    texts = [f"Moth {n} flies." for n in range(12_000)]
    halves = ("".join(f"{text}\n" for text in half).encode() for half in (texts[:6_000], texts[6_000:]))
    assert read(b"".join(compress(half) + bytes(zeros) for half in halves), f"a.{extension}") == texts


def test_streams_as_pzstd_and_hadoop_write_them(read):
    skippable = b"\x50\x2a\x4d\x18\x04\0\0\0size"
    assert read((skippable + pa.compress(b"Go on.\n", "zstd", asbytes=True)) * 2, "a.zst") == ["Go on."] * 2
    assert read(zlib.compress(b"text\nGo on.\n"), "t.csv.deflate") == ["Go on."]
    with pytest.raises(DtkError, match="snappy files are not read"):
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
    records = read(packed, "a.gz")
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
