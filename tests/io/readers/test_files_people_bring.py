"""Spreadsheets, Word files, JSON arrays and nested fields, and formats that are refused by name."""

import datetime
import gzip
import io
import json
import zipfile
from pathlib import Path

import docx
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from dtkspark import DtkError, read_sentences, read_trees
from dtkspark.io import unpacking
from dtkspark.io.readers.options import ReadOptions
from dtkspark.io.readers.reader import read_records
from dtkspark.io.readers.sources import find_sources

FILES = Path(__file__).with_name("files")
SENTENCES = ["The river rose in May.", "Nobody left.", "We walked home by the mill."]
TABLE = [["id", "text"], [1, "Go on."], [2, "Stay."]]


def kept_and_values(path, **flags):
    return [(*record.kept, record.value) for _, record in read_records(path, ReadOptions(**flags))]


@pytest.mark.parametrize(
    ("name", "flags", "kept"),
    [
        ("essays.xlsx", ["--column", "text", "--keep", "id"], [1, 1, 2]),
        ("array.json", ["--column", "text", "--keep", "id"], [1, 1, 2]),
        ("strings.json", [], []),
        ("nested.jsonl", ["--column", "doc.text", "--keep", "meta.id"], [1, 1, 2]),
        ("meta.jsonl", ["--keep", "metadata.writer"], ["human", "human", "model"]),
    ],
)
def test_each_gives_the_three_sentences(cli, name, flags, kept):
    rows = list(map(json.loads, cli("preview", FILES / name, "--split-sentences", *flags).out.splitlines()))
    assert [row["text"] for row in rows] == SENTENCES
    assert [value for row in rows for value in row.get("kept", {}).values()] == kept


@pytest.mark.parametrize(
    ("name", "format_name"),
    [
        ("film.srt", "SRT"),
        ("talk.vtt", "WebVTT"),
        ("essay.rtf", "RTF"),
        ("historical.psd", "Penn historical"),
    ],
)
def test_markup_is_refused_by_its_name_whatever_the_file_is_called(save, name, format_name):
    content = (FILES / name).read_bytes()
    for path in (FILES / name, save(b"\xef\xbb\xbf" + content.replace(b"\n", b"\r\n"), "a.txt")):
        with pytest.raises(DtkError, match=f"{path.name}: .*{format_name}"):
            read_sentences(path)


def test_a_word_file_gives_its_paragraphs():
    paragraphs = ["The river rose in May. Nobody left.", "We walked home.", "The bridge is old."]
    assert read_sentences(FILES / "essays-docx") == paragraphs


def test_historical_trees_can_be_taken_as_they_are():
    assert len(read_trees(FILES / "historical.psd", raw_labels=True)) == 3


def test_mixed_encodings_are_never_garbled():
    with pytest.raises(DtkError, match=r"b-windows.txt, line 1: .*; save the file as UTF-8, or if all the"):
        read_sentences(FILES / "mixed-encodings")
    with pytest.raises(DtkError, match=r"a-utf8.txt: this is UTF-8, which encoding='cp1252' would garble"):
        read_sentences(FILES / "mixed-encodings", encoding="cp1252")


def test_fields_of_a_parquet_struct_are_columns(save, read_cut):
    rows = [
        {"doc": {"text": "Go on.", "by": {"writer": "human", "age": 9}}},
        {"doc": {"text": "Stay.", "by": None}},
        {"doc": None},
    ]
    pq.write_table(pa.Table.from_pylist(rows), path := save(b"", "t.parquet"))
    flags = {"column": ("doc.text",), "keep": ("doc.by.age", "doc.by")}
    first, second, third = read_cut(path, [1, 2], **flags)
    assert (first.value, first.kept) == ("Go on.", (9, {"writer": "human", "age": 9}))
    assert (second.value, second.kept) == ("Stay.", (None, None))
    assert "empty in column 'doc.text'" in third.reason
    assert find_sources([path], ReadOptions(**flags)).kept_schema.types[0] == pa.int64()


@pytest.mark.parametrize(
    "name", ["Your answer, in full", "Your answer,\nin full", "your\xa0answer,  in full "]
)
def test_a_column_is_named_as_its_header_looks(cli, save, name):
    sheet = save(workbook(essays=[["Survey"], ["id", name], [1, "Go on."]]), "a.xlsx")
    for path in sheet, save(f'Survey\nid,"{name}"\n1,Go on.\n', "a.csv"):
        assert json.loads(cli("preview", path, "--column", "Your answer, in full").out)["text"] == "Go on."


def test_a_key_may_itself_hold_a_period(save):
    path = save('{"doc": {"a.b": "Go on."}, "x.y": 1}', "t.jsonl")
    assert kept_and_values(path, column=("doc.a.b",), keep=("x.y",)) == [(1, "Go on.")]


