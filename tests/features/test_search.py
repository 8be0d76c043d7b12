"""Tregex in ``search``, counts and concordances. test_fragments.py has what a fragment means."""

import csv

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dtkspark import DRP, DtkError, DtkWarning, Tregex, read_trees, search

HERE = "--model", "en", "--no-spark", "--quiet"
NESTED = "(NP (NP (NP (NN a)) (PP (IN of) (NP (NN b)))) (PP (IN in) (NP (NN c))))"
DOCUMENTS = ["It rained.", "  Nobody left. We can’t see “the old mill” (or the\nriver)."]


@pytest.mark.parametrize("query", ["(NP NP PP)", Tregex("NP <1 NP <2 PP")], ids=str)
def test_matches_that_start_together_are_each_counted(query):
    [hit] = search(["(NP (NN a))", NESTED], query).to_pylist()
    assert (hit["row"], hit["count"], hit["match"], hit["marked"]) == (1, 2, "a of b in c", "«a of b in c»")
    lines = search([NESTED], query, each_match=True).select(["left", "match", "right", "start", "end"])
    assert [tuple(line.values()) for line in lines.to_pylist()] == [
        ("", "a of b in c", "", 0, 11),
        ("", "a of b", " in c", 0, 6),
    ]


def test_tregex_counts_the_nodes_of_given_and_parsed_trees(demo_data):
    trees, pattern = read_trees(demo_data / "dev.trees"), Tregex("NP !<< PP")
    texts = [" ".join(tree.leaves()) for tree in trees]
    items = [each for pair in zip(texts, trees, strict=True) for each in pair]
    parsed = [each for pair in zip(DRP.pretrained("en").parse(texts), trees, strict=True) for each in pair]
    found = search(items, pattern, "en", split_sentences=False)
    expected = {row: count for row, count in enumerate(pattern.count(parsed)) if count}
    assert dict(zip(found["row"].to_pylist(), found["count"].to_pylist(), strict=True)) == expected


@pytest.mark.filterwarnings("ignore:nothing matches")
@pytest.mark.parametrize("query", ["(NP DT ...)", Tregex("NP <, (DT < the)")], ids=str)
def test_a_concordance_has_the_texts_own_spelling(query):
    lines = search(DOCUMENTS, query, "en", each_match=True, split_sentences=True).to_pylist()
    assert [line["match"] for line in lines] == ["the old mill", "the\nriver"]
    assert lines[0]["left"] == "We can’t see “"
    for line in lines:
        assert DOCUMENTS[line["row"]][line["start"] : line["end"]] == line["match"]
        assert line["left"] + line["match"] + line["right"] == DOCUMENTS[1][15:]
    assert not len(search(DOCUMENTS[:1], query, "en", each_match=True))


def test_a_concordance_as_a_table_and_as_a_page(cli, tmp_path):
    (tmp_path / "in.csv").write_text("id,text\n<i>,= <script>x</script> the cat sat.\n")
    command = "search", tmp_path / "in.csv", "--tregex", "/^cat$/", "--each-match", "--keep", "id", *HERE
    assert cli(*command).out == "1.00  = <script>x</script> the «cat» sat.\n"
    assert "Found 1 match in 1 sentence" in cli(*command, "--out", tmp_path / "hits.csv").out
    with open(tmp_path / "hits.csv", encoding="utf-8-sig") as file:
        [row] = csv.DictReader(file)
    assert [row[name] for name in ("id", "left", "match", "start")] == [
        "<i>",
        "'= <script>x</script> the ",
        "cat",
        "25",
    ]
    cli(*command, "--out", tmp_path / "hits.html")
    page = (tmp_path / "hits.html").read_text()
    assert "<mark>cat</mark>" in page and "&lt;i&gt;" in page and "<script" not in page
    for name in "none.csv", "none.html", "none.xlsx":
        cli("search", tmp_path / "in.csv", "--tregex", "SQ", "--out", tmp_path / name, *HERE)
    assert (tmp_path / "none.csv").read_text(
        "utf-8-sig"
    ) == "source,offset,text,probability,match,marked,count\n"


