"""Turn a treebank's brackets into a checked, normalised tree."""

from __future__ import annotations

import re
from functools import lru_cache
from itertools import accumulate

from dtkspark.errors import RecordError, Setting
from dtkspark.messages import limits
from dtkspark.syntax.brackets import TOKEN, parse_tree
from dtkspark.syntax.dependency_form import has_penn_phrase, is_dependency_tree
from dtkspark.syntax.escapes import all_unescaped
from dtkspark.syntax.tags import known_share
from dtkspark.syntax.tree import WORD, Tree

WRAPPERS = ("", "ROOT", "TOP", "S1")
_PHRASES = ("NP", "VP", "PP", "ADJP", "ADVP", "WHNP", "WHADVP", "PRT", "INTJ", "QP", "S")

# Only under a tag for punctuation: elsewhere "(B ))" is a childless node and its parent's end.
_LITERAL_BRACKET = re.compile(r"\((-[LR][RSC]B-|PUNCT|punct|PU|SYM|NFP|[.,:])[ \t]+([()])\)")
_BRACKETED_BRACKET = re.compile(r"\((-[LR]RB-)[ \t]+\(([()])\)\)")
_BRACKETED_WORD = re.compile(r"\(\s*+([^\s()]++)\s*+\(\s*+([^\s()]++)\s*+\)\s*+\)", re.ASCII)
_BRACKET_AS_TAG = re.compile(r"\(([()]) (\1)\)")
_ESCAPES = {"(": "-LRB-", ")": "-RRB-"}
_EMPTY_TREE = "the tree is empty, as when a parser fails; remove it"
_RAW = Setting("raw_labels", True)


def escape_literal_brackets(text: str) -> str:
    """Rewrite ``(-LRB- ()`` as ``(-LRB- -LRB-)``, so that the brackets can be counted."""
    if " ()" not in text and " ))" not in text and " (())" not in text:
        return text
    text = _BRACKETED_BRACKET.sub(_escaped_if_it_matches, text)
    text = _LITERAL_BRACKET.sub(lambda found: f"({found[1]} {_ESCAPES[found[2]]})", text)
    return _BRACKET_AS_TAG.sub(lambda found: f"({_ESCAPES[found[1]]} {_ESCAPES[found[2]]})", text)


def _escaped_if_it_matches(found: re.Match[str]) -> str:
    return f"({found[1]} ({found[1]}))" if found[1] == _ESCAPES[found[2]] else found[0]


def check_token_count(tokens: int) -> None:
    if tokens > limits.MAX_TOKENS:
        raise RecordError(
            f"{tokens:,} tokens are more than the limit of {limits.MAX_TOKENS:,}; "
            "give one sentence a record, or have raw documents split into sentences"
        )


def read_tree(text: str, raw_labels: bool) -> Tree:
    """The one tree in ``text``, within the limits, and normalised unless ``raw_labels``."""
    tree = parse_tree(text) if raw_labels else _dependency_tree_in(text) or _parse_normalized(text)
    if not raw_labels and 0 in tree.arities:
        tree = _with_words_unbracketed(tree, text)
    if raw_labels and not any(tree.labels):
        raise RecordError(_EMPTY_TREE)
    if len(tree.arities) > min(limits.MAX_TOKENS, limits.MAX_DEPTH):
        check_token_count(tree.arities.count(WORD) + tree.arities.count(0))
        depth = max(accumulate(1 if bracket == "(" else -1 for bracket in re.findall(r"[()]", text)))
        if depth > limits.MAX_DEPTH:
            raise RecordError(
                f"the tree is {depth:,} levels deep and the limit is {limits.MAX_DEPTH:,}; check its brackets"
            )
    return tree


@lru_cache(maxsize=4096)
def phrase_category(label: str) -> str:
    """``NP-SBJ-1`` and ``NP=2`` are ``NP``. A label such as ``-LRB-`` stays whole."""
    return re.split("[-=]", label, maxsplit=1)[0] or label


