import textwrap
from importlib.resources import files

import pytest

from dtkspark import DtkError, Tregex, measure
from dtkspark.measures.pattern_files import read_patterns

TREE = "(S (NP (DT The) (NN café)) (VP (VBZ is) (VP (VBN shut) (PP (IN at) (NP (NN 9.30))))))"
FILE = """\
# Pieces
let NOUN = NN|NNS
words SMALL = the a
words LISTED = ${SMALL} café
    9.30

nouns = ${NOUN}
listed = ${LISTED}
phrases = NP
    # It goes on.
    > PP
phrases += VP
"""


def counts(file):
    return measure([TREE], patterns=file, model="en").to_pylist()[0]


@pytest.mark.parametrize(
    "content",
    [
        FILE.encode(),
        FILE.replace("\n", "\r\n").encode("utf-8-sig"),
        FILE.encode("utf-16"),
        FILE.replace("é", "e\u0301").encode(),
        FILE.replace(" = ", "=").rstrip().encode(),
        FILE.replace(" = ", "\xa0=\t").encode(),
        textwrap.indent(FILE, "  ").encode(),
    ],
)
def test_a_file_as_people_save_it(tmp_path, content):
    (tmp_path / "own.txt").write_bytes(content)
    assert counts(tmp_path / "own.txt") == {"nouns": 2, "listed": 3, "phrases": 3}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a = NP\n\nNP < PP", "line 3: 'NP < PP' is not a name, = and a pattern"),
        ("a = NP\nb = NP <", "line 2: bad Tregex pattern at column 5"),
        ("a = NP\na = VP", "line 2: the name 'a' is taken"),
        ("a += NP", "line 1: the name 'a' is new"),
        ("a = ${B}", r"line 1: \${B} is not defined"),
        ("let A = NP\nlet A = VP", "line 2: after let, write a new name"),
        ("# nothing", "it holds no patterns"),
        ("sentences = S", "line 1: another column is named"),
        ("let A0 = NP\n" + "".join(f"let A{i + 1} = ${{A{i}}}|${{A{i}}}\n" for i in range(40)), "has over"),
        ("".join(f"p{i} = NP\n" for i in range(2001)), "more than 2,000"),
    ],
    ids=range(10),
)
def test_a_bad_file_is_refused_with_its_line(tmp_path, content, message):
    (tmp_path / "own.txt").write_text(content)
    with pytest.raises(DtkError, match=f"own.txt.*{message}"):
        counts(tmp_path / "own.txt")


def test_patterns_in_a_dict():
    assert counts({"noun phrases": Tregex("NP"), "words": "__ !< __"}) == {"noun phrases": 2, "words": 6}
    for patterns, message in (
        ({"a": "NP <"}, "pattern 'a': bad"),
        ({"a": 1}, "a name and"),
        (["NP"], "a dict"),
    ):
        with pytest.raises(DtkError, match=message):
            read_patterns(patterns)


def test_a_built_in_set_is_a_file_that_a_user_can_take():
    own = counts(files("dtkspark.measures") / "sets" / "l2sca.tregex")
    assert len(own) == 9 and own.items() <= measure([TREE], "l2sca", "en").to_pylist()[0].items()
