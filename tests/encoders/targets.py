"""How much better a DRP predicts than a constant does."""

import numpy as np

from dtkspark.algebra.run import Scaled


def gain_over_the_mean_vector(drp, train, test):
    """In mean cosine with the gold vectors."""
    seen, gold = (Scaled.of(drp.tree_encoder_.transform(trees)).directions()[0] for trees in (train, test))
    predicted, _ = Scaled.of(drp.transform([tree.pos() for tree in test])).directions()
    mean = seen.mean(axis=0)
    return np.mean(np.sum(predicted * gold, axis=1) - gold @ mean / np.linalg.norm(mean))
