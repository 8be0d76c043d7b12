"""L2SCA's counts against its definitions, written out with no patterns."""

import random
import re
from collections import Counter

import pytest

from dtkspark import measure, read_trees
from tests.tregex.generating import random_tree
from tests.tregex.literal import everything, linked

FINITE = {"MD", "VBZ", "VBP", "VBD"}
MAIN = {"S", "SBARQ", "SINV", "SQ"}
COUNTS = ["W", "S", "VP", "C", "T", "DC", "CT", "CP", "CN"]
# Collins's rules for the five phrases whose heads matter. Each label is sought in turn, from the left.
HEADS = {
    "S": "TO IN VP S SBAR ADJP UCP NP",
    "SINV": "VBZ VBD VBP VB MD VP S SINV ADJP NP",
    "SQ": "VBZ VBD VBP VB MD VP SQ",
    "SBAR": "WHNP WHPP WHADVP WHADJP IN DT S SQ SINV SBAR FRAG",
    "VP": "TO VBD VBN MD VBZ VB VBG VBP AUX AUXG VP ADJP NN NNS NP",
}


def category(node):
    return re.split("(?<=.)[-=]", node.label)[0]


def head(node):
    found = [
        child for label in HEADS[node.label].split() for child in node.children if category(child) == label
    ]
    if not found:
        return node.children[0] if node.children else node
    before = found[0].earlier_sisters()[-2:]
    is_second_conjunct = len(before) == 2 and category(before[1]) in ("CC", "CONJP")
    is_mark = is_second_conjunct and before[0].label in (":", ",", ".", "``", "''", "-LRB-", "-RRB-")
    return before[0] if is_second_conjunct and not is_mark else found[0]


def labels(nodes):
    return {node.label for node in nodes}


def is_vp_of(node, tags):
    return node.label == "VP" and head(node).label in tags


def is_clause(node):
    if node.label not in ("S", "SINV", "SQ") or not node.children:
        return False
    is_command = node.parent.label == "ROOT" and is_vp_of(node.children[0], {"VB"})
    coordinated = [each for each in node.children if each.label == "VP" and "CC" in labels(each.children)]
    phrases = node.children + [child for each in coordinated for child in each.children]
    return is_command or head(node).label in FINITE or any(is_vp_of(each, FINITE) for each in phrases)


def is_t_unit(node):
    is_later = MAIN & labels(node.earlier_sisters()) and not {"SBAR", "VP"} & labels(node.above())
    return node.label in MAIN and bool(node.parent.label == "ROOT" or is_later)


def is_dependent(node):
    return node.label == "SBAR" and any(map(is_clause, node.children))


def is_complex_noun(node):
    def has_apposition(each):
        later = each.later_sisters()
        return each.label == "NP" and "NP" in labels(later) and later[0].label != "CC"

    below = node.below()
    is_modified = {"JJ", "POS", "PP", "S", "VBG"} & labels(below) or any(map(has_apposition, below))
    return node.label == "NP" and node.parent.label != "NP" and bool(is_modified)


def is_nominal_clause(node):
    if node.label != "SBAR" or not (node.parent.label == "VP" or "VP" in labels(node.later_sisters()[:1])):
        return False
    is_that = head(node).label == "IN" and labels(head(node).children) & {"that", "That", "for", "For"}
    return bool(is_that) or head(node).label == "WHNP" or node.children[0].label == "S"


def counts_of(tree):
    counts = Counter(S=1)
    for node in everything(linked(tree))[1:]:
        parent, label = node.parent, node.label
        is_fragment = label == "FRAG" and parent.label == "ROOT"
        is_word = not node.children and re.fullmatch(r"[A-Z]+\$?", parent.label)
        counts["W"] += bool(is_word) and not set(label) & set("-()")
        counts["VP"] += label == "VP" and parent.label in ("S", "SINV", "SQ")
        counts["VP"] += label in FINITE and parent.label == "SQ" and "VP" not in labels(parent.children)
        counts["C"] += is_clause(node) + (is_fragment and not any(map(is_clause, node.below())))
        counts["T"] += is_t_unit(node) + (is_fragment and not any(map(is_t_unit, node.below())))
        counts["DC"] += is_dependent(node)
        counts["CT"] += is_t_unit(node) and any(map(is_dependent, node.below()))
        counts["CP"] += label in ("ADJP", "ADVP", "NP", "VP") and "CC" in labels(node.children)
        counts["CN"] += (label == "NP" and is_complex_noun(node)) + is_nominal_clause(node)
        is_subject = label == "S" and "VP" in labels(node.later_sisters()[:1])
        counts["CN"] += is_subject and any(is_vp_of(each, {"VBG", "TO"}) for each in node.children)
    return {name: counts[name] for name in COUNTS}


def check(trees):
    found = measure(trees, "l2sca", "en").select(COUNTS)
    assert all(sum(column.to_pylist()) for column in found.columns)
    for tree, counts in zip(trees, found.to_pylist(), strict=True):
        assert counts == counts_of(tree), str(tree)


def test_counts_of_random_and_bundled_trees(demo_data):
    chance = random.Random(0)
    check([random_tree(chance) for _ in range(600)] + read_trees(demo_data / "dev.trees"))


@pytest.mark.parametrize("corpus", ["masc", "gum"])
def test_counts_of_true_trees(shared, corpus):
    check(read_trees(shared / "data" / corpus / "dev"))


def test_the_indices_are_ratios_of_a_documents_sums():
    document = [
        "(S (S (NP (PRP I)) (VP (VBD said) (SBAR (IN that) (S (NP (PRP it)) (VP (VBD fell))))))"
        " (CC but) (S (NP (NN tea) (CC and) (NN cake)) (VP (VBD came))) (. .))",
        "(FRAG (NP (ADJP (RB well) (HYPH -) (VBN known)) (JJ old) (NNS songs)) (. .))",
    ]
    [row] = measure([document], "l2sca", "en").to_pylist()
    counts = {"W": 14, "S": 2, "VP": 3, "C": 4, "T": 3, "DC": 1, "CT": 1, "CP": 1, "CN": 2}
    ratios = "C/S VP/T C/T DC/C DC/T T/S CT/T CP/T CP/C CN/T CN/C"
    pairs = {f"ML{unit}": ("W", unit) for unit in "STC"} | {each: each.split("/") for each in ratios.split()}
    expected = counts | {name: counts[above] / counts[below] for name, (above, below) in pairs.items()}
    assert list(row.items()) == list(expected.items())