def is_raw(tree: Tree) -> bool:
    """Whether the tree has a wrapper, a trace or a function tag, which normalising would remove."""
    nodes = zip(tree.labels[1:], tree.arities[1:], tree.arities, strict=False)
    phrases = [(label, arity) for label, arity, before in nodes if arity > 0 and before != WORD]
    is_wrapped = bool(phrases) and phrases[-1] == (tree.labels[-1], 1) and tree.labels[-1] in WRAPPERS
    has_marks = "-NONE-" in tree.labels or any(phrase_category(each) != each for each, _ in phrases)
    return (is_wrapped or has_marks) and not is_dependency_tree(tree)


def _dependency_tree_in(text: str) -> Tree | None:
    """Its relations stay whole, whatever they hold, and its ``ROOT`` is no wrapper."""
    if "root" not in text[:100].lower() or has_penn_phrase(text):
        return None
    tree = parse_tree(text)
    while len(tree.labels) > 3 and tree.labels[-1] in WRAPPERS and tree.arities[-1] == 1:
        del tree.labels[-1], tree.arities[-1]
    return tree if is_dependency_tree(tree) else None


def _parse_normalized(text: str) -> Tree:
    labels: list[str] = []
    arities: list[int] = []
    open_nodes: list[tuple[str, int]] = []
    children = 0
    pruned = False  # tells a node that lost all its children from one that had none
    for bracket, label, word, bare_word in TOKEN.findall(text):
        if word:
            if label == "-NONE-":
                pruned = True
            else:
                labels += (word, label)
                arities += (WORD, 1)
                children += 1
        elif bracket:
            open_nodes.append((label, children))
            children = 0
            pruned = False
        elif bare_word or not open_nodes:
            raise _fault(text, bare_word)
        else:
            label, older_siblings = open_nodes.pop()
            if children:
                labels.append(phrase_category(label))
                arities.append(children)
                children = older_siblings + 1
            elif pruned or label == "-NONE-":
                children, pruned = older_siblings, True
            else:
                labels.append(label)
                arities.append(0)
                children = older_siblings + 1
    if open_nodes or children != 1:
        raise _fault(text, "")
    while labels[-1] in WRAPPERS and arities[-1] == 1 and arities[-2] != WORD:
        del labels[-1], arities[-1]
    if not any(labels) or (len(labels) == 1 and labels[0] in WRAPPERS):
        raise RecordError(_EMPTY_TREE)
    labels[-1] = labels[-1] or "ROOT"
    if "" in labels:
        raise RecordError("a bracket inside the tree has no label; label it, or use {setting}", _RAW)
    return Tree(all_unescaped(labels, text), arities)


def _with_words_unbracketed(tree: Tree, text: str) -> Tree:
    """A bracket with no children is a word, as in ``(NN (quay))``, or a tag that has lost its word.

    In a tree with no words at all, such as ``(NP (DT) (NN))``, it is neither.
    """
    if WORD not in tree.arities:
        pairs = _BRACKETED_WORD.findall(text)
        tags, words = [tag for tag, _ in pairs], [word for _, word in pairs]
        if all(map(str.isupper, words)) and known_share(tags) <= known_share(words):
            return tree
        if len(pairs) < tree.arities.count(0) and known_share(tags) < 0.5:
            return tree
        tree = _parse_normalized(_BRACKETED_WORD.sub(_unbracketed, text))
    if 0 in tree.arities:
        raise missing_word(tree)
    return tree


def _unbracketed(found: re.Match[str]) -> str:
    tag, word = found.groups()
    is_phrase = phrase_category(tag) in _PHRASES and word.isupper() and known_share([word])
    return found[0] if is_phrase else f"({tag} {word})"


def missing_word(tree: Tree) -> RecordError:
    return RecordError(
        f"({tree.labels[tree.arities.index(0)][:40]}) has no word; write each word as (TAG word), "
        "or take the tree as it is with {setting}",
        _RAW,
    )


def _fault(text: str, stray_word: str) -> RecordError:
    parse_tree(text)  # raises if the brackets themselves are at fault
    if not stray_word:
        return RecordError("the tree has only -NONE- nodes; remove it, or keep them with {setting}", _RAW)
    return RecordError(
        f"the word {stray_word[:40]!r} has no tag of its own; write each word as (TAG word), with brackets "
        "in words as -LRB- and -RRB-, or take the tree as it is with {setting}",
        _RAW,
    )
