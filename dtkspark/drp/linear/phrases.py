"""How likely a run of tags is to be a whole flat phrase, such as ``(NP DT JJ NN)``, given its neighbours.

A regression cannot place a word that it never saw. A predicted phrase, composed with the word's vector, can.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dtkspark.algebra.compiled import njit
from dtkspark.caching import cached_property
from dtkspark.drp.linear.ngrams import NOTHING, Ints, NgramTrie
from dtkspark.drp.linear.occurrences import NgramFeatures, Streams
from dtkspark.drp.spans import Chain, Spans, flat_phrases_of
from dtkspark.syntax.sentence import Sentence
from dtkspark.syntax.tree import Tree

_MIN_PROBABILITY = 0.3  # a lower one costs time, and adds under 0.001 to the cosine on CRAFT's dev split
_MAX_LENGTH = 8
_MIN_COUNT = 2
_PASSES = 3
_STEP = 0.25
_SLOTS_A_PHRASE = 2
Floats = NDArray[np.float32]


@dataclass(frozen=True)
class FlatPhrases:
    """A logistic regression on hashed features, for each rule: a run of tags with a label."""

    labels: list[str]
    runs: NgramTrie
    rules: Ints
    """(2, rules): the node in ``runs``, in rising order, and the label."""
    weights: Floats

    @classmethod
    def learn(cls, trees: Sequence[Tree], features: NgramFeatures) -> FlatPhrases:
        sentences = [Sentence.of(tree) for tree in trees]
        tags, words, starts, _ = features.streams(sentences)
        gold = {
            (first + 1 + start, end - start, label)
            for first, tree in zip(starts.tolist(), trees, strict=False)
            for start, end, label in flat_phrases_of(tree)
            if end - start <= _MAX_LENGTH
        }
        stream = tags.tolist()
        counts = Counter((tuple(stream[at : at + length]), label) for at, length, label in gold)
        model = cls._of(sorted(rule for rule, count in counts.items() if count >= _MIN_COUNT), len(gold))
        found = model.candidates(tags)
        is_phrase = [(at, n, model.labels[label]) in gold for at, n, _, label in found.tolist()]
        _train(found, np.array(is_phrase, np.float32), tags, words, model.weights)
        return model

    @classmethod
    def _of(cls, rules: list[tuple[tuple[int, ...], str]], n_phrases: int) -> FlatPhrases:
        """Sorted rules give nodes in rising order, each after its parent."""
        labels = sorted({label for _, label in rules})
        nodes: dict[tuple[int, ...], int] = {(): NOTHING}
        for run, _ in rules:
            for length in range(1, len(run) + 1):
                nodes.setdefault(run[:length], len(nodes) - 1)
        trie = np.array([(nodes[run[:-1]], run[-1]) for run in nodes if run], np.int64).reshape(-1, 2)
        table = np.array([(nodes[run], labels.index(label)) for run, label in rules], np.int64).reshape(-1, 2)
        slots = 1 << max(12, (_SLOTS_A_PHRASE * n_phrases).bit_length())
        return cls(labels, NgramTrie(*trie.T.copy()), table.T.copy(), np.zeros(slots, np.float32))

    @property
    def chains(self) -> list[Chain]:
        return [(label,) for label in self.labels]

    def spans(self, streams: Streams) -> Spans:
        tags, words, starts, _ = streams
        found = self.candidates(tags)
        probabilities = _probabilities(found, tags, words, self.weights)
        likely = probabilities > _MIN_PROBABILITY
        positions, lengths, _, labels = found[likely].T
        rows = np.searchsorted(starts, positions) - 1
        first = positions - starts[rows] - 1
        return Spans(rows, first, first + lengths, labels, probabilities[likely])

    def to_parts(self) -> tuple[list[str], dict[str, np.ndarray]]:
        runs = np.stack([self.runs.parents, self.runs.classes])
        return self.labels, {"phrase_runs": runs, "phrase_rules": self.rules, "phrase_weights": self.weights}

    @classmethod
    def from_parts(cls, labels: list[str], arrays: dict[str, Any], n_tags: int) -> FlatPhrases:
        runs, rules = (
            NgramTrie(*arrays["phrase_runs"].astype(np.int64)),
            arrays["phrase_rules"].astype(np.int64),
        )
        runs.check(n_tags)
        weights = arrays["phrase_weights"].astype(np.float32)
        in_range = ((rules >= 0) & (rules < [[len(runs)], [len(labels)]])).all()
        if (
            not in_range
            or (np.diff(rules[0]) < 0).any()
            or weights.ndim != 1
            or len(weights).bit_count() != 1
        ):
            raise ValueError("its phrases are inconsistent")
        return cls(list(labels), runs, rules, weights)

    def candidates(self, tags: Ints) -> Ints:
        """Position in the stream, length, rule and label of each place where a rule's tags occur."""
        longest = self.runs.longest_matches(tags)
        return _candidates(longest, self.runs.parents, self.runs.lengths, self._rule_starts, self.rules[1])

    @cached_property
    def _rule_starts(self) -> Ints:
        return np.searchsorted(self.rules[0], np.arange(len(self.runs) + 1))


