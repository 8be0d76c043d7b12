"""The space in which rows are clustered, and the centres in it, which can be stored for new rows."""

from __future__ import annotations

import io
import zipfile
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import linalg
from scipy.sparse import csr_matrix

from dtkspark.analysis.clusters.kmeans import Floats, units
from dtkspark.io.folders.checksums import damaged
from dtkspark.io.location import Location
from dtkspark.pipeline.groups import Ints

MAX_FRAGMENTS = 100_000
_FEWEST_ROWS = 3
_RARITY = 1.5  # the power of the inverse document frequency
_SPARE_DIRECTIONS = 24
_PASSES = 6
_NEGLIGIBLE = 1e-3
# As if so many more rows, of everyday lengths, showed no trend. A few sentences then keep their differences.
_ROWS_OF_DOUBT = 40
_SIGNS_OF_DAMAGE = zipfile.BadZipFile, ValueError, KeyError, EOFError, NotImplementedError, FileNotFoundError


@dataclass(frozen=True, eq=False)
class Embedding:
    """Counts become tf-idf rows, less their mean, in a few directions. Vectors keep their own."""

    weights: Floats | None = None
    basis: Floats | None = None
    mean: Floats | None = None
    lengths: Floats | None = None
    """If length is controlled: the least, the mean and the greatest log length, and the variance."""
    trend: Floats | None = None
    """How a direction changes with its log length, and with the square of that."""

    def directions(self, matrix: Any) -> Floats:
        """Rows of length 1. An empty row stays zero."""
        if self.weights is None:
            return units(matrix)
        rows = _weighted(matrix, self.weights)
        return units((rows @ self.basis - self.mean) * (np.diff(rows.indptr) > 0)[:, None])

    def points(self, directions: Floats, words: Ints) -> Floats:
        """The same, less what their lengths lead one to expect."""
        if self.lengths is None or self.trend is None:
            return directions
        return units(
            directions - (_powers(words, self.lengths) * np.any(directions, 1, keepdims=True)) @ self.trend
        )

    def controlling_length(self, directions: Floats, words: Ints) -> Embedding:
        is_known = (words > 0) & directions.any(axis=1)
        if len(np.unique(words[is_known])) < 2:
            return self
        logs, rows = np.log(words[is_known]), directions[is_known]
        lengths = np.array([logs.min(), logs.mean(), logs.max(), logs.var()], np.float32)
        powers = _powers(words[is_known], lengths)
        products = powers.T @ powers + _ROWS_OF_DOUBT * np.eye(2, dtype=np.float32) / 2
        return replace(self, lengths=lengths, trend=linalg.solve(products, powers.T @ rows))


def _powers(words: Ints, lengths: Floats) -> Floats:
    """The log length and its square, each less its mean. A row with no text is taken to be average."""
    least, mean, greatest, variance = lengths
    logs = np.clip(np.log(np.maximum(words, 1)), least, greatest) - mean
    return (np.column_stack([logs, logs**2 - variance]) * (words > 0)[:, None]).astype(np.float32)


def common_fragments(counts: csr_matrix, names: pa.Array) -> tuple[Ints, int]:
    """The columns to cluster by, in the order of their names, and how many more were common enough."""
    frequencies = np.bincount(counts.indices, minlength=counts.shape[1])
    common = np.flatnonzero(frequencies >= min(_FEWEST_ROWS, max(counts.shape[0] // 5, 1)))
    common = common[pc.array_sort_indices(names.take(common)).to_numpy()]
    kept = np.sort(np.argsort(-frequencies[common], kind="stable")[:MAX_FRAGMENTS])
    return common[kept], len(common) - len(kept)


def embedding_of_counts(counts: csr_matrix, width: int, rng: np.random.Generator) -> Embedding:
    """With the leading principal components of these rows, by subspace iteration. None may be empty."""
    frequencies = np.bincount(counts.indices, minlength=counts.shape[1])
    weights = ((1 + np.log((1 + counts.shape[0]) / (1 + frequencies))) ** _RARITY).astype(np.float32)
    rows = _weighted(counts, weights)
    scores = rng.standard_normal((rows.shape[0], min(width + _SPARE_DIRECTIONS, *rows.shape)), np.float32)
    for _ in range(_PASSES):
        scores = rows @ (rows.T @ (scores - scores.mean(axis=0)))
        scores = linalg.qr(scores - scores.mean(axis=0), mode="economic")[0]
    basis, sizes, _ = linalg.svd(rows.T @ (scores - scores.mean(axis=0)), full_matrices=False)
    basis = np.ascontiguousarray(basis[:, :width] * (sizes[:width] > _NEGLIGIBLE))
    return Embedding(weights, basis, (rows @ basis).mean(axis=0))


def _weighted(counts: csr_matrix, weights: Floats) -> csr_matrix:
    values = (1 + np.log(counts.data.astype(np.float32))) * weights[counts.indices]
    owners = np.arange(counts.shape[0]).repeat(np.diff(counts.indptr))
    values /= np.sqrt(np.bincount(owners, values**2))[owners].astype(np.float32)
    return csr_matrix((values, counts.indices, counts.indptr), counts.shape)


@dataclass(frozen=True, eq=False)
class Centres:
    """All that it takes to assign a row."""

    centres: Floats
    embedding: Embedding
    fragments: pa.Array | None = None
    """For counts, those of the embedding's columns."""

    @property
    def k(self) -> int:
        return len(self.centres)

    @property
    def width(self) -> int:
        return self.centres.shape[1]

    def to_bytes(self) -> bytes:
        """A zip file of arrays, each with a checksum. Nothing is pickled."""
        arrays: dict[str, Any] = {"centres": self.centres} | {
            name: each for name, each in vars(self.embedding).items() if each is not None
        }
        if self.fragments is not None:
            arrays["fragments"] = np.frombuffer("\n".join(self.fragments.to_pylist()).encode(), np.uint8)
        np.savez(stream := io.BytesIO(), **arrays)
        return stream.getvalue()

    @classmethod
    def read(cls, file: Location) -> Centres:
        try:
            arrays = dict(np.load(io.BytesIO(file.read_bytes()), allow_pickle=False))
            centres = arrays["centres"]
            text = arrays["fragments"].tobytes().decode() if "fragments" in arrays else None
        except _SIGNS_OF_DAMAGE as error:
            raise damaged(file, error) from None
        embedding = Embedding(*(arrays.get(each.name) for each in fields(Embedding)))
        return cls(centres, embedding, None if text is None else pa.array(text.split("\n")))
