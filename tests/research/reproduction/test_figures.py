"""The quick mode on the bundled treebank, against plain NumPy and SciPy on the public encoders."""

import json
from collections import Counter
from functools import cache

import nltk
import numpy as np
import pytest
from scipy import stats

from dtkspark import DRP, SentenceEncoder, TreeEncoder
from dtkspark.cli import main
from dtkspark.evaluation.measures import draw_pairs
from dtkspark.io.readers.options import ReadOptions
from dtkspark.research.baseline.parser import Parser
from dtkspark.research.reproduction.corpus import read_corpus
from dtkspark.syntax.sentence import Sentence

DIM = 512
SPACES = [(lexical, decay) for lexical in (False, True) for decay in (0.0, 0.2, 0.4)]
FEATURED = (False, 0.2)


@pytest.fixture(scope="module")
def metrics(demo_data, tmp_path_factory):
    out = tmp_path_factory.mktemp("quick")
    train, dev, test = (str(demo_data / f"{split}.trees") for split in ("train", "dev", "test"))
    with pytest.raises(SystemExit, match=r"^0$"):
        main(["reproduce", train, "--dev", dev, "--test", test, "--quick", "--quiet", "--out", str(out)])
    return json.loads((out / "metrics.json").read_text())


@pytest.fixture(scope="module")
def literal(splits, demo_data):
    return Literal(splits, demo_data)


class Literal:
    def __init__(self, splits, folder):
        self.splits = splits
        self.tagged = {
            split: [nltk.Tree.fromstring(tree).pos() for tree in splits[split]] for split in splits
        }
        paths = {split: [folder / f"{split}.trees"] for split in splits}
        corpus = read_corpus(paths, None, ReadOptions(), False)
        parsers = {"dsp-tags": Parser.train(corpus.train, words=False)}
        parsers["dsp-words"] = Parser.train(corpus.train, words=True)
        self.parses = {
            system: [str(parser.parse(Sentence.of(tree))) for tree in corpus.test]
            for system, parser in parsers.items()
        }
        self.gold, self.inputs, self.linear = cache(self.gold), cache(self.inputs), cache(self.linear)

    def encode(self, trees, lexical, decay):
        return TreeEncoder(DIM, decay, lexical, "convolution").transform(trees).astype(float)

    def gold(self, split, *space):
        return self.encode(self.splits[split], *space)

    def inputs(self, split, lexical, j):
        return SentenceEncoder(DIM, j, lexical, "convolution").transform(self.tagged[split]).astype(float)

    def paper(self, split, space, j, rank):
        """``T·S⁺``, with the singular values after the first ``rank`` cut off."""
        train = self.inputs("train", space[0], j)
        values = np.append(np.linalg.svd(train, compute_uv=False), 0)
        inverse = np.linalg.pinv(train, rtol=(values[rank - 1] + values[rank]) / 2 / values[0])
        return self.inputs(split, space[0], j) @ inverse @ self.gold("train", *space)

    def linear(self, lexical, decay):
        drp = DRP(dim=DIM, decay=decay, lexical=lexical, composition="convolution")
        return (
            drp.fit(self.splits["train"], dev=self.splits["dev"]).transform(self.tagged["test"]).astype(float)
        )

    def predicted(self, row):
        space = row["lexical"], row["decay"]
        if row["system"] == "paper":
            return self.paper("test", space, row["max_ngram"], row["rank"])
        if row["system"] == "linear":
            return self.linear(*space)
        if row["system"] == "mean":
            return np.tile(units(self.gold("train", *space)).mean(axis=0), (len(self.splits["test"]), 1))
        return self.encode(self.parses[row["system"]], *space)

    def cosines(self, row):
        return cosines(self.predicted(row), self.gold("test", row["lexical"], row["decay"]))


def units(vectors):
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def cosines(a, b):
    return (units(a) * units(b)).sum(axis=1)


def rows_of(metrics, system, space):
    return [
        row for row in metrics["results"] if (row["system"], row["lexical"], row["decay"]) == (system, *space)
    ]


def chosen(metrics, system, space):
    return max(rows_of(metrics, system, space), key=lambda row: row.get("dev_cosine", 0))


def test_the_grid_is_whole(metrics):
    counts = Counter((row["system"], row["dim"]) for row in metrics["results"])
    others = dict.fromkeys([(each, DIM) for each in ("linear", "dsp-tags", "dsp-words", "mean")], 6)
    assert counts == {("paper", DIM): 30} | others
    assert metrics["trees"] == {"train": 300, "dev": 40, "test": 60}
    assert len(metrics["t_tests"]) == 30


@pytest.mark.parametrize("space", SPACES, ids=str)
@pytest.mark.parametrize("system", ["paper", "dsp-tags", "dsp-words", "mean"])
def test_cosines(metrics, literal, system, space):
    for row in rows_of(metrics, system, space):
        values = literal.cosines(row)
        assert (row["cosine"], row["cosine_std"]) == pytest.approx((values.mean(), values.std()), abs=1e-5)


@pytest.mark.parametrize("space", [FEATURED, (True, 0.4)], ids=str)
def test_linear_is_the_recipe_that_users_fit(metrics, literal, space):
    (row,) = rows_of(metrics, "linear", space)
    assert row["cosine"] == pytest.approx(literal.cosines(row).mean(), abs=1e-5)