@njit(cache=True, nogil=True)
def _candidates(longest: Ints, parents: Ints, lengths: Ints, rule_starts: Ints, labels: Ints) -> Ints:
    found, count = np.empty((0, 4), np.int64), 0
    for is_filling in (False, True):
        found, count = np.empty((count, 4), np.int64), 0
        for position, node in enumerate(longest):
            while node != NOTHING:
                for rule in range(rule_starts[node], rule_starts[node + 1]):
                    if is_filling:
                        found[count] = position, lengths[node], rule, labels[rule]
                    count += 1
                node = parents[node]
    return found


@njit(cache=True, inline="always")
def _slots(found: Ints, i: int, tags: Ints, words: Ints, n_slots: int) -> tuple[int, ...]:
    """Where a candidate's weights are. Stored models depend on each detail here."""
    first, length, rule, label = found[i, 0], found[i, 1], found[i, 2], found[i, 3]
    last, kind = first + length - 1, 4 * label + min(length, 3)
    return (
        _slot(0, rule, 0, 0, 0, n_slots),
        _slot(1, rule, tags[first - 1], 0, 0, n_slots),
        _slot(2, rule, tags[last + 1], 0, 0, n_slots),
        _slot(3, label, words[first - 1], words[first], 0, n_slots),
        _slot(4, label, words[last], words[last + 1], 0, n_slots),
        _slot(5, label, tags[first - 2], tags[first - 1], tags[first], n_slots),
        _slot(6, label, tags[last], tags[last + 1], tags[last + 2], n_slots),
        _slot(7, kind, tags[first - 1], tags[last + 1], 0, n_slots),
        _slot(8, kind, tags[last + 1], tags[last + 2], tags[first], n_slots),
    )


@njit(cache=True, inline="always")
def _slot(feature: int, a: int, b: int, c: int, d: int, n_slots: int) -> int:
    key = np.uint64((((feature * 1_000_003 + a) * 8191 + b + 1) * 8191 + c + 1) * 8191 + d + 1)
    return np.int64(key * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(36)) & (n_slots - 1)  # type: ignore[return-value]


@njit(cache=True, nogil=True)
def _probabilities(found: Ints, tags: Ints, words: Ints, weights: Floats) -> NDArray[np.float64]:
    scores = np.zeros(len(found))
    for i in range(len(found)):
        for slot in _slots(found, i, tags, words, len(weights)):
            scores[i] += weights[slot]
    return 1 / (1 + np.exp(-scores))


@njit(cache=True, nogil=True)
def _train(found: Ints, is_phrase: Floats, tags: Ints, words: Ints, weights: Floats) -> None:
    """AdaGrad. The sample comes in a seeded order."""
    squares = np.full(len(weights), 0.5)
    for _ in range(_PASSES):
        for i in range(len(found)):
            slots, score = _slots(found, i, tags, words, len(weights)), 0.0
            for slot in slots:
                score += weights[slot]
            gradient = 1 / (1 + np.exp(-score)) - is_phrase[i]
            for slot in slots:
                squares[slot] += gradient**2
                weights[slot] -= _STEP * gradient / np.sqrt(squares[slot])
