"""The baseline tagger, and the measure on which taggers are compared."""

from __future__ import annotations

import random
from collections.abc import Callable, Sequence
from typing import Any

from dtkspark.syntax.sentence import Sentence


def train_nltk_tagger(sentences: Sequence[Sentence]) -> Any:
    """NLTK's PerceptronTagger, trained with its default five iterations. This takes minutes."""
    from nltk.tag.perceptron import PerceptronTagger

    tagger = PerceptronTagger(load=False)
    state = random.getstate()
    random.seed(0)  # NLTK shuffles with the global generator
    try:
        tagger.train([sentence.pairs() for sentence in sentences])
    finally:
        random.setstate(state)
    return tagger


def tagging_accuracy(
    tag_function: Callable[[list[list[str]]], Sequence[Sequence[Any]]], sentences: Sequence[Sentence]
) -> float:
    """The share of gold tokens that get their gold tag.

    ``tag_function`` takes all the sentences' words at once. It returns tags, as ``TextPipeline.tag`` does,
    or (word, tag) pairs, as NLTK's ``tag_sents`` does.
    """
    tagged = tag_function([sentence.words for sentence in sentences])
    hits = [
        gold == (guess if isinstance(guess, str) else guess[1])
        for sentence, guesses in zip(sentences, tagged, strict=True)
        for gold, guess in zip(sentence.tags, guesses, strict=True)
    ]
    return sum(hits) / len(hits)
