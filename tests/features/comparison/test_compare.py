import csv
import random
from itertools import combinations
from xml.etree import ElementTree

import numpy as np
import pytest

from dtkspark import DtkError, DtkWarning, Tregex, compare, measure, read_trees, search
from dtkspark.features.comparison import columns, listing
from dtkspark.features.comparison.diversity import diversities
from dtkspark.features.comparison.sample import TreeSample
from dtkspark.features.vocabulary import Limits
from dtkspark.syntax.brackets import parse_tree

PLANTED = "(S (INTJ (UH <b>Gosh</b>) (UH golly)) (. !))"


@pytest.fixture(scope="module")
def documents(demo_data):
    trees, choose = read_trees(demo_data / "train.trees"), random.Random(0)
    return [choose.sample(trees, choose.randint(2, 8)) for _ in range(90)]


@pytest.fixture(scope="module")
def groups(documents):
    planted = [[*each, parse_tree(PLANTED)] for each in documents[:30]]
    return {"plain": documents[60:], "old": documents[30:60], "new": planted}


def found_in(table):
    return [row for row in table.to_pylist() if row["q"] is not None and row["q"] < 0.05]


def words_in(documents):
    return sum(len(tree.leaves()) for each in documents for tree in each)


def test_a_planted_construction_is_found_once_with_its_counts_interval_and_examples(groups):
    table = compare(groups["new"], [*groups["old"], None])
    assert table.column_names[:8] == [
        "fragment",
        "rate_a",
        "rate_b",
        "log_ratio",
        "q",
        "examples",
        "similar",
        "group",
    ]
    (found,) = found_in(table)
    assert "(INTJ UH UH)" in [found["fragment"], *found["similar"]]
    assert (found["rate_a"], found["rate_b"]) == (pytest.approx(30_000 / words_in(groups["new"])), 0)
    assert [found[name] for name in ("count_a", "count_b", "documents_a", "documents_b")] == [30, 0, 30, 0]
    assert 2 < found["low"] < found["log_ratio"] < found["high"] == np.inf
    assert found["examples"] == search([PLANTED], found["fragment"])["marked"].to_pylist()


def test_each_group_is_set_against_the_reference(groups):
    table = compare(groups, reference="old")
    assert table["group"].unique().to_pylist() == ["plain", "new"]
    assert [(row["group"], row["log_ratio"] > 0) for row in found_in(table)] == [("new", True)]
    against_new = found_in(compare(groups))
    assert [(row["group"], row["log_ratio"] > 0) for row in against_new] == [("plain", False), ("old", False)]


def test_measures_and_patterns_have_the_rates_of_each_groups_whole_text(groups):
    asked = {"patterns": {"wow": "INTJ < UH"}}
    table = compare(groups, reference="old", measures=["l2sca", "biber", "prose"], fragments=False, **asked)
    rows = {row["fragment"]: row for row in table.to_pylist() if row["group"] == "new"}
    whole = [[tree for each in groups[name] for tree in each] for name in ("new", "old")]
    expected = measure(whole, ["l2sca", "biber", "prose"], **asked).to_pydict()
    assert rows.keys() == expected.keys()
    for name in "MLS", "DC/T", "f_01_past_tense", "f_44_mean_word_length", "clause_share":
        assert [rows[name]["rate_a"], rows[name]["rate_b"]] == pytest.approx(expected[name])
    assert rows["VP"]["rate_a"] == pytest.approx(1000 * expected["VP"][0] / words_in(groups["new"]))
    assert (rows["wow"]["count_a"], rows["wow"]["kind"], rows["MLS"]["kind"]) == (30, "pattern", "measure")
    assert rows["wow"]["examples"] == ["«<b>Gosh</b> golly» !"] and rows["wow"]["q"] < 0.05
    assert (rows["confidence"]["rate_a"], rows["confidence"]["q"]) == (None, None)


def test_short_documents_do_not_seem_more_varied(documents):
    long = [[tree for each in documents[start::6] for tree in each] for start in range(6)] * 4
    with pytest.warns(DtkWarning, match="so the test is cautious"):
        table = compare(documents, long, measures="biber", fragments=False).to_pylist()
    [row] = [row for row in table if row["fragment"] == "f_43_type_token"]
    assert row["q"] is None and row["rate_b"] > 0


