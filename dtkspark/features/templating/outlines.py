"""What ``templates`` keeps of each sentence: its tags, its shape, and its spelling for the examples."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_matrix

from dtkspark.drp.readings import Readings
from dtkspark.encoders.forest import FlatTrees
from dtkspark.features.patterns import spelled
from dtkspark.features.quotes import Spelling
from dtkspark.pipeline.groups import Ints, Sums

_PLACES = pa.list_(pa.int32())
SPELLING = pa.struct([("text", pa.string()), ("starts", _PLACES), ("ends", _PLACES)])
OUTLINE = pa.struct([("tags", pa.string()), ("shape", pa.string()), ("spelling", SPELLING)])
OUTLINES = pa.field("_outlines", pa.list_(OUTLINE))
WORDS = pa.field("words", pa.int64(), False)
_SLOTS = frozenset(
    {"NP", "NML", "NX", "QP", "ADJP", "ADVP", "WHNP"}
    | {"nsubj", "obj", "iobj", "obl", "nmod", "det", "amod", "nummod", "compound", "flat", "case", "advmod"}
)
"""Phrases that a generator fills in. One with only such phrases inside it is a single symbol of a shape."""


class OutlineSums(Sums[pa.ListArray]):
    """Each document is the list of its sentences' outlines."""

    staged_fields = finished_fields = WORDS, OUTLINES

    def merged(self, blocks: Sequence[pa.ListArray], adder: csr_matrix) -> pa.ListArray:
        parts = pa.concat_arrays(blocks).take(adder.indices)
        return pa.ListArray.from_arrays(parts.offsets.take(adder.indptr), parts.flatten(), OUTLINES.type)

    def staged(self, values: pa.ListArray) -> list[pa.Array]:
        return [pa.array(words_in(values)), values]

    def restored(self, table: pa.Table) -> pa.ListArray:
        return table[OUTLINES.name].combine_chunks()


def words_in(documents: pa.ListArray) -> Ints:
    lengths = pc.list_value_length(documents.flatten().field("spelling").field("starts")).to_numpy()
    return np.bincount(pc.list_parent_indices(documents), lengths, len(documents)).astype(np.int64)


def outlines(trees: FlatTrees, spellings: Sequence[Spelling]) -> pa.StructArray:
    """One for each tree."""
    if not spellings:
        return pa.array([], OUTLINE)
    nodes = Readings.of_trees(trees)  # type: ignore[arg-type]
    labels = [text for _, text in nodes.symbols]
    words, places = np.flatnonzero(nodes.is_word), np.arange(len(nodes.labels))
    tags = np.minimum(words + 1, len(places) - 1)
    is_slot = np.array([label.partition(":")[0] in _SLOTS for label in labels])[nodes.labels]
    last_other = np.maximum.accumulate(np.where(is_slot | nodes.is_word | nodes.is_tag, -1, places))
    slots = np.flatnonzero(is_slot & ~nodes.is_word & (nodes.starts < nodes.ends))
    slots = slots[last_other[slots] < words[nodes.starts[slots]]]
    # For each word, the highest slot that starts with it, or else its tag, and how far that reaches.
    highest, reach = tags.copy(), np.arange(len(words)) + 1
    np.maximum.at(highest, nodes.starts[slots], slots)
    np.maximum.at(reach, nodes.starts[slots], nodes.ends[slots])
    firsts = np.flatnonzero(np.append(0, np.maximum.accumulate(reach))[:-1] == np.arange(len(words)))
    used, numbers = np.unique(nodes.labels[np.append(tags, highest[firsts])], return_inverse=True)
    names = pa.array([spelled(labels[each], False) for each in used.tolist()], pa.string())

    def joined(own: Ints, bounds: Ints) -> pa.Array:
        return pc.binary_join(pa.ListArray.from_arrays(bounds.astype(np.int32), names.take(own)), " ")

    columns = [
        joined(numbers[: len(tags)], nodes.bounds),
        joined(numbers[len(tags) :], np.searchsorted(firsts, nodes.bounds)),
        pa.array(spellings, SPELLING),
    ]
    return pa.StructArray.from_arrays(columns, fields=list(OUTLINE))
