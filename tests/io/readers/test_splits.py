import gzip
import random
from unittest.mock import patch

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, reject, settings
from hypothesis import strategies as st

from dtkspark.errors import DtkError
from dtkspark.io.readers import streams
from dtkspark.io.readers.formats import delimited
from dtkspark.io.readers.options import ReadOptions
from dtkspark.io.readers.reader import SplitReader
from dtkspark.io.readers.records import Reject
from dtkspark.io.readers.sources import find_sources
from dtkspark.io.readers.splits import OPEN_END, input_bytes, plan_tasks
from dtkspark.messages import limits

NOISE = [
    *'()"\n\r\t ,/_#\0\ufeff\u2028',
    "\n\n",
    '\n"',
    '",',
    ',"\n',
    "\n(",
    "\n1\t",
    "|BT|",
    "\\",
    '\\"',
    "x" * 150,
]
VARIANTS = [
    ("(S\n(NN a)\n(VB b)\n)\n\n", {"format": "trees"}),
    ("  (S (NN a)\n     (VB b))\n", {"format": "trees"}),
    ("(ROOT\n  (NN a))\n", {"format": "trees", "raw_labels": True}),
    ("[ a/NN ]\nb/VB\n\n", {"format": "tagged"}),
    ("The old mill by the river was sold last\nspring. It turns.\n", {"format": "text", "documents": True}),
    ('id,text\n1,"a\n2,b\n""c"""\n3,"\nd\n"\n4,e\n', {"format": "csv"}),
    ('id,text\n1,"a\\"\n\\\\b\\",\n"\n2,"\\"c\\""\n', {"format": "csv"}),
    ('id,text\n1,a\\\n2,"b\nc"\n', {"format": "csv"}),
    ('id\ttext\n1\t"a\nb"\n2\tc\n', {"format": "csv"}),
]
edits = st.lists(st.tuples(st.integers(0, 999), st.integers(0, 3), st.sampled_from(NOISE)), max_size=8)
cuts = st.lists(st.integers(1, 600), min_size=1, max_size=12)
packings = st.sampled_from([("", str.encode), (".gz", lambda text: gzip.compress(text.encode("utf-16")))])
line_ends = st.sampled_from(["\n", "\r\n", "\r"])


def edited(content, changes):
    for position, removed, inserted in changes:
        position %= len(content) + 1
        content = content[:position] + inserted + content[position + removed :]
    return content


def check_cuts(save, read_cut, text, flags, data):
    extension, pack = data.draw(packings)
    path = save(pack(edited(text * 5, data.draw(edits)).replace("\n", data.draw(line_ends))), f"a{extension}")
    # Tiny limits and blocks put their edge cases within reach of tiny files.
    with (
        patch.object(limits, "MAX_RECORD_BYTES", data.draw(st.sampled_from([60, 140, 2**22]))),
        patch.object(delimited, "FIRST_REACH_BYTES", 16),
        patch.object(streams, "BLOCK_BYTES", data.draw(st.sampled_from([16, 61, 2**16]))),
    ):
        try:
            items = read_cut(path, **flags)
        except DtkError:
            reject()  # the edits have spoilt the whole file. One that reads whole must also read cut.
        assert read_cut(path, data.draw(cuts), **flags) == items
        assert read_cut(path, range(1, 600, 13), **flags) == items
        offsets = [item.offset for item in items]
        assert offsets == sorted(set(offsets))


@settings(max_examples=40)
@given(data=st.data())
def test_any_cuts_give_the_same_items(save, read_cut, sample, data):
    check_cuts(save, read_cut, sample[1], {"format": sample[0]}, data)


@pytest.mark.slow
@pytest.mark.parametrize(("text", "flags"), VARIANTS)
@settings(max_examples=40)
@given(data=st.data())
def test_any_cuts_give_the_same_records_of_several_lines(save, read_cut, text, flags, data):
    check_cuts(save, read_cut, text, flags, data)


def test_a_cut_at_every_byte(save, read_cut, sample):
    path = save(sample[1].replace("\n", "\r\n") * 2)
    items = read_cut(path, range(path.stat().st_size))
    assert len(items) == 4 + (sample[0] == "csv")  # its second header is a row like any other
    assert items == read_cut(path)


