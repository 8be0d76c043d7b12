import datetime
import json

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from dtkspark.errors import DtkError
from dtkspark.io.readers.options import ReadOptions
from dtkspark.io.readers.reader import read_records
from dtkspark.io.readers.sources import find_sources

WORDS, TAGS = ["It", "'s", '"', "a,\\b"], ["PRP", "VBZ", "``", "NN"]
SENTENCE = "It=PRP 's=VBZ \"=`` a,\\b=NN"


def parquet_bytes(columns, **settings):
    sink = pa.BufferOutputStream()
    pq.write_table(pa.table(columns), sink, **settings)
    return sink.getvalue().to_pybytes()


WRITERS = {
    "parquet": parquet_bytes,
    "jsonl": lambda columns: pd.DataFrame(columns).to_json(orient="records", lines=True),
    "csv": lambda columns: pd.DataFrame(columns).to_csv(),
}


@pytest.mark.parametrize("kind", WRITERS)
@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"a": ['He said "go",\nand went.']}, 'He said "go",\nand went.'),
        ({"a": ["(ROOT (S-1\n (VB Go)))"]}, "(S (VB Go))"),
        ({"a": ["Go_VB on_RP"]}, "Go=VB on=RP"),
        ({"a": [["Go/VB", "on/RP"]]}, "Go=VB on=RP"),
        ({"a": [[list(pair) for pair in zip(WORDS, TAGS, strict=True)]]}, SENTENCE),
        ({"a": [WORDS], "b": [TAGS]}, SENTENCE),
        ({"a": ["Go on"], "b": ["VB RP"]}, "Go=VB on=RP"),
    ],
)
def test_what_a_cell_may_hold(read, kind, columns, expected):
    assert read(WRITERS[kind](columns), f"t.{kind}", column=tuple(columns)) == [expected]


def test_json_in_a_cell_has_jsons_escapes(read):
    assert read('tokens\ttags\n["1\\/2", "\\ud83d\\ude00"]\t["CD", "SYM"]\n', "t.tsv") == ["1/2=CD 😀=SYM"]


@pytest.mark.parametrize("kind", WRITERS)
def test_bad_arrays_cost_their_row(read, kind):
    columns = {"tokens": [["a", "b"], [], ["a", ""], ["Go"]], "tags": [["DT"], [], ["DT", "NN"], ["VB"]]}
    *rejects, last = read(WRITERS[kind](columns), f"t.{kind}")
    assert [item[0] for item in rejects] == ["!"] * 3
    assert last == "Go=VB"


@pytest.mark.parametrize(
    ("columns", "chosen", "message"),
    [
        ({"text": ["Go."], "tree": ["(VB Go)"]}, (), "--column.*text, tree"),
        ({"text": ["Go."]}, ("body",), "no column 'body'"),
        ({"id": [1]}, ("id",), "int values"),
        ({"tokens": [["Go"]], "upos": [["VERB"]], "xpos": [["VB"]]}, (), "second --column"),
        ({"word": ["Go"] * 9, "pos": ["VB"] * 9}, ("word", "pos"), "one token a row"),
        ({"tokens": [["Go"]], "tags": [[3]]}, (), "row 1: .*class numbers"),
    ],
)
def test_unusable_columns(save, columns, chosen, message):
    with pytest.raises(DtkError, match=message):
        list(read_records(save(parquet_bytes(columns)), ReadOptions(column=chosen)))


@pytest.mark.parametrize("delimiter", ",;\t|")
@pytest.mark.parametrize("title", ["", "Survey of 2020\n\n", "Survey,,\n,,\n", "sep=,\n"])
def test_csv_delimiters_titles_and_empty_rows(read, delimiter, title):
    text = f'{title}ID, Text ,\n1, "Go+ now",\n,,\n2,Stay,\n'.replace(",", delimiter).replace("+", ",")
    assert read(text, "t.csv", column=("text",)) == ["Go, now", "Stay"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            'id,text\n1,"Go\n2,Stay\n3,"Wait"\n4,a,b\n5,\n6,5" nail\n',
            ["!2", "Stay", "Wait", "!5", "!6", '5" nail'],
        ),
        ('id\ttext\n1\t"Go\n2\tnow"\n3\t"Oh" I said\n', ['"Go', 'now"', '"Oh" I said']),
        ("text\nGo, now\nStay\n", ["Go, now", "Stay"]),
    ],
)
def test_csv_faults(read, text, expected):
    assert read(text, "t.csv") == expected


