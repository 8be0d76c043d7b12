"""Raw text to tagged sentences, with everything learned from one treebank."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from dtkspark.caching import cached_property
from dtkspark.errors import DtkError
from dtkspark.syntax.sentence import Sentence
from dtkspark.text import parts
from dtkspark.text.batches import BatchTokenizer
from dtkspark.text.documents import Documents
from dtkspark.text.joining import Joining
from dtkspark.text.learned import saving
from dtkspark.text.learned.lessons import Lesson
from dtkspark.text.learned.splitter import LearnedSplitter
from dtkspark.text.learned.tokenizer import LearnedTokenizer
from dtkspark.text.sentences import SentenceSplitter
from dtkspark.text.tagger import Tagger
from dtkspark.text.tokenizer import Conventions, Tokenizer
from dtkspark.text.tokens import Tokens

FORMAT_VERSION = 1
"""Goes up with any change to the stored parts or to the tagger's features."""
LEARNED_VERSION = 2
"""That of a pipeline from a dependency treebank."""


@dataclass(eq=False, repr=False)
class TextPipeline:
    """A sentence splitter, a tokeniser and a tagger that agree with a treebank."""

    splitter: SentenceSplitter | LearnedSplitter
    tokenizer: Tokenizer | LearnedTokenizer
    tagger: Tagger | None
    """None beside a predictor that tags for itself."""

    def __reduce__(self) -> tuple[Any, ...]:
        return TextPipeline, (self.splitter, self.tokenizer, self.tagger)  # without the batches' tables

    @classmethod
    def train(
        cls,
        sentences: Sequence[Sentence],
        seed: int,
        with_tagger: bool = True,
        lessons: Sequence[Lesson] = (),
    ) -> TextPipeline:
        """With ``lessons``, tokens and sentence ends are learned from them. Otherwise English rules apply.

        The same sentences in the same order give the same pipeline.
        """
        words = [sentence.words for sentence in sentences]
        if not any(words):
            raise DtkError("cannot train a tagger: the treebank has no words")
        tagger = Tagger.train(sentences, seed) if with_tagger else None
        if lessons:
            return cls(LearnedSplitter.learn(lessons), LearnedTokenizer.learn(lessons), tagger)
        return cls(SentenceSplitter.learn(words), Tokenizer(Conventions.learn(words)), tagger)

    def split_sentences(self, document: str) -> list[str]:
        """The document's sentences, each on one line."""
        return self.splitter.split(document)

    def tokenize(self, text: str) -> list[str]:
        """The tokens of one sentence. Blank text has none."""
        return self.tokenizer.tokenize(text)

    def tokenize_batch(self, texts: Sequence[str], places: bool = False) -> Tokens:
        """``tokenize`` of each, as flat arrays. With ``places``, also where each token is in its text."""
        if isinstance(self.tokenizer, LearnedTokenizer):
            return self.tokenizer.tokenize_batch(texts, places)
        return self._batch_tokenizer.tokenize(texts, places)

    def tokenize_documents(self, documents: Sequence[str]) -> Documents:
        """The sentences and tokens of each document, with their places in it."""
        return Documents.read(documents, self.splitter, lambda texts: self.tokenize_batch(texts, places=True))

    @cached_property
    def _batch_tokenizer(self) -> BatchTokenizer:
        assert isinstance(self.tokenizer, Tokenizer)
        return BatchTokenizer(self.tokenizer)

    def respell(self, words: list[str]) -> list[str]:
        """Tokens from another tokeniser, with brackets and quotes as a constituency treebank spells them."""
        return self.tokenizer.respell(words)

    def tag(self, sentences: Sequence[list[str]]) -> list[list[str]]:
        """The tags of each sentence. They do not depend on the rest of the batch."""
        assert self.tagger
        return self.tagger.tag(sentences)

    def to_parts(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        """Settings that JSON can hold, and plain arrays."""
        splitter, tokenizer, tagger = self.splitter, self.tokenizer, self.tagger
        if isinstance(splitter, LearnedSplitter) and isinstance(tokenizer, LearnedTokenizer):
            version, (meta, arrays) = LEARNED_VERSION, saving.to_parts(splitter, tokenizer)
        else:
            assert isinstance(splitter, SentenceSplitter) and isinstance(tokenizer, Tokenizer)
            version, meta, arrays = FORMAT_VERSION, _rules_to_parts(splitter, tokenizer.conventions), {}
        meta = {"version": version, **meta, "tags": tagger.tags if tagger else None}
        return meta, arrays | (tagger.arrays() if tagger else {})

    @classmethod
    def from_parts(cls, meta: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> TextPipeline:
        """The inverse of ``to_parts``. Raises ValueError for parts that are missing or malformed."""
        if not isinstance(meta, Mapping) or meta.get("version") not in (FORMAT_VERSION, LEARNED_VERSION):
            raise ValueError(f"the text pipeline is not in format {FORMAT_VERSION} or {LEARNED_VERSION}")
        is_learned = meta["version"] == LEARNED_VERSION
        splitter, tokenizer = saving.from_parts(meta, arrays) if is_learned else _rules_from_parts(meta)
        if meta.get("tags", []) is None and all(name.startswith(saving.ARRAY_PREFIX) for name in arrays):
            return cls(splitter, tokenizer, None)
        tables = (parts.array(arrays, name) for name in ("keys", "weights", "transitions"))
        return cls(splitter, tokenizer, Tagger(parts.strings(meta, "tags"), *tables))


def _rules_to_parts(splitter: SentenceSplitter, conventions: Conventions) -> dict[str, Any]:
    return {
        "abbreviations": splitter.abbreviations,
        "starters": splitter.starters,
        "spellings": conventions.spellings,
        "replacements": conventions.replacements,
        "escapes": conventions.escapes,
        "joining_habits": conventions.joining.habits,
        "joining_exceptions": sorted(conventions.joining.exceptions),
        "final_abbreviations": sorted(conventions.final_abbreviations),
        "everyday_tokens": conventions.everyday,
    }


def _rules_from_parts(meta: Mapping[str, Any]) -> tuple[SentenceSplitter, Tokenizer]:
    everyday = meta.get("everyday_tokens", False)  # the first release has no such rules
    if not isinstance(everyday, bool):
        raise ValueError("the text pipeline's everyday_tokens should be true or false")
    conventions = Conventions(
        parts.table(meta, "spellings", str),
        parts.replacements(meta),
        parts.strings(meta, "escapes"),
        Joining(parts.table(meta, "joining_habits", bool), set(parts.strings(meta, "joining_exceptions"))),
        set(parts.strings(meta, "final_abbreviations")),
        everyday,
    )
    splitter = SentenceSplitter(parts.strings(meta, "abbreviations"), parts.strings(meta, "starters"))
    return splitter, Tokenizer(conventions)
