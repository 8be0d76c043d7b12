"""Quotes, headers and delimiters: the right reading, or a refusal that names the flag."""

import pytest

from dtkspark import DtkError, read_sentences

SPARK = "part-00000-cede1eec-073f-404d-98e3-84f5c751ccef-c000.csv"
PLAIN_ROWS = "".join(f"{n},Moth {n} flies.\n" for n in range(5_000))


@pytest.mark.parametrize("before", ["", PLAIN_ROWS], ids=["in the sample", "after it"])
@pytest.mark.parametrize("delimiter", ",\t")
@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        (r'"Say \"go\""', 'Say "go"'),
        (r'"\"Go\", I said"', '"Go", I said'),
        (r'"A 5\", no more"', 'A 5", no more'),
        ('"Say \\"go\\"\nin C:\\\\"', 'Say "go"\nin C:\\'),
        (r'"In C:\temp\"', "In C:\\temp\\"),
        (r'"Say ""a\\b"""', r'Say "a\\b"'),
        (r"No \\ quotes", r"No \\ quotes"),
    ],
)
def test_either_escape_is_read_wherever_it_first_shows(save, before, delimiter, cell, expected):
    text = f"id,text\n{before}1,".replace(",", delimiter) + f"{cell}\n2{delimiter}Stay.\n"
    assert read_sentences(save(text, "t.csv"))[-2:] == [expected, "Stay."]


def test_backslashes_are_escapes_only_by_a_sign_or_a_flag(save):
    text = 'id,text\n1,"a\\\\b, c"\n'
    assert read_sentences(save(text, "t.csv")) == [r"a\\b, c"]
    assert read_sentences(save(text + '2,"5\\" nail"\n', "t.csv")) == [r"a\b, c", '5" nail']
    assert read_sentences(save(text, "t.csv"), quoting="double") == [r"a\\b, c"]
    assert read_sentences(save(text, "t.csv"), quoting="backslash") == [r"a\b, c"]
    assert read_sentences(save(text, SPARK)) == [r"a\b, c"]
    assert read_sentences(save(text + '2,"5"" nail"\n', SPARK)) == [r"a\\b, c", '5" nail']


def test_quotes_that_may_join_tab_separated_rows_need_a_sign_or_a_flag(save):
    text = 'id\ttext\n1\t"Go\n2\tnow"\n'
    with pytest.raises(DtkError, match=r"line 2: .*quoting='none'"):
        read_sentences(save(text))
    assert read_sentences(save(text), quoting="none") == ['"Go', 'now"']
    assert read_sentences(save(text + '3\t"5"" nail"\n')) == ["Go\n2\tnow", '5" nail']
    assert read_sentences(save(text + '3\t5" nail\n4\t"Oh."\n')) == ['"Go', 'now"', '5" nail', '"Oh."']


@pytest.mark.parametrize(
    ("text", "flags"),
    [
        ("Go on.,1\nStay.,0\n", {"column": 1}),
        ("2,Go on.\n3,Stay.\n", {"column": 2}),
        ("Go on.,text\nStay.,image\n", {"column": 1}),
        ("1,a,Go on.\n3,2,Stay.\n", {"column": 3}),
        (",0,1\n0,a,Go on.\n1,b,Stay.\n", {"column": 1}),
        ("id,2019\na,Go on.\nb,Stay.\n", {"column": 2019}),
        ("id,body\n1,Go on.\n2,Stay.\n", {"column": 2, "header": 1}),
        ("id,body,type\n1,Go on.,image\n2,Stay.,text\n", {"column": "body"}),
        ("Survey, 2020\nid,text\n1,Go on.\n2,Stay.\n", {}),
        ("Made by,Sales\n\nid,text\n1,Go on.\n2,Stay.\n", {}),
        ("Made by,Sales,\nid,text,label\n1,Go on.,a\n2,Stay.,b\n", {}),
        ("Made by,Sales\nid,text\n1,Go on.\n2,Stay.\n", {"header": 2}),
        ("Survey\n\ntext\nGo on.\nStay.\n", {}),
        ("Go on.\nStay.\n", {"header": 0}),
        ("a^Go on.\nb^Stay.\n", {"column": 2, "delimiter": "^"}),
    ],
)
def test_a_header_is_the_first_row_after_any_title(save, text, flags):
    assert read_sentences(save(text, "t.csv"), **flags) == ["Go on.", "Stay."]


