"""The S and T that ``encode`` wrote, as partitions of examples, aligned by record."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from dtkspark.drp.examples import Example
from dtkspark.drp.file_treebank import product_tasks, sum_products
from dtkspark.drp.recipes import RECIPES
from dtkspark.drp.statistics import Products
from dtkspark.encoders.registry import DRP_TARGETS
from dtkspark.errors import DtkError, unshared
from dtkspark.io.folders.vector_folder import VectorFolder
from dtkspark.messages.checks import check_choice
from dtkspark.messages.plurals import counted
from dtkspark.pipeline.executor import Executor
from dtkspark.syntax.sentence import Sentence

R = TypeVar("R")
Ints = NDArray[np.int64]
_KEY = ["source", "offset"]
_SHARED_SETTINGS = ("lexical", "composition", "seed", "raw_labels")


@dataclass(frozen=True)
class StoredPair:
    sentences: VectorFolder
    trees: VectorFolder
    rows: Ints
    """(n, 2): each record's row in S and in T, in the order of S."""

    @classmethod
    def open(cls, sentences_path: str, trees_path: str) -> StoredPair:
        sentences, trees = VectorFolder.open(sentences_path), VectorFolder.open(trees_path)
        for folder, flag, encoders in (
            (sentences, "--sentences", ("sentence",)),
            (trees, "--trees", DRP_TARGETS),
        ):
            settings = folder.manifest["settings"]
            if settings["encoder"] not in encoders or "recipe" in settings:
                raise DtkError(
                    f"{flag} {folder.location} is not from `encode --encoder {'|'.join(encoders)}`"
                )
        for name in _SHARED_SETTINGS:
            if sentences.manifest["settings"][name] != trees.manifest["settings"][name]:
                raise DtkError(
                    f"{sentences.location} and {trees.location} are of different spaces: they differ in "
                    f"{name}. Encode both with the same value."
                )
        if sentences.manifest["settings"]["normalize"]:
            raise DtkError(
                f"{sentences.location} is normalised, but a DRP needs plain sums; leave out --normalize"
            )
        return cls(sentences, trees, _align(sentences, trees))

    def is_small(self) -> bool:
        return self.sentences.is_small and self.trees.is_small

    @property
    def raw_labels(self) -> bool:
        return bool(self.trees.manifest["settings"]["raw_labels"])

    def settings(self, recipe: str) -> dict[str, Any]:
        """The DRP settings that the two folders fix."""
        of_s, of_t = self.sentences.manifest["settings"], self.trees.manifest["settings"]
        fixed = {name: value for name, value in of_t.items() if name != "raw_labels"}
        check_choice("recipe", recipe, RECIPES)
        from_vectors = RECIPES[recipe].from_vectors
        return fixed | (from_vectors(of_s) if from_vectors else {})

    def examples(self) -> Iterator[Example]:
        both = _read(self.sentences, self.rows[:, 0]), _read(self.trees, self.rows[:, 1])
        for (of_s, s), (of_t, t) in zip(*both, strict=True):
            if of_s["text"] != of_t["text"]:
                raise DtkError(
                    f"{self.sentences.location} and {self.trees.location} hold different sentences for "
                    f"{of_s['source']} at offset {of_s['offset']}; "
                    "the file changed in between, so encode both again"
                )
            yield Example(Sentence(of_s["tokens"], of_s["tags"]), stored=(s, t))


@dataclass(frozen=True)
class StoredTreebank:
    executor: Executor
    pair: StoredPair
    partitions: int | None

    def map(self, label: str, work: Callable[[Iterator[Example]], R]) -> list[R]:
        tasks = self._tasks(self.partitions or self.executor.parallelism)
        return self.executor.map(label, tasks, lambda task: work(task.examples()))

    def sum(
        self, work: Callable[[Iterator[Example]], Products], shape: tuple[int, int], n_rows: int
    ) -> Products:
        tasks = self._tasks(self.partitions or product_tasks(self.executor, shape, n_rows))
        return sum_products(self.executor, tasks, lambda task: work(task.examples()), shape)

    def _tasks(self, count: int) -> list[StoredPair]:
        return [replace(self.pair, rows=rows) for rows in np.array_split(self.pair.rows, count) if len(rows)]


def _keys(folder: VectorFolder, side: str) -> pa.Table:
    tables = []
    for name in folder.parts:
        with folder.open_part(name) as part:
            tables.append(part.read(_KEY))
    keys = pa.concat_tables(tables)
    return keys.append_column(side, pa.array(np.arange(len(keys))))


def _align(sentences: VectorFolder, trees: VectorFolder) -> Ints:
    joined = _keys(sentences, "s").join(_keys(trees, "t"), _KEY, join_type="full outer").sort_by("s")
    for side, folder in ("s", sentences), ("t", trees):
        lacking = joined.filter(joined[side].is_null()).sort_by([(name, "ascending") for name in _KEY])
        if len(lacking):
            raise DtkError(
                f"{folder.location} lacks {counted(len(lacking), 'record')} that the other folder has, "
                f"such as {lacking['source'][0]} at offset {lacking['offset'][0]}; "
                "encode both from the same treebank files"
            )
    return np.column_stack([joined["s"].to_numpy(), joined["t"].to_numpy()])


def _read(folder: VectorFolder, rows: Ints) -> Iterator[tuple[dict[str, Any], NDArray[np.float32]]]:
    if not folder.location.exists():
        raise unshared(folder.location)
    # The two folders may have the same files in another order.
    for rising in np.split(rows, np.flatnonzero(np.diff(rows) <= 0) + 1):
        for table, vectors in folder.select(rising):
            yield from zip(table.to_pylist(), vectors, strict=True)
