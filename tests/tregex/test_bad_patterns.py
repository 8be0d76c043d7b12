import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dtkspark import DtkError, Tregex
from dtkspark.tregex import expressions

TREE = "(S (NP (PRP It)) (VP (VBD rained)))"
PIECES = [*"()[]{}!?&|@=~;#%/\\ 1", "NP", "__", "<", "<+", "<...", "$+", "<<<-", "/(.)/", "=a", "\ud800"]


@pytest.mark.parametrize(
    ("pattern", "column", "reason"),
    [
        ("", 1, "the pattern ends"),
        ("NP <", 5, "the pattern ends"),
        ("NP < (VP < NN", 6, "never closed"),
        ("NP < NN)", 8, "closes nothing"),
        ("NP NN", 4, "a relation"),
        ("NP < PRP$", 10, r"/\^PRP"),
        ("NP < (NN | NNS)", 10, "with no spaces"),
        ("NP < /^NN", 6, "never ends"),
        ("NP < /(NN/", 6, "malformed"),
        ("NP <0 NN", 5, "counted from 1"),
        ("NP < =a", 7, "no earlier node"),
        ("NP=a < NN=a", 11, "has this name"),
        ("NP !< NN=a", 10, "under a negation"),
        ("/NP/#1%a", 6, "no such group"),
        ("VP <+(VP < MD) VB", 10, "takes no relation"),
        ("/(?R)/", 1, "not supported"),
        ("/((a{1000}){1000}){1000}/", 1, "repeats"),
    ],
)
def test_a_message_points_at_the_place(pattern, column, reason):
    with pytest.raises(DtkError, match=f"column {column}: .*{reason}") as caught:
        Tregex(pattern)
    assert str(caught.value).splitlines()[-2:] == [f"  {pattern}", " " * (column + 1) + "^"]


@pytest.mark.parametrize(
    ("pattern", "reason"),
    [("NP" + " < (NP" * 1000 + ")" * 1000, "nested more than"), ("NP" + " < NN" * 20_000, "the limit is")],
    ids=["deep", "long"],
)
def test_a_pattern_past_a_limit_is_refused(pattern, reason):
    with pytest.raises(DtkError, match=reason):
        Tregex(pattern)


@settings(max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=10))
def test_any_text_gives_a_count_or_a_printable_message(pieces):
    try:
        [count] = Tregex("".join(pieces)).count([TREE])
    except DtkError as error:
        assert b"bad Tregex pattern at column" in str(error).encode()
    else:
        assert 0 <= count <= 8


def test_a_pattern_is_never_run_as_code(tmp_path):
    code = f"__import__('pathlib').Path('{tmp_path / 'made'}').touch()"
    with pytest.raises(DtkError, match="bad Tregex pattern"):
        Tregex(code)
    assert Tregex("/" + code.replace("/", r"\/") + "/").count([TREE]).tolist() == [0]
    assert not list(tmp_path.iterdir())


def test_a_search_that_runs_away_is_stopped():
    pattern = Tregex("NN=a .. (NN=b .. (NN=c .. (NN=d .. (__ == =a == =b == =c == =d))))")
    with pytest.raises(DtkError, match=r"was stopped after .* one tree of 300 words"):
        pattern.count([TREE, "(NP" + " (NN a)" * 300 + ")"])
    assert pattern.count([TREE]).tolist() == [0]


def test_an_expression_that_runs_away_is_stopped(monkeypatch):
    monkeypatch.setattr(expressions, "SECONDS_PER_LABEL", 0.02)
    with pytest.raises(DtkError, match="takes too long"):
        Tregex("/^(a|aa)+$/").count([f"(NN {'a' * 80}b)"])
