"""Score a model on a treebank: cosine over every tree, and topology over a bounded sample."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from dtkspark.batching import in_batches
from dtkspark.circuits.run import Scaled
from dtkspark.drp.examples import BLOCK_ROWS, Example, Treebank, target_vectors
from dtkspark.drp.model import Model
from dtkspark.drp.sampling import take_sample
from dtkspark.drp.tags import check_tags
from dtkspark.errors import DtkError
from dtkspark.evaluation.measures import cosines, draw_pairs, pair_similarities, topology
from dtkspark.progress import step

TOPOLOGY_SAMPLE = 10_000


@dataclass
class _Tally:
    counts: Counter[str] = field(default_factory=Counter)
    cosine_sums: np.ndarray = field(default_factory=lambda: np.zeros(3))
    """The sums of the cosines' powers 0, 1 and 2."""
    unknown_tags: Counter[str] = field(default_factory=Counter)


def score(
    model: Model, on_worker: Callable[[], Model], treebank: Treebank, components: int | None = None
) -> dict[str, Any]:
    """``on_worker`` gives the same model where the treebank's partitions run.

    With ``components``, the cosine is that of the reduced vector, mapped back into the full space.
    """
    tallies = treebank.map("Scoring", partial(_tally, model=on_worker))
    counts = sum((tally.counts for tally in tallies), Counter[str]())
    unknown = sum((tally.unknown_tags for tally in tallies), Counter[str]())
    check_tags(unknown, unknown.total(), counts["tokens"], model.tags)
    scored, total, squares = sum(tally.cosine_sums for tally in tallies).tolist()  # type: ignore[union-attr]
    if not scored:
        raise DtkError("no tree has a fragment to compare with; give trees with phrases above their tags")
    sample = take_sample(treebank, model.settings.seed, TOPOLOGY_SAMPLE / counts["rows"], 0.0).held_out
    with step("Measuring topology"):
        pairs = draw_pairs(max(len(sample), 1), model.settings.seed)
        predicted, gold, _ = _vectors(model, sample)
        of_dots, of_cosines = map(
            topology, pair_similarities(predicted, pairs), pair_similarities(gold, pairs)
        )
    return {
        "cosine": total / scored,
        "cosine_std": max(squares / scored - (total / scored) ** 2, 0.0) ** 0.5,
        "spearman": of_dots.mean,
        "spearman_std": of_dots.std,
        "spearman_of_cosines": of_cosines.mean,
        "spearman_of_cosines_std": of_cosines.std,
        "rows": counts["rows"],
        "rows_without_fragments": counts["rows"] - int(scored),
        "topology_rows": len(sample),
        "unknown_tag_share": unknown.total() / counts["tokens"],
        "settings": model.settings._values() | {"components": components},
    }


def _vectors(model: Model, examples: Sequence[Example]) -> tuple[Scaled, Scaled, Counter[str]]:
    predicted, unknown = model.predict(model.tagged([example.sentence for example in examples]))
    return Scaled.of(predicted), target_vectors(examples, model.settings), unknown


def _tally(examples: Iterator[Example], model: Callable[[], Model]) -> _Tally:
    tally, basis = _Tally(), model().predictor.basis
    for block in in_batches(examples, BLOCK_ROWS):
        predicted, gold, unknown = _vectors(model(), block)
        values = cosines(predicted if basis is None else Scaled.of(predicted.vectors @ basis.T), gold)
        tally.cosine_sums += (values[~np.isnan(values), None] ** np.arange(3)).sum(axis=0)
        tally.counts.update(rows=len(block), tokens=sum(len(example.sentence.tags) for example in block))
        tally.unknown_tags += unknown
    return tally
