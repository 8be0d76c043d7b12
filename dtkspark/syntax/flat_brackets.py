"""Write many trees in brackets at once, straight from their flat arrays, and read them back."""

from __future__ import annotations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dtkspark.errors import RecordError
from dtkspark.syntax.batch import Ints
from dtkspark.syntax.escapes import all_escaped, all_unescaped
from dtkspark.syntax.tree import WORD


def flat_brackets(numbers: Ints, labels: list[str], arities: Ints, ends: Ints) -> pa.Array:
    """``str`` of each tree. The arguments are the fields of ``FlatTrees``."""
    if not len(ends):
        return pa.array([], pa.string())
    firsts, ranks = _first_nodes(arities, ends)
    is_word = arities == WORD
    brackets = np.flatnonzero(~is_word)
    firsts, ranks = firsts[brackets], ranks[brackets]
    # Each node writes its word or closes its bracket, after the brackets that open at it.
    places = np.arange(len(arities)) + np.bincount(firsts, minlength=len(arities)).cumsum()
    n_labels = len(labels)
    pieces = np.full(places[-1] + 1, 3 * n_labels, np.int32)
    pieces[places[is_word]] = numbers[is_word]
    pieces[places[firsts] - ranks - ~is_word[firsts]] = n_labels + numbers[brackets]
    bounds = np.append(0, places[ends - 1] + 1)
    pieces[bounds[:-1]] = numbers[ends - 1] + 2 * n_labels
    names = pa.array(all_escaped(labels), pa.string())
    forms = [pc.binary_join_element_wise(before, names, "") for before in (" ", " (", "(")]
    _, offsets, data = pa.concat_arrays([*forms, pa.array([")"])]).take(pieces).buffers()
    trees = pa.StringArray.from_buffers(
        len(ends), pa.py_buffer(np.frombuffer(offsets, np.int32)[bounds]), data
    )
    # NLTK would take a bracket after a backslash as escaped.
    return pc.replace_substring(trees, "\\)", "\\ )") if pc.any(pc.ends_with(names, "\\")).as_py() else trees


def read_flat_brackets(texts: pa.Array) -> tuple[Ints, list[str], Ints, Ints]:
    """The inverse of ``flat_brackets``, though a label may be listed twice. Raises RecordError."""
    pieces = pc.ascii_split_whitespace(pc.replace_substring(texts, ")", " )"))
    encoded, bounds = pieces.flatten().dictionary_encode(), pieces.offsets.to_numpy()
    tokens, distinct = encoded.indices.to_numpy(), encoded.dictionary
    opens, closes = (pc.starts_with(distinct, bracket).to_numpy(False) for bracket in "()")
    steps = (opens.astype(np.int8) - closes)[tokens]
    depths = steps.cumsum() - steps  # before each token
    if (
        steps.sum()
        or not np.array_equal(np.flatnonzero(depths < 1), bounds[:-1])
        or (steps[bounds[:-1]] < 1).any()
    ):
        raise RecordError("a stored tree's brackets are not balanced; parse the text again")
    # At each depth in turn, a node's children come before its ")". The trees themselves come first of all.
    order = np.argsort(depths.astype(np.min_scalar_type(depths.max(initial=0))), kind="stable")
    opening, closing = np.flatnonzero(steps[order] > 0), np.flatnonzero(steps[order] < 0)
    numbers, arities = tokens.astype(np.int64), np.full(len(tokens), WORD)
    numbers[order[closing]] = tokens[order[opening]]
    arities[order[closing]] = np.diff(closing, prepend=len(texts) - 1) - 1
    labels, is_node = pc.utf8_ltrim(distinct, "(").to_pylist(), steps < 1
    labels = all_unescaped(labels, "".join(labels))
    return numbers[is_node], labels, arities[is_node], is_node.cumsum()[bounds[1:] - 1]


def _first_nodes(arities: Ints, ends: Ints) -> tuple[Ints, Ints]:
    """The first node of each node's subtree, and how many levels above that the node is.

    On the stack that builds a tree, a node takes the slot of its first child. So the nodes that use one slot
    are, in turn, a leaf and then those that start with it.
    """
    slots = np.cumsum(1 - np.maximum(arities, 0)) - np.repeat(np.arange(len(ends)), np.diff(ends, prepend=0))
    order = np.argsort(slots.astype(np.min_scalar_type(slots.max())), kind="stable")
    in_order = np.arange(len(order))
    leaves = np.maximum.accumulate(np.where(arities[order] <= 0, in_order, 0))
    firsts, ranks = np.empty((2, len(order)), np.int64)
    firsts[order], ranks[order] = order[leaves], in_order - leaves
    return firsts, ranks