def test_a_table_without_a_header_keeps_its_first_row(read):
    assert read("a\tGo now\nb\tStay here\n", column=("2",)) == ["Go now", "Stay here"]
    with pytest.raises(DtkError, match="may be a header"):
        read("Go now\nStay here\n", "t.csv")


def test_json_faults_cost_their_line(read):
    lines = ['{"text": "Go"}', '{"text": 1}', '{"txt": "a"}', '{"text": "\\ud800"}', '{"text', "[" * 9999]
    assert read("\n".join([*lines, lines[0]])) == ["Go", "!2", "!3", "!4", "!5", "!6", "Go"]


def kept(paths, *names):
    options, messages = ReadOptions(keep=names), []
    listing = find_sources(paths, options)
    rows = [record.kept for _, record in read_records(listing, options, messages.append)]
    return listing.kept_schema, rows, messages


def test_parquet_keeps_its_types_and_clashing_names_are_prefixed(save):
    day = datetime.date(2020, 2, 1)
    columns = {"text": [b"Go"], "day": [day], "source": pa.array(["web"]).dictionary_encode()}
    schema, rows, _ = kept([save(parquet_bytes(columns))], "source", "day")
    assert schema == pa.schema([("input_source", pa.string()), ("day", pa.date32())])
    assert rows == [("web", day)]


def test_json_types_are_shared_between_files_and_never_coerced(save):
    first = [{"id": 1, "score": 1, "meta": [1]}, {"id": 2, "score": None}, {"id": "3"}, {"id": True}]
    second = [{"id": 5, "score": 0.5, "meta": {"a": 1}}]
    paths = [save("\n".join(json.dumps({"text": "Go", **row}) for row in rows)) for rows in (first, second)]
    schema, rows, messages = kept(paths, "id", "score", "meta")
    assert schema.types == [pa.int64(), pa.float64(), pa.string()]
    assert rows == [(1, 1.0, "[1]"), (2, None, None), (5, 0.5, '{"a": 1}')]
    assert len(messages) == 2


def test_kept_columns_must_exist_and_agree(save):
    csv = save("id,text\n007,Go\n")
    assert kept([csv], "id")[1] == [("007",)]
    with pytest.raises(DtkError, match="int64 here but string"):
        kept([csv, save('{"id": 7, "text": "Go"}')], "id")
    with pytest.raises(DtkError, match="--keep needs"):
        kept([save("(S (VB Go))")], "id")


def test_one_row_group_is_cut_by_rows(save, read_cut):
    texts = [f"Moth {n}" if n % 1000 else None for n in range(9_000)]
    for group_rows in (9_000, 700):
        path = save(parquet_bytes({"text": texts}, row_group_size=group_rows))
        items = read_cut(path, [1, 700, 4_096, 5_000, 8_999])
        assert [getattr(item, "value", None) for item in items] == texts
        assert [(item.offset, item.line) for item in items] == [(n, n + 1) for n in range(9_000)]


def test_a_joined_table_in_another_order_stops_even_a_skipping_run(save):
    path = save("label,text\na,One row.\ntext,label\nAnother row.,b\n", "joined.csv")
    with pytest.raises(DtkError, match=r"joined\.csv, line 3: .* another order"):
        list(read_records(path, ReadOptions(), on_reject=print))


