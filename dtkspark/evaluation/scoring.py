"""Score a model on a treebank, and an outside parser beside it. Topology takes a bounded sample."""

from __future__ import annotations

import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from functools import partial
from typing import Any

import numpy as np

from dtkspark.algebra.run import Scaled
from dtkspark.drp.contract import Parses
from dtkspark.drp.examples import BLOCK_ROWS, Example, Treebank, target_vectors
from dtkspark.drp.model import Model
from dtkspark.drp.sampling import take_sample
from dtkspark.drp.steps import SentenceVectors
from dtkspark.errors import DtkError, DtkWarning, RecordError
from dtkspark.evaluation.brackets import bracket_counts, flat_tree, scores_of
from dtkspark.evaluation.breakdown import Breakdown, bin_sums, by_length, length_bins, mean_and_std
from dtkspark.evaluation.measures import (
    Doubles,
    cosines,
    draw_pairs,
    pair_similarities,
    paired_t_test,
    topology,
)
from dtkspark.io.batching import in_batches
from dtkspark.io.readers.records import Record
from dtkspark.messages.progress import step
from dtkspark.pipeline.steps import Tally
from dtkspark.pipeline.values import text_of
from dtkspark.syntax.tree import Tree

TOPOLOGY_SAMPLE = 10_000
_TAGS_SHOWN = 10
_FAILED_ROOT = "S"
_MIN_TAG_ACCURACY = 0.5


@dataclass
class _Scored:
    """What some trees add to the figures."""

    rows: int = 0
    breakdown: Breakdown = field(default_factory=Breakdown)
    tally: Tally = field(default_factory=Tally)
    brackets: Counter[str] = field(default_factory=Counter)

    def __add__(self, other: _Scored) -> _Scored:
        return _Scored(
            self.rows + other.rows,
            self.breakdown + other.breakdown,
            self.tally + other.tally,
            self.brackets + other.brackets,
        )


def score(
    model: Model, on_worker: Callable[[], Model], treebank: Treebank, components: int | None = None
) -> dict[str, Any]:
    """``on_worker`` gives the same model where the treebank's partitions run.

    With ``components``, the cosine is that of the reduced vector, mapped back into the full space.
    """
    total = sum(treebank.map("Scoring", partial(_scored, model=on_worker)), _Scored())
    rows, breakdown, of_input = total.rows, total.breakdown, total.tally
    model.review(of_input)
    unknown = of_input.unknown_tags
    scored = breakdown.steps.total()
    if not scored:
        raise DtkError("no tree has a fragment to compare with; give trees with phrases above their tags")
    sample = take_sample(treebank, model.settings.seed, TOPOLOGY_SAMPLE / rows, 0.0).held_out
    with step("Measuring topology"):
        pairs = draw_pairs(max(len(sample), 1), model.settings.seed)
        predicted, gold, _ = model_vectors(model, sample)
        ranks = topologies(pair_similarities(predicted, pairs), pair_similarities(gold, pairs))
        of_mean = bin_sums(length_bins([example.sentence for example in sample]), mean_vector_cosines(gold))
    cosine, cosine_std = mean_and_std(breakdown.sums.sum(axis=0))
    return {
        "cosine": cosine,
        "cosine_std": cosine_std,
        "mean_vector_cosine": mean_and_std(of_mean.sum(axis=0))[0],
        "dev_cosine": model.training.get("dev_cosine"),
        **ranks,
        "brackets": scores_of(total.brackets) if total.brackets else None,
        "rows": rows,
        "rows_without_fragments": rows - scored,
        "topology_rows": len(sample),
        "unknown_tag_share": unknown.total() / of_input.counts["tokens"],
        "unknown_tags": dict(sorted(unknown.items(), key=lambda each: (-each[1], each[0]))[:_TAGS_SHOWN]),
        "by_length": by_length(breakdown.sums, mean_vector_cosine=of_mean),
        **breakdown.figures(),
        "settings": model.settings.values() | {"components": components},
    }


