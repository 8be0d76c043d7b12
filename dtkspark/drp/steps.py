"""The steps that use a model: a vector for each sentence or document, and the base of those that parse."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_matrix

from dtkspark.algebra.run import Scaled
from dtkspark.algebra.table_sum import Floats
from dtkspark.drp.model import Model
from dtkspark.drp.readings import Doubles
from dtkspark.drp.saving import StoredModel
from dtkspark.drp.tags import check_tags, tag_tally
from dtkspark.errors import DtkError
from dtkspark.io.folders.vector_folder import FORMAT, VECTOR, vector_column
from dtkspark.io.readers.options import ReadOptions
from dtkspark.io.readers.records import Document, Value
from dtkspark.pipeline.groups import Ints, Sums, Totals, adder_of
from dtkspark.pipeline.reading import Input, labelled_like
from dtkspark.pipeline.steps import DocumentStep, Step, Tally, VectorStep, vectors_per_batch
from dtkspark.syntax.dependency_form import is_dependency_tree
from dtkspark.syntax.items import as_sentence
from dtkspark.syntax.tags import Labels
from dtkspark.syntax.tree import Tree
from dtkspark.text.places import placed_sentences
from dtkspark.text.tokens import Tokens

R = TypeVar("R")


@dataclass(frozen=True)
class ModelStep(Step[R]):
    """A step whose model splits the sentences and judges the input."""

    model: Model
    stored: StoredModel | None = None
    """Where the model came from, if a job is to record that."""

    @property
    def labels(self) -> Labels:
        return self.model.labels

    def split(self, document: str) -> list[str]:
        return self.model.split(document)

    def has_words(self, text: str) -> bool:
        return self.model.has_words(text)

    def review(self, tally: Tally) -> str:
        return self.model.review(tally)

    def read_options(self, given: ReadOptions) -> ReadOptions:
        """A model that was fitted on dependency trees gets CoNLL's column of the tags that it knows."""
        tags = self.model.tags if self.model.parses_dependencies else ()
        return replace(given, known_tags=tuple(tags))

    def manifest(self) -> dict[str, Any]:
        if self.stored is None:
            return super().manifest()
        name = self.model.training.get("name", self.stored.name)  # a copy of a shipped model keeps its name
        return super().manifest() | {"model": {"name": name, "checksum": self.stored.checksum}}

    @property
    def payload_mb(self) -> int:
        return self.stored.broadcast_megabytes if self.stored else 0

    def reloader(self) -> Callable[[], Step[R]] | None:
        if (stored := self.stored) is None:
            return None
        bare: Any = replace(self, model=None)  # type: ignore[arg-type]
        components = None if self.model.predictor.basis is None else self.model.width
        return lambda: replace(bare, model=stored.on_worker(components))


class ParsingStep(ModelStep[R]):
    """A step that takes trees as they are given, and has the model parse anything else."""

    def read_options(self, given: ReadOptions) -> ReadOptions:
        return replace(super().read_options(given), prefers_trees=True)

    def check(self, source: Input) -> None:
        if not (unparsed := source.other_than_trees):
            return
        _ = self.model.parser  # which refuses a model that cannot parse
        arcs = [each.name for each in source.listing.sources if each.layout.arc_positions]
        if arcs and not self.model.parses_dependencies:
            raise DtkError(
                f"{arcs[0]} holds dependency trees, but the model would parse {unparsed[0].name} into "
                "phrases, which have other fragments. Name a --model that was fitted on dependency trees, or "
                "parse both with --read-as tagged."
            )

    def gives_dependencies(self, values: Iterable[Value]) -> list[bool]:
        """For each of the values' sentences or texts, whether its tree is, or would be, a dependency tree."""
        return [
            is_dependency_tree(each) if isinstance(each, Tree) else self.model.parses_dependencies
            for value in values
            for each in (value if isinstance(value, Document) else [value])
            if each != ""
        ]