def check_mutant(read_cut, path):
    try:
        items = read_cut(path)
    except DtkError as error:
        assert path.name in str(error)
    else:
        assert all(item.reason if isinstance(item, Reject) else item.value for item in items)


byte_edits = st.lists(st.tuples(st.integers(0, 9999), st.integers(0, 40), st.binary(max_size=3)), max_size=4)


@settings(max_examples=100)
@given(
    changes=edits, damage=byte_edits, pack=packings, name=st.sampled_from(["a", "a.csv", "a.conll", "a.json"])
)
def test_a_mutated_file_gives_records_or_a_clear_error(save, read_cut, sample, changes, damage, pack, name):
    check_mutant(read_cut, save(edited(pack[1](edited(sample[1], changes)), damage), name + pack[0]))


@settings(max_examples=200)
@given(position=st.integers(0, 9999), byte=st.binary(min_size=1, max_size=1))
def test_mutated_parquet_gives_records_or_a_clear_error(save, read_cut, position, byte):
    path = save(b"")
    table = pa.table({"tokens": [["Go", "on"]] * 3, "tags": [["VB", "RP"]] * 3})
    pq.write_table(table, path, compression=None, store_schema=False)
    path.write_bytes(edited(path.read_bytes(), [(position, 1, byte)]))
    check_mutant(read_cut, path)


@pytest.mark.parametrize(
    ("name", "pack"), [("a", str.encode), ("a.gz", lambda text: gzip.compress(text.encode()))]
)
def test_a_large_file_spreads_evenly_and_a_reject_knows_its_line(save, name, pack):
    numbers = random.Random(0)
    lines = [f"{numbers.getrandbits(99)}/CD moths/NNS\n" for _ in range(20_000)]
    lines[15_000] = "broken\n"
    text, options = "".join(lines), ReadOptions()
    sources = find_sources([save(pack(text), name)], options).sources
    assert input_bytes(sources) == pytest.approx(len(text), rel=0.2)
    readers = [SplitReader(split, options) for [split] in plan_tasks(sources, len(text) // 8)]
    places = [reader.where(item.line) for reader in readers for item in reader if isinstance(item, Reject)]
    assert places == [f"{sources[0].name}, line 15001"]
    assert sum(reader.line_count for reader in readers) == len(lines)
    assert max(reader.line_count for reader in readers) < len(lines) / 4


def test_small_files_are_packed_in_order(save):
    sources = find_sources([save("Moths fly.\n" * 100) for _ in range(100)], ReadOptions()).sources
    tasks = plan_tasks(sources, 11_000)
    assert len(tasks) == 10
    assert [split.source for task in tasks for split in task] == sources


def planned(path, task_bytes):
    tasks = plan_tasks(find_sources([path], ReadOptions()).sources, task_bytes)
    assert {len(task) for task in tasks} == {1}
    return [split for [split] in tasks]


def test_a_stream_is_cut_into_few_splits_and_the_last_reads_to_its_end(save):
    splits = planned(save(gzip.compress(b"Moths/NNS fly/VBP\n" * 1000), "a.gz"), 100)
    assert 32 < len(splits) <= 64
    assert (splits[0].start, splits[-1].end) == (0, OPEN_END)
    assert [split.start for split in splits[1:]] == [split.end for split in splits[:-1]]


@pytest.mark.parametrize(("rows", "row_groups", "count"), [(5, 1, 5), (300, 1, 64), (300, 2, 128)])
def test_parquet_is_cut_by_rows_and_at_most_so_often_in_a_row_group(save, rows, row_groups, count):
    texts = [f"Moth {row} flew." for row in range(rows)]
    pq.write_table(pa.table({"text": texts}), path := save(b""), row_group_size=rows // row_groups)
    splits = planned(path, 1)
    assert len(splits) == count
    assert [record.value for split in splits for record in SplitReader(split, ReadOptions())] == texts


def test_each_piece_of_a_file_starts_a_task_and_tiny_files_are_not_free(save):
    sources = find_sources([save("Moths fly.\n" * 100)], ReadOptions()).sources
    assert [len(task) for task in plan_tasks(sources, 1099)] == [1, 1]
    tiny = find_sources([save("Go.\n") for _ in range(8)], ReadOptions()).sources
    assert [len(task) for task in plan_tasks(tiny, 1024)] == [4, 4]
