import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dtkspark.errors import DtkError
from dtkspark.io.readers.formats.tagged import from_tokens, sentence_parser
from dtkspark.io.readers.options import ReadOptions
from dtkspark.io.readers.sources import find_sources
from dtkspark.messages import limits

A, B = "(S (NN a) (VB b))", "(S (NN c))"


def test_each_format_is_detected_without_an_extension(save, sample):
    name, text, _ = sample
    assert find_sources([save(text)], ReadOptions()).sources[0].format == name


@pytest.mark.parametrize(
    "text",
    [
        "(Applause)\n(Laughter)\n",
        "(a) first and/or second\n(b) third (see (1) above)\n",
        "and/or\n",
        "I/O and/or TCP/IP\nIt works.\n",
        "Come in\nGo to\n",
        "Bees hum .\nMoths fly .\n",
        "Chapter I\nChapter II\n",
        "The text, he said\nis short, I think\n",
        "# 1 is best\n#tags are words\n",
        "LOG IN\nGO TO\nSIGN IN\nCOME IN\n",
        "NO PARKING\nKEEP OUT\nWET PAINT\nFIRE EXIT\n",
        "Dallas TX\nBoston MA\nSalem OR\nGary IN\n",
        "A PROPER NOUN\nA MODAL VERB\n",
        "TCP/IP HTTP/DNS SSL/TLS\nDVD/CD AC/DC\n",
        "(see (Figure 1))\n(AP Photo)\n(Reuters (UK edition)) - Shares fell.\n",
        f"One.\nTwo.\nThree.\nFour.\n{A}\n",
    ],
)
def test_prose_is_not_taken_for_anything_else(read, text):
    assert read(text) == text.splitlines()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"1\t{A}\n2\t{B}\n", "--column"),
        (f"{A}\tyes\n{B}\tno\n", "--column"),
        ("1\tMoths/NNS fly/VBP\n2\tGo/VB on/RP\n", "--column"),
        ("Oslo B-LOC\nsleeps O\n", "--column 1 --column 2"),
        ("DT The\nNN moth\n", "before the words"),
        ("B-NP DT The\nI-NP NN moth\n", "before the words"),
        ('"The"\t"DT"\n"moth"\t"NN"\n\n"Go"\t"VB"\n', "remove any quotes"),
        ("The DT\r\r\nmoth NN\r\r\n" * 4, "converted twice"),
        ("Go VB\n. .\n" * 60, "run together"),
        ("The|the|DT moth|moth|NN flies|fly|VBZ\n", "three or more parts"),
        ('[\n {"text": "Go."},\n]\n', "not valid JSON .* line 3"),
        ("1\n00:00:01,000 --> 00:00:03,200\nGo on.\n", "SRT subtitles"),
        ("[Script Info]\nTitle: Moths\n", "subtitles"),
        ("% A draft\n\\documentclass{article}\n", "LaTeX"),
        ('<?xml version="1.0"?>\n<w>Go</w>\n', "XML"),
        ("[S [NP [NN a]]]\n", "square brackets"),
        (b"PK\x03\x04\x14\x00\x00", "unpack"),
        (bytes(range(256)), "not a text file"),
    ],
)
def test_an_ambiguous_file_names_its_cause(read, text, message):
    with pytest.raises(DtkError, match=f"corpus: .*{message}"):
        read(text)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("(TOP (S-1 (NP=2 (-NONE- *)) (NN-TL a-b)))", ["(S (NN-TL a-b))"]),
        ("( (NN a) (NN b) )", ["(ROOT (NN a) (NN b))"]),
        ("(A (B) (C ))", ["(A (B) (C))"]),
        ("(A (B (C)))\n(S (NP (NN)) (VP (VB)))", ["(A (B (C)))", "(S (NP (NN)) (VP (VB)))"]),
        (f"{A}\n(NP (DT) (NN dog))\n(S (NN a)\n   (VB ))\n{A}", [A, "!2", "!3", A]),
        ("( (S (NP-1 (-NONE- (*)) (NN-TL\n (a)))\n  (VB ( b ))))", ["(S (NP (NN-TL a)) (VB b))"]),
        ("(S (PRP (I)) (. (.)))\n(NP (CD (1999)))", ["(S (PRP I) (. .))", "(NP (CD 1999))"]),
        ("(NP (-LRB- (()) (NN (a)) (-RRB- ())))", ["(NP (-LRB- -LRB-) (NN a) (-RRB- -RRB-))"]),
        ("(NP (DT) (NN (dog)))\n(S (NP (NN)) (VB (go)))\n(S (NN (a)) (VB b))", ["!1", "!2", "!3"]),
        ("(NP (-LRB- () (NN a) (-RRB- )))", ["(NP (-LRB- -LRB-) (NN a) (-RRB- -RRB-))"]),
        (f"{A} {B}\ufeff{A}", [A, B, A]),
        ("(S\n(NN a)\n(VB b)\n)\n(S\n(NN c)\n)\n", [A, B]),
        (f"<DOC id=1>\n; a (note\n{A}\n</DOC>\n-DOCSTART-\n{B}\n", [A, B]),
        (f"+1\t|BT| {A} |ET| 1:2\n-1\t|BT| {A} |BT| {B} |ET|\n", [A, "!2"]),
        (f"{A}\n(S (NN x)\n{B}\n(S (NN x)))\n{A}\n", [A, "!2", B, "!4", A]),
        (f"  {A}\n  (S (NN x)\n  {B}\n", [A, "!2", B]),
        (f"( {A} )\n( (S (NN x)\n     (NN y) )\n( {B} )\n", [A, "!2", B]),
        (f"(S (NN x))\n   (NN y)\n   (NN z))\n{B}\n", ["!1", B]),
        (f"A stray line\n{A}\n", ["!1", A]),
        (f"(())\n(ROOT)\n(S (-NONE- *))\n(S (NN a b))\n(S ((NN a)))\n{B}", ["!1", "!2", "!3", "!4", "!5", B]),
    ],
)
def test_trees(read, text, expected):
    assert read(text) == expected


