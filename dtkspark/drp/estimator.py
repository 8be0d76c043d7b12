"""The public face of the parser."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dtkspark.algebra.devices import using_device
from dtkspark.drp.examples import BLOCK_ROWS, Example, LocalTreebank
from dtkspark.drp.fitting import check_can_train, mean_cosine, train
from dtkspark.drp.model import Model
from dtkspark.drp.neural.checkpoint import Checkpoint
from dtkspark.drp.saving import load_model, save_model
from dtkspark.drp.settings import Settings
from dtkspark.drp.tags import check_sentences, check_tags
from dtkspark.encoders.base import Encoder
from dtkspark.encoders.noise import warn_if_noisy
from dtkspark.encoders.scikit import Estimator
from dtkspark.errors import DtkError, RecordError
from dtkspark.io.batching import in_batches
from dtkspark.io.location import PathLike, locate
from dtkspark.io.readers.formats.tagged import SEPARATORS, sentence_parser
from dtkspark.messages.progress import showing_progress
from dtkspark.syntax.brackets import parse_tree
from dtkspark.syntax.items import as_sentence, as_tree, convert_all
from dtkspark.syntax.sentence import Sentence


@dataclass(eq=False)
class DRP(Settings, Estimator):
    """A Distributed Representation Parser: it predicts a sentence's distributed tree, with no parse.

    Args:
        recipe: "linear" (weighted ridge on n-gram counts), "paper" (``T·S⁺`` at rank k) or "neural"
            (a small network, which needs PyTorch).
        encoder: the kernel whose vectors are predicted: "tree", "subpath", "route" or "partial-tree".
        dim, decay, lexical, composition, normalize, seed: that encoder's. Words are dropped by default.
        max_height, include_leaves: those of "tree".
        node_decay, leaf_weight: those of "partial-tree".
        max_ngram: the longest tag n-gram, j. By default 4 for "linear" and 3 for "paper".
        input_dim: the length of the paper recipe's sentence vectors, if not ``dim``.
        rank: k. By default "paper" chooses it on dev, and "linear" keeps every direction.
        ridge: added to each eigenvalue. By default "linear" chooses it on dev, and "paper" uses 0.
        max_minutes, max_epochs: "neural" stops training at these, if dev has not stopped it sooner.
        device: "cpu", "cuda", or "auto" for a GPU if there is one. It is not stored with a model.

    Attributes:
        tree_encoder_: the encoder whose space the predictions are in.
        rank_, ridge_: the values in use, for the two linear recipes.
    """

    device: str = field(default="cpu", kw_only=True)

    def fit(
        self,
        trees: Iterable[Any],
        y: object = None,
        *,
        dev: Iterable[Any] | None = None,
        checkpoint: PathLike | None = None,
        progress: bool | None = None,
    ) -> DRP:
        """Learn from trees with tagged words. ``y`` is ignored; scikit-learn passes it.

        Args:
            dev: trees to tune on. Without them, a seeded share of ``trees`` is held out.
            checkpoint: a file in which "neural" saves its state as it trains, and from which it resumes.
            progress: whether to show progress on standard error. By default only "neural" does.
        """
        is_neural = self.recipe == "neural"
        if checkpoint is not None and not is_neural:
            raise DtkError(f"checkpoint applies to the neural recipe only; leave it out for {self.recipe}")
        with using_device(self.device), showing_progress(is_neural if progress is None else progress):
            check_can_train(self)
            treebank, dev_treebank = _treebank(trees), None if dev is None else _treebank(dev)
            warn_if_noisy(self._tree_encoder(), [example.tree for example in treebank.examples])
            file = None if checkpoint is None else Checkpoint(locate(checkpoint))
            self._model = train(Settings(**self._values()), treebank, dev_treebank, file)
        return self

    def transform(self, sentences: Iterable[Any], *, components: int | None = None) -> NDArray[np.float32]:
        """One vector for each raw string or list of (word, tag), as float32 of shape (n, dim).

        Of a tree, only the words and tags are read. ``components=K`` gives shape (n, K) in a basis
        learned by ``fit``.
        """
        model = self._reduced(components)
        items = convert_all(sentences, self._convert)
        tagged = [sentence for batch in in_batches(items, BLOCK_ROWS) for sentence in model.tagged(batch)]
        with using_device(self.device):
            vectors, unknown = model.predict(tagged)
        check_tags(unknown, unknown.total(), sum(len(sentence.tags) for sentence in tagged), model.tags)
        return vectors

    def score(self, trees: Iterable[Any], y: object = None) -> float:
        """The mean cosine between each tree's vector and the one predicted from its tagged words."""
        model, trees = self._fitted, convert_all(trees, as_tree)
        sentences = model.tagged(trees)
        check_sentences(sentences, model.tags)
        with using_device(self.device):
            cosine = mean_cosine(model.predictor, list(map(Example, sentences, trees)))
        if cosine is None:
            raise DtkError("no tree has a fragment to score; give trees with phrases")
        return cosine

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write a model folder, whole or not at all."""
        save_model(self._fitted, locate(path), overwrite)

    @classmethod
    def load(cls, path: PathLike, *, device: str = "cpu") -> DRP:
        """Open a folder written by ``save`` or by ``dtkspark fit``."""
        return cls._of(load_model(locate(path))[0], device)

    @classmethod
    def _of(cls, model: Model, device: str = "cpu") -> DRP:
        drp = cls(**model.settings._values(), device=device)
        drp._model = model
        return drp

    @property
    def tree_encoder_(self) -> Encoder[Any]:
        return self._fitted.settings._tree_encoder()

    @property
    def rank_(self) -> int:
        return int(self._of_regression("rank"))

    @property
    def ridge_(self) -> float:
        return float(self._of_regression("ridge"))

    @property
    def _fitted(self) -> Model:
        if "_model" not in vars(self):
            raise _NotFittedError("this DRP is not fitted; call fit, or DRP.load")
        return self._model

    @property
    def _width(self) -> int:
        return self._fitted.predictor.width

    def _of_regression(self, name: str) -> Any:
        if name not in self._fitted.training:
            raise AttributeError(f"the neural recipe has no {name}")
        return self._fitted.training[name]

    def _summary(self) -> dict[str, object]:
        model, training = self._fitted, self._fitted.training
        facts: dict[str, object] = {
            "Predicts": f"{model.settings.dim:,} numbers of the {model.settings.encoder} kernel",
            "Fitted on": f"{training['rows']:,} trees with {len(model.tags):,} tags",
        }
        if training["dev_cosine"] is not None:
            kind = "held-out" if training["held_out"] else "dev"
            facts["Mean cosine"] = f"{training['dev_cosine']:.3f} on {training['dev_rows']:,} {kind} trees"
        if "rank" in training:
            return facts | {"Rank and ridge": f"{training['rank']:,} and {training['ridge']:g}"}
        return facts | {"Training": f"{training['steps']:,} steps, stopped by {training['stopped_by']}"}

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
