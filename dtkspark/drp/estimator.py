"""The public face of the parser."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dtkspark.batching import in_batches
from dtkspark.corpus.brackets import parse_tree
from dtkspark.corpus.formats.tagged import SEPARATORS, sentence_parser
from dtkspark.corpus.records import Sentence
from dtkspark.drp.examples import BLOCK_ROWS, Example, LocalTreebank
from dtkspark.drp.files import load_model, save_model
from dtkspark.drp.model import Model
from dtkspark.drp.settings import Settings
from dtkspark.drp.tags import check_tags
from dtkspark.drp.training import train
from dtkspark.encoders.base import Encoder
from dtkspark.encoders.inputs import as_sentence, as_tree, convert_all
from dtkspark.encoders.noise import warn_if_noisy
from dtkspark.errors import DtkError, RecordError
from dtkspark.storage.location import PathLike, locate


@dataclass(eq=False)
class DRP(Settings):
    """A Distributed Representation Parser: it predicts a sentence's distributed tree, with no parse.

    Args:
        recipe: "linear" (weighted ridge on n-gram counts) or "paper" (``T·S⁺`` at rank k).
        encoder: the kernel whose vectors are predicted: "tree", "subpath", "route" or "partial-tree".
        dim, decay, lexical, composition, normalize, seed: that encoder's. Words are dropped by default.
        max_height, include_leaves: those of "tree".
        node_decay, leaf_weight: those of "partial-tree".
        max_ngram: the longest tag n-gram, j. By default 4 for "linear" and 3 for "paper".
        input_dim: the length of the paper recipe's sentence vectors, if not ``dim``.
        rank: k. By default "paper" chooses it on dev, and "linear" keeps every direction.
        ridge: added to each eigenvalue. By default "linear" chooses it on dev, and "paper" uses 0.

    Attributes:
        tree_encoder_: the encoder whose space the predictions are in.
        rank_, ridge_: the values in use.
    """

    def fit(self, trees: Iterable[Any], *, dev: Iterable[Any] | None = None) -> DRP:
        """Learn from trees with tagged words. Without ``dev``, a seeded share of them is held out."""
        self._check()
        treebank = _treebank(trees)
        warn_if_noisy(self._tree_encoder(), [example.tree for example in treebank.examples])
        self._model = train(Settings(**self._values()), treebank, None if dev is None else _treebank(dev))
        return self

    def transform(self, sentences: Iterable[Any], *, components: int | None = None) -> NDArray[np.float32]:
        """One vector for each raw string or list of (word, tag), as float32 of shape (n, dim).

        ``components=K`` gives shape (n, K) in a basis learned by ``fit``.
        """
        model = self._reduced(components)
        items = convert_all(sentences, self._convert)
        tagged = [sentence for batch in in_batches(items, BLOCK_ROWS) for sentence in model.tagged(batch)]
        vectors, unknown = model.predict(tagged)
        check_tags(unknown, unknown.total(), sum(len(sentence.tags) for sentence in tagged), model.tags)
        return vectors

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write a model folder, whole or not at all."""
        save_model(self._fitted, locate(path), overwrite)

    @classmethod
    def load(cls, path: PathLike) -> DRP:
        """Open a folder written by ``save`` or by ``dtkspark fit``."""
        model, _ = load_model(locate(path))
        drp = cls(**model.settings._values())
        drp._model = model
        return drp

    @property
    def tree_encoder_(self) -> Encoder[Any]:
        return self._fitted.settings._tree_encoder()

    @property
    def rank_(self) -> int:
        return int(self._fitted.training["rank"])

    @property
    def ridge_(self) -> float:
        return float(self._fitted.training["ridge"])

    @property
    def _fitted(self) -> Model:
        if "_model" not in vars(self):
            raise _NotFittedError("this DRP is not fitted; call fit, or DRP.load")
        return self._model

    def _reduced(self, components: int | None) -> Model:
        """Folding the basis into the table takes a second, so the last result is kept."""
        source, count, model = vars(self).get("_last_reduced", (None, None, None))
        if source is not self._fitted or count != components:
            model = self._fitted.reduced(components)
            self._last_reduced = self._fitted, components, model
        return model

    def _convert(self, item: Any) -> Sentence | str:
        if not isinstance(item, str):
            return as_sentence(item)
        # A tree or a word/TAG line, known by the model's own tags, would be misread as prose.
        for pairs in _readings(item):
            known = [tag in self._model.tags for _, tag in pairs]
            pairs = [
                pair for pair, is_known in zip(pairs, known, strict=True) if is_known or pair[1] != "-NONE-"
            ]
            # Prose has no run of three well-formed tokens, so those count as tagged whatever their tags.
            if any(known) or len({tag for _, tag in pairs if tag.isupper()}) > 2:
                return as_sentence(pairs)
        return item


def _readings(text: str) -> Iterator[list[Any]]:
    """The tagged words of a string, in each format that it is well-formed in."""
    if text.lstrip().startswith("("):
        with suppress(RecordError):
            yield parse_tree(text).pos()
    last_token = text.rstrip().rpartition(" ")[2]
    for separator in SEPARATORS:
        if separator in last_token:
            with suppress(RecordError):
                yield sentence_parser(separator)(text).pairs()


class _NotFittedError(DtkError, AttributeError):
    """An AttributeError too, so that ``hasattr(drp, "tree_encoder_")`` tells whether it is fitted."""


def _treebank(trees: Iterable[Any]) -> LocalTreebank:
    return LocalTreebank([Example.of(tree) for tree in convert_all(trees, as_tree)])
