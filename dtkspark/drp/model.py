"""A fitted DRP: everything between a sentence, tagged or raw, and its vector."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from dtkspark.algebra.run import non_finite_rows
from dtkspark.algebra.simd import aligned_floats
from dtkspark.algebra.table_sum import Floats
from dtkspark.drp.inventory import Inventory
from dtkspark.drp.linear.linear_map import TablePredictor
from dtkspark.drp.neural.predictor import NeuralPredictor
from dtkspark.drp.settings import Settings
from dtkspark.errors import RecordError
from dtkspark.messages.checks import check_whole
from dtkspark.syntax.batch import SentenceBatch
from dtkspark.syntax.sentence import Sentence
from dtkspark.syntax.tree import Tree
from dtkspark.text.pipeline import TextPipeline

Predictor = TablePredictor | NeuralPredictor
TOO_LARGE = "its vector is too large for float32; fit the model with a lower decay, max_height or normalize"
_FLOATS_A_BATCH = 2**22
# NLTK's tagger, among others, tags a bracket as itself.
_TAG_SPELLINGS = {"(": "-LRB-", ")": "-RRB-", "-LRB-": "(", "-RRB-": ")"}


@dataclass(frozen=True)
class Model:
    settings: Settings
    predictor: Predictor
    text: TextPipeline
    components: Floats
    """(dim, K) orthonormal columns, the strongest first."""
    training: dict[str, Any]
    """Counts, and how the rank and ridge were chosen or why the network's training stopped."""
    inventory: Inventory = field(default_factory=Inventory.empty)

    @property
    def tags(self) -> list[str]:
        return self.predictor.tags

    def reduced(self, components: int | None) -> Model:
        """The model that gives only the first ``components`` coordinates in the learned basis."""
        if components is None:
            return self
        check_whole("components", components, 1, self.components.shape[1])
        basis = np.ascontiguousarray(self.components[:, :components])
        return replace(self, predictor=self.predictor.reduced(basis), components=basis)

    def tagged(self, items: Sequence[Sentence | Tree | str]) -> SentenceBatch:
        """Each item as words and tags in the treebank's spelling. Raw text is tokenised and tagged."""
        tokens = [self.text.tokenize(item) for item in items if isinstance(item, str)]
        from_text = map(Sentence, tokens, self.text.tag(tokens) if tokens else [])
        return SentenceBatch(
            [next(from_text) if isinstance(item, str) else self._respelled(item) for item in items]
        )

    def predict(self, sentences: Sequence[Sentence]) -> tuple[Floats, Counter[str]]:
        """The vectors, and the count of each tag that training never saw."""
        vectors, unknown = self.predict_unchecked(sentences)
        if len(too_large := non_finite_rows(vectors)):
            raise RecordError(f'the sentence that starts "{_opening(sentences[too_large[0]])}": {TOO_LARGE}')
        return vectors, unknown

    def predict_unchecked(self, sentences: Sequence[Sentence]) -> tuple[Floats, Counter[str]]:
        """A vector that is too large is not finite."""
        out = aligned_floats(len(sentences), self.predictor.width)
        unknown = Counter[str]()
        size = _FLOATS_A_BATCH // max(self.predictor.floats_a_row, 1024)
        for start in range(0, len(sentences), size):
            # A slice would lose what a SentenceBatch has already worked out.
            batch = sentences[start : start + size] if len(sentences) > size else sentences
            rows = out[start : start + size]
            unseen = self.predictor.predict(batch, rows)
            if unseen.keys() & self._tag_spellings.keys():
                respell = self._tag_spellings.get
                batch = [Sentence(each.words, list(map(respell, each.tags, each.tags))) for each in batch]
                unseen = self.predictor.predict(batch, rows)
            unknown += unseen
        return out, unknown

    def _respelled(self, item: Sentence | Tree) -> Sentence:
        sentence = item if isinstance(item, Sentence) else Sentence.of(item)
        if self.settings.lexical or self.settings.recipe == "neural":
            sentence = Sentence(self.text.respell(sentence.words), sentence.tags)
        return sentence

    @cached_property
    def _tag_spellings(self) -> dict[str, str]:
        return {a: b for a, b in _TAG_SPELLINGS.items() if a not in self.tags and b in self.tags}


def _opening(sentence: Sentence) -> str:
    return " ".join(sentence.words[:8])[:60]
