import json
import re
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
import regex
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

from dtkspark.cli.preview import preview
from dtkspark.text.sentences import SentenceSplitter

SPLITTER = SentenceSplitter([], [])
CASES = json.loads(Path(__file__).with_name("sentences.json").read_text(encoding="utf-8"))
MARKED = [
    # Abbreviations, initials and quotes
    "Dr. Smith paid $3.50.| Was it enough?| Yes!",
    "He said, “Go home.”| She left (quickly).| ‘Why?’| Nobody knew.",
    '"Why?" he asked (of “Dr. Who”).| Ask the author (S.S.P.).',
    '"Is it you?" Tom asked.| "Oh! my dear sir."| Tom sat down.',
    "It grew in the U.S.| The rest, e.g. Canada, did not.",
    "C. elegans lacks vitamin A.| This is known to J. A. Smith.| So am I.| Mary is not.",
    "One.|\u00a0Two.|\u2003Three.|\fFour",
    "See https://example.org/" + "a." * 60 + "html.| It is long.",
    "It had good qualities.--|How could he be so taken in?",
    "We loved it.|They use ASP.Net here.",
    "i love it! :)| so should you.| really",
    "雨が降った。|川があふれた。",
    # Reference marks
    "It fell.[12][note 3]| It rose.[citation needed]| “It stood.”[a]| It went. [4, 5]| It is gone.[6]: 12",
    "It was in the U.S.[3]| Canada followed in 1990.[4]| Why?[5]| Nobody knows.",
    "Mice died.¹²| Rats lived.3,4| Voles fled.†| Version 2.5 Beta is out.",
    # Abbreviations before a number
    "See No. 5, Art. 3(b), para. 12, vol. II, ch. iv and Tab. S1 of it.| He said no.| Then he left.",
    "It is in 42 U.S.C. § 1983 and Roe v. Wade, 410 U.S. 113, at pp. 3-4.| We like art.| Ten came.",
    "She was born c. 1850 and died on Jan. 5, aged approx. 70.| It rained on Sat. Sept. 30.",
    # Ellipses
    "Well . . . I do not know… maybe... John does.| He left . . . .| Mary stayed . . .| Then it rained.",
    '". . . and so on," he said.| It was [. . .] fine.',
    # Lists
    "Steps:|\na. open it|\nb. drain it|\n(c) close it|\niv. Rest.|\n10) Go home|\n1.2. Sleep.",
    "You need|\n- a pan of|\n- two eggs|\n* salt|\n• oil",
    "1. Open the valve. |2. Drain the tank. |3. Close it |4. Go to step 5.| Then rest.",
    "Do this: 1. Open it.| 2. Shut it.| • Red |• Green",
    "A. Open the valve.|\nB. Drain the tank.|\nII. Results",
    "1. Open the valve and wait until all of the\n   water has gone.|\n2. Drain the tank",
    # Posts
    "just landed and the weather is awful|\nmy phone died again on the way to town|\nthanks all",
    "Lisbon is lovely in early spring|\nTrains were late again today|\nCoffee first, then work",
    "Great game today #win|\n@sam are you coming tonight|\nI can't wait for the weekend|\nSo good.",
    "Best pizza in town, hands down|\nI waited an hour for a table|\nWould not come back",
    "There was nothing odd in that, nor did she think it so\nVERY far out of the way to hear it talk.",
    # Headings
    "A heading|\n\nA line that is\nwrapped.|\n\nNo period|\n\nThe end",
    "Materials and Methods|\nSamples were dried.",
    "Related work|\nSmith measured the rate of drying in 1990.",
    "What we learned from the second round of trials|\nThe second sample dried faster.",
    "CHAPTER I|\nEmma Woodhouse was handsome.|\n2.1 Study design|\nWe asked forty people.",
    "# Results|\nrain fell.|\nTitle|\n=====|\nText.",
    "Dear John,|\nThanks for the report you sent me on\nFriday.|\nBest regards,|\nMary Jones",
    "From: Ann|\nSubject: the weir|\nDate: Monday|\nIt is mended.",
    # Wrapped lines
    '"Where did it go?"\nAnn wondered aloud.',
    "We took the early train that runs\u00a0to\nLisbon at dawn.",
    "Last summer the whole family went to visit\nLisbon and stayed for a week.",
    "The old mill was sold last spring to Dr.\nMoss, who\nkeeps bees.",
    "The proof that we give is found on p.\n12. |It is short.",
    "The whole of the proof is given in section\n4. |It is short and needs less than a\npage of algebra.",
    "He waited for a long time . .\n. and then he left.",
    '"Where have you been all day?"\nasked Tom.',
    "hi, i was wondering if you could send me the\nreport by friday.| thanks",
]
PROSE = [
    "When the flood was down, Mr. Harlow and his two daughters walked out along the dyke to Ely, where "
    "the Bishop kept a boat.",
    "Nobody spoke.",
    '"Is the mill still standing?" asked Anne, who had not seen it since May.',
    "It was, though the well-known wheel (see p. 12) lay there . . . and the Great Ouse ran over it.[4]",
    "They counted 14 sacks, and I think that Dr. Moss counted more.",
]
line_ends = pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])


