"""The three splits of a treebank, in memory."""

from __future__ import annotations

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from dtkspark.algebra.run import Scaled
from dtkspark.caching import cached_property
from dtkspark.drp.examples import Example, LocalTreebank
from dtkspark.drp.sampling import take_census
from dtkspark.drp.tags import check_sentences
from dtkspark.errors import DtkError, DtkWarning
from dtkspark.evaluation.outside import read_parses
from dtkspark.io.digests import digest
from dtkspark.io.readers.options import ReadOptions
from dtkspark.io.readers.sources import Source, find_sources
from dtkspark.io.readers.splits import whole
from dtkspark.messages.progress import step
from dtkspark.pipeline.reading import TaskReader
from dtkspark.pipeline.rejects import placed_rejects
from dtkspark.research.reproduction.grid import DSP_OUTSIDE, DSPS, QUICK_TREES
from dtkspark.syntax.sentence import Sentence
from dtkspark.syntax.tree import Tree

FLAGS = {"train": "TREEBANK", "dev": "--dev", "test": "--test"}
_UPPER_LENGTHS = (10, 20, 30, 40, 50, 60, 80)  # the last bin has all longer sentences
_MAX_EXPONENT = 60  # keeps a row within float32. The linear recipe gives so large a tree no weight anyway.


@dataclass(frozen=True)
class Corpus:
    """Every matrix of the experiments has one row for each tree: train, then dev, then test."""

    train: list[Tree]
    dev: list[Tree]
    test: list[Tree]
    outside: list[Tree | None] | None = None
    """An outside parser's trees for ``test``. None stands for a failure."""
    rejects: Sequence[dict[str, Any]] = ()
    """The records that were set aside."""

    @cached_property
    def trees(self) -> list[Tree]:
        return self.train + self.dev + self.test

    @cached_property
    def sentences(self) -> list[Sentence]:
        return [Sentence.of(tree) for tree in self.trees]

    @cached_property
    def rows(self) -> dict[str, slice]:
        dev, test = len(self.train), len(self.train) + len(self.dev)
        return {"train": slice(0, dev), "dev": slice(dev, test), "test": slice(test, len(self.trees))}

    @property
    def test_sentences(self) -> list[Sentence]:
        return self.sentences[self.rows["test"]]

    @cached_property
    def length_bins(self) -> list[np.ndarray]:
        """The rows of test in each bin of sentence lengths that has any."""
        bins = np.searchsorted(_UPPER_LENGTHS, [len(sentence.tags) for sentence in self.test_sentences])
        return [np.flatnonzero(bins == number) for number in np.unique(bins)]

    @property
    def parsers(self) -> list[str]:
        return [system for system in DSPS if system != DSP_OUTSIDE or self.outside]

    def treebank(self, split: str, gold: Scaled | None = None) -> LocalTreebank:
        """With ``gold``, each example carries its row of it, so that no tree is encoded again."""
        rows, unused = self.rows[split], np.empty(0, np.float32)
        stored: list[Any] = [None] * len(self.trees[rows])
        if gold is not None:
            scaled = zip(gold.vectors[rows], gold.exponents[rows].tolist(), strict=True)
            stored = [(unused, np.ldexp(row, min(e, _MAX_EXPONENT)) if e else row) for row, e in scaled]
        return LocalTreebank(list(map(Example, self.sentences[rows], self.trees[rows], stored)))

    def check(self) -> None:
        """Find out before the work, not an hour into it, that the splits cannot be compared."""
        tags = {split: take_census(self.treebank(split), flag).tags for split, flag in FLAGS.items()}
        for split, rows in self.rows.items():
            if all(len(tree.labels) <= 2 for tree in self.trees[rows]):
                raise DtkError(f"{FLAGS[split]} has only single words; give trees with phrases")
            check_sentences(self.sentences[rows], tags["train"])

    def sampled(self) -> Corpus:
        """Evenly spaced trees of each split, for the quick mode."""

        def few(trees: list[Any], split: str) -> list[Any]:
            count = min(len(trees), QUICK_TREES[split])
            return [trees[row] for row in np.arange(count) * len(trees) // count]

        splits = {split: few(self.trees[rows], split) for split, rows in self.rows.items()}
        return replace(self, **splits, outside=self.outside and few(self.outside, "test"))

    def digests(self) -> dict[str, str | None]:
        """By contents, so that files may move between a run and its resumption."""
        named: dict[str, Any] = {FLAGS[split]: self.trees[rows] for split, rows in self.rows.items()}
        return {
            name: None if trees is None else digest([tree and (tree.labels, tree.arities) for tree in trees])
            for name, trees in (named | {"--parsed": self.outside}).items()
        }


def read_corpus(
    paths: Mapping[str, Sequence[str]], parsed: str | None, options: ReadOptions, skips_errors: bool
) -> Corpus:
    """``paths`` has those of train, dev and test."""
    with step("Reading the treebank"):
        sources = _find_splits(paths, options)
        readers = [TaskReader(list(map(whole, sources[split])), options, skips_errors) for split in FLAGS]
        train, dev, test = ([r.value for r in reader if isinstance(r.value, Tree)] for reader in readers)
    rejects = placed_rejects((reader.splits, reader.line_counts, reader.rejects) for reader in readers)
    outside = None if parsed is None else read_parses(parsed, test, options)
    return Corpus(train, dev, test, outside, list(rejects))


def _find_splits(paths: Mapping[str, Sequence[str]], options: ReadOptions) -> dict[str, list[Source]]:
    """The files of each split. No file is in two."""
    sources = {}
    for split, flag in FLAGS.items():
        listing = find_sources(paths[split], options)
        listing.warn_of_skipped()
        sources[split] = listing.sources
        for source in listing.sources:
            if source.kind != "tree":
                raise DtkError(
                    f"{source.name} holds no trees, but {flag} needs them; "
                    "if it was misread, set --format or --column"
                )
    dev, test = ({source.name for source in sources[split]} for split in ("dev", "test"))
    if dev & test:
        raise DtkError(f"{min(dev & test)} is in both --dev and --test; give each its own files")
    train = [source for source in sources["train"] if source.name not in dev | test]
    if not train:
        raise DtkError("every file of the treebank is also in --dev or --test; give each its own files")
    if len(train) < len(sources["train"]):
        message = "--dev or --test names files of the treebank itself: they are left out of training"
        warnings.warn(message, DtkWarning, stacklevel=2)
    return sources | {"train": train}
