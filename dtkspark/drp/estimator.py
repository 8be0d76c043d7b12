"""The public face of the parser."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dtkspark.algebra.devices import using_device
from dtkspark.drp.contract import Checkpoint
from dtkspark.drp.cosine import mean_cosine
from dtkspark.drp.examples import Example, LocalTreebank
from dtkspark.drp.fitting import check_can_train, train
from dtkspark.drp.model import Model
from dtkspark.drp.recipes import RECIPES, checked_recipe, describe_training, misplaced
from dtkspark.drp.saving import open_model, open_shipped, save_model
from dtkspark.drp.settings import Settings
from dtkspark.drp.steps import DocumentVectors, means_of
from dtkspark.drp.tags import check_sentences
from dtkspark.encoders.base import Encoder
from dtkspark.encoders.kernels.subset_tree import TreeEncoder
from dtkspark.encoders.noise import warn_if_noisy
from dtkspark.encoders.scikit import Estimator, not_fitted
from dtkspark.errors import DtkError, DtkWarning
from dtkspark.garbage import not_collecting
from dtkspark.io.location import PathLike, locate
from dtkspark.messages.checks import check_choice
from dtkspark.messages.progress import showing_progress
from dtkspark.pipeline.values import AUTO, are_documents
from dtkspark.pretrained import DEFAULT
from dtkspark.syntax.items import as_tree, convert_all
from dtkspark.syntax.sentence import Sentence
from dtkspark.syntax.tree import Tree
from dtkspark.text.documents import Token


@dataclass(eq=False)
class DRP(Settings, Estimator):
    """A Distributed Representation Parser: it predicts a sentence's distributed tree from its words.

    ``DRP.pretrained()`` is ready to use. These arguments are for fitting your own.

    Args:
        recipe: "linear" (weighted ridge on n-gram counts), "paper" (``T·S⁺`` at rank k) or "neural"
            (a small network, which needs PyTorch to train).
        encoder: the kernel whose vectors are predicted: "tree", "subpath", "route" or "partial-tree".
        dim, decay, lexical, composition, normalize, seed: that encoder's. Words are dropped by default.
            "neural" also takes ``lexical="function"``, which keeps function words and punctuation.
        max_height, include_leaves: those of "tree".
        node_decay, leaf_weight: those of "partial-tree".
        max_ngram: the longest tag n-gram, j. By default 4 for "linear" and 3 for "paper".
        input_dim: the length of the paper recipe's sentence vectors, if not ``dim``.
        rank: k. By default "paper" chooses it on dev, and "linear" keeps every direction.
        ridge: added to each eigenvalue. By default "linear" chooses it on dev, and "paper" uses 0.
        max_minutes, max_epochs: "neural" stops training at these, if dev has not stopped it sooner.
        device: "cpu", "cuda", or "auto" for the one known to be fastest. It is not stored with a model.

    Attributes:
        model_: all that was fitted, as the package's own steps use it.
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
        settings = Settings.of(self)
        is_gradual = checked_recipe(settings).is_gradual
        if checkpoint is not None and not is_gradual:
            raise misplaced("checkpoint", [name for name in RECIPES if RECIPES[name].is_gradual], self.recipe)
        with using_device(self.device), showing_progress(is_gradual if progress is None else progress):
            check_can_train(settings)
            treebank, dev_treebank = _treebank(trees), None if dev is None else _treebank(dev)
            warn_if_noisy(self.encoder, self, [example.tree for example in treebank.examples])
            file = None if checkpoint is None else Checkpoint(locate(checkpoint))
            self._model = train(Settings(**settings.values()), treebank, dev_treebank, file)
        return self

    def transform(
        self, sentences: Iterable[Any], *, components: int | None = None, read_as: str = AUTO
    ) -> NDArray[np.float32]:
        """One vector for each raw string, list of words or list of (word, tag), as float32 of shape (n, dim).

        Of a tree, only the words and tags are read. An empty or missing sentence gives zeros.

        Args:
            components: K gives shape (n, K), in a basis learned by ``fit``.
            read_as: "text", "tagged" or "trees". By default a string is text unless it is beyond doubt
                word/TAG tokens or a bracketed tree.
        """
        model, items = self._reduced(components), self._read(sentences, read_as)
        with using_device(self.device):
            vectors, tally = model.vectors(items)
        model.review(tally)
        return vectors

    def transform_documents(
        self, documents: Iterable[Any], *, components: int | None = None, read_as: str = AUTO
    ) -> NDArray[np.float32]:
        """The mean of each document's unit sentence vectors, as float32 of shape (n, dim).

        A document is a string, or a list of what ``transform`` takes. An empty one gives zeros.
        """
        step, items = (
            DocumentVectors(self._reduced(components)),
            self.model_.reading(read_as).documents(documents),
        )
        with using_device(self.device):
            means = [means_of(batch.result) for batch in step.over(items, splits=True)]
        return np.vstack([np.zeros((0, step.width), np.float32), *means])

    def split(self, document: str) -> list[str]:
        """The sentences of a document, each on one line."""
        if not isinstance(document, str):
            raise DtkError(f"split takes one document as a string, not {type(document).__name__}")
        return self.model_.split(document)

    def tokenize(self, document: str) -> list[list[Token]]:
        """The sentences of a document, each as a list of (word, start, end).

        The word is spelled as ``tag`` spells it, and ``document[start:end]`` is how the document has it.
        """
        if not isinstance(document, str):
            raise DtkError(f"tokenize takes one document as a string, not {type(document).__name__}")
        return self.model_.text.tokenize_documents([document]).token_lists()

    def tag(self, sentences: Iterable[Any], *, read_as: str = AUTO) -> list[list[tuple[str, str]]]:
        """Each sentence as a list of (word, tag). It takes what ``transform`` takes.

        Words that are given stay as they are. Those of raw text are spelled as in a tree: "(" is "-LRB-".
        """
        items = self._read(sentences, read_as)
        with using_device(self.device):
            tagged = self.model_.tag(items)
        sentences = (self.model_.spoken(item) if isinstance(item, Tree) else item for item in items)
        given = (item.words if isinstance(item, Sentence) else item for item in sentences)
        return [
            list(zip(found.words if isinstance(words, str) else words, found.tags, strict=True))
            for words, found in zip(given, tagged, strict=True)
        ]

    def parse(self, sentences: Iterable[Any], *, read_as: str = AUTO) -> list[Tree]:
        """The likeliest tree of each sentence, from a neural model. It takes what ``transform`` takes."""
        with using_device(self.device), not_collecting():
            return self.model_.parse(self._read(sentences, read_as))

    def score(self, trees: Iterable[Any], y: object = None) -> float:
        """The mean cosine between each tree's vector and the one predicted from its tagged words."""
        model, trees = self.model_, convert_all(trees, as_tree)
        sentences = model.tagged(trees)
        check_sentences(sentences, model.tags)
        with using_device(self.device):
            cosine = mean_cosine(model.predictor, list(map(Example, sentences, trees)))
        if cosine is None:
            raise DtkError("no tree has a fragment to score; give trees with phrases")
        return cosine

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write a model folder, whole or not at all."""
        save_model(self.model_, locate(path), overwrite)

    @classmethod
    def load(cls, path: PathLike, *, device: str = "cpu") -> DRP:
        """Open a folder written by ``save`` or by ``dtkspark fit``."""
        locate(path)  # which refuses None, where open_model would take the default
        return drp_of(open_model(path)[0], device, cls)

    @classmethod
    def pretrained(cls, name: str = DEFAULT, *, device: str = "cpu", **settings: Any) -> DRP:
        """A model that comes with the package. ``settings`` are any of ``TreeEncoder``'s, such as ``dim``."""
        for setting in settings:
            check_choice("a setting of pretrained", setting, [each.name for each in fields(TreeEncoder)])
        return drp_of(open_shipped(name, **settings)[0], device, cls)

    @property
    def tree_encoder_(self) -> Encoder[Any]:
        return self.model_.settings.tree_encoder()

    @property
    def rank_(self) -> int:
        return int(self._of_regression("rank"))

    @property
    def ridge_(self) -> float:
        return float(self._of_regression("ridge"))

    @property
    def model_(self) -> Model:
        if "_model" not in vars(self):
            raise not_fitted("this DRP is not fitted; call fit, or DRP.load")
        return self._model

    @property
    def _width(self) -> int:
        return self.model_.width

    def _of_regression(self, name: str) -> Any:
        if name not in self.model_.training:
            raise AttributeError(f"the {self.model_.settings.recipe} recipe has no {name}")
        return self.model_.training[name]

    def _summary(self) -> dict[str, object]:
        model = self.model_
        return {
            "Predicts": f"{model.settings.dim:,} numbers of the {model.settings.encoder} kernel",
            "Fitted on": f"{model.training['rows']:,} trees with {len(model.tags):,} tags",
            "Training": describe_training(model.settings.recipe, model.training),
        }

    def _read(self, sentences: Iterable[Any], read_as: str) -> list[Any]:
        items = self.model_.reading(read_as).sentences(sentences)
        if are_documents(items, self.model_.split):
            message = (
                "most items hold several sentences, but each is read as one; "
                "cut them up with split, or give each document a vector with transform_documents"
            )
            warnings.warn(message, DtkWarning, stacklevel=3)
        return items

    def _reduced(self, components: int | None) -> Model:
        """Folding the basis into the table takes a second, so the last result is kept."""
        source, count, model = vars(self).get("_last_reduced", (None, None, None))
        if source is not self.model_ or count != components:
            model = self.model_.reduced(components)
            self._last_reduced = self.model_, components, model
        return model


def resolve_model(model: DRP | PathLike | None) -> Model:
    """The ``model`` argument of a public function."""
    if not isinstance(model, DRP | str | os.PathLike | None):
        raise DtkError(f"model must be a DRP or a model folder, not {type(model).__name__}")
    return model.model_ if isinstance(model, DRP) else open_model(model)[0]


def drp_of(model: Model, device: str = "cpu", kind: type[DRP] = DRP) -> DRP:
    drp = kind(**model.settings.values(), device=device)
    drp._model = model
    return drp


def _treebank(trees: Iterable[Any]) -> LocalTreebank:
    return LocalTreebank([Example.of(tree) for tree in convert_all(trees, as_tree)])
