"""Raw text to tagged sentences, with everything learned from one treebank."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from dtkspark.errors import DtkError
from dtkspark.syntax.sentence import Sentence
from dtkspark.text.joining import Joining
from dtkspark.text.sentences import SentenceSplitter
from dtkspark.text.tagger import Tagger
from dtkspark.text.tokenizer import Conventions, Tokenizer

FORMAT_VERSION = 1
"""Goes up with any change to the stored parts or to the tagger's features."""


@dataclass(eq=False, repr=False)
class TextPipeline:
    """A sentence splitter, a tokeniser and a tagger that agree with a treebank."""

    splitter: SentenceSplitter
    tokenizer: Tokenizer
    tagger: Tagger | None
    """None beside a predictor that tags for itself."""

    @classmethod
    def train(cls, sentences: Sequence[Sentence], seed: int, with_tagger: bool = True) -> TextPipeline:
        """The same sentences in the same order give the same pipeline on every machine."""
        words = [sentence.words for sentence in sentences]
        if not any(words):
            raise DtkError("cannot train a tagger: the treebank has no words")
        tokenizer = Tokenizer(Conventions.learn(words))
        return cls(
            SentenceSplitter.learn(words), tokenizer, Tagger.train(sentences, seed) if with_tagger else None
        )

    def split_sentences(self, document: str) -> list[str]:
        """The document's sentences, each on one line."""
        return self.splitter.split(document)

    def tokenize(self, text: str) -> list[str]:
        """The tokens of one sentence. Blank text has none."""
        return self.tokenizer.tokenize(text)

    def respell(self, words: list[str]) -> list[str]:
        """Tokens from another tokeniser, with brackets and quotes as the treebank spells them."""
        return self.tokenizer.respell(words)

    def tag(self, sentences: Sequence[list[str]]) -> list[list[str]]:
        """The tags of each sentence. They do not depend on the rest of the batch."""
        assert self.tagger
        return self.tagger.tag(sentences)

    def to_parts(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        """Settings that JSON can hold, and plain arrays."""
        conventions, tagger = self.tokenizer.conventions, self.tagger
        meta = {
            "version": FORMAT_VERSION,
            "abbreviations": self.splitter.abbreviations,
            "starters": self.splitter.starters,
            "spellings": conventions.spellings,
            "replacements": conventions.replacements,
            "escapes": conventions.escapes,
            "joining_habits": conventions.joining.habits,
            "joining_exceptions": sorted(conventions.joining.exceptions),
            "final_abbreviations": sorted(conventions.final_abbreviations),
            "everyday_tokens": conventions.everyday,
            "tags": tagger.tags if tagger else None,
        }
        return meta, tagger.arrays() if tagger else {}

    @classmethod
    def from_parts(cls, meta: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> TextPipeline:
        """The inverse of ``to_parts``. Raises ValueError for parts that are missing or malformed."""
        if not isinstance(meta, Mapping) or meta.get("version") != FORMAT_VERSION:
            raise ValueError(f"the text pipeline is not in format {FORMAT_VERSION}")
        replacements = _table(meta, "replacements", str)
        if any(len(character) != 1 for character in replacements):
            raise ValueError("the text pipeline's replacements should be of single characters")
        everyday = meta.get("everyday_tokens", False)  # the first release has no such rules
        if not isinstance(everyday, bool):
            raise ValueError("the text pipeline's everyday_tokens should be true or false")
        conventions = Conventions(
            _table(meta, "spellings", str),
            replacements,
            _strings(meta, "escapes"),
            Joining(_table(meta, "joining_habits", bool), set(_strings(meta, "joining_exceptions"))),
            set(_strings(meta, "final_abbreviations")),
            everyday,
        )
        tables = (_array(arrays, name) for name in ("keys", "weights", "transitions"))
        has_tagger = meta.get("tags", []) is not None or bool(arrays)
        return cls(
            SentenceSplitter(_strings(meta, "abbreviations"), _strings(meta, "starters")),
            Tokenizer(conventions),
            Tagger(_strings(meta, "tags"), *tables) if has_tagger else None,
        )


def _strings(meta: Mapping[str, Any], name: str) -> list[str]:
    value = meta.get(name)
    if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
        raise ValueError(f"the text pipeline's {name} should be a list of strings")
    return value


def _table(meta: Mapping[str, Any], name: str, kind: type) -> dict[str, Any]:
    value = meta.get(name)
    if not isinstance(value, dict) or not all(isinstance(item, kind) for item in value.values()):
        raise ValueError(f"the text pipeline's {name} should map strings to {kind.__name__}")
    return value


def _array(arrays: Mapping[str, np.ndarray], name: str) -> np.ndarray:
    value = arrays.get(name)
    if not isinstance(value, np.ndarray):
        raise ValueError(f"the text pipeline lacks the array {name}")
    return value
