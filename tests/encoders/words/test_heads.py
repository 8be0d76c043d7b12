import gzip

import pytest

from dtkspark import DtkError
from dtkspark.encoders.words.heads import penn_rules, read_head_rules
from dtkspark.syntax.brackets import parse_tree

RULES = "# heads of clauses\nS right VP S\n\nNP right-any NN NNS\nNP left NP\n* right\n"


def head_words(text, rules=None):
    tree = parse_tree(text)
    return [tree.labels[leaf] for leaf in (rules or penn_rules()).head_leaves([tree])]


def rules_from(tmp_path, content):
    path = tmp_path / ("heads.txt.gz" if content[:2] == b"\x1f\x8b" else "heads.txt")
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_head_rules(path)


@pytest.mark.parametrize(
    ("tree", "head"),
    [
        ("(S (NP (PRP It)) (VP (VBZ purrs) (ADVP (RB loudly))) (. .))", "purrs"),
        ("(VP (VB stay) (MD must))", "must"),
        ("(PP (IN out) (IN of) (NP (NN reach)))", "of"),
        ("(SBAR (IN that) (S (VP (VBZ works))))", "that"),
        ("(NP (DT the) (NN cat) (NNS flaps))", "flaps"),
        ("(NP (NP (NNP Ann)) (POS 's))", "'s"),
        ("(NP (NP (NNS cats)) (, ,) (NP (NNS dogs)))", "cats"),
        ("(NP (DT the) (CD two) (JJ big))", "two"),
        ("(NP (DT all) (DT these))", "these"),
        ("(NP (DT a) (NML (NN cell) (NN line)))", "line"),
        ("(S-TPC-1 (NP-SBJ (PRP It)) (VP=2 (VBZ purrs)))", "purrs"),
        ("(FRAG (NP (NN help)) (. !))", "help"),
        ("(PRN (-LRB- -LRB-) (NP (NN sic)) (-RRB- -RRB-))", "sic"),
        ("(FRAG (NP (NN help)) (NP (-NONE- *T*-1)))", "help"),
        ("(FRAG (, ,) (. !))", "!"),
        ("(S (NP) (VP))", "VP"),
    ],
)
def test_penn_heads(tree, head):
    assert head_words(tree)[-1] == head


@pytest.mark.parametrize(
    ("tree", "head"),
    [
        ("(SYNT##root (SYNT##nsubj (POS##PRP it)) (POS##VBZ be) (SYNT##prep (POS##IN in)))", "be"),
        ("(TITLE (NP (NNS Results)) (. .))", "Results"),
        ("(X (Y (A a) (B b)) (Z (C c) (D d)))", "a"),
        ("(X (Y (A a)) word)", "word"),
    ],
)
def test_other_labels_take_their_first_token_that_is_a_word(tree, head):
    assert head_words(tree)[-1] == head


def test_every_node_has_a_head_and_trees_are_numbered_on():
    tree = parse_tree("(S (NP (DT a) (NN cat)) (VP (VBZ purrs)))")
    heads = [0, 0, 2, 2, 2, 5, 5, 5, 5]
    assert penn_rules().head_leaves([tree, tree]) == heads + [head + 9 for head in heads]


def test_a_file_replaces_the_penn_rules(tmp_path):
    rules = rules_from(tmp_path, RULES)
    assert head_words("(S (VP a) (VP b) (S c))", rules)[-1] == "b"
    assert head_words("(NP (NN a) (NNS b) (NP c))", rules)[-1] == "b"
    assert head_words("(NP (DT a) (NP b) (NP c))", rules)[-1] == "b"
    assert head_words("(VP (VB a) (NP b) (. .))", rules)[-1] == "b"


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff" + RULES.replace("\n", "\r\n"),
        RULES.replace(" ", "\t"),
        RULES.replace("right VP S", "Right-to-left VP S").replace("NN NNS", "NNS NN"),
        RULES.encode("utf-16"),
        gzip.compress(RULES.encode()),
    ],
    ids=["windows", "tabs", "respelled", "utf-16", "gzip"],
)
def test_the_checksum_follows_the_rules_and_not_their_spelling(tmp_path, content):
    assert rules_from(tmp_path, content).checksum == rules_from(tmp_path, RULES).checksum
    assert (
        rules_from(tmp_path, RULES.replace("VP S", "S VP")).checksum != rules_from(tmp_path, RULES).checksum
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("S left VP\n\nVP VB VBD\n", r"heads.txt, line 3: 'VP VB VBD' is not a rule; write a label, then"),
        ("S left VP, S\n", r"heads.txt, line 1: 'VP,' is not a label; put only spaces"),
        ("# nothing\n", r"heads.txt: it holds no head rules; write a rule a line"),
        ("", r"heads.txt: it holds no head rules"),
    ],
)
def test_a_bad_file_is_refused(tmp_path, content, message):
    with pytest.raises(DtkError, match=message):
        rules_from(tmp_path, content)
