"""The S and T that ``encode`` wrote, as partitions of examples, aligned by record."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from dtkspark.drp.examples import Example
from dtkspark.drp.recipes import RECIPES
from dtkspark.drp.statistics import Products
from dtkspark.encoders.registry import DRP_TARGETS
from dtkspark.errors import DtkError, unshared
from dtkspark.io.folders.vector_folder import VectorFolder
from dtkspark.io.location import locate
from dtkspark.messages.plurals import counted
from dtkspark.spark.executors import Executors
from dtkspark.spark.treebanks.from_files import product_tasks
from dtkspark.spark.treebanks.tiles import sum_products
from dtkspark.syntax.sentence import Sentence

R = TypeVar("R")
Places = NDArray[np.int64]
"""(n, 3): the part, the row group and the row in it."""
_SHARED_SETTINGS = ("lexical", "composition", "seed", "raw_labels")


@dataclass(frozen=True)
class StoredPair:
    sentences: VectorFolder
    trees: VectorFolder
    places: Places
    """(n, 6): each record's place in S, then in T."""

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

    @property
    def raw_labels(self) -> bool:
        return bool(self.trees.manifest["settings"]["raw_labels"])

    def settings(self, recipe: str) -> dict[str, Any]:
        """The DRP settings that the two folders fix."""
        of_s, of_t = self.sentences.manifest["settings"], self.trees.manifest["settings"]
        fixed = {name: value for name, value in of_t.items() if name != "raw_labels"}
        from_vectors = RECIPES[recipe].from_vectors
        return fixed | (from_vectors(of_s) if from_vectors else {})


@dataclass(frozen=True)
class StoredTreebank:
    executors: Executors
    pair: StoredPair
    partitions: int | None

    def map(self, label: str, work: Callable[[Iterator[Example]], R]) -> list[R]:
        tasks = self._tasks(self.partitions or self.executors.parallelism)
        return self.executors.map(label, tasks, lambda task: work(_examples(*task)))

    def sum(
        self, work: Callable[[Iterator[Example]], Products], shape: tuple[int, int], n_rows: int
    ) -> Products:
        tasks = self._tasks(self.partitions or product_tasks(self.executors, shape, n_rows))
        return sum_products(self.executors, tasks, lambda task: work(_examples(*task)), shape)

    def _tasks(self, count: int) -> list[tuple[str, str, Places]]:
        names = self.pair.sentences.location.name, self.pair.trees.location.name
        return [(*names, places) for places in np.array_split(self.pair.places, count) if len(places)]


def _keys(folder: VectorFolder, place_prefix: str) -> pa.Table:
    tables = []
    for number, name in enumerate(folder.parts):
        with folder.open_part(name) as part:
            for group in range(part.num_row_groups):
                keys = part.read_row_group(group, ["source", "offset"])
                place = np.broadcast_arrays(number, group, np.arange(len(keys)))
                columns = {f"{place_prefix}{i}": np.array(column) for i, column in enumerate(place)}
                tables.append(pa.table({"source": keys["source"], "offset": keys["offset"]} | columns))
    return pa.concat_tables(tables)


def _align(sentences: VectorFolder, trees: VectorFolder) -> Places:
    joined = _keys(sentences, "s").join(_keys(trees, "t"), ["source", "offset"], join_type="full outer")
    for side, folder in ("s0", sentences), ("t0", trees):
        lacking = joined.filter(joined[side].is_null()).sort_by(
            [("source", "ascending"), ("offset", "ascending")]
        )
        if len(lacking):
            raise DtkError(
                f"{folder.location} lacks {counted(len(lacking), 'record')} that the other folder has, "
                f"such as {lacking['source'][0]} at offset {lacking['offset'][0]}; "
                "encode both from the same treebank files"
            )
    places = np.column_stack([joined[f"{side}{i}"].to_numpy() for side in "st" for i in range(3)])
    return places[np.lexsort(places[:, 2::-1].T)]


def _rows(name: str, places: Places) -> Iterator[tuple[dict[str, Any], NDArray[np.float32]]]:
    if not locate(name).exists():
        raise unshared(locate(name))
    folder = VectorFolder.open(name)
    for (number, group), run in groupby(places.tolist(), key=lambda place: place[:2]):
        with folder.open_part(folder.parts[number]) as part:
            table, vectors = folder.split(part.read_row_group(group))
        rows = [row for _, _, row in run]
        yield from zip(table.take(rows).to_pylist(), vectors[rows], strict=True)


def _examples(sentences: str, trees: str, places: Places) -> Iterator[Example]:
    for (of_s, s), (of_t, t) in zip(
        _rows(sentences, places[:, :3]), _rows(trees, places[:, 3:]), strict=True
    ):
        if of_s["text"] != of_t["text"]:
            raise DtkError(
                f"{sentences} and {trees} hold different sentences for {of_s['source']} at offset "
                f"{of_s['offset']}; the file changed in between, so encode both again"
            )
        yield Example(Sentence(of_s["tokens"], of_s["tags"]), stored=(s, t))
