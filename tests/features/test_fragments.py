"""Counting and matching, each against the other and against a literal matcher."""

import pickle
import random

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.base import clone

from dtkspark import DRP, DtkError, DtkWarning, FragmentVectorizer, read_trees, search
from dtkspark.drp.neural.readings import readings_of
from dtkspark.drp.readings import Readings
from dtkspark.features import vocabulary
from dtkspark.features.matching import Matcher
from dtkspark.features.patterns import Pattern
from dtkspark.syntax.tree import WORD, Tree

PASSIVE = "(S (NP (PRP It)) (VP (VBD was) (VP (VBN sold) (PP (IN by) (NP (DT the) (NN bank))))) (. .))"
ACTIVE = "(S (NP (DT The) (NN bank)) (VP (VBD sold) (NP (PRP it))) (: ...))"
TEXTS = ["The bridge was built by the council. It fell.", "Oh (no) ... ! ?", "Who said so? I did, and left."]


@pytest.fixture(scope="module")
def trees(demo_data):
    return read_trees(demo_data / "dev.trees")


def nested(tree):
    """Every node, as (label, is a word, children)."""
    nodes, waiting = [], []
    for label, arity in zip(tree.labels, tree.arities, strict=True):
        children = [waiting.pop() for _ in range(arity)][::-1]
        waiting.append((label, arity == WORD, children))
        nodes.append(waiting[-1])
    return nodes


def ways(wanted, node):
    label, is_word, children = node
    if (wanted[0].lower() != label.lower()) if is_word else (wanted[0] != label):
        return 0
    return fillings(wanted[2], children) if wanted[2] else 1


def fillings(wanted, children):
    if wanted and wanted[0][0] == "..." and not (children and children[0][1]):
        return sum(fillings(wanted[1:], children[skip:]) for skip in range(len(children) + 1))
    if not wanted or not children:
        return int(not wanted and not children)
    return ways(wanted[0], children[0]) * fillings(wanted[1:], children[1:])


def literal_count(fragment, tree):
    parts, nodes = [nested(part)[-1] for part in Pattern.read(fragment).parts], nested(tree)
    if len(parts) == 1:
        return sum(ways(parts[0], node) for node in nodes if not node[1])
    tags = [node for node in nodes if node[2] and node[2][0][1]]
    return sum(all(map(ways, parts, tags[i:])) for i in range(len(tags) - len(parts) + 1))


def test_each_name_means_what_was_counted_and_what_search_finds(trees):
    trees = [*trees[:12], *DRP.pretrained("en").parse(["Wait ... what (really)?"])]
    vectorizer = FragmentVectorizer()
    counts, names = vectorizer.fit_transform(trees).toarray(), vectorizer.get_feature_names_out()
    assert list(names) == sorted(set(names))
    readings = Matcher(Readings.of_trees(trees))
    for column in random.Random(0).sample(range(len(names)), 400):
        expected = [literal_count(names[column], tree) for tree in trees]
        assert counts[:, column].tolist() == expected, names[column]
        assert readings.find(Pattern.read(names[column])).expected.sum() == sum(expected), names[column]


def test_the_names_of_one_sentence():
    names = set(FragmentVectorizer().fit([PASSIVE]).get_feature_names_out())
    assert names >= {
        *("NP", "(VP VBN PP)", "(PRP it)", "(NP (DT the) NN)", "(VP ... (VP VBN PP) ...)", "(S ... (. .))"),
        *("(VP ... (PP ... (IN by) ...) ...)", "(VP ... (VBD was) VP ...)", "VBN (IN by) DT"),
    }
    assert not any("bank" in name or "sold" in name for name in names)


def test_text_is_counted_as_its_likeliest_trees():
    drp, texts = DRP.pretrained(), [*TEXTS, "and so on " * 400]
    parsed = [drp.parse(drp.split(text)) for text in texts]
    from_text, from_trees = FragmentVectorizer(), FragmentVectorizer()
    assert (from_text.fit_transform(texts) != from_trees.fit_transform(parsed)).nnz == 0
    assert list(from_text.get_feature_names_out()) == list(from_trees.get_feature_names_out())


@pytest.mark.parametrize("wrap", [list, iter, lambda items: pd.Series(items, index=[9, 3, 5, 1, 0])])
def test_an_empty_document_keeps_its_row(wrap):
    counts = FragmentVectorizer().fit_transform(wrap(["", TEXTS[0], None, float("nan"), PASSIVE]))
    assert (counts.getnnz(axis=1) > 0).tolist() == [False, True, False, False, True]


def test_a_document_is_the_sum_of_its_sentences_in_any_form():
    vectorizer = FragmentVectorizer().fit(TEXTS)
    whole, listed, first, second = vectorizer.transform(
        [
            TEXTS[0],
            DRP.pretrained().split(TEXTS[0]),
            "The bridge was built by the council.",
            ["It", "fell", "."],
        ]
    ).toarray()
    assert whole.tolist() == listed.tolist() == (first + second).tolist()
    assert vectorizer.transform([]).shape == (0, len(whole))
    assert vectorizer.transform([""]).nnz == 0


def test_limits_choose_by_the_number_of_documents(trees, monkeypatch):
    everything = FragmentVectorizer()
    frequencies = dict(
        zip(
            everything.fit(trees).get_feature_names_out(),
            everything.transform(trees).getnnz(axis=0),
            strict=True,
        )
    )
    for min_df, fewest in (3, 3), (0.5, len(trees) / 2):
        names = FragmentVectorizer(min_df=min_df).fit(trees).get_feature_names_out()
        assert set(names) == {name for name, n in frequencies.items() if n >= fewest}
    best = sorted(frequencies, key=lambda name: (-frequencies[name], name))[:50]
    assert set(FragmentVectorizer(max_features=50).fit(trees).get_feature_names_out()) == set(best)
    with pytest.raises(DtkError, match="lower min_df"):
        FragmentVectorizer(min_df=1000).fit(trees)


