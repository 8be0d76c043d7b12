import random

import pytest

from dtkspark import Tregex, measure
from dtkspark.encoders.forest import FlatTrees
from dtkspark.syntax.dependency import dependency_tree
from tests.tregex.generating import random_tree
from tests.tregex.literal import linked


def words_in(node):
    return [leaf for leaf in node.leaves() if any(map(str.isalnum, leaf.label))]


def spoken(nodes):
    return [node for node in nodes if words_in(node)]


def yngve(word):
    return sum(len(spoken(node.later_sisters())) for node in (word, *word.above()))


def frazier(word):
    begun = [node for node in word.above()[1:-1] if words_in(node)[0] is word]
    return sum(1.5 if node.label.startswith("S") else 1 for node in begun)


def head_word(node):
    return head_word(spoken([node.head, *node.children])[0]) if node.children else node


def test_depths_are_those_of_the_definitions_word_by_word():
    chance = random.Random(0)
    trees = [tree for tree in (random_tree(chance) for _ in range(150)) if len(words_in(linked(tree))) > 1]
    heads = Tregex("__ ># __").matcher.find(FlatTrees.of(trees))
    for row, (tree, found) in enumerate(zip(trees, measure(trees, "depth", "en").to_pylist(), strict=True)):
        root = linked(tree, heads.nodes[heads.trees == row].tolist())
        words = words_in(root)
        arcs = [(head_word(node), head_word(node.parent)) for node in spoken(root.below())]
        assert found == pytest.approx(
            {
                "height": tree.height(),
                "yngve": sum(map(yngve, words)) / len(words),
                "frazier": sum(map(frazier, words)) / len(words),
                "dependency_distance": sum(abs(words.index(a) - words.index(b)) for a, b in arcs)
                / (len(words) - 1),
            }
        )


def test_a_worked_example_and_a_documents_means():
    tree = "(S (NP (DT The) (NN dog)) (VP (VBD barked)) (. .))"
    one, two = measure([tree, [tree, "(NP (NN rain))"]], "depth", "en").to_pylist()
    assert one == {"height": 4, "yngve": (2 + 1 + 0) / 3, "frazier": 3.5 / 3, "dependency_distance": 1}
    assert two == {"height": 3.5, "yngve": 3 / 4, "frazier": 4.5 / 4, "dependency_distance": 1}


def test_a_dependency_tree_has_its_own_arcs_and_no_phrases():
    words, tags = ["The", "dog", ",", "sadly", "barked"], ["DET", "NOUN", "PUNCT", "ADV", "VERB"]
    tree = dependency_tree(words, tags, [2, 5, 5, 5, 0], ["det", "nsubj", "punct", "advmod", "root"])
    [row] = measure([tree], "depth,prose", "en").to_pylist()
    assert (row["dependency_distance"], row["height"]) == ((1 + 2 + 1) / 3, tree.height())
    assert (row["yngve"], row["frazier"], row["clause_share"]) == (None, None, 1)
