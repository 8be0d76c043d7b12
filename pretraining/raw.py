"""Chooses the raw sentences that the teacher labels: a mixture of genres, and those that teach the most."""

from __future__ import annotations

import lzma
import random
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from dtkspark import DtkError
from dtkspark.drp.model import Model
from dtkspark.drp.neural.predictor import NeuralPredictor
from dtkspark.drp.untagged import UntaggedSentences
from dtkspark.text.tokens import Tokens
from pretraining.corpora import held_out_letters, letters
from pretraining.noise import words_without_stop

GENRE_SHARES = {
    "blog": 0.17,
    "textbook": 0.17,
    "fiction": 0.15,
    "dialogue": 0.11,
    "news": 0.08,
    "essay": 0.07,
    "law": 0.06,
    "science": 0.05,
    "speech": 0.04,
    "government": 0.03,
    "questions": 0.025,
    "reference": 0.015,
    "health": 0.01,
    "review": 0.01,
    "tech": 0.005,
    "howto": 0.005,
}
"""The share of the words to take from each genre. One that has too little text gives all that it has."""
_CANDIDATES_PER_CHOICE = 2
_LONGEST = 70
_STOPLESS_SHARE = 0.06


def chosen_sentences(data: Path, n_words: int, model: Model, seed: int, work: Path) -> list[list[str]]:
    """Sentences that ``model`` finds hard. They are kept in ``work``, for a run that goes on later."""
    if not (file := work / f"sentences-{n_words}.txt").exists():
        draft = file.with_suffix(".unfinished")
        chosen = _choose(data, n_words, model, random.Random(seed))
        draft.write_text("".join(f"{' '.join(words)}\n" for words in chosen), "utf-8")
        draft.replace(file)
    return [line.split(" ") for line in file.read_text("utf-8").split("\n")[:-1]]


def _choose(data: Path, n_words: int, model: Model, shuffler: random.Random) -> list[list[str]]:
    """About ``n_words`` tokens in shuffled sentences, with no repeat and none of a dev or test split."""
    if not any((data / "raw").glob("*__*.txt.xz")):
        raise DtkError(f"{data / 'raw'} has no text; give it files named GENRE__SOURCE.txt.xz")
    seen, chosen = held_out_letters(data), []
    for genre, share in GENRE_SHARES.items():
        files = sorted((data / "raw").glob(f"{genre}__*.txt.xz"))
        paragraphs = [
            line for file in files for line in lzma.decompress(file.read_bytes()).decode().split("\n")
        ]
        shuffler.shuffle(paragraphs)
        wanted = share * n_words
        candidates = first_words(_new_sentences(paragraphs, model, seen), _CANDIDATES_PER_CHOICE * wanted)
        hardest = np.argsort(-_doubts(candidates, model), kind="stable")
        chosen += first_words((candidates[i] for i in hardest), wanted)
    shuffler.shuffle(chosen)
    return [words_without_stop(words) if shuffler.random() < _STOPLESS_SHARE else words for words in chosen]


def first_words(sentences: Iterator[list[str]], n_words: float) -> list[list[str]]:
    """The first sentences that have this many tokens between them."""
    taken = []
    for words in sentences:
        taken.append(words)
        n_words -= len(words)
        if n_words <= 0:
            break
    return taken


def _new_sentences(paragraphs: list[str], model: Model, seen: set[str]) -> Iterator[list[str]]:
    for paragraph in paragraphs:
        for words in map(model.text.tokenize, model.text.split_sentences(paragraph)):
            if 0 < len(words) <= _LONGEST and (key := letters(words)) not in seen:
                seen.add(key)
                yield words


def _doubts(sentences: list[list[str]], model: Model) -> np.ndarray:
    """For each sentence, the summed variance of the model's phrases and tags, per word."""
    doubts = np.zeros(len(sentences))
    assert isinstance(model.predictor, NeuralPredictor)
    for rows, passage in model.predictor.passages(UntaggedSentences(Tokens.of(sentences))):
        spans = passage.spans()
        variances = np.bincount(
            spans.rows, spans.probabilities * (1 - spans.probabilities), len(doubts[rows])
        )
        shares, owners = passage.predictions.shares, np.repeat(passage.owners, passage.parts)
        variances += np.bincount(owners, 2 * shares * (1 - shares), len(variances))
        doubts[rows] = variances / (passage.lengths + 2)
    return doubts
