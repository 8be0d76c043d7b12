"""The step of ``parse``: a row for each sentence, with its tree and the places of its words."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dtkspark.drp.places import places_of
from dtkspark.drp.steps import PlacingStep
from dtkspark.errors import DtkError
from dtkspark.io.folders.commit import Staging
from dtkspark.io.folders.vector_folder import EMPTY_DOCUMENTS, TREES_FORMAT, part_writer
from dtkspark.io.readers.records import POSITION_BITS, Value
from dtkspark.io.tree_folder.format import PREVIOUS, SENTENCE_FIELDS, TREE_FIELDS
from dtkspark.pipeline.groups import Ints
from dtkspark.pipeline.reading import Input
from dtkspark.pipeline.staged import Files, Staged, read_staged
from dtkspark.pipeline.steps import Batch, Columns, PerDocument, Tally
from dtkspark.pipeline.values import text_of
from dtkspark.syntax.flat_brackets import flat_brackets

SENTENCES = pa.schema([("text", pa.string()), *SENTENCE_FIELDS])


class ParsedDocuments(NamedTuple):
    sentences: pa.RecordBatch
    """Those of all the documents in turn, with the columns of ``SENTENCES``."""
    counts: Ints
    """How many each document has."""


@dataclass(frozen=True, kw_only=True)
class TreeWriter(PlacingStep[ParsedDocuments], PerDocument[ParsedDocuments]):
    """A batch holds whole documents, so no document is divided between two files."""

    activity = "Parsing"
    format = TREES_FORMAT
    fields = TREE_FIELDS

    from_tables: bool = False
    """Whether any document is a table's row. Later commands choose their defaults by it."""
    needs_dependencies: bool = False

    def compute(self, items: Sequence[list[Value]]) -> tuple[ParsedDocuments, Tally]:
        sentences = [sentence for document in items for sentence in document]
        tokens = self.placed_tokens(sentences)
        trees, owners, facts, tally = self.model.parsed(sentences, tokens)
        places, texts = places_of(sentences, tokens), list(map(text_of, sentences))
        bounds = places.bounds.astype(np.int32)
        written = [None if own == text else own for own, text in zip(places.written, texts, strict=True)]
        of_sentences = {
            "text": pa.array(texts, pa.string()),
            "starts": pa.ListArray.from_arrays(bounds, places.starts.astype(np.int32)),
            "ends": pa.ListArray.from_arrays(bounds, places.ends.astype(np.int32)),
            "text_start": pa.array(places.text_starts, pa.int32()),
            "written": pa.array(written, pa.string()),
        }
        of_trees = {
            "tree": flat_brackets(*trees),
            "characters": pa.array(facts.characters, pa.int32()),
            "unfamiliar_characters": pa.array(facts.unfamiliar_characters, pa.int32()),
            "confidence": pa.array(facts.confidence, mask=np.isnan(facts.confidence)),
        }
        # Given trees come before the others, and a sentence with no words has no tree.
        if not np.array_equal(owners, np.arange(len(sentences))):
            of_trees = {name: column.take(np.argsort(owners)) for name, column in of_trees.items()}
            of_sentences = {name: column.take(np.sort(owners)) for name, column in of_sentences.items()}
        table = pa.RecordBatch.from_pydict(of_sentences | of_trees, SENTENCES)
        documents = np.repeat(np.arange(len(items)), list(map(len, items)))
        return ParsedDocuments(table, np.bincount(documents[owners], minlength=len(items))), tally

    def check(self, source: Input) -> None:
        super().check(source)
        if self.needs_dependencies:
            kinds = self.gives_dependencies(source.sample())
            parses_phrases = source.other_than_trees and not self.model.parses_dependencies
            if parses_phrases or 2 * sum(kinds) < len(kinds):
                raise DtkError(
                    "CoNLL-U holds dependency trees, and these would be phrases; write FILE.mrg, "
                    "or name a --model that was fitted on a dependency treebank"
                )

    def rows(self, heads: pa.RecordBatch, batch: Batch[ParsedDocuments]) -> Iterator[Columns]:
        """An empty document is staged as a row with no tree."""
        sentences, counts = batch.result
        sizes = np.maximum(counts, 1)
        owners = np.repeat(np.arange(len(counts)), sizes)
        if not counts.all():
            has_tree = (counts > 0)[owners]
            sentences = sentences.take(pa.array(has_tree.cumsum() - 1, mask=~has_tree))
        documents, firsts = np.array([(each.offset, each.position or 0) for each in batch.records]).T
        positions = np.arange(len(owners)) + (firsts - sizes.cumsum() + sizes)[owners]
        source, *kept = (column.take(owners) for column in (heads.column(0), *heads.columns[3:]))
        offsets = (documents[owners] << POSITION_BITS) + positions
        yield [source, offsets, sentences.column(0), *kept, documents[owners], *sentences.columns[1:]]

    def finish(self, staged: Staged) -> None:
        """Move the empty documents to a file of their own, so that each row of a part is a sentence."""
        kept = list(staged.schema)[3 : -len(TREE_FIELDS)]
        staged.manifest |= {"kept": [field.name for field in kept], "from_tables": self.from_tables}
        if not (n_empty := sum(table[0].null_count for table in staged.tables(["text_start"]))):
            return
        if n_empty == staged.rows:
            staged.staging.discard()  # there is nothing to resume
            raise DtkError("every document is empty, so there is nothing to parse; check --column")
        fields = [staged.schema.field("source"), staged.schema.field("document"), *kept]
        schema = pa.schema([*fields, *PREVIOUS])
        with staged.new_file(EMPTY_DOCUMENTS).open_output() as stream, part_writer(stream, schema) as writer:
            for columns in _empty_documents(staged, [field.name for field in fields]):
                writer.write_table(pa.table(columns, schema=schema))
        staged.rewrite("Writing trees", staged.files, _sentences_in, staged.schema)
        staged.rows -= n_empty


def _empty_documents(staged: Staged, names: list[str]) -> Iterator[Columns]:
    """These columns of each, and its ``PREVIOUS``."""
    last = [pa.nulls(1, field.type) for field in PREVIOUS]
    for table in staged.tables([*names, "text_start"]):
        is_empty = table["text_start"].is_null().to_numpy()
        latest = np.maximum.accumulate(np.where(is_empty, 0, np.arange(len(table)) + 1))
        keys = [pa.concat_arrays([old, *table[name].chunks]) for old, name in zip(last, names, strict=False)]
        last = [key.take(latest[-1:]) for key in keys]
        if is_empty.any():
            yield [
                *table.select(names).filter(is_empty).columns,
                *(key.take(latest[is_empty]) for key in keys),
            ]


def _sentences_in(staging: Staging, files: Files) -> Iterator[Columns]:
    for table in read_staged(staging, files):
        if sentences := table.filter(pc.is_valid(table["tree"])):
            yield [column.combine_chunks() for column in sentences.columns]