def test_flags_mean_what_they_say(cli, tmp_path):
    (file := tmp_path / "in.mrg").write_text(f"{NESTED}\n" * 3)
    for limit in 0, 2:
        printed = cli("search", file, "--fragment", "PP", "--limit", limit, *HERE)
        assert len(printed.out.splitlines()) == limit and "3 of 3 sentences, with 6 matches" in printed.err
    for flags in ["--fragment", "PP"] * 2, ["--tregex", "PP"] * 2, ["--fragment", "PP", "--tregex", "PP"], []:
        assert "ive " in cli("search", file, *flags, *HERE, code=2).err
    for command, name in (
        (["search", "--fragment", "PP"], "hits.json"),
        (["count"], "a.csv"),
        (["apply"], "a.npy"),
    ):
        assert "cannot write a" in cli(*command, file, "--out", tmp_path / name, *HERE, code=2).err
    assert list(tmp_path.iterdir()) == [file]
    with pytest.raises(DtkError, match="with --tregex"):
        search(["It fell."], "VP < VBD", "en")


@pytest.mark.filterwarnings("ignore::dtkspark.DtkWarning")
@given(st.lists(st.sampled_from(["(NP", "(...", "(NN", "...", "NN", "a", ")", ")", "\ud800"]), max_size=9))
def test_any_fragment_gives_a_table_or_a_message(pieces):
    try:
        found = search([NESTED], "(NP ... " + " ".join(pieces) + " ...)")
    except DtkError as error:
        assert "cannot read the fragment" in str(error).encode().decode()
    else:
        assert found["row"].to_pylist() in ([], [0])


@pytest.mark.filterwarnings("error")
def test_a_pattern_that_finds_nothing_names_a_label_that_no_tree_has():
    with pytest.warns(DtkWarning, match="no tree has the label or word 'NX' or 'pp'"):
        assert not len(search([NESTED], Tregex("NP|NX < pp")))
    assert not len(search([NESTED], Tregex("PP < NN"))) and len(search([NESTED], Tregex("NP < PP|pp")))


def test_a_gap_is_no_label():
    with pytest.raises(DtkError, match="stands for children"):
        search([NESTED], "(NP ... (... NN ...) ...)")
    with pytest.warns(DtkWarning, match="no label '...'"):
        assert not len(search([NESTED], "(NP ... (... NN) ...)"))
    assert search(["(NP (NN a) (... x) (NN b))"], "(NP ... (... x) ...)", read_as="trees")[
        "count"
    ].to_pylist() == [1]


@pytest.mark.parametrize("query", ["(NP PRP)", Tregex("NP < PRP")], ids=str)
def test_half_a_surrogate_pair_is_shown_as_a_question_mark(query):
    items = ["It fell on a\ud800b.", "(S (NP (PRP \udfff)) (VP (VBD fell)))"]
    assert sorted(search(items, query, "en")["text"].to_pylist()) == ["? fell", "It fell on a?b."]
    assert search(items, query, "en", each_match=True)["match"].to_pylist() == ["It", "?"]


@pytest.mark.parametrize(("gaps", "width"), [(6, 5000), (12, 300), (200, 5000)])
def test_a_very_wide_node_hides_no_other_hit(gaps, width):
    wide, exact, short = ("(NP" + " (NN a)" * size + ")" for size in (width, gaps, gaps - 1))
    found = search([wide, exact, short, exact], "(NP" + " ... NN" * gaps + " ...)")
    assert found.select(["row", "probability", "count"]).to_pydict() == {
        "row": [0, 1, 3],
        "probability": [1, 1, 1],
        "count": [1, 1, 1],
    }


def test_headings_do_not_hide_that_the_text_is_documents():
    items = [
        "Title",
        "Intro",
        "The dog ran. The cat sat. We left at noon.",
        "Methods",
        "It rained. We stayed in.",
    ]
    assert len(search(items, Tregex("ROOT < (S < NP < VP)"), "en")) == 5


def test_files_of_one_name_are_told_apart_by_their_folders(cli, tmp_path):
    for level in "easy", "hard":
        (tmp_path / "in" / level).mkdir(parents=True)
        (tmp_path / "in" / level / "a.txt").write_text("It rained.")
    said = cli("search", tmp_path / "in", "--tregex", "VBD", "--out", tmp_path / "hits.html")
    for text in said.out, (tmp_path / "hits.html").read_text():
        assert "easy/a.txt" in text and "hard/a.txt" in text and "in/easy" not in text
