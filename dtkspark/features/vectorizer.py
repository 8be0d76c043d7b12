"""Fragment counts as a scikit-learn transformer."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy.sparse import csr_matrix, vstack

from dtkspark.drp.estimator import DRP, resolve_model
from dtkspark.drp.model import Model
from dtkspark.drp.saving import open_shipped
from dtkspark.encoders.scikit import Estimator, not_fitted
from dtkspark.errors import as_argument
from dtkspark.features.counts import Counts, FragmentCounter, default_for
from dtkspark.features.vocabulary import DEFAULT_FEATURES, Limits, warn_if_foreign
from dtkspark.io.folders.count_folder import read_vocabulary
from dtkspark.io.location import PathLike
from dtkspark.pipeline.values import AUTO, Reading
from dtkspark.pretrained import FIRST


@dataclass(eq=False)
class FragmentVectorizer(Estimator):
    """Documents as sparse counts of named tree fragments. ``search`` takes each name.

    A document is raw text, a tree, or a list of sentences or trees. An empty one gives a row of zeros.

    Args:
        model: a neural ``DRP`` or its folder, which parses all but trees. By default, the English model.
        min_df: leave out fragments that are in fewer documents than this number, or this share.
        max_features: keep at most this many fragments, those that are in most documents.
        vocabulary: a folder that ``dtkspark count`` wrote, whose columns are used with no fitting.
        read_as: "text", "tagged" or "trees". By default a string is text unless it is beyond doubt word/TAG
            tokens or a bracketed tree.
        raw_labels: keep the wrappers, traces and function tags of trees that are given as strings.

    Attributes:
        cautions_: after ``fit``, a line if the vocabulary was cut, and one if its choice was approximate.

    >>> vectorizer = FragmentVectorizer(min_df=2).fit(["(NP (DT The) (NN dog))", "(NP (DT the) (NNS cats))"])
    >>> vectorizer.get_feature_names_out()[:3].tolist()
    ['(DT the)', '(NP (DT the) ...)', '(NP ... (DT the) ...)']
    """

    model: DRP | PathLike | None = None
    min_df: float = 1
    _: KW_ONLY
    max_features: int = DEFAULT_FEATURES
    vocabulary: PathLike | None = None
    read_as: str = AUTO
    raw_labels: bool = False

    def fit(self, documents: Iterable[Any], y: object = None) -> Self:
        """Choose the fragments. ``y`` is ignored; scikit-learn passes it."""
        self._fit(documents)
        return self

    def fit_transform(self, documents: Iterable[Any], y: object = None) -> csr_matrix:  # type: ignore[override]
        """``fit`` and ``transform``, with each document parsed once."""
        return self._matrix(self._fit(documents))

    def transform(self, documents: Iterable[Any]) -> csr_matrix:
        """A SciPy CSR matrix of int32, with a row for each document."""
        return self._matrix(self._count(documents))

    def get_feature_names_out(self, input_features: object = None) -> NDArray[np.object_]:
        """The fragment of each column, in alphabetical order."""
        return np.asarray(self._names.to_numpy(zero_copy_only=False))

    def _fit(self, documents: Iterable[Any]) -> Iterable[Counts]:
        limits = Limits(self.min_df, self.max_features)
        self._parser = parser_for(self.model, self.vocabulary)
        blocks = self._count(documents)
        if self.vocabulary is not None:
            self._model, self.cautions_ = read_vocabulary(self.vocabulary), list[str]()
            return blocks
        blocks = list(blocks)
        n_documents = sum(len(block.words) for block in blocks)
        choice = limits.choice(((block.names, block.frequencies) for block in blocks), n_documents)
        if not len(choice.names):
            raise limits.none_left(n_documents)
        self._model, self.cautions_ = choice.names, choice.cautions(as_argument)
        return blocks

    def _count(self, documents: Iterable[Any]) -> Iterable[Counts]:
        step = FragmentCounter(opened(vars(self).get("_parser") or parser_for(self.model, self.vocabulary)))
        items = Reading(step.labels, self.read_as, self.raw_labels).documents(documents)
        return (batch.result.values for batch in step.over(items, splits=True))

    def _matrix(self, blocks: Iterable[Counts]) -> csr_matrix:
        names = self._names
        rows = [csr_matrix((0, len(names)), dtype=np.int32)]
        for block in blocks:
            if len(rows) == 1:
                warn_if_foreign(names, block.names)
            rows.append(block.numbered(names))
        return vstack(rows, format="csr")

    @property
    def _names(self) -> pa.Array:
        if "_model" in vars(self):
            return self._model
        if self.vocabulary is None:
            raise not_fitted("this FragmentVectorizer is not fitted; call fit or fit_transform first")
        return read_vocabulary(self.vocabulary)

    def _summary(self) -> dict[str, object]:
        return {"Fragments": f"{len(self._names):,}"}

    def __getstate__(self) -> dict[str, Any]:
        """With a ``vocabulary`` it needs no ``fit``, and its pickle must not need the folders either."""
        if self.vocabulary is None or "_model" in vars(self):
            return vars(self)
        return vars(self) | {"_model": self._names, "_parser": parser_for(self.model, self.vocabulary)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        """The first release took trees as given, and did not record that its model was the English one."""
        if "raw_labels" not in state:
            is_fitted_on_default = "_model" in state and state["model"] is None
            state |= {"raw_labels": True, "_parser": FIRST if is_fitted_on_default else None}
        vars(self).update(state)

    def __sklearn_is_fitted__(self) -> bool:
        return "_model" in vars(self) or self.vocabulary is not None

    def __sklearn_clone__(self) -> Self:
        """scikit-learn would clone the model too, and so make it forget its fit."""
        return type(self)(**self.get_params())


def parser_for(model: DRP | PathLike | None, vocabulary: PathLike | None) -> Model | str:
    """The model to count with. A shipped one is given by its name, so that a pickle need not hold it."""
    return resolve_model(model) if model is not None else default_for(vocabulary)


def opened(parser: Model | str) -> Model:
    return open_shipped(parser)[0] if isinstance(parser, str) else parser