def test_pairs_show_what_the_spread_between_documents_hides(documents):
    aside = parse_tree("(S (INTJ (UH Oh)) (. !))")
    before = [[*each, *[aside] * (number % 6) ** 2] for number, each in enumerate(documents[:30])]
    after = [[*each, aside, aside] for each in before]
    asked = {"fragments": False, "look_up": "INTJ"}
    assert not found_in(compare(after, before, **asked))
    [paired] = found_in(compare(after, before, pair_by=range(30), **asked))
    keys = {"after": [*range(29, -1, -1), 77, None], "before": map(str, range(30))}
    with pytest.warns(DtkWarning, match="have 2 documents unpaired, left out"):
        table = compare({"after": [*after[::-1], *after[:2]], "before": before}, pair_by=keys, **asked)
    assert (table["p"][0].as_py(), table["count_a"][0].as_py()) == (
        pytest.approx(paired["p"]),
        paired["count_a"],
    )


def test_any_fragment_can_be_looked_up(groups):
    pair, unusual = (groups["new"], groups["old"]), "(S (INTJ UH (UH golly)) .)"
    rows = compare(*pair, look_up=["UH", "SBAR", f" {unusual}"]).to_pylist()
    assert {row["fragment"]: row["count_a"] for row in rows[:3]} == {
        "UH": Tregex("UH").count([tree for each in pair[0] for tree in each]).sum(),
        "SBAR": Tregex("SBAR").count([tree for each in pair[0] for tree in each]).sum(),
        unusual: 30,
    }
    assert "SBAR" not in [name for row in rows[3:] for name in (row["fragment"], *row["similar"])]
    [leader], unfolded = found_in(compare(*pair)), compare(*pair, fold=False)
    by_name = {row["fragment"]: row["folded_into"] for row in unfolded.to_pylist()}
    assert {name for name, into in by_name.items() if into == leader["fragment"]} == set(leader["similar"])
    assert by_name[leader["fragment"]] is None and "PRP" in by_name


def test_no_finding_is_cut_off_and_slices_of_the_counts_change_nothing(groups, monkeypatch):
    whole = compare(groups, measures="l2sca")
    monkeypatch.setattr(columns, "ENTRIES_AT_ONCE", 5000)
    assert compare(groups, measures="l2sca") == whole
    monkeypatch.setattr(listing, "FEWEST_LISTED", 0)
    names = [
        {row["fragment"] for row in found_in(compare(groups, fold=False))},
        {name for row in found_in(compare(groups)) for name in (row["fragment"], *row["similar"])},
    ]
    assert names[0] == names[1] and len(names[0]) > 5


def test_a_cut_vocabulary_is_reported(groups, monkeypatch, tmp_path):
    monkeypatch.setattr("dtkspark.features.comparison.step.TESTED", Limits(5, 40))
    with pytest.warns(DtkWarning, match="only the 40 commonest fragments are tested"):
        compare(groups, page=tmp_path / "page.html")
    assert "only the 40 commonest" in (tmp_path / "page.html").read_text()


def test_examples_are_quoted_as_they_were_written():
    texts = [f"We can’t   see «it» (yet), number {number}." for number in range(20)]
    table = compare(texts, ["It rained."] * 20, "en", fragments=False, look_up="(RB n't)")
    assert table["examples"][0][0].as_py().startswith("We ca«n’t»   see «it» (yet), number")


def test_the_page_table_and_plot_keep_users_text_as_text(groups, tmp_path):
    names, files = (
        ["<i>new\x1b", "=old</svg>"],
        {kind: tmp_path / "new" / kind for kind in ("page", "csv", "svg")},
    )
    pair, patterns = (groups["old"], groups["new"]), {"<u>@wow": "INTJ"}
    table = compare(*pair, names=names[::-1], patterns=patterns, **files)
    page = files["page"].read_text()
    assert all(
        part in page for part in ("<svg", "&lt;b&gt;Gosh", "&lt;i&gt;new", "&lt;u&gt;@wow", "At least")
    )
    assert not any(part in page for part in ("<b>", "<i>", "<u>", "\x1b", "old</svg>"))
    texts = [each.text for each in ElementTree.parse(files["svg"]).iter("{http://www.w3.org/2000/svg}text")]
    assert {"=old</svg>", "<u>@wow", "Times the rate in <i>new\\x1b"} <= set(texts)
    with files["csv"].open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == len(table) and (rows[0]["group"], rows[0]["count_b"]) == ("'=old</svg>", "30")
    with pytest.raises(DtkError, match="exists"):
        compare(*pair, svg=files["svg"])