@pytest.fixture
def previewed(tmp_path):
    def run(text, *flags):
        path = tmp_path / "input.txt"
        path.write_bytes(text.encode())
        result = CliRunner().invoke(preview, [str(path), "--limit", "0", *flags], catch_exceptions=False)
        return [json.loads(line)["text"] for line in result.stdout.splitlines()]

    return run


@line_ends
@pytest.mark.parametrize("case", CASES, ids=[case["name"] for case in CASES])
def test_text_as_people_have_it(previewed, case, line_end):
    text = case["text"].replace("\n", line_end)
    assert previewed(text, "--format", case["format"], *case["flags"]) == case["expect"]
    assert previewed(text, *case["flags"]) == case["expect"]
    assert SPLITTER.split(text) == case["expect"]


@pytest.mark.parametrize("marked", MARKED)
def test_splits_at_the_bars(previewed, marked):
    text, expected = (
        marked.replace("|", ""),
        [re.sub(r"\n *", " ", piece.strip()) for piece in marked.split("|")],
    )
    for line_end in ("\n", "\r\n", "\r"):
        assert SPLITTER.split(text.replace("\n", line_end)) == expected
    assert previewed(text, "--format", "text", "--split-sentences") == expected


@pytest.mark.parametrize("mark", ["", "    ", "> ", "> > "])
def test_wrapping_at_any_width_changes_nothing(mark):
    for width in range(20, 260):
        text = textwrap.indent(textwrap.fill(" ".join(PROSE), width), mark)
        assert SPLITTER.split(text) == PROSE, width


def test_a_file_is_mended_as_a_string_is(previewed):
    text = "The govern-\nment said &quot;no.&quot;<br><br>It is well-\nknown.\u200b We left.\n\n<br>\n"
    expected = ["The government said &quot;no.&quot;", "It is well-known.", "We left."]
    assert previewed(text, "--format", "text", "--split-sentences") == SPLITTER.split(text) == expected


def test_learns_abbreviations_from_the_treebank():
    text = "It maps to Chr. Four of the mouse."
    assert len(SPLITTER.split(text)) == 2
    assert SentenceSplitter.learn([["on", "Chr.", "2", "."]]).split(text) == [text]


def test_a_word_that_ends_sentences_is_not_an_abbreviation():
    treebank = [["see", "cat.", "2", "."], ["a", "cat", "."], ["my", "cat", "."]]
    assert SentenceSplitter.learn(treebank).split("I fed the cat. Dogs ate.") == [
        "I fed the cat.",
        "Dogs ate.",
    ]


def visible(text):
    return regex.sub(r"[\p{Default_Ignorable_Code_Point}\ufff9-\ufffb>\x1a-]", "", "".join(text.split()))


@settings(max_examples=500)
@given(st.text() | st.text("aA1 .?!\"”')[]>-•\n\r\u00a0"))
def test_loses_nothing_but_white_space_hyphens_and_quoting_marks(document):
    pieces = SPLITTER.split(document)
    assert visible("".join(pieces)) == visible(document)
    assert all(piece and piece == piece.strip() and "\n" not in piece for piece in pieces)


@pytest.mark.parametrize(
    "unit",
    ["a", ".", '"', '."', "?", ". ", " ", "a.", "\n ", "a\n", "1. ", ".[1]", ".1,", "\n> ", "-", "\n1."],
)
def test_long_runs_lose_nothing(unit):
    document = "x" + unit * 10_000 + "y. Z"
    assert visible("".join(SPLITTER.split(document))) == visible(document)


@pytest.mark.parametrize("document", ["", " ", "\n\r\n"])
def test_empty_text_has_no_sentences(document):
    assert SPLITTER.split(document) == []


@pytest.mark.slow
def test_splitting_does_not_import_nltk():
    script = (
        "import sys; from dtkspark.text.sentences import SentenceSplitter as S;"
        "print(S([], []).split('It is. So.'), 'nltk' in sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True, text=True)
    assert done.stdout.strip() == "['It is.', 'So.'] False"


def test_a_long_paragraph_of_ordinary_sentences():
    assert SPLITTER.split("It rains here. " * 10_000) == ["It rains here."] * 10_000
