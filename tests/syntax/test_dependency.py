"""Trees from heads, against the definition written out literally."""

import random
from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pytest

from dtkspark import DtkError, dependency_tree
from tests.encoders.manual import code_blocks


def literal_lifting(heads):
    heads = dict(enumerate(heads, 1))

    def ancestors(word):
        return [heads[word], *ancestors(heads[word])] if word else []

    def crosses(head, word):
        return any(head not in ancestors(each) for each in range(min(head, word) + 1, max(head, word)))

    while crossing := sorted((abs(head - word), word) for word, head in heads.items() if crosses(head, word)):
        word = crossing[0][1]
        heads[word] = next(head for head in ancestors(word) if not crosses(head, word))
    return heads


def literal_tree(heads):
    def node(word):
        children = sorted([word, *(each for each in heads if heads[each] == word)])
        return (
            f"(r{word} {' '.join(f'(T{word} w{word})' if each == word else node(each) for each in children)})"
        )

    return node(next(word for word in heads if not heads[word]))


def random_heads(n, rng, choices=None):
    order, heads = rng.sample(range(1, n + 1), n), [0] * n
    for place in range(1, n):
        heads[order[place] - 1] = order[rng.randrange(max(0, place - (choices or n)), place)]
    return heads


def tree_of(heads):
    words, tags, relations = ([f"{letter}{i + 1}" for i in range(len(heads))] for letter in "wTr")
    return dependency_tree(words, tags, heads, relations)


def test_the_form_of_the_tree():
    tree = dependency_tree(
        ["The", "dog", "barked"], ["DET", "NOUN", "VERB"], [2, 3, 0], ["det", "nsubj", "root"]
    )
    assert str(tree) == "(root (nsubj (det (DET The)) (NOUN dog)) (VERB barked))"


def test_a_crossing_arc_goes_to_the_nearest_ancestor_that_will_do():
    assert str(tree_of([0, 3, 1, 3, 2])) == "(r1 (T1 w1) (r3 (r2 (T2 w2)) (T3 w3) (r4 (T4 w4)) (r5 (T5 w5))))"


def test_random_parses_give_the_literal_tree():
    rng = random.Random(0)
    for _ in range(600):
        heads = random_heads(rng.randint(1, 14), rng, rng.choice([1, 2, 3, None]))
        assert str(tree_of(heads)) == literal_tree(literal_lifting(heads)), heads


@pytest.mark.parametrize(
    "heads",
    [list(range(10_000)), [*range(9_997), 10_000, 9_997, 9_997], random_heads(1_500, random.Random(1), 1)],
    ids=["chain", "chain with a crossing", "tangle"],
)
def test_long_sentences_keep_their_order(heads):
    assert tree_of(heads).leaves() == [f"w{i + 1}" for i in range(len(heads))]


def test_arrays_and_generators_serve_as_lists():
    tree = dependency_tree(np.array(["a", "b"]), pa.array(["X", "Y"]), np.array([2, 0], np.uint8), iter("rs"))
    assert str(tree) == "(s (r (X a)) (Y b))"
    assert {type(label) for label in tree.labels} == {str}


@pytest.mark.parametrize(
    ("heads", "message"),
    [
        ([2, 1, 0], r"cycle \(1 -> 2 -> 1\);"),
        ([1, 1], r"cycle \(1 -> 1\), and no word is the root; count them from 1"),
        ([0, 3, 4, 3], r"cycle \(3 -> 4 -> 3\)"),
        ([0, 3], "head of word 2 is 3, which is out of range"),
        ([-1, 0], "head of word 1 is -1"),
        ([0, 1, 0], "word 3 is a second root, after word 1"),
        ([0, None], r"heads\[1\] is None"),
        ([0, 1.5], "as an integer"),
        (["0"], "as an integer"),
        ([], "no words"),
        (list(range(20_000)), "20,001 levels deep"),
        ([0] + [1] * 50_000, "50,001 tokens"),
        ([0, 1, *range(1, 6_000)], "crossing arcs are more than the limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_heads_that_form_no_tree_are_refused(heads, message):
    with pytest.raises(DtkError, match=message):
        tree_of(heads)


@pytest.mark.parametrize(
    ("lists", "message"),
    [
        ((["a", "b"], ["X"], [0, 1], ["r", "s"]), "words 2, tags 1, heads 2, relations 2"),
        (("ab", ["X", "Y"], [0, 1], ["r", "s"]), "words must be a list"),
        ((["a"], [""], [0], ["r"]), r"tags\[0\] is ''"),
        ((["a"], ["X"], ["r"], [0]), r"relations\[0\] is 0"),
    ],
)
def test_wrong_lists_are_refused(lists, message):
    with pytest.raises(DtkError, match=message):
        dependency_tree(*lists)


def test_the_manuals_recipe_for_spacy():
    """On a stand-in for a Doc of two sentences."""

    class Span(list):
        start = property(lambda self: self[0].i)

    rows = [("Go", "VERB", "ROOT", 0), ("It", "PRON", "nsubj", 2), ("fell", "VERB", "ROOT", 2)]
    tokens = [
        SimpleNamespace(i=i, text=text, pos_=tag, dep_=relation, head=SimpleNamespace(i=head))
        for i, (text, tag, relation, head) in enumerate(rows)
    ]
    names = {}
    exec("".join(code_blocks("inputs.md", "python", "Dependency trees")[:2]), names)
    trees = names["trees_of"](SimpleNamespace(sents=[Span(tokens[:1]), Span(tokens[1:])]))
    assert list(map(str, trees)) == ["(ROOT (VERB Go))", "(ROOT (nsubj (PRON It)) (VERB fell))"]