def compare(model: Model, pairs: Iterable[tuple[Tree, Tree | None]]) -> dict[str, Any]:
    """From gold trees with their parses. A failed parse is scored as a flat tree of the gold tags."""
    brackets, tags, blocks = Counter[str](), Counter[bool](), []
    kernel = model.settings.kernel()
    with step("Scoring the parses"):
        for block in in_batches(pairs, BLOCK_ROWS):
            examples, parses = [Example.of(tree) for tree, _ in block], [parse for _, parse in block]
            brackets += bracket_counts([tree for tree, _ in block], parses)
            sentences, trees = [example.sentence for example in examples], []
            for sentence, parse in zip(sentences, parses, strict=True):
                trees.append(parse or flat_tree(sentence, _FAILED_ROOT))
                if parse:
                    tags.update(a == b for a, (_, b) in zip(sentence.tags, parse.pos(), strict=True))
            predicted, gold, _ = model_vectors(model, examples)
            of_parser = cosines(kernel.encode(trees), gold)
            blocks.append((length_bins(sentences), model_cosines(model, predicted, gold), of_parser))
    bins, of_model, of_parser = map(np.concatenate, zip(*blocks, strict=True))
    tag_accuracy = tags[True] / tags.total() if tags else None
    if tag_accuracy is not None and tag_accuracy < _MIN_TAG_ACCURACY:
        warnings.warn(
            f"only {tag_accuracy:.0%} of the tags in --parsed are the gold ones, which lowers its cosine; "
            "give the parser the gold tags, or use one with the treebank's tag set",
            DtkWarning,
            stacklevel=2,
        )
    sums = bin_sums(bins, of_parser)
    cosine, cosine_std = mean_and_std(sums.sum(axis=0))
    return {
        "cosine": cosine,
        "cosine_std": cosine_std,
        "brackets": scores_of(brackets),
        "tag_accuracy": tag_accuracy,
        "t_test": asdict(paired_t_test(of_model, of_parser)),
        "by_length": by_length(sums),
    }


def topologies(predicted: Sequence[Doubles], gold: Sequence[Doubles]) -> dict[str, float | None]:
    """From each space's ``pair_similarities``, under the names that metrics.json has."""
    figures: dict[str, float | None] = {}
    for name, each in zip(("spearman", "spearman_of_cosines"), map(topology, predicted, gold), strict=True):
        figures |= {name: each.mean, f"{name}_std": each.std}
    return figures


def model_vectors(model: Model, examples: Sequence[Example]) -> tuple[Scaled, Scaled, Tally]:
    step, vectors, tally = SentenceVectors(model), [np.zeros((0, model.width), np.float32)], Tally()
    for batch in step.batches((Record(0, 0, each.sentence) for each in examples), _refuse, splits=False):
        vectors.append(batch.result)
        tally += batch.tally
    return Scaled.of(np.concatenate(vectors)), target_vectors(examples, model.settings), tally


def _refuse(record: Record, error: RecordError) -> None:
    raise error.at(f'the sentence that starts "{text_of(record.value)[:60]}"')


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


def _scored(examples: Iterator[Example], model: Callable[[], Model]) -> _Scored:
    total = _Scored()
    for block in in_batches(examples, BLOCK_ROWS):
        predicted, gold, tally = model_vectors(model(), block)
        breakdown = Breakdown.of([each.sentence for each in block], model_cosines(model(), predicted, gold))
        total += _Scored(len(block), breakdown, tally, _brackets(model(), block))
    return total


def _brackets(model: Model, examples: Sequence[Example]) -> Counter[str]:
    """A model that parses gets the true words, but not their tags, as parsers are usually scored."""
    if not isinstance(model.predictor, Parses):
        return Counter()
    parses, _ = model.predictor.parse(model.tagged([each.sentence.words for each in examples]))
    return bracket_counts([each.tree for each in examples if each.tree], parses)