def test_raw_labels_keep_a_tree_as_written(read):
    text = "( (S-1 (NP (-NONE- *) (DT) (NN (quay))) two words))"
    assert read(text, raw_labels=True) == [text]


def test_depth_is_limited_but_needs_no_recursion(read):
    deep, too_deep = ("(A " * depth + "a" + ")" * depth for depth in (limits.MAX_DEPTH, limits.MAX_DEPTH + 1))
    assert read(f"{deep}\n{too_deep}\n") == [deep, "!2"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a_b_NN c/d_VB ._.\n", ["a_b=NN c/d=VB .=."]),
        ("a|NN\tb|VB  c|NN \n", ["a=NN b=VB c=NN"]),
        (
            "#/# 1/2/CD //SYM\n# a note\n<doc id=2>\n-DOCSTART-/-X-\n<s> Go/VB </s>\n",
            ["#=# 1/2=CD /=SYM", "Go=VB"],
        ),
        (
            "a/NN b/VB\nno tags here\nc/d/NN e\n/NN a/NN\nc/NN d/VB\n",
            ["a=NN b=VB", "!2", "!3", "!4", "c=NN d=VB"],
        ),
        ("a/NN b/VB\ufeffc/NN\nd/NN e/VB\n", ["!1", "d=NN e=VB"]),
        ("[ a/NN ]\nb/VB\n=====\n[ c/NN ]\nd\n\n[ e/NN ]\n", ["a=NN b=VB", "!4", "e=NN"]),
        ("a/NN b/VB\n#1 fan/NN here/RB\n#1/CD fan/NN\n", ["a=NN b=VB", "!2", "#1=CD fan=NN"]),
        ("a/NN b/VB\n<text of the speech follows here>\n", ["a=NN b=VB", "!2"]),
        ("El/da perro/nc ladra/vm\n" * 7, ["El=da perro=nc ladra=vm"] * 7),
        ("a/NN\nb/VB\n\nc/NN\n", ["a=NN b=VB", "c=NN"]),
    ],
)
def test_tagged(read, text, expected):
    assert read(text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "-DOCSTART- -X- -X- O\n\n# # I-NP O\n5 CD I-NP O\n\n# a note\nGo VB B-VP O\n",
            ["#=# 5=CD", "Go=VB"],
        ),
        ("word\tpos\n#\t#\nice cream\tNN\n", ["#=# ice cream=NN"]),
        ("1 Moths moth NNS\n2 fly fly VBP\n1 Go go VB\n", ["Moths=NNS fly=VBP", "Go=VB"]),
        ("0\tMoths\tNNS\n1\tfly\tVBP\n\n0\tGo\tVB\n", ["Moths=NNS fly=VBP", "Go=VB"]),
        ("1 CD B-NP\n2 CD B-NP\nof IN B-PP\n", ["1=CD 2=CD of=IN"]),
        ("Der ART\nHund NN\nbellt VVFIN\n", ["Der=ART Hund=NN bellt=VVFIN"]),
        ("El\tda0ms0\nperro\tncms000\n\nLadra\tvmip3s0\n", ["El=da0ms0 perro=ncms000", "Ladra=vmip3s0"]),
        ("Go\tVV\tgo\n.\tSENT\t.\nRain\tNN\train\n", ["Go=VV .=SENT", "Rain=NN"]),
        (
            "#begin document (a)\na 0 0 Moths NNS (S*\na 0 1 fly VBP *)\n#end document\n",
            ["Moths=NNS fly=VBP"],
        ),
        ("1\tGo\t_\tVERB\t_\t_\t_\t_\t_\t_\n1.1\tgo\t_\tX\t_\t_\t_\t_\t_\t_\n", ["Go=VERB"]),
        ("1\ta\tDT\n2\tb\tNN\n3\tc\tVB\n\n4\td\tNN\n\n1\te\tNN\n", ["a=DT b=NN c=VB", "!5", "e=NN"]),
        ("Snow NN\nice cream NN\n\nGo VB\n\nalone\n", ["!2", "Go=VB", "!6"]),
    ],
)
def test_conll(read, text, expected):
    assert read(text) == expected