@pytest.mark.parametrize("indent", [None, 2])
def test_a_json_array_is_cut_by_rows_and_a_bad_item_costs_its_row(save, read_cut, indent):
    text = json.dumps([{"text": "Go on."}, None, {}, {"text": 1}, {"text": "Stay."}], indent=indent)
    for path in (save(text, "a.json"), save(gzip.compress(text.encode("utf-16")), "a.json.gz"), save(text)):
        items = read_cut(path, [1, 3], column=("text",))
        assert [getattr(item, "value", None) for item in items] == ["Go on.", None, None, None, "Stay."]
        assert [(item.offset, item.line) for item in items] == [(row, row + 1) for row in range(5)]


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ({"data": [{"id": 1, "text": "Go on."}]}, "in column 'data', .* save their array alone"),
        ({"data": [{"text": "Go on.", "tag": "order"}]}, "not of sentences"),
        ([["Go on.", "order"], ["It rained.", "news"]], "not of sentences"),
    ],
)
def test_labelled_sentences_are_not_taken_for_tagged_words(save, value, message):
    with pytest.raises(DtkError, match=message):
        read_sentences(save(json.dumps(value), "a.json"))


def test_an_indented_object_is_one_row(read):
    assert read('{\n  "id": 1,\n  "text": "Go on."\n}\n', "a.json") == ["Go on."]


@pytest.mark.parametrize("name", ["array.json", "essays.xlsx", "essays-docx/a.docx"])
def test_a_file_that_is_loaded_whole_has_a_limit(monkeypatch, name):
    size = (FILES / name).stat().st_size
    monkeypatch.setattr(unpacking, "MAX_BYTES", size - 1 if name == "array.json" else size + 1)  # unpacked
    with pytest.raises(DtkError, match=f"{name}: .*the limit is"):
        read_sentences(FILES / name)


@pytest.mark.parametrize("name", ["essays.xlsx", "essays-docx/a.docx"])
def test_a_damaged_office_file_is_named(save, name):
    with pytest.raises(DtkError, match=f"{Path(name).name}: this cannot be opened as"):
        read_sentences(save((FILES / name).read_bytes()[:2000], Path(name).name))


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


def test_a_sheet_may_have_a_title_margins_empty_rows_and_neighbours(save, read_cut):
    rows = [[None, "Essays of 2020"], [], [None, "ID", " Text "], [None, 1, "Go on."], [], [None, 2, "Stay."]]
    path = save(workbook(notes=[["Read this first."]], essays=rows, blank=[]), "A.XLSX")
    assert kept_and_values(path, keep=("id",)) == [(1, "Go on."), (2, "Stay.")]
    assert [item.line for item in read_cut(path, [2, 4, 5])] == [4, 6]


def test_of_several_sheets_with_the_column_one_must_be_named(save):
    path = save(workbook(first=TABLE, second=TABLE[:2]), "a.xlsx")
    with pytest.raises(DtkError, match="give sheet= one of: first, second"):
        read_sentences(path)
    assert read_sentences(path, sheet="second") == ["Go on."]
    with pytest.raises(DtkError, match="no sheet 'third'"):
        read_sentences(path, sheet="third")


def test_a_sheets_columns_keep_their_type_unless_it_is_mixed(save):
    rows = [
        ["text", "mark", "code", "day"],
        [1984, 1, 7, datetime.date(2020, 2, 1)],
        ["Go\non.", 2.5, "7b", None],
        [None, 3, 8, None],
    ]
    options, messages = ReadOptions(keep=("mark", "code", "day")), []
    listing = find_sources([save(workbook(essays=rows), "a.xlsx")], options)
    found = [(record.value, *record.kept) for _, record in read_records(listing, options, messages.append)]
    assert found == [("1984", 1, "7", "2020-02-01"), ("Go\non.", 2.5, "7b", None)]
    assert listing.kept_schema.types == [pa.float64(), pa.string(), pa.string()]
    assert "a.xlsx, row 4: the cell is empty in column 'text'" in messages[0]


def test_a_word_file_is_read_with_its_tables_and_with_tracked_changes_accepted(save):
    document = docx.Document()
    document.add_paragraph("We CHANGE home.")
    document.add_paragraph()
    document.add_table(1, 1).cell(0, 0).text = "Nobody left."
    document.save(file := io.BytesIO())
    change = (
        "</w:t></w:r><w:del><w:r><w:delText>ran</w:delText><w:tab/></w:r></w:del>"
        '<w:ins><w:r><w:t>walked</w:t></w:r></w:ins><w:r><w:t xml:space="preserve">'
    )
    with zipfile.ZipFile(file) as old, zipfile.ZipFile(path := save(b"", "a.docx"), "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b"CHANGE", change.encode()))
    assert read_sentences(path) == ["We walked home.", "Nobody left."]


def test_a_stray_cell_in_a_far_corner_is_refused_before_it_fills_the_memory(tmp_path):
    book = openpyxl.Workbook()
    for place, value in {"A1": "text", "A2": "Rain fell.", "XFD1048576": "x"}.items():
        book.active[place] = value
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(DtkError, match=r"a\.xlsx: a sheet reaches column XFD and row 1,048,576"):
        read_sentences(tmp_path / "a.xlsx")
    book.active["XFD1048576"].value, book.active["XFD1048576"].number_format = None, "0.0"  # only a format
    book.save(tmp_path / "a.xlsx")
    assert read_sentences(tmp_path / "a.xlsx") == ["Rain fell."]
