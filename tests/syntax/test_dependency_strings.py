"""A dependency tree comes back whole from its string, and is told from a tree of phrases."""

import nltk
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dtkspark import dependency_tree
from dtkspark.analysis.fragments import spell
from dtkspark.analysis.queries import read_query
from dtkspark.syntax.brackets import parse_tree
from dtkspark.syntax.function_words import is_function_word
from dtkspark.syntax.normalize import escape_literal_brackets, is_raw, read_tree
from dtkspark.syntax.tags import STANDARD

LABELS = st.text("() \t\n⦅⦆␣␛␊-=:\\a\u00a0", min_size=1, max_size=4)


@given(st.lists(st.tuples(LABELS, LABELS, LABELS), min_size=2, max_size=4), st.sampled_from(["root", "ROOT"]))
def test_any_words_tags_and_relations_survive(rows, root):
    words, tags, relations = zip(*rows, strict=True)
    tree = dependency_tree(words, tags, range(len(rows)), [root, *relations[1:]])
    text = str(tree)
    assert parse_tree(text) == read_tree(escape_literal_brackets(text), raw_labels=False) == tree
    assert spell(tree) == text.replace("\\ )", "\\)")  # that space is only for NLTK
    assert not is_raw(tree)


def test_other_programs_see_one_leaf_for_each_word():
    tree = dependency_tree(["New York", ":-)"], ["PROPN", "SYM"], [0, 1], ["root", "discourse"])
    assert nltk.Tree.fromstring(str(tree)).leaves() == ["New␣York", ":-⦆"]


@pytest.mark.parametrize(
    ("text", "normalised"),
    [
        ("(root (nsubj:pass (PRON It)) (VERB went) (obl-x=1 (NOUN home)))", None),
        ("(ROOT (INTJ Hello))", None),
        ("(root (UH Hello))", None),
        ("( (root (PP a) (x-y (NP b))))", "(root (PP a) (x-y (NP b)))"),
        ("(ROOT (UH Hello))", "(UH Hello)"),
        ("(ROOT (NP-SBJ (NN rain)) (. .))", "(ROOT (NP (NN rain)) (. .))"),
        ("(ROOT (sentence (sn-suj (NOUN a)) (VERB b)))", "(sentence (sn (NOUN a)) (VERB b))"),
        ("(root (a-b (X a) (X b)) (X c))", "(root (a (X a) (X b)) (X c))"),
        ("(root (a-b (-NONE- *)) (X c))", "(root (X c))"),
    ],
)
def test_only_trees_of_phrases_are_normalised(text, normalised):
    assert str(read_tree(text, raw_labels=False)) == (normalised or text)
    assert is_raw(parse_tree(text)) == bool(normalised)


@pytest.mark.parametrize(
    ("query", "kind"),
    [
        ("(root nsubj:pass VERB)", "fragment"),
        ("(nsubj PRON)", "fragment"),
        ("(ROOT (obl case NOUN) VERB)", "fragment"),
        ("(root (nsubj (NOUN case)) (VERB closed))", "tree"),
        ("(see above)", "sentence"),
    ],
)
def test_a_query_needs_no_model_to_be_known_as_a_fragment(query, kind):
    assert read_query(query, STANDARD, raw_labels=False).kind == kind


def test_universal_tags_alone_choose_function_words():
    kept = [("der", "DET"), ("在", "ADP"), ("。", "PUNCT"), ("a", "DT"), ("a", "NN")]
    dropped = [("will", "VERB"), ("also", "ADV"), ("a", "NOUN"), ("$", "SYM"), ("the", "X"), ("der", "DT")]
    assert [pair for pair in kept + dropped if is_function_word(*pair)] == kept