@pytest.mark.parametrize(
    ("text", "flags", "message"),
    [
        ("body,type\nHello,image\nBye,text\nSoon,text\n", {}, "line 1 or line 3; give column="),
        ("id,body,type\n1,Hi.,text\n2,Bye.,image\n", {"column": "text"}, "header=2"),
        ("body\nHello.\ntext\nBye.\n", {}, "header=3"),
        ("(S (VB Go) (, ,))\n", {}, "may be a header or a record"),
        ("id,body\n1,Go on.\n2,Stay.\n", {"column": 2}, "header=1, or header=0"),
        ("text,label\nGo on.,a\n", {"column": 1}, "header=1, or header=0"),
        ("id,text\n1,Go on.\n", {"header": 7}, "no row starts on line 7"),
        ("a,b\tc\nd,e\tf\n", {"column": 2}, "delimiter="),
        ("Go; stay\nRun; hide\n", {"column": 1}, "delimiter="),
    ],
)
def test_a_table_with_two_readings_names_the_flag(save, text, flags, message):
    with pytest.raises(DtkError, match=message):
        read_sentences(save(text, "t.csv"), **flags)


@pytest.mark.parametrize("text", ["text\nHello.\ntext\n", "id,text\n1,Hello.\nid,text\n"])
def test_a_row_that_equals_the_header_is_a_record(save, text):
    assert read_sentences(save(text, "t.csv")) == ["Hello.", "text"]


@pytest.mark.parametrize(
    ("name", "text", "flags", "expected"),
    [
        ("t.tsv", "Go, now\nStay, please\n", {"column": 1}, ["Go, now", "Stay, please"]),
        (SPARK, "1\tGo, now\n2\tStay, please\n", {"column": 2}, ["Go, now", "Stay, please"]),
        ("t.tsv", "id\ttext\n1\tGo\n\n2\tStay\n3\tWait\n", {}, ["Go", "Stay", "Wait"]),
        ("t.csv", "text\ntext|Go on\n", {}, ["text|Go on"]),
        ("t.csv", "text\nGo\tnow\nStay\n", {}, ["Go\tnow", "Stay"]),
        ("t.tsv", "Go\tVB\non\tRP\n\nStay\tVB\n", {}, [[("Go", "VB"), ("on", "RP")], [("Stay", "VB")]]),
    ],
)
def test_the_name_and_the_flags_outrank_the_content(save, name, text, flags, expected):
    assert read_sentences(save(text, name), **flags) == expected


@pytest.mark.parametrize(
    ("row", "text"),
    [
        ('1,  Go on.,"He said, ""go"""', "  Go on."),
        ('1,  Say "go".,a', '  Say "go".'),
        ('"a,  Go on.",  Go on.,a', "  Go on."),
        ('1,  "Go, now", a', "Go, now"),
    ],
)
def test_a_cell_keeps_its_indent_where_places_count(read, row, text):
    assert read(f"id,text,note\n{row}\n", "t.csv", keeps_places=True) == [text]


def test_the_flags_reach_the_reader(cli, save):
    path = save('Made by^Sales\nid^text\n1^"a\\\\b"\n')
    shown = cli("preview", path, "--header", 2, "--delimiter", "^", "--quoting", "backslash").out
    assert shown.endswith('"text": "a\\\\b"}\n')
    assert "--delimiter takes" in cli("preview", path, "--delimiter", "ab", code=1).err