def plus(names, *rows):
    return "\n".join([f"# global.columns = {names}", *(row.replace(" ", "\t") for row in rows), "\n"])


@pytest.mark.parametrize("name", ["corpus", "t.conllu", "t.conllup", "t.conll", "t.tsv"])
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (plus("ID FORM UPOS HEAD DEPREL", "1 Go VERB 0 root", "2 on ADP 1 obl") * 2, ["Go=VERB on=ADP"] * 2),
        (plus("XPOS UPOS FORM", "VB VERB Go", "_ ADP on"), ["Go=VB on=ADP"]),
        (plus("FORM ID UPOS", "Goon 1-2 _", "Go 1 VERB", "on 2 ADP", "x 2.1 X"), ["Go=VERB on=ADP"]),
        (plus("ID FORM A:B UPOS LEMMA F HEAD DEPREL DEPS MISC", "1 Go _ VERB go _ 0 root _ _"), ["Go=VERB"]),
        (plus("ID FORM UPOS", "1 Go VERB", "", "1 Go go VERB VB _ 0 root _ _"), ["Go=VERB", "!4"]),
    ],
)
def test_conllu_plus_names_its_columns(read, name, text, expected):
    assert read(text, name) == expected


def test_conllu_plus_with_other_columns(read):
    text = plus("ID FORM MY:TAG", "1 Go v")
    assert read(text, column=("form", "my:tag")) == read(text, column=("2", "3")) == ["Go=v"]
    with pytest.raises(DtkError, match="ID FORM MY:TAG; name the word's and the tag's"):
        read(text)
    with pytest.raises(DtkError, match=r"line 4: a joined file .* other global\.columns"):
        read(plus("ID FORM UPOS", "1 Go VERB") + plus("ID UPOS FORM", "1 VERB Go"))


def test_conllu_with_columns_left_out_and_no_names(read):
    assert read("1\tGo\tVERB\t0\troot\t_\n2\ton\tADP\t1\tobl\t_\n", "t.conllu") == ["Go=VERB on=ADP"]


def test_conll_columns_by_number(read):
    assert read("DT The\nNN moth\n", column=("2", "1")) == ["The=DT moth=NN"]


@pytest.mark.parametrize("documents", [False, True])
def test_text_keeps_every_line(read, documents):
    lines = ["<text of the speech follows here>", "<3 you", "# Notes", "<p and q> are both true."]
    assert read("\n\n".join(lines), documents=documents) == lines


@pytest.mark.parametrize("documents", [False, True])
def test_markup_in_plain_text_is_text(read, documents):
    lines = ["Go.", '<doc id="1">', "</doc>", "<|endoftext|>", "-DOCSTART-"]
    assert read("\n".join(lines), documents=documents) == lines


@pytest.mark.parametrize(("content", "name"), [("{}\n", "a.txt"), ("text\n{}\n", "a.csv")])
def test_the_caller_can_say_what_a_line_or_a_cell_holds(read, content, name):
    assert read(content.format("Go/VB on/RP"), name, read_as="text") == ["Go/VB on/RP"]
    assert read(content.format("El/da perro/nc"), name, read_as="tagged") == ["El=da perro=nc"]
    assert read(content.format("(ROOT (nc perro))"), name, read_as="trees") == ["(nc perro)"]


def test_wrapped_documents_are_joined(read):
    lines = ["The Mill", "The old mill by the river was sold last spring to Dr.", "Moss, who", "keeps bees."]
    assert read("\n".join(lines) + "\n\nIt still turns.\n", documents=True) == [
        "The Mill\n\n" + " ".join(lines[1:]),
        "It still turns.",
    ]


@pytest.mark.parametrize(
    "lines",
    [
        ["Rain fell. The river rose over both of its banks.", "Moths fly. Bees hum."],
        ["a long post " * 20 + "ends", "and another"],
        ["no stop here", "nor in this rather longer post about the weather", "ok", "fine by me", "see you"],
    ],
)
def test_one_document_a_line_is_left_alone(read, lines):
    assert read("\n".join(lines), documents=True) == lines


@settings(max_examples=500)
@given(st.lists(st.sampled_from(["a/NN", "é", "/", " ", " ", "\t", "\0", "\xa0", "</s>", "["]), max_size=8))
def test_the_quick_tagged_parser_agrees_with_the_plain_one(pieces):
    text = "".join(pieces)

    def outcome(parse, *arguments):
        try:
            return parse(*arguments)
        except DtkError as error:
            return str(error)

    tokens = re.findall(r"[^ \t]+", text)
    assert outcome(sentence_parser("/"), text) == outcome(from_tokens, tokens, "/")