class PlacingStep(ParsingStep[R]):
    """A step whose sentences know their places in their documents. ``places_of`` gives those of the words."""

    def read_options(self, given: ReadOptions) -> ReadOptions:
        return replace(super().read_options(given), keeps_places=True)

    def split(self, document: str) -> list[str]:
        return list(filter(self.has_words, placed_sentences(document, self.model.text.splitter)))

    def placed_tokens(self, sentences: Sequence[Value]) -> Tokens:
        """Those of the sentences that are text."""
        return self.model.text.tokenize_batch(
            [each for each in sentences if isinstance(each, str)], places=True
        )


class _Predicts(ModelStep[R]):
    @property
    def width(self) -> int:
        return self.model.width

    @property
    def rows_per_batch(self) -> int:
        return vectors_per_batch(self.width)

    def fingerprint(self) -> str:
        return self.model.fingerprint

    def settings(self) -> dict[str, Any]:
        settings, components = self.model.settings, None if self.model.predictor.basis is None else self.width
        own = {"recipe": settings.recipe, "components": components}
        return settings.kernel().settings() | own | super().settings()

    def read_options(self, given: ReadOptions) -> ReadOptions:
        return labelled_like(super().read_options(given), self.model.training.get("raw_labels"), "the model")

    def check(self, source: Input) -> None:
        """Refuse a large input in the wrong tag set now, not after hours of work."""
        if source.is_small() or any(each.kind in ("text", "words") for each in source.listing.sources):
            return
        tags = [tag for value in source.sample() for tag in as_sentence(value).tags]
        check_tags(tag_tally(self.model.unknown_tags(tags), len(tags)), self.model.tags, warn=False)


class SentenceVectors(_Predicts[Floats], VectorStep):
    """The vector of each sentence."""

    def compute(self, items: Sequence[Value]) -> tuple[Floats, Tally]:
        return self.model.vectors(items)


class _VectorSums(Sums[Doubles]):
    """Vectors are added in float64, so that the order of adding hardly ever shows in a float32 mean."""

    staged_fields = (pa.field("_sum", pa.list_(pa.float64())),)
    finished_fields = (VECTOR,)

    def merged(self, blocks: Sequence[Doubles], adder: csr_matrix) -> Doubles:
        return np.asarray(adder @ (blocks[0] if len(blocks) == 1 else np.vstack(blocks)))

    def staged(self, values: Doubles) -> list[pa.Array]:
        offsets = np.arange(len(values) + 1, dtype=np.int32) * values.shape[1]
        return [pa.ListArray.from_arrays(offsets, values.reshape(-1))]

    def restored(self, table: pa.Table) -> Doubles:
        return np.asarray(table["_sum"].combine_chunks().flatten()).reshape(len(table), -1)

    def finished(self, totals: Totals[Doubles]) -> list[pa.Array]:
        return [totals.sentences, vector_column(means_of(totals))]


@dataclass(frozen=True)
class DocumentVectors(_Predicts[Totals[Doubles]], DocumentStep[Doubles]):
    """The mean of each document's unit sentence vectors."""

    activity = "Writing vectors"
    format = FORMAT
    sums = _VectorSums()

    def totals(self, sentences: Sequence[Value], rows: Ints, n_rows: int) -> tuple[Doubles, Tally]:
        sums, tally, size = np.zeros((n_rows, self.width)), Tally(), self.rows_per_batch
        for start in range(0, len(sentences), size):
            vectors, own = self.model.vectors(sentences[start : start + size])
            owners = rows[start : start + size]
            adder = adder_of(owners - owners[0], owners[-1] - owners[0] + 1, np.float64)
            sums[owners[0] : owners[-1] + 1] += adder @ Scaled.of(vectors).directions()[0]
            tally += own
        return sums, tally


def means_of(totals: Totals[Doubles]) -> Floats:
    return (totals.values / np.maximum(totals.sentences, 1)[:, None]).astype(np.float32)
