import json
import pickle
import random

import pytest

from dtkspark import DtkError, Tregex, read_trees
from dtkspark.encoders.forest import FlatTrees
from dtkspark.syntax.brackets import parse_tree
from dtkspark.syntax.tree import Tree
from dtkspark.tregex.matcher import TregexMatcher
from tests.tregex import literal
from tests.tregex.generating import PatternMaker, random_tree

DOG = "(S (NP (DT the) (JJ old) (NN dog)) (ADVP (RB never)) (VP (VBD saw) (NP (PRP$ my) (NN cat))))"
ARCS = "(root (nsubj (det (DET the)) (NOUN dog)) (VERB saw) (obj (PRON it)))"


def texts(pattern, tree=DOG):
    return [match.tree.text() for match in Tregex(pattern).findall(tree)]


def test_counts_on_masc_are_those_of_corenlp(shared):
    cases = json.loads((shared / "cases" / "tregex.json").read_text())
    trees = FlatTrees.of(read_trees(shared / "data" / "masc" / "dev"))
    counts = TregexMatcher([case["pattern"] for case in cases]).count(trees).counts
    assert len(cases) == 52
    for case, ours in zip(cases, counts.T.tolist(), strict=True):
        pairs = [pair for pair in zip(map(str, ours), case["counts"].split(), strict=True) if pair[1] != "?"]
        assert all(a == b for a, b in pairs), case["pattern"]


@pytest.mark.parametrize("seed", range(12))
def test_random_patterns_match_the_nodes_that_the_definitions_give(seed):
    chance = random.Random(seed)
    trees = [random_tree(chance, 3) for _ in range(5)]
    maker, flat = PatternMaker(chance, trees), FlatTrees.of(trees)
    patterns = [maker.pattern() for _ in range(50)]
    found, heads = TregexMatcher(patterns).find(flat), TregexMatcher(["__ ># __"]).find(flat)
    assert len(set(found.patterns.tolist())) > 10
    for row, tree in enumerate(trees):
        root = literal.linked(tree, heads.nodes[heads.trees == row].tolist())
        for number, pattern in enumerate(patterns):
            ours = found.nodes[(found.trees == row) & (found.patterns == number)].tolist()
            assert ours == literal.matching(pattern, root), f"{pattern} in {tree}"


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("NP > S", ["the old dog"]),
        ("NP < __", ["the old dog", "my cat"]),  # each node once, in however many ways it matches
        ("ROOT <: S", ["the old dog never saw my cat"]),
        (r"/^PRP\$$/", ["my"]),
        ("VBD ,+(RB) NN", ["saw"]),
        ("VBD ,+(RB) DT", []),
        ("NP ![!< JJ]", ["the old dog"]),
        ("NP=a << (NN !== =a) $ VP", ["the old dog"]),
        ("NP <... { DT ; JJ ; NN } | ADVP", ["the old dog", "never"]),
    ],
)
def test_what_a_pattern_finds(pattern, expected):
    assert texts(pattern) == expected


def test_named_nodes():
    matches = Tregex("NP <# NN=head ?< JJ=adjective").findall(DOG)
    named = [{name: (tree.text(), tree.span()) for name, tree in match.named.items()} for match in matches]
    assert named == [{"head": ("dog", (2, 3)), "adjective": ("old", (1, 2))}, {"head": ("cat", (6, 7))}]


@pytest.mark.parametrize(
    ("tree", "head"),
    [
        ("(VP (MD will) (VP (VB go)))", "will"),
        ("(PP (IN of) (NP (NN rain)))", "of"),
        ("(NP (NN tea) (NN cup))", "cup"),
        ("(NP (NP (NN tea)) (CC and) (NP (NN cake)))", "tea"),
        ("(NP (NN tea) (CC and) (NN cake))", "tea"),
        ("(NML (NNP New) (NNP York))", "York"),
        ("(EDITED (NN first) (NN second))", "first"),
        (ARCS, "saw"),
    ],
)
def test_heads(tree, head):
    assert texts("__ !< __ >># ROOT", tree) == [head]


def test_a_dependency_tree_is_matched_by_its_relations():
    assert texts("nsubj <# NOUN $++ obj", ARCS) == ["the dog"]


@pytest.mark.parametrize("top", ["{}", "(ROOT {})", "(TOP {})", "( {})"])
def test_a_tree_has_one_root_however_it_is_wrapped(top):
    tree = top.format(DOG)
    assert [Tregex(each).count([tree])[0] for each in ("ROOT", "S > ROOT", "__ > ROOT")] == [1, 1, 1]


@pytest.mark.parametrize(
    ("expression", "word", "matches"),
    [
        (r"^\w+$", "é", False),  # Java's classes are ASCII
        (r"(?U)^\w+$", "é", True),
        (r"^\p{L}$", "é", True),
        (r"^\p{Punct}$", "$", True),
        (r"\Qa.b\E", "axb", False),
        (r"^[a-z&&[^e]]$", "e", False),
        (r"^[|~]$", "|", True),
        (r"^(?i:the)$", "The", True),
        (r"(?i)^(?:a|the)$", "them", False),
        (r"^\($", "-LRB-", True),
        ("^cafe\u0301$", "café", True),  # an accent is the same however it is stored
        ("^café$", "cafe\u0301", True),
    ],
)
def test_expressions_are_read_as_java_reads_them(expression, word, matches):
    assert Tregex(f"X < /{expression}/").count([f"(X {word})"]).tolist() == [matches]


def test_a_very_deep_or_wide_tree_needs_no_recursion():
    deep = Tree(["a", *["NP"] * 20_000], [-1, *[1] * 20_000])
    wide = parse_tree("(NP" + " (NN a)" * 20_000 + ")")
    assert Tregex("NP > NP | NN $+ NN").count([deep, wide]).tolist() == [19_999, 19_999]


def test_nested_walks_do_not_multiply():
    wide = "(NP" + " (NN a)" * 300 + ")"
    assert Tregex("NN" + " .. (NN" * 8 + " .. VB" + ")" * 8).count([wide]).tolist() == [0]


def test_a_pattern_is_a_value():
    pattern = pickle.loads(pickle.dumps(Tregex("NP")))
    assert pattern == Tregex("NP") and pattern.count([DOG]).tolist() == [2] and not len(pattern.count([]))
    with pytest.raises(DtkError, match="is a string"):
        Tregex(None)


def test_a_dependency_relation_may_have_a_colon():
    tree = "(root (nsubj:pass (PRON It)) (aux:pass (AUX was)) (VERB sold))"
    assert texts("nsubj:pass|obj $+ aux:pass", tree) == ["It"]
    assert texts("AUX:VERB", tree) == texts("AUX : was", tree) == ["was"]
