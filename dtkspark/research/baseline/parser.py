"""A markovised, parent-annotated PCFG that parses tagged sentences."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import isqrt

import numpy as np

from dtkspark.errors import DtkError
from dtkspark.evaluation.brackets import flat_tree
from dtkspark.research.baseline.annotation import TOP, Phrase, Token, Tuning, annotated_rules
from dtkspark.research.baseline.cky import CELL_BYTES, TOKEN, best_derivation
from dtkspark.research.baseline.grammar import Grammar, pack
from dtkspark.research.baseline.lexicon import Terminals, WordScores
from dtkspark.research.baseline.markov import Children, estimate
from dtkspark.syntax.sentence import Sentence
from dtkspark.syntax.tree import WORD, Tree

CHART_BYTES = 2**28
_TOP = 0


@dataclass(frozen=True)
class Parser:
    """Threads may share one, and they parse in parallel."""

    labels: list[str]
    """Of each phrase. The first stands above the root."""
    commonest_root: str
    terminals: Terminals
    word_scores: WordScores | None
    grammar: Grammar

    @classmethod
    def train(cls, trees: Sequence[Tree], *, words: bool) -> Parser:
        """Without ``words``, the parser sees only tags."""
        tuning = Tuning()
        terminals = Terminals(trees, tuning.split_words if words else 0)
        rules = annotated_rules(trees, tuning)
        roots = Counter(root.label for top, (root, *_) in rules if top is TOP and type(root) is Phrase)
        if not roots:
            raise DtkError(
                "the baseline parser has nothing to learn; give trees with phrases above their tags"
            )
        numbers = {phrase: i for i, phrase in enumerate(dict.fromkeys([TOP, *(rule[0] for rule in rules)]))}
        counts = [Counter[Children]() for _ in numbers]
        for phrase, children in rules:
            row = [~terminals.number(each) if isinstance(each, Token) else numbers[each] for each in children]
            counts[numbers[phrase]][tuple(row)] += 1
        kinds: dict[int, Hashable] = {number: phrase.label for phrase, number in numbers.items()}
        kinds |= {~terminal: terminal for terminal in range(len(terminals))}
        return cls(
            [phrase.label for phrase in numbers],
            roots.most_common(1)[0][0],
            terminals,
            WordScores(rules, list(numbers), terminals, tuning.word_smoothing) if words else None,
            pack([estimate(each, kinds, tuning) for each in counts], len(terminals)),
        )

    @property
    def longest(self) -> int:
        """The most tokens whose chart fits in ``CHART_BYTES``."""
        return max(isqrt(2 * CHART_BYTES // (CELL_BYTES * len(self.labels))) - 1, 1)

    def parse(self, sentence: Sentence) -> Tree | None:
        """The most probable tree, with the sentence's own words and tags. None if there is none.

        A sentence longer than ``longest`` is parsed in equal pieces, which go under one root.
        """
        n = len(sentence.tags)
        if n <= self.longest:
            return self._parse_whole(sentence) if n else None
        count = -(-n // self.longest)
        tree = Tree([], [])
        for start, stop in pairwise(n * piece // count for piece in range(count + 1)):
            part = Sentence(sentence.words[start:stop], sentence.tags[start:stop])
            piece = self._parse_whole(part) or self.fallback(part)
            tree.labels += piece.labels
            tree.arities += piece.arities
        return Tree([*tree.labels, self.commonest_root], [*tree.arities, count])

    def fallback(self, sentence: Sentence) -> Tree:
        """The tree on which a failed parse is scored."""
        return flat_tree(sentence, self.commonest_root)

    def _parse_whole(self, sentence: Sentence) -> Tree | None:
        tokens = self.terminals.tokens(sentence)
        terminals = np.array([self.terminals.number(token) for token in tokens], np.int32)
        if self.word_scores:
            words = self.word_scores.scores(tokens)
        else:
            words = np.zeros((len(tokens), len(self.labels)), np.float32)
        pairs = iter(sentence.pairs())
        tree = Tree([], [])
        for phrase, arity in best_derivation(self.grammar, terminals, words, _TOP)[:0:-1]:
            tree.labels += next(pairs) if phrase == TOKEN else [self.labels[phrase]]
            tree.arities += (WORD, 1) if phrase == TOKEN else [arity]
        return tree if tree.labels else None
