"""The paper's figures, in the form of this package's own results."""

from __future__ import annotations

from typing import Any

from dtkspark.research.reproduction.grid import DSP_TAGS, DSP_WORDS, PAPER

SOURCE = (
    "Zanzotto and Dell'Arciprete, Transducing Sentences to Syntactic Feature Vectors: "
    'an Alternative Way to "Parse"?'
)
CORPUS = "Penn Treebank, Wall Street Journal: sections 2–21, 24 and 23"
DECAYS = (0.0, 0.2, 0.4)
RANKS = {1: 47, 2: 1300, 3: 3000, 4: 4000, 5: 4000}
"""The best k for each j. The paper gives one for all λ."""

_NOT_GIVEN = (None, None, None)
# d, lexical, system, j, the cosines and the topology.
_ROWS = (
    (4096, False, PAPER, 1, (0.6285, 0.5697, 0.542), _NOT_GIVEN),
    (4096, False, PAPER, 2, (0.8011, 0.7311, 0.631), _NOT_GIVEN),
    (4096, False, PAPER, 3, (0.8276, 0.7552, 0.6506), (0.9490, 0.9465, 0.9408)),
    (4096, False, PAPER, 4, (0.8171, 0.744, 0.6419), _NOT_GIVEN),
    (4096, False, PAPER, 5, (0.8045, 0.7342, 0.631), _NOT_GIVEN),
    (4096, False, DSP_TAGS, None, (0.654, 0.5884, 0.4835), (0.9033, 0.9001, 0.8932)),
    (4096, False, DSP_WORDS, None, (0.815, 0.7813, 0.7121), (0.9627, 0.9610, 0.9566)),
    (8192, False, PAPER, 3, (0.8335, 0.7605, 0.6558), _NOT_GIVEN),
    (8192, False, DSP_TAGS, None, (0.6584, 0.5924, 0.4873), _NOT_GIVEN),
    (8192, False, DSP_WORDS, None, (0.8157, 0.7815, 0.7123), _NOT_GIVEN),
    (4096, True, PAPER, 3, (0.7192, 0.6406, 0.0646), (0.9642, 0.9599, 0.0025)),
    (4096, True, DSP_WORDS, None, (0.9073, 0.8564, 0.6459), (0.9845, 0.9817, 0.9451)),
)


def published() -> dict[str, Any]:
    results = [
        {"system": system, "dim": dim, "lexical": lexical, "decay": decay, "max_ngram": j}
        | {
            "cosine": cosine,
            "spearman": spearman,
            "rank": RANKS[j] if j and (dim, lexical) == (4096, False) else None,
        }
        for dim, lexical, system, j, cosines, topology in _ROWS
        for decay, cosine, spearman in zip(DECAYS, cosines, topology, strict=True)
    ]
    return {"source": SOURCE, "corpus": CORPUS, "results": results}
