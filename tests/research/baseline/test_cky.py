import random
from collections import Counter
from functools import cache
from itertools import combinations, product
from math import exp, inf

import numpy as np
import pytest

from dtkspark.research.baseline.annotation import Tuning
from dtkspark.research.baseline.cky import TOKEN, best_derivation
from dtkspark.research.baseline.grammar import pack
from dtkspark.research.baseline.markov import estimate


def random_rules(chance, symbols, count):
    return Counter(tuple(chance.choices(symbols, k=chance.randint(1, 3))) for _ in range(count))


def rule_score(chain, children):
    """The best path through one phrase's chain."""

    def onward(number, rest):
        state = chain.states[number]
        if not rest:
            return state.end
        options = [state.shorter_score + onward(state.shorter, rest) if state.shorter_score > -inf else -inf]
        if rest[0] in state.arcs:
            target, score = state.arcs[rest[0]]
            options.append(score + onward(target, rest[1:]))
        return max(options)

    if len(children) == 1:
        return chain.unary.get(children[0], -inf)
    if children[0] not in chain.first:
        return -inf
    target, score = chain.first[children[0]]
    return score + onward(target, children[1:])


def every_derivation(chains, terminals, words):
    """The score of each tree with no unary cycle, by its nodes in post-order."""

    @cache
    def trees(phrase, start, stop, above):
        found = {}
        for cuts in (each for n in range(stop - start) for each in combinations(range(start + 1, stop), n)):
            barred = frozenset() if cuts else above | {phrase}
            slots = []
            for a, b in zip((start, *cuts), (*cuts, stop), strict=True):
                slot = {each: trees(each, a, b, barred) for each in range(len(chains)) if each not in barred}
                if b == a + 1:
                    slot[~terminals[a]] = {((TOKEN, 0),): float(words[a, phrase])}
                slots.append(slot)
            for children in product(*slots):
                if (own := rule_score(chains[phrase], children)) > -inf:
                    for below in product(*(slot[c].items() for slot, c in zip(slots, children, strict=True))):
                        nodes = (*(node for nodes, _ in below for node in nodes), (phrase, len(children)))
                        found[nodes] = own + sum(score for _, score in below)
        return found

    return trees(0, 0, len(terminals), frozenset())


@pytest.mark.parametrize("history", [1, 2])
def test_cky_finds_the_best_of_all_derivations(history):
    outcomes = Counter()
    for seed in range(150):
        chance = random.Random(seed)
        n_phrases = chance.randint(2, 3)
        symbols = [~0, ~1, *range(n_phrases)]
        tuning = Tuning(history=history, min_history_count=chance.randint(1, 2))
        kinds = {symbol: symbol % 3 for symbol in symbols}
        chains = [estimate(random_rules(chance, symbols, 5), kinds, tuning) for _ in range(n_phrases)]
        terminals = chance.choices([0, 1], k=chance.randint(1, 6 - n_phrases))
        words = np.random.default_rng(seed).standard_normal((len(terminals), n_phrases), np.float32)
        scores = every_derivation(chains, terminals, words)
        found = best_derivation(pack(chains, 2), np.array(terminals, np.int32), words, 0)
        if scores:
            assert scores[tuple(found[::-1])] == pytest.approx(max(scores.values()), abs=1e-4), seed
        else:
            assert not found, seed
        outcomes[min(len(scores), 2)] += 1
    assert outcomes[0] > 10
    assert outcomes[2] > 40


def test_a_chain_without_smoothing_is_a_distribution_over_rules():
    rules = {(1,): 3, (1, 2): 2, (1, 2, 3): 1, (2, 3, 4): 4}
    tuning = Tuning(min_history_count=1, smoothing=0.0)
    chain = estimate(rules, {child: child for child in range(5)}, tuning)
    rows = [row for n in range(1, 6) for row in product(range(1, 5), repeat=n)]
    assert sum(exp(rule_score(chain, row)) for row in rows) == pytest.approx(1)
    assert exp(rule_score(chain, (1, 2, 3, 4))) == pytest.approx(3 / 10 * 1 * 1 / 3 * 4 / 5)


def test_smoothing_is_witten_bell():
    chain = estimate({(1, 2): 3, (2, 3): 1}, {1: 1, 2: 2, 3: 3}, Tuning(history=1, smoothing=1.0))
    # With no history: 2 three times, 3 once, and the end four times.
    seen = (3 + 3 / 8) / (3 + 1)
    unseen = (0 + 1 / 8) / (3 + 1)
    end_after_2, end_after_3 = (3 + 2 * 4 / 8) / (4 + 2), (1 + 4 / 8) / (1 + 1)
    assert exp(rule_score(chain, (1, 2))) == pytest.approx(3 / 4 * seen * end_after_2)
    assert exp(rule_score(chain, (1, 3))) == pytest.approx(3 / 4 * unseen * end_after_3)
