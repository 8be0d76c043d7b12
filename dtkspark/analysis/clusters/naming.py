"""What sets each cluster apart from the other rows, and a name for it in a linguist's words."""

from __future__ import annotations

import re
from collections import Counter
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_matrix

from dtkspark.analysis.clusters.kmeans import Floats, units
from dtkspark.analysis.clusters.totals import ClusterTotals
from dtkspark.analysis.explain import Explanation
from dtkspark.errors import DtkError
from dtkspark.features.glossary import constructions_in, describe
from dtkspark.features.patterns import Pattern
from dtkspark.pipeline.groups import Doubles
from dtkspark.syntax.tree import Tree

FRAGMENTS = 6
_MORE, _FEWER = 5, 3
_NOTABLE = 0.25  # standard deviations
_FEATURES_IN_A_NAME, _FRAGMENTS_IN_A_NAME = 3, 2
_FRAGMENTS_LOOKED_AT = 500
_ALIKE = 0.75  # a cosine
_STRONG = 0.5  # of the strongest fragment's weight. A weaker one may not lead a name.
_KIND_OF_SENTENCE = re.compile(r"\((?:SBARQ|SINV|FRAG) |(?!\(S NP VP \.\)).* \.\)|\(NP EX\)")


class Feature(NamedTuple):
    """A construction, with its rates per 1,000 words."""

    name: str
    rate: float
    rate_elsewhere: float


def named_constructions(fragments: pa.Array) -> tuple[list[str], csr_matrix]:
    """Their names, and the matrix that adds counts of these fragments up into theirs."""
    numbers: dict[str, int] = {}
    cells = [
        (row, numbers.setdefault(name, len(numbers)))
        for row, fragment in enumerate(fragments.to_pylist())
        for name in constructions_in(fragment)
    ]
    places = np.array(cells, np.int64).reshape(-1, 2).T
    return list(numbers), csr_matrix((np.ones(len(cells)), tuple(places)), (len(fragments), len(numbers)))


def contrasts(sums: Doubles, sizes: np.ndarray) -> Doubles:
    """Each cluster's mean, less that of all other rows."""
    inside = sums / np.maximum(sizes, 1)[:, None]
    outside = (sums.sum(axis=0) - sums) / np.maximum(sizes.sum() - sizes, 1)[:, None]
    return np.where(sizes[:, None] > 0, inside - outside, 0)


def features_of(totals: ClusterTotals, names: list[str]) -> list[list[Feature]]:
    """Those of which a cluster's rows most steadily have more than the others, and then fewer.

    The square root of a rate keeps a few rows that are full of one construction from deciding.
    """
    counts, n_rows = totals.counts, max(totals.sizes.sum(), 1)
    variances = totals.rates.sum(axis=0) / n_rows - (totals.roots.sum(axis=0) / n_rows) ** 2
    effects = (contrasts(totals.roots, totals.sizes) / np.sqrt(np.maximum(variances, 1e-12))).round(6)
    inside = 1000 * counts / np.maximum(totals.words, 1)[:, None]
    outside = 1000 * (counts.sum(axis=0) - counts) / np.maximum(totals.words.sum() - totals.words, 1)[:, None]
    features = []
    for effect, own, others in zip(effects, inside, outside, strict=True):
        chosen = [*_notable(effect, own > others)[:_MORE], *_notable(-effect, own < others)[:_FEWER]]
        features.append(
            [Feature(names[each], _rounded(own[each]), _rounded(others[each])) for each in chosen]
        )
    return features


def _notable(effects: Doubles, rates_agree: np.ndarray) -> list[int]:
    """The places of the large effects, the largest first."""
    order = np.argsort(-effects, kind="stable")
    return order[((effects > _NOTABLE) & rates_agree)[order]].tolist()


def _rounded(rate: float) -> float:
    return float(f"{rate:.4g}")


def strongest_fragments(contrast: Floats, basis: Floats, fragments: pa.Array) -> Explanation:
    """Of those that are one tree, and so can be drawn. ``basis`` has each fragment's place in the space.

    Fragments that point one way are mostly one construction, such as "my" in several phrases, so only the
    strongest of them is taken.
    """
    weights, terms = basis @ contrast, list[tuple[Tree, float]]()
    places = np.argsort(-weights.round(6), kind="stable")[:_FRAGMENTS_LOOKED_AT]
    directions, is_covered = units(basis[places]), weights[places] <= 0
    for rank, place in enumerate(places.tolist()):
        if not is_covered[rank] and len(terms) < FRAGMENTS and (tree := _as_tree(fragments[place].as_py())):
            terms.append((tree, float(weights[place])))
            is_covered |= directions @ directions[rank] > _ALIKE
    return Explanation(terms)


def _as_tree(fragment: str) -> Tree | None:
    try:
        parts = Pattern.read(fragment).parts
    except DtkError:  # a label that no query could name
        return None
    return parts[0] if len(parts) == 1 else None


def names_of(features: list[list[Feature]], fragments: list[Explanation]) -> list[str]:
    """A cluster's first few descriptions, and more for as long as another cluster has the same name."""
    descriptions = list(map(_descriptions, features, fragments))
    shortest = _FEATURES_IN_A_NAME if any(features) else _FRAGMENTS_IN_A_NAME
    names = [", ".join(each[:shortest]) for each in descriptions]
    for length in range(shortest + 1, FRAGMENTS + 1):
        counts = Counter(names)
        names = [
            ", ".join(each[:length]) if counts[name] > 1 else name
            for name, each in zip(names, descriptions, strict=True)
        ]
    counts = Counter(names)
    return [
        f"Cluster {number}" if not name else f"{name} ({number})" if counts[name] > 1 else name
        for number, name in enumerate(names)
    ]


def _descriptions(features: list[Feature], fragments: Explanation) -> list[str]:
    if features:
        return [each.name if each.rate > each.rate_elsewhere else f"few {each.name}" for each in features]
    least = _STRONG * max(fragments.values(), default=0)
    strong = [each for each, weight in fragments.items() if weight >= least]
    # A fragment with phrases inside it takes many words to say, and a kind of sentence says most.
    strong.sort(key=lambda each: (each.count("(") > 1, not _KIND_OF_SENTENCE.match(each)))
    return list(dict.fromkeys(map(describe, [*strong, *fragments])))
