"""What the model borrows from RoBERTa: words in context for the teacher, and words alone for both."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

import numpy as np
import torch
from transformers import AutoModel, AutoTokenizer

from dtkspark.drp.neural.batches import by_length
from dtkspark.drp.neural.design import FIRST_TAG
from dtkspark.drp.neural.vocabulary import Vocabulary
from dtkspark.text.spelling import unescape
from pretraining.byte_linear import use_bytes

PRIOR_WIDTH = 256
_LAYERS, _AVERAGED_LAYERS = 7, 4  # the middle layers hold most of the syntax
_BATCH_PIECES = 600
_MOST_PIECES_A_WORD = 4
_BINDS_LEFT = frozenset([*".,;:?!)]}%-", "n't", "'s", "'m", "'d", "'ll", "'re", "'ve", "..."])
_BINDS_RIGHT = frozenset("([{$-")


class Roberta:
    def __init__(self, name: str) -> None:
        self._tokenizer = AutoTokenizer.from_pretrained(name)
        self._model = AutoModel.from_pretrained(name, add_pooling_layer=False).eval()
        del self._model.encoder.layer[_LAYERS:]
        self.width = self._model.config.hidden_size

    @torch.inference_mode()
    def use_bytes(self, sample: Sequence[list[str]]) -> None:
        """Multiply in bytes from now on, at scales that suit text like these sentences."""
        pieces = self._tokenizer(
            [" ".join(words) for words in sample], padding=True, truncation=True, max_length=16
        )
        use_bytes(self._model, lambda: self._model(**pieces.convert_to_tensors("pt")))

    @torch.inference_mode()
    def in_context(self, sentences: Sequence[list[str]]) -> np.ndarray:
        """A float16 row for each word of each sentence: the mean of its pieces."""
        spelled = [_with_spaces(words) for words in sentences]
        distinct = list({word for words in spelled for word in words})
        pieces = dict(zip(distinct, self._pieces(distinct), strict=True))
        sizes = np.array([sum(len(pieces[word]) for word in words) for words in spelled])
        starts = np.cumsum([0, *map(len, sentences)])
        out = np.zeros((starts[-1], self.width), np.float16)
        for items in by_length(np.argsort(sizes, kind="stable"), sizes, _BATCH_PIECES):
            numbers = torch.full((len(items), sizes[items].max() + 2), self._tokenizer.pad_token_id)
            pooling = torch.zeros(len(items), max(len(sentences[i]) for i in items), numbers.shape[1])
            for row, item in enumerate(items):
                own = [self._tokenizer.bos_token_id]
                for place, word in enumerate(spelled[item]):
                    pooling[row, place, len(own) : len(own) + len(pieces[word])] = 1 / len(pieces[word])
                    own += pieces[word]
                numbers[row, : len(own) + 1] = torch.tensor([*own, self._tokenizer.eos_token_id])
            layers = self._model(numbers, numbers != self._tokenizer.pad_token_id, output_hidden_states=True)
            states = torch.stack(layers.hidden_states[-_AVERAGED_LAYERS:]).mean(0)
            for item, rows in zip(items, (pooling @ states).numpy(), strict=True):
                out[starts[item] : starts[item + 1]] = rows[: len(sentences[item])]
        return out

    def whole_words(self) -> Counter[str]:
        """The words that are one piece, each counted often enough to enter a vocabulary."""
        words = (piece[1:] for piece in self._tokenizer.get_vocab() if piece[0] == "Ġ")
        return Counter({word: 2 for word in words if word.isascii() and word.isalpha()})

    def priors(self, vocabulary: Vocabulary) -> torch.Tensor:
        """For each table row of a whole word, the leading components of its pieces' embedding."""
        words = [unescape(word) for forms in vocabulary.forms[:2] for word in forms]
        table = self._model.get_input_embeddings().weight.detach()
        vectors = torch.stack([table[each].mean(0) for each in self._pieces([f" {word}" for word in words])])
        vectors -= vectors.mean(0)
        vectors = vectors @ torch.linalg.eigh(vectors.T @ vectors)[1][:, -PRIOR_WIDTH:]
        priors, first = torch.zeros(vocabulary.size, vectors.shape[1]), FIRST_TAG + len(vocabulary.tags)
        priors[first : first + len(words)] = vectors / vectors.std()
        return priors

    def _pieces(self, words: list[str]) -> list[list[int]]:
        found = self._tokenizer(words, add_special_tokens=False)["input_ids"]
        return [
            each if len(each) <= _MOST_PIECES_A_WORD else each[: _MOST_PIECES_A_WORD - 1] + each[-1:]
            for each in found
        ]


def _with_spaces(tokens: list[str]) -> list[str]:
    """RoBERTa knows text as people type it, where a space is part of the next word."""
    words = list(map(unescape, tokens))
    pairs = zip(["", *words], words, strict=False)
    return [word if word in _BINDS_LEFT or before in _BINDS_RIGHT else f" {word}" for before, word in pairs]
