"""What the driver learns of a treebank before the products: its size, its tags and bounded samples."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from dtkspark.drp.examples import Example, Treebank
from dtkspark.drp.tags import check_sentences
from dtkspark.errors import DtkError
from dtkspark.messages.limits import MAX_TAGS
from dtkspark.syntax.sentence import Sentence
from dtkspark.syntax.tree import Tree

SAMPLE_SIZE = 50_000
"""Sentences from which the n-gram inventory, the tagger and the components are learned."""
TREE_SHARE = 0.4
"""Of those, the share that keeps its tree, for the phrases and the inventory of fragments."""
DEV_SIZE = 3_000
HELD_OUT_SHARE = 0.1


@dataclass(frozen=True)
class Census:
    rows: int
    tags: list[str]


@dataclass(frozen=True)
class Sample:
    """The lists are in the order of their sample keys, so that they do not depend on the partitioning."""

    sentences: list[Sentence]
    held_out: list[Example]
    trees: list[Tree]
    """Those of the first ``sentences``."""


@dataclass(frozen=True)
class Survey:
    census: Census
    sample: Sample
    held_out: float
    """Examples whose key is below this are not trained on."""
    dev: list[Example]

    @classmethod
    def of(cls, treebank: Treebank, dev: Treebank | None, seed: int, needs_dev: bool) -> Survey:
        census = take_census(treebank, "the treebank")
        held_out = held_out_share(census.rows) if dev is None and needs_dev else 0.0
        sample = take_sample(treebank, seed, held_out, SAMPLE_SIZE / census.rows)
        if not sample.sentences:
            held_out, sample = 0.0, take_sample(treebank, seed, 0.0, SAMPLE_SIZE / census.rows)
        if dev is None:
            return cls(census, sample, held_out, sample.held_out)
        examples = take_sample(dev, seed, DEV_SIZE / take_census(dev, "dev").rows, 0.0).held_out
        check_sentences([example.sentence for example in examples], census.tags)
        return cls(census, sample, held_out, examples)

    @property
    def counts(self) -> dict[str, int]:
        return {"rows": self.census.rows, "held_out": len(self.sample.held_out), "dev_rows": len(self.dev)}


def take_census(treebank: Treebank, name: str) -> Census:
    results = treebank.map(f"Reading {name}", _count)
    rows, tags = sum(rows for rows, _ in results), sum((tags for _, tags in results), Counter[str]())
    if not tags:
        raise DtkError(
            f"{name} has no trees with words; give trees such as (S (NP (PRP It)) (VP (VBD rained)))"
        )
    if len(tags) > MAX_TAGS:
        raise DtkError(
            f"{name} has over {MAX_TAGS:,} distinct tags; check that each word stands under its tag"
        )
    return Census(rows, sorted(tags))


def held_out_share(rows: int) -> float:
    return min(HELD_OUT_SHARE, DEV_SIZE / rows)


def take_sample(treebank: Treebank, seed: int, held_out: float, sampled: float) -> Sample:
    """Examples whose key is below ``held_out``, and the sentences of those in the next ``sampled``."""
    ends = held_out, held_out + TREE_SHARE * sampled, held_out + sampled
    results = treebank.map("Drawing a sample", partial(_draw, seed=seed, ends=ends))
    drawn = sorted((each for result in results for each in result), key=lambda each: each[0])
    return Sample(
        [example.sentence for key, example in drawn if key >= held_out],
        [example for key, example in drawn if key < held_out],
        [example.tree for key, example in drawn if key >= held_out and example.tree],
    )


def _count(examples: Iterator[Example]) -> tuple[int, Counter[str]]:
    rows, tags = 0, Counter[str]()
    for example in examples:
        rows += 1
        if len(tags) <= MAX_TAGS:
            tags.update(example.sentence.tags)
    return rows, tags


def _draw(
    examples: Iterator[Example], seed: int, ends: tuple[float, float, float]
) -> list[tuple[float, Example]]:
    drawn, (held_out, trees_end, end) = [], ends
    for example in examples:
        key = example.sample_key(seed)
        if key < held_out:
            # A stored row is a view that would keep its whole batch alive.
            stored = example.stored and (example.stored[0].copy(), example.stored[1].copy())
            drawn.append((key, Example(example.sentence, example.tree, stored)))
        elif key < end:
            drawn.append((key, Example(example.sentence, example.tree if key < trees_end else None)))
    return drawn
