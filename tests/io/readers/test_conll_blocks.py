"""Reading CoNLL by blocks gives just what reading it by rows gives, faults included."""

import random
from itertools import pairwise

import pytest

from dtkspark.io.readers import streams
from dtkspark.io.readers.formats import conll_blocks, conll_rows
from dtkspark.io.readers.layout import Layout, LayoutError, Source
from dtkspark.io.readers.lines import Lines
from dtkspark.io.readers.options import ReadOptions
from dtkspark.messages import limits
from dtkspark.syntax.sentence import TaggedLine

LAYOUTS = {
    "conllu": ("{n}\t{word}\t_\t{tag}\t{fine}\t_\t0\tdep", {"positions": (1, 4, 3), "index_position": 0}),
    "chunks": ("{word} {tag} O", {"positions": (0, 1)}),
    "pairs": ("{word}\t{tag}", {"positions": (0, 1)}),
    "spaced": ("{n} {word} {tag}", {"positions": (1, 2), "index_position": 0}),
    "2012": ("doc {z} {word} {tag} *", {"positions": (2, 3), "index_position": 1, "first_index": 0}),
    "plus": (
        "{n}\t{tag}\t{word}",
        {"positions": (2, 1), "index_position": 0, "header": ("ID", "UPOS", "FORM")},
    ),
}
WORDS = ["a", "dog", "é", "狗", "1/2", "-", ".", "3-4"]
ODD_FIELDS = [
    "",
    " ",
    "_",
    "a b",
    " a",
    "a ",
    "#",
    "#a",
    "<s>",
    "-DOCSTART-",
    "\u00a0",
    "Word",
    "pos",
    "SENT",
]
ODD_LINES = ["", " ", "\t", "# text = a\tb", "# a", "#", "1-2\tdo\t_", "2.1\tx", "0.1 x y", "1-2", "<doc>"]
ODD_LINES += ["-DOCSTART- -X- O", "word\tpos", "FORM tag O", "# global.columns = ID UPOS FORM"]
ODD_LINES += ["\u00a0\t\u2003", "#\tSENT\t.", ".\tSENT\t."]
ODD_BYTES = [
    b"\r",
    b"\n",
    b"\t",
    b" ",
    b"\0",
    b"\xff",
    b"\x1a",
    b"\x0b",
    b"\x1c",
    "\ufeff".encode(),
    b"1",
    b"",
]


def corpus(row, rng, oddness):
    def field(usual):
        return rng.choice(ODD_FIELDS if rng.random() < oddness else usual)

    lines = []
    for _ in range(rng.randint(1, 40)):
        for z in range(rng.randint(1, 5)):
            lines += [rng.choice(ODD_LINES)] * (rng.random() < 2 * oddness)
            lines.append(row.format(n=z + 1, z=z, word=field(WORDS), tag=field("XY"), fine=field("_Z")))
        lines.append("")
    data = bytearray(rng.choice(["\n", "\r\n"]).join(lines).encode())
    for _ in range(round(len(lines) * oddness * rng.random())):
        place = rng.randrange(len(data))
        data[place : place + rng.randint(0, 1)] = rng.choice(ODD_BYTES)
    return bytes(data)


def outcome(read, source, start, end):
    lines, items = Lines(source, start, end), []
    try:
        items.extend(read(lines, ReadOptions()))
    except LayoutError as error:
        return items, (str(error), error.line)
    return items, lines.count


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(conll_blocks, "FEWEST_BYTES", 0)
    monkeypatch.setattr(conll_blocks, "CHUNK_BYTES", 500)
    monkeypatch.setattr(streams, "BLOCK_BYTES", 97)


@pytest.mark.parametrize("name", LAYOUTS)
def test_blocks_and_rows_agree(name, save, monkeypatch):
    (row, columns), rng = LAYOUTS[name], random.Random(name)
    layout = Layout(separator="\t" if "\t" in row else " ", **columns)
    by_blocks = 0
    for trial in range(20):
        monkeypatch.setattr(limits, "MAX_TOKENS", 4 if trial % 7 == 0 else 50)
        monkeypatch.setattr(limits, "MAX_RECORD_BYTES", 60 if trial % 11 == 0 else 2**20)
        data = corpus(row, rng, rng.choice([0, 0.02, 0.05, 0.1]))
        source = Source(str(save(data)), len(data), 0, "conll", "sentence", len(data), layout=layout)
        cuts = sorted(rng.sample(range(1, len(data)), rng.randint(0, 2)))
        for start, end in pairwise([0, *cuts, len(data)]):
            found = outcome(conll_blocks.read, source, start, end)
            assert found == outcome(conll_rows.read, source, start, end), (data, start, end)
            by_blocks += sum(type(getattr(item, "value", None)) is TaggedLine for item in found[0])
    assert by_blocks > 50


def test_comments_multiword_tokens_and_spaces_need_no_loop_over_rows(save, read_cut):
    rows = [
        "# text = do 1 000",
        "1-2\tdo" + "\t_" * 8,
        "1\tde\t_\tADP",
        "2\to\t_\tDET",
        "2.1\tx",
        "3\t1 000\t_\tNUM",
    ]
    sentence = "".join(row + "\t_" * 6 * (row.count("\t") == 3) + "\r\n" for row in rows) + "\r\n"
    records = read_cut(save(sentence * 20, "a.conllu"))
    assert [record.value.pairs() for record in records] == [
        [("de", "ADP"), ("o", "DET"), ("1 000", "NUM")]
    ] * 20
    assert [record.line for record in records] == list(range(3, 140, 7))
    assert {type(record.value) for record in records[1:]} == {TaggedLine}