def test_the_candidates_that_are_held_have_a_cap(monkeypatch):
    held, summed = [], vocabulary._summed
    monkeypatch.setattr(vocabulary, "_FEWEST_CANDIDATES", 20)
    monkeypatch.setattr(vocabulary, "_SMALLEST_MERGE", 5)
    monkeypatch.setattr(
        vocabulary, "_summed", lambda all_: held.append(sum(len(n) for n, _ in all_)) or summed(all_)
    )
    batches = ((pa.array(["common", f"rare {i}"]), np.ones(2, int)) for i in range(500))
    assert vocabulary.Limits(2, 3).choice(batches, 500).names.to_pylist() == ["common"]
    assert max(held) <= 42


def test_a_clone_and_a_pickle_keep_the_model():
    vectorizer = clone(FragmentVectorizer(DRP.pretrained(), min_df=2)).fit(TEXTS)
    assert (pickle.loads(pickle.dumps(vectorizer)).transform(TEXTS) != vectorizer.transform(TEXTS)).nnz == 0


@pytest.mark.parametrize(
    ("documents", "message"),
    [("One string.", "expected a list"), (["Fine.", 3], "item 1"), ([PASSIVE[:-1]], "never closed")],
)
def test_bad_documents_are_named(documents, message):
    with pytest.raises(DtkError, match=message):
        FragmentVectorizer(read_as="trees" if "closed" in message else "auto").fit(documents)


@pytest.mark.parametrize(
    ("fragment", "marked"),
    [
        ("(VP VBN PP)", ["It was «sold by the bank» ."]),
        ("(VP ... (PP (IN BY) ...) ...)", ["It was «sold by the bank» ."]),
        ("(DT the) NN", ["It was sold by «the bank» .", "«The bank» sold it ..."]),
        ("(NP ...)", ["«It» was sold by «the bank» .", "«The bank» sold «it» ..."]),
        ("(: ...)", ["The bank sold it «...»"]),
        (". DT", []),
        ("(VP VBN)", []),
    ],
)
def test_trees_are_matched_as_given(fragment, marked):
    assert search([PASSIVE, None, ACTIVE], fragment)["marked"].to_pylist() == marked


def test_a_search_of_text_gives_the_likeliest_first():
    sentences = pd.Series(
        ["It rained.", "", "The bridge was built by the council.", PASSIVE], index=[7, 5, 3, 1]
    )
    found = search(sentences, "(VP VBN PP)", "en")
    assert sorted(found["row"].to_pylist()) == [2, 3]
    assert found["probability"].to_pylist() == sorted(found["probability"].to_pylist(), reverse=True)
    assert "built by the council" in found["match"].to_pylist()


@pytest.mark.parametrize("fragment", ["(VP ... NP PP ...)", "(NP NP (PP IN ...))", "PP"])
def test_a_charts_expected_count_is_the_mean_over_its_trees(fragment):
    sentence = ["I saw a man on the hill with a telescope in time for lunch"]
    model = DRP.pretrained("en").model_
    ((_, passage),) = model.predictor.passages(model.tagged(sentence))
    chart, chains = passage.chart, passage.parser.vocabulary.chains

    def readings(piece):
        """Every tree of a piece, with its probability."""
        kind = chart.pieces.kinds[piece]
        if kind <= -2:
            return [(1.0, [passage.words[chart.pieces.starts[piece]], passage.tags[-2 - kind]], [WORD, 1])]
        found, chain = [], list(chains[kind]) if kind >= 0 else ["top"]
        for edge in range(*chart.first_hyperedges[piece : piece + 2]):
            children, rows = chart.children[slice(*chart.bounds[edge])], [(chart.shares[edge], [], [])]
            for child in children:
                rows = [
                    (p * q, a + c, b + d) for q, c, d in readings(child) for p, a, b in rows if p * q > 1e-5
                ]
            found += [(p, a + chain, [*b, len(children), *[1] * (len(chain) - 1)]) for p, a, b in rows]
        return found

    expected = sum(
        p * literal_count(fragment, Tree(*tree)) for p, *tree in readings(len(passage.marginals) - 1)
    )
    assert Matcher(readings_of(passage)).find(Pattern.read(fragment)).expected.sum() == pytest.approx(
        expected, abs=0.03
    )


@pytest.mark.parametrize(
    ("fragment", "message"),
    [
        ("(VP VBN PP", r"never closed; did you mean \(VP VBN PP\)"),
        ("(VP VBN PP))", r"closes nothing; did you mean \(VP VBN PP\)"),
        ("VP -> VBN PP", r"did you mean \(VP VBN PP\)"),
        ("VP VBN PP", "inside its parent"),
        ("(VP VBM PP)", "no label 'VBM'; the nearest are .*VBN"),
        ("(vp VBN PP)", "nearest are VP"),
        ("(PP by NP)", "under its tag"),
        ("(VBN PP)", "takes one word"),
        ("", "empty"),
        ("()", "no label"),
    ],
)
def test_a_bad_fragment_gets_the_nearest_good_ones(fragment, message):
    with pytest.raises(DtkError, match=message):
        search(["It fell."], fragment)


def test_a_label_that_the_trees_lack_is_a_warning():
    with pytest.warns(DtkWarning, match="nearest are .*VBN"):
        assert len(search([PASSIVE], "(VP VBM PP)")) == 0
