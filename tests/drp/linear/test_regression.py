"""The recipes against literal versions of their formulas."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dtkspark import DRP, SentenceEncoder, TreeEncoder
from dtkspark.algebra.table_sum import Table
from dtkspark.drp.linear import regression
from dtkspark.drp.linear.ngrams import NOTHING, NgramTrie
from dtkspark.syntax.sentence import Sentence


def mean_cosine(a, b):
    return np.mean((a * b).sum(1) / np.linalg.norm(a, axis=1) / np.linalg.norm(b, axis=1))


@pytest.mark.parametrize("table_rows", [7, 10_000])
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"composition": "convolution", "max_ngram": 5},
        {"lexical": True},
        {"max_ngram": 1},
    ],
)
def test_paper_is_t_times_the_pseudoinverse_of_s_at_rank_k(train, unseen, monkeypatch, settings, table_rows):
    monkeypatch.setattr(regression, "BLOCK_ROWS", 64)
    monkeypatch.setattr(regression, "_TABLE_FLOATS", table_rows * 130)
    rank = 25
    drp = DRP("paper", 100, input_dim=130, rank=rank, **settings).fit(train)
    sentence_encoder = SentenceEncoder(130, **settings)
    s = sentence_encoder.transform(train).astype(np.float64).T
    t = drp.tree_encoder_.transform(train).astype(np.float64).T
    u, sigma, vt = np.linalg.svd(s, full_matrices=False)
    p = t @ np.linalg.pinv(u[:, :rank] * sigma[:rank] @ vt[:rank], rcond=1e-9)

    # Unseen n-grams and an unseen tag too: the table sum must still be P·D(s).
    sentences = [tree.pos() for tree in unseen] + [[("x", "NEW"), ("y", "NN"), ("z", "NN")], []]
    expected = sentence_encoder.transform(sentences) @ p.T
    np.testing.assert_allclose(drp.transform(sentences), expected, atol=1e-4 * np.abs(expected).max())


def literal_counts(trees, common_words, columns=None):
    """Tag n-grams up to 4, and bigrams with a common word, between sentence boundaries."""
    bags = []
    for tree in trees:
        tags = ["<", *(tag for _, tag in tree.pos()), ">"]
        mixed = ["<", *((w.lower(), t) if (w.lower(), t) in common_words else t for w, t in tree.pos()), ">"]
        bag = Counter(tuple(tags[i : i + n]) for n in range(1, 5) for i in range(len(tags) - n + 1))
        for i, token in enumerate(mixed):
            pair = tuple(mixed[i : i + 2])
            has_word = any(isinstance(each, tuple) for each in pair)
            if has_word and len(pair) == 2:
                bag["words", pair] += 1
            if isinstance(token, tuple) or (has_word and (columns is None or ("words", pair) in columns)):
                bag["words", (token,)] += 1
        bags.append(bag)
    return bags


@pytest.mark.parametrize("lexical", [False, True])
def test_linear_is_ridge_regression_on_counts_with_rows_weighted_by_length(train, unseen, lexical):
    drp = DRP(dim=70, lexical=lexical, ridge=0.3).fit(train)
    common_words = set(drp._model.predictor.features.common_words)
    assert ("the", "DT") in common_words
    totals = Counter(feature for bag in literal_counts(train, common_words) for feature in bag.elements())
    columns = dict.fromkeys(feature for feature, count in totals.items() if count >= 2)

    def inputs(trees):
        return np.array(
            [[bag[each] for each in columns] for bag in literal_counts(trees, common_words, columns)]
        )

    def known(trees):
        """Each tagged word, and the fragments rooted in each likely flat phrase, times its probability."""
        encode, predictor = drp.tree_encoder_.transform, drp._model.predictor
        words = [[f"({tag} {word})" for word, tag in tree.pos()] for tree in trees]
        alone = np.split(encode([word for each in words for word in each]), np.cumsum(list(map(len, words))))
        total = np.array([each.sum(axis=0) for each in alone[:-1]])
        if lexical:
            spans = predictor.phrases.spans(predictor.features.streams(list(map(Sentence.of, trees))))
            labels, spans = predictor.phrases.labels, list(zip(*spans, strict=True))
            phrases = encode([f"({labels[c]} {' '.join(words[r][s:e])})" for r, s, e, c, _ in spans])
            for (row, start, end, _, probability), phrase in zip(spans, phrases, strict=True):
                total[row] += probability * (phrase - alone[row][start:end].sum(axis=0))
        return total

    t = drp.tree_encoder_.transform(train).astype(np.float64)
    weights = 1 / np.linalg.norm(t, axis=1, keepdims=True)
    s = weights * inputs(train)
    p = np.linalg.solve(s.T @ s + 0.3 * np.eye(len(columns)), s.T @ (weights * (t - known(train))))
    expected = inputs(unseen) @ p + known(unseen)
    np.testing.assert_allclose(drp.transform(unseen), expected, atol=1e-4 * np.abs(expected).max())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("recipe", "setting", "others"), [("paper", "rank", [3, 250]), ("linear", "ridge", [1e-3, 50])]
)
def test_dev_chooses_the_setting_that_scores_best_on_it(train, dev, recipe, setting, others):
    gold = TreeEncoder(256).transform(dev)
    tuned = DRP(recipe, 256).fit(train, dev=dev)
    best = mean_cosine(tuned.transform(dev), gold)
    assert best == pytest.approx(tuned._model.training["dev_cosine"], abs=1e-4)
    for value in others:
        assert mean_cosine(DRP(recipe, 256, **{setting: value}).fit(train).transform(dev), gold) < best


def test_a_tree_beyond_float32_does_not_take_over_the_linear_fit(train, dev):
    giant = "(S" + " (NP (DT a) (NN b))" * 300 + ")"
    plain, with_giant = (
        DRP(dim=64, decay=1, composition="convolution", ridge=1).fit(t) for t in (train, [*train, giant])
    )
    assert mean_cosine(plain.transform(dev), with_giant.transform(dev)) > 0.9


@given(st.lists(st.integers(-1, 3), max_size=40), st.integers(1, 4), st.integers(0, 30))
def test_the_trie_holds_the_commonest_ngrams_and_finds_the_longest(stream, max_ngram, size):
    trie = NgramTrie.most_frequent(np.array(stream, np.int64), max_ngram, size)
    spelled = {NOTHING: ()}
    for node, (parent, last) in enumerate(zip(trie.parents, trie.classes, strict=True)):
        spelled[node] = (*spelled[parent], last)
    starting_at = [
        [tuple(stream[i : i + n]) for n in range(1, min(max_ngram, len(stream) - i) + 1)]
        for i in range(len(stream))
    ]
    counts = Counter(ngram for ngrams in starting_at for ngram in ngrams if NOTHING not in ngram)
    assert [counts[spelled[node]] for node in range(len(trie))] == sorted(counts.values(), reverse=True)[
        :size
    ]
    longest = [
        max([(), *(each for each in ngrams if each in spelled.values())], key=len) for ngrams in starting_at
    ]
    assert [spelled[node] for node in trie.longest_matches(np.array(stream, np.int64))] == longest


@given(st.lists(st.lists(st.integers(-1, 4), max_size=6), max_size=5), st.sampled_from([1, 63, 64, 130]))
def test_the_table_sum_adds_up_rows(bags, width):
    rows = np.random.default_rng(0).standard_normal((5, width), np.float32)
    out = np.full((len(bags), width), np.nan, np.float32)
    Table.of(rows).sum(
        np.array([row for bag in bags for row in bag], np.int64), np.cumsum([0, *map(len, bags)]), out
    )
    for bag, total in zip(bags, out, strict=True):
        np.testing.assert_allclose(total, rows[[row for row in bag if row >= 0]].sum(axis=0), atol=1e-5)