def test_prose_that_starts_like_a_header_is_ambiguous(save):
    prose = "First, text\nThen, more of it\nLast, the end\n"
    with pytest.raises(DtkError, match="--format csv or --format text"):
        find_sources([save(prose, "notes.txt")], ReadOptions())
    assert find_sources([save(prose, "notes.csv")], ReadOptions()).sources[0].format == "csv"


def write_files(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return [folder]


@pytest.mark.parametrize("kind", WRITERS)
def test_partition_folders_are_columns(tmp_path, kind):
    content = WRITERS[kind]({"text": ["Go on."], "id": ["a"]})
    folders = [
        "_at=12%3A30 é+/day=2020-02-01/year=1999/code=007",
        "_at=__HIVE_DEFAULT_PARTITION__/day=2020-02-02/year=__HIVE_DEFAULT_PARTITION__/code=8",
    ]
    paths = write_files(tmp_path, {f"{folder}/id=x/part.{kind}": content for folder in folders})
    schema, rows, _ = kept(paths, "YEAR", "id", "_at", "day", "code")
    assert schema.types == [pa.int32(), pa.string(), pa.string(), pa.date32(), pa.string()]
    assert rows == [
        (1999, "a", "12:30 é+", datetime.date(2020, 2, 1), "007"),
        (None, "a", None, datetime.date(2020, 2, 2), "8"),
    ]
    with pytest.raises(DtkError, match=r"no column 'lang'.*text, id, _at, day"):
        kept(paths, "lang")


def test_files_with_no_columns_have_those_of_their_folders(tmp_path):
    files = {"lang=de/a.conll": "Geh\tVB\nweg\tRP\n", "lang=en/a.txt": "Go on.\n", "lang=fr/a": "(S (VB Va))"}
    assert kept(write_files(tmp_path, files), "lang")[1] == [("de",), ("en",), ("fr",)]
    assert kept([tmp_path / "lang=e*/a.txt"], "lang")[1] == [("en",)]
    with pytest.raises(DtkError, match=r"other\.txt: --keep needs"):
        kept(write_files(tmp_path, {"other.txt": "Go on."}), "lang")


def test_a_json_key_may_be_missing_from_a_whole_file(save):
    paths = [save('{"text": "Go"}'), save('{"text": "Go", "Score": 2}')]
    assert kept(paths, "score")[1] == [(None,), (2,)]
    with pytest.raises(DtkError, match="no column 'score'"):
        kept(paths[:1], "score")


@pytest.mark.parametrize("int96", [True, False])
def test_kept_times_are_exact_beyond_pythons_and_pandas_range(save, int96):
    stamps = pa.array([datetime.datetime(9999, 12, 31, 1, 2, 3, 4), datetime.datetime(1, 1, 1), None])
    days = pa.array([2**22, 0, None], pa.date32())
    columns = {
        "stamp": stamps,
        "zoned": stamps.cast(pa.timestamp("us", None if int96 else "Asia/Tokyo")),
        "day": days,
        "days": pa.ListArray.from_arrays([0, 1, 2, 3], days),
        "time": pa.array([1, 2, None], pa.time64("ns")),
    }
    path = save(parquet_bytes({"text": ["Go"] * 3, **columns}, use_deprecated_int96_timestamps=int96))
    schema, rows, messages = kept([path], *columns)
    assert messages == []
    assert pa.table(list(zip(*rows, strict=True)), schema=schema).equals(pa.table(columns))


@pytest.mark.parametrize("column", ["text", "id"])
def test_a_late_parquet_cell_that_is_not_utf8_names_its_file(tmp_path, column):
    good, bad = (pa.array([b"Rain."] * 300 + [last]) for last in (b"Snow.", b"\xc2"))
    table = {"text": good, "id": good} | {column: bad if column == "text" else bad.view(pa.string())}
    pq.write_table(pa.table(table), tmp_path / "a.parquet")
    with pytest.raises(DtkError, match=r"a\.parquet: a cell cannot be read.*UTF8"):
        list(read_records([tmp_path / "a.parquet"], ReadOptions(keep=("id",))))