def test_one_documents_habit_is_not_a_finding(documents):
    first = [[parse_tree(PLANTED)] * 200, *([*each, PLANTED] for each in documents[:3]), *documents[3:30]]
    second = [*([*each, PLANTED] for each in documents[30:33]), *documents[33:]]
    assert min(compare(first, second)["q"].to_pylist()) > 0.05


def test_loose_sentences_get_rates_but_no_q(groups, tmp_path):
    a, b = ([tree for each in groups[name] for tree in each] for name in ("new", "old"))
    with pytest.warns(DtkWarning, match="no q or interval for A, B: the items are single sentences"):
        table = compare(a, b, page=tmp_path / "page.html")
    assert table["q"].null_count == table["low"].null_count == len(table)
    assert "UH" in table["fragment"][0].as_py() and table["rate_a"][0].as_py() > 0
    assert "untested" in (tmp_path / "page.html").read_text()
    assert found_in(compare([[tree] for tree in a], [[tree] for tree in b]))


def test_too_few_documents_get_a_message(groups, documents):
    with pytest.raises(DtkError, match="too few documents to compare: B has 2 documents"):
        compare(documents, [*documents[:2], "", "", ""])
    with pytest.warns(DtkWarning, match="A has only 6 documents"):
        compare(documents[:6], documents[30:])
    with pytest.warns(
        DtkWarning, match="no q or interval for (tiny: it has only 2|none: it has only 0) documents"
    ):
        table = compare({"tiny": documents[:2], "none": [], **groups}, reference="old", look_up="NP")
    assert {row["group"] for row in table.to_pylist() if row["q"] is None} == {"tiny", "none"}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"reference": "young"}, "reference must be one of the groups, which are 'plain', 'old', 'new'"),
        ({"documents_b": ["It rained."]}, "give a dict"),
        ({"pair_by": "topic"}, "pair_by must list"),
        ({"pair_by": range(7)}, "'plain' has 30 documents, but 7 values in pair_by"),
        ({"pair_by": [1, 2] * 15}, "too few pairs to compare: plain has 2 pairs"),
        ({"page": "same", "csv": "same"}, "a path of its own"),
        ({"fragments": False}, "nothing to compare"),
        ({"look_up": "(NP DT"}, "never closed"),
        ({"measures": "bibre"}, "one of l2sca"),
    ],
)
def test_bad_settings_are_refused(groups, settings, message):
    with pytest.raises(DtkError, match=message):
        compare(groups, **settings)


def test_diversity_is_one_minus_the_mean_cosine_at_equal_length():
    def tree(label, length):
        return parse_tree(f"(S ({label} {'(NN a) ' * length}))")

    labels = ["NP", "NP", "VP", "PP", "NP", "VP"]
    short, long = [tree(each, 3) for each in labels], [tree("NP", 9)] * 6
    first, second = diversities(TreeSample(short, np.arange(6)), TreeSample(short + long, np.arange(12)))
    assert first.value == second.value == pytest.approx(np.mean([a != b for a, b in combinations(labels, 2)]))
    assert first.low < first.value < first.high
    assert diversities(TreeSample(short, np.arange(6)), TreeSample(long, np.arange(6))) is None


def test_the_tables_tell_long_names_apart_and_title_their_cells_for_a_narrow_screen(groups, tmp_path):
    names = "the second draft, revised", "the second draft, as written"
    compare(groups["new"], groups["old"], names=names, page=tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert "group<br>reference" in page and 'data-title="95% interval"' in page
    assert "as written: none<" in page and "q &lt; 0.0…" not in page


def test_many_cautions_do_not_bury_the_results(documents, tmp_path):
    with pytest.warns(DtkWarning, match="has only 9 documents"):
        compare({start: documents[start::10] for start in range(10)}, page=tmp_path / "page.html")
    shown, folded = (tmp_path / "page.html").read_text().split("<details><summary>Further cautions: 6")
    assert (shown.count("Take care"), folded.count("Take care")) == (4, 6)


def test_whole_numbers_are_one_value_as_integers_and_as_floats(groups):
    corpora, asked = {1.0: groups["old"], 2.0: groups["new"]}, {"fragments": False, "look_up": "INTJ"}
    table = compare(corpora, reference=1, pair_by={1.0: range(30), 2.0: np.arange(30.0)}, **asked)
    assert table == compare(corpora, reference=1.0, pair_by=range(30), **asked)
    assert table["count_a"].to_pylist() == [30]
