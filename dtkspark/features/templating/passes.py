"""What a task does with its share of the documents, in each pass over them. Its result has a bounded size."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dtkspark.features.quotes import Quote, Spelling
from dtkspark.features.templating.outlines import words_in
from dtkspark.features.templating.sequences import Keys, Occurrences, Sequences, count_keys, mixed
from dtkspark.pipeline.groups import Ints

EXAMPLES = 3
SHARES = [pa.field(name, pa.float64()) for name in ("template_share", "run_share", "shape_share")]
_SAMPLE = pa.schema([("document", pa.int64()), ("tags", pa.string()), ("shape", pa.string())])


class Block(NamedTuple):
    """Some documents, and the number in the whole corpus of their first word."""

    documents: pa.ListArray
    first: int

    @property
    def owners(self) -> Ints:
        """The document of each sentence."""
        return pc.list_parent_indices(self.documents).to_numpy()

    @property
    def bounds(self) -> Ints:
        """Sentence i has the block's words from ``bounds[i]`` up to ``bounds[i + 1]``."""
        starts = self.documents.flatten().field("spelling").field("starts")
        return np.append(0, pc.list_value_length(starts).to_numpy().cumsum())

    @property
    def draws(self) -> Keys:
        """A random number for each sentence, which does not depend on how the corpus was cut up."""
        return mixed((self.first + self.bounds[1:]).astype(np.uint64))


class Example(NamedTuple):
    draw: int
    """That of its sentence."""
    span: tuple[int, int]
    template: str
    quote: Quote


@dataclass(frozen=True, eq=False)
class Index:
    """The keys that are sought, in rising order, and the lengths of the runs among them."""

    keys: Keys
    lengths: tuple[int, int]

    def find(self, block: Block) -> Iterator[tuple[Ints, Occurrences, bool]]:
        """The place among the keys of each occurrence, and whether these are shapes. Spans are of words."""
        sentences = block.documents.flatten()
        if not (len(self.keys) and len(sentences)):
            return
        tags = Sequences.of(sentences.field("tags"))
        shapes = Sequences.of(sentences.field("shape")).wholes()
        shapes = shapes._replace(firsts=tags.bounds[:-1], lengths=np.diff(tags.bounds))
        for found in (*tags.runs(*self.lengths), shapes):
            places = pc.index_in(found.keys, pa.array(self.keys)).fill_null(-1).to_numpy()
            yield places[places >= 0], found.at(places >= 0), found is shapes


def numbered(batches: Iterable[pa.ListArray], first: int = 0) -> Iterator[Block]:
    for documents in batches:
        yield (block := Block(documents, first))
        first += int(block.bounds[-1])


def sampled(share: float, blocks: Iterable[Block]) -> pa.Table:
    """About this share of the sentences. A document is known by the number of its first word."""
    tables = [_SAMPLE.empty_table()]
    for block in blocks:
        sentences, owners = block.documents.flatten(), block.owners
        columns = [
            block.first + block.bounds[np.searchsorted(owners, owners)],
            sentences.field("tags"),
            sentences.field("shape"),
        ]
        tables.append(pa.table(columns, schema=_SAMPLE).filter(block.draws / 2.0**64 <= share))
    return pa.concat_tables(tables)


def counted(index: Index, blocks: Iterable[Block]) -> Ints:
    """Two rows: each key's count, and its number of documents."""
    totals = np.zeros((2, len(index.keys)), np.int64)
    for block in blocks:
        for places, found, _ in index.find(block):
            firsts, *own = count_keys(found, block.owners)
            totals[:, places[firsts]] += np.array(own, np.int64)
    return totals


def examples(index: Index, blocks: Iterable[Block]) -> dict[int, list[Example]]:
    """For each key's place, the sentences with the lowest draws, so that runs that overlap get the same."""
    best: dict[int, list[Example]] = {}
    for block in blocks:
        sentences, draws, bounds = block.documents.flatten(), block.draws, block.bounds
        for places, found, are_shapes in index.find(block):
            for each in _lowest(places, draws[found.sentences]).tolist():
                row, held = found.sentences[each], best.setdefault(int(places[each]), [])
                if len(held) == EXAMPLES and held[-1].draw < draws[row]:
                    continue
                outline, first = sentences[row].as_py(), int(found.firsts[each] - bounds[row])
                span = first, first + int(found.lengths[each])
                name = outline["shape"] if are_shapes else " ".join(outline["tags"].split(" ")[slice(*span)])
                quote = Spelling(**outline["spelling"]).quote([] if are_shapes else [span])
                held[:] = lowest_of([*held, Example(int(draws[row]), span, name, quote)])
    return best


def lowest_of(some: Iterable[Example]) -> list[Example]:
    return sorted(some, key=lambda each: each.draw)[:EXAMPLES]


def shares(index: Index, block: Block) -> list[pa.Array]:
    """Each document's words, and the columns of ``SHARES``. An empty document's shares are null."""
    words = words_in(block.documents)
    depths = np.zeros((2, words.sum() + 1), np.int64)
    for _, found, are_shapes in index.find(block):
        np.add.at(depths[int(are_shapes)], found.firsts, 1)
        np.add.at(depths[int(are_shapes)], found.firsts + found.lengths, -1)
    in_runs, in_shapes = depths.cumsum(axis=1)[:, :-1] > 0
    owners = np.arange(len(words)).repeat(words)
    covered = (
        np.bincount(owners[each], minlength=len(words)) for each in (in_runs | in_shapes, in_runs, in_shapes)
    )
    return [pa.array(words), *(pa.array(each / np.maximum(words, 1), mask=words == 0) for each in covered)]


def _lowest(places: Ints, draws: Keys) -> Ints:
    """For each place, its first occurrence in each of the few sentences with the lowest draws."""
    order = np.lexsort((draws, places))
    is_repeat = (places[order] == np.roll(places[order], 1)) & (draws[order] == np.roll(draws[order], 1))
    is_repeat[:1] = False
    order = order[~is_repeat]
    return order[np.arange(len(order)) - np.searchsorted(places[order], places[order]) < EXAMPLES]
