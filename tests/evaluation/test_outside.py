import gzip
import itertools

import pytest

from dtkspark import DtkError
from dtkspark.evaluation.outside import read_parses
from dtkspark.io.readers.options import ReadOptions
from dtkspark.syntax.brackets import parse_tree

WORDS = ["Dogs", "Cats", "Cows", "Hens"]
GOLD = [parse_tree(f"(S (NP (NNS {word})) (VP (VBP eat)))") for word in WORDS]
PARSES = [f"(NP (NNS {word}) (NN eat))" for word in WORDS]


@pytest.fixture
def read(tmp_path):
    def run(text, gold=GOLD, options=None):
        options = options or ReadOptions()
        path = tmp_path / ("parses.txt.gz" if text[:2] == b"\x1f\x8b" else "parses.txt")
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return [tree and str(tree) for tree in read_parses(path, gold, options)]

    return run


def lines(items):
    return "".join(f"{item}\n" for item in items)


@pytest.mark.parametrize(
    "mark",
    [
        "",
        "  ",
        "(())",
        "()",
        "( ( ) )",
        "(ROOT)",
        "(TOP ())",
        "null",
        "(FAIL)",
        "SENTENCE_SKIPPED_OR_UNPARSABLE",
    ],
)
def test_a_failure_keeps_its_place_wherever_it_is(read, mark):
    for works in list(itertools.product([False, True], repeat=4))[1:]:
        expected = [parse if ok else None for parse, ok in zip(PARSES, works, strict=True)]
        assert read(lines(parse or mark for parse in expected)) == expected


def test_blank_lines_and_marks_may_be_mixed(read):
    assert read(lines(["", "(())", "", PARSES[3]])) == [None, None, None, PARSES[3]]


def test_a_blank_line_may_stand_for_a_repeated_sentence(read):
    parses = read(lines(["", PARSES[0], PARSES[1]]), [GOLD[0], GOLD[0], GOLD[1]])
    assert (parses.count(None), parses[2]) == (1, PARSES[1])


def test_wrappers_indents_separators_and_storage_do_not_matter(read):
    text = "".join(f"(ROOT\n  {parse.replace(') (', f'){chr(10)}    (')})\n\n" for parse in PARSES)
    windows = ("\n" + text).replace("\n", "\r\n")
    for data in text, windows.encode("utf-16"), gzip.compress(text.encode()), " ".join(PARSES):
        assert read(data) == PARSES


def test_the_treebanks_format_does_not_apply_to_the_parses(read):
    assert read(lines(PARSES), options=ReadOptions("csv", column=("tree",))) == PARSES


def test_a_parse_takes_the_gold_spelling_and_keeps_its_own_tags(read):
    gold = parse_tree('(NP (`` “) (NN A/b) (-LRB- [) (-RRB- -RRB-) (X "))')
    parsed = read(r"(S (A ``) (B a\/b) (C -LSB-) (-RRB- )) (E ''))", [gold])
    assert parsed == ['(S (A “) (B A/b) (C [) (-RRB- -RRB-) (E "))']


@pytest.mark.parametrize(
    ("items", "message"),
    [
        (PARSES[:1] + PARSES[2:], "line 2: from token 1 the parse has 'Cows eat', but gold tree 2 has 'Cats"),
        ([PARSES[0], "(S (X Cats) (X e) (X at))"], "line 2: from token 2 the parse has 'e at', but"),
        (
            [PARSES[0], "", "(X Cats)", ""],
            "line 3: from token 2 the parse has no more words, but gold tree 2",
        ),
        (PARSES[:3], "line 3: the parses end here, with none for gold tree 4, 'Hens eat'"),
        ([*PARSES, PARSES[0]], "line 5: the parses go on after the last of the 4 gold trees"),
        ([*PARSES, "(())"], "line 5: the parses go on"),
        ([PARSES[0], PARSES[1][:-1], *PARSES[2:]], r"line 2: 1 '\(' never closed"),
        (["Loading the grammar", *PARSES], "line 1: this line is not part of a tree"),
        ([*PARSES[:3], "(ROOT ("], "line 4: 2 .* never closed"),
    ],
)
def test_parses_that_do_not_line_up_are_refused(read, items, message):
    with pytest.raises(DtkError, match=rf"parses.txt, {message}.*\(\(\)\) for a failure"):
        read(lines(items))


def test_a_truncated_file_with_blank_separators_is_refused(read):
    with pytest.raises(DtkError, match="line 5: the parses end here, with none for gold tree 4"):
        read("".join(f"{parse}\n\n" for parse in PARSES[:3]))