@pytest.mark.parametrize("j", [1, 3])
def test_k_is_the_best_on_dev(metrics, literal, j):
    row = rows_of(metrics, "paper", FEATURED)[j - 1]
    scores = {
        rank: cosines(literal.paper("dev", FEATURED, j, rank), literal.gold("dev", *FEATURED)).mean()
        for rank, _ in [*row["dev_scores"][::3], [row["rank"], None]]
    }
    assert {rank: dict(row["dev_scores"])[rank] for rank in scores} == pytest.approx(scores, abs=1e-5)
    assert row["rank"] == max(scores, key=scores.get)


@pytest.mark.parametrize("system", ["paper", "linear", "dsp-words"])
def test_topology(metrics, literal, system):
    row = chosen(metrics, system, FEATURED)
    first, second = draw_pairs(60, 0)
    assert first.shape == (100, 1000)
    for measure, scaled in (("spearman", np.asarray), ("spearman_of_cosines", units)):
        both = scaled(literal.predicted(row)), scaled(literal.gold("test", *FEATURED))
        draws = list(map(stats.spearmanr, *((vectors @ vectors.T)[first, second] for vectors in both)))
        values = [draw.statistic for draw in draws]
        assert (row[measure], row[f"{measure}_std"]) == pytest.approx(
            (np.mean(values), np.std(values)), abs=1e-4
        )


def test_topology_of_length_alone(metrics, literal):
    row, gold = chosen(metrics, "mean", FEATURED), literal.gold("test", *FEATURED)
    words, pairs = list(map(len, literal.tagged["test"])), tuple(draw_pairs(60, 0))
    draws = map(stats.spearmanr, np.outer(words, words)[pairs], (gold @ gold.T)[pairs])
    assert row["spearman_of_lengths"] == pytest.approx(np.mean([draw.statistic for draw in draws]), abs=1e-4)
    assert row["spearman"] is None


def test_t_tests_use_the_j_that_dev_chose(metrics, literal):
    tests = [test for test in metrics["t_tests"] if (test["lexical"], test["decay"]) == FEATURED]
    assert len(tests) == 5
    for test in tests:
        first, second = (
            literal.cosines(chosen(metrics, test[side], FEATURED)) for side in ("first", "second")
        )
        expected = stats.ttest_rel(first, second)
        assert test["difference"] == pytest.approx(first.mean() - second.mean(), abs=1e-5)
        assert (test["t"], test["p"]) == pytest.approx((expected.statistic, expected.pvalue), rel=2e-3)


def test_cosine_by_length(metrics, literal):
    lengths = np.array(list(map(len, literal.tagged["test"])))
    bins = [
        (each["shortest"] <= lengths) & (lengths <= each["longest"]) for each in metrics["by_length"]["bins"]
    ]
    assert len(bins) > 1
    assert (sum(bins) == 1).all()
    assert [each["sentences"] for each in metrics["by_length"]["bins"]] == [rows.sum() for rows in bins]
    for system, figures in metrics["by_length"]["cosine"].items():
        values = literal.cosines(chosen(metrics, system, FEATURED))
        assert figures == pytest.approx([values[rows].mean() for rows in bins], abs=1e-5)


def test_speed_ratios_follow_from_the_times_by_length(metrics):
    sizes = [each["sentences"] for each in metrics["by_length"]["bins"]]
    totals = {system: np.dot(seconds, sizes) for system, seconds in metrics["by_length"]["seconds"].items()}
    assert metrics["speed"]["sentences_a_second"] == pytest.approx(
        {each: 60 / totals[each] for each in totals}
    )
    for drp in ("paper", "linear"):
        expected = {dsp: totals[dsp] / totals[drp] for dsp in ("dsp-tags", "dsp-words")}
        assert metrics["speed"]["drp_to_dsp"][drp] == pytest.approx(expected)


def test_best_and_worst_sentences(metrics, literal):
    values = dict(
        zip(literal.splits["test"], literal.cosines(chosen(metrics, "linear", FEATURED)), strict=True)
    )
    not_short = [value for tree, value in values.items() if len(nltk.Tree.fromstring(tree).leaves()) >= 6]
    for end, expected in (("worst", sorted(values.values())[:10]), ("best", sorted(not_short)[:-11:-1])):
        shown = metrics["sentences"][end]
        assert [values[each["tree"]] for each in shown] == pytest.approx(expected, abs=1e-5)
        assert [each["cosine"]["linear"] for each in shown] == pytest.approx(expected, abs=1e-5)


def brackets(text):
    tree = nltk.Tree.fromstring(text)
    counted = [tag not in {",", ":", ".", "``", "''"} for _, tag in tree.pos()]
    leaves = [place for place, counts in zip(tree.treepositions("leaves"), counted, strict=True) if counts]
    spans = [
        (
            tree[node].label().replace("PRT", "ADVP"),
            tuple(i for i, leaf in enumerate(leaves) if leaf[: len(node)] == node),
        )
        for node in tree.treepositions()
        if isinstance(tree[node], nltk.Tree) and tree[node].height() > 2
    ]
    return Counter(span for span in spans if span[1])


@pytest.mark.parametrize("system", ["dsp-tags", "dsp-words"])
def test_bracket_f1(metrics, literal, system):
    pairs = list(
        zip(map(brackets, literal.splits["test"]), map(brackets, literal.parses[system]), strict=True)
    )
    right, both = sum((a & b).total() for a, b in pairs), sum(a.total() + b.total() for a, b in pairs)
    assert metrics["parsers"][system]["f1"] == pytest.approx(2 * right / both)
