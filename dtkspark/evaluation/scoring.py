"""Score a model on a treebank: cosine over every tree, and topology over a bounded sample."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from dtkspark.algebra.run import Scaled
from dtkspark.drp.examples import BLOCK_ROWS, Example, Treebank, target_vectors
from dtkspark.drp.model import Model
from dtkspark.drp.sampling import take_sample
from dtkspark.errors import DtkError, RecordError
from dtkspark.evaluation.breakdown import Breakdown, bin_sums, by_length, length_bins, mean_and_std
from dtkspark.evaluation.measures import Doubles, cosines, draw_pairs, pair_similarities, topology
from dtkspark.io.batching import in_batches
from dtkspark.io.readers.records import Record
from dtkspark.messages.progress import step
from dtkspark.pipeline.steps import Tally, text_of, vectorize

TOPOLOGY_SAMPLE = 10_000
_TAGS_SHOWN = 10


@dataclass
class _Tally:
    rows: int = 0
    breakdown: Breakdown = field(default_factory=Breakdown)
    of_input: Tally = field(default_factory=Tally)


def score(
    model: Model, on_worker: Callable[[], Model], treebank: Treebank, components: int | None = None
) -> dict[str, Any]:
    """``on_worker`` gives the same model where the treebank's partitions run.

    With ``components``, the cosine is that of the reduced vector, mapped back into the full space.
    """
    tallies = treebank.map("Scoring", partial(_tally, model=on_worker))
    rows, of_input = sum(each.rows for each in tallies), sum((each.of_input for each in tallies), Tally())
    model.review(of_input)
    unknown = of_input.unknown_tags
    breakdown = sum((tally.breakdown for tally in tallies), Breakdown())
    scored = breakdown.steps.total()
    if not scored:
        raise DtkError("no tree has a fragment to compare with; give trees with phrases above their tags")
    sample = take_sample(treebank, model.settings.seed, TOPOLOGY_SAMPLE / rows, 0.0).held_out
    with step("Measuring topology"):
        pairs = draw_pairs(max(len(sample), 1), model.settings.seed)
        predicted, gold, _ = model_vectors(model, sample)
        of_dots, of_cosines = map(
            topology, pair_similarities(predicted, pairs), pair_similarities(gold, pairs)
        )
        of_mean = bin_sums(length_bins([example.sentence for example in sample]), mean_vector_cosines(gold))
    cosine, cosine_std = mean_and_std(breakdown.sums.sum(axis=0))
    return {
        "cosine": cosine,
        "cosine_std": cosine_std,
        "mean_vector_cosine": mean_and_std(of_mean.sum(axis=0))[0],
        "dev_cosine": model.training.get("dev_cosine"),
        "spearman": of_dots.mean,
        "spearman_std": of_dots.std,
        "spearman_of_cosines": of_cosines.mean,
        "spearman_of_cosines_std": of_cosines.std,
        "rows": rows,
        "rows_without_fragments": rows - scored,
        "topology_rows": len(sample),
        "unknown_tag_share": unknown.total() / of_input.counts["tokens"],
        "unknown_tags": dict(sorted(unknown.items(), key=lambda each: (-each[1], each[0]))[:_TAGS_SHOWN]),
        "by_length": by_length(breakdown.sums, mean_vector_cosine=of_mean),
        **breakdown.figures(),
        "settings": model.settings.values() | {"components": components},
    }


def model_vectors(model: Model, examples: Sequence[Example]) -> tuple[Scaled, Scaled, Tally]:
    batch = vectorize([Record(0, 0, example.sentence) for example in examples], model)
    for record, reason in batch.rejects:
        raise RecordError(f'the sentence that starts "{text_of(record.value)[:60]}": {reason}')
    return Scaled.of(batch.vectors), target_vectors(examples, model.settings), batch.tally


def model_cosines(model: Model, predicted: Scaled, gold: Scaled) -> Doubles:
    basis = model.predictor.basis
    return cosines(predicted if basis is None else Scaled.of(predicted.vectors @ basis.T), gold)


def mean_vector_cosines(gold: Scaled) -> Doubles:
    """Each row's cosine with the mean direction of the other rows: what a guess scores that reads nothing."""
    blocks = [slice(start, start + BLOCK_ROWS) for start in range(0, len(gold.vectors), BLOCK_ROWS)]
    total = sum(gold[rows].directions()[0].sum(axis=0, dtype=np.float64) for rows in blocks)
    values = np.empty(len(gold.vectors))
    for rows in blocks:
        others = np.asarray(total - gold[rows].directions()[0], np.float32)
        values[rows] = cosines(Scaled.of(others), gold[rows])
    return values if np.isfinite(values).sum() > 1 else values * np.nan


def _tally(examples: Iterator[Example], model: Callable[[], Model]) -> _Tally:
    tally = _Tally()
    for block in in_batches(examples, BLOCK_ROWS):
        predicted, gold, of_input = model_vectors(model(), block)
        sentences = [example.sentence for example in block]
        tally.breakdown += Breakdown.of(sentences, model_cosines(model(), predicted, gold))
        tally.rows += len(block)
        tally.of_input += of_input
    return tally
