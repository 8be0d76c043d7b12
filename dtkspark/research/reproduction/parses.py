"""The first half of each DSP: a tree for every test sentence."""

from __future__ import annotations

import time
from functools import partial
from typing import Any

from dtkspark.evaluation.brackets import bracket_scores
from dtkspark.messages.progress import step
from dtkspark.research.baseline.parser import Parser
from dtkspark.research.reproduction.corpus import Corpus
from dtkspark.research.reproduction.grid import DSP_OUTSIDE, DSP_WORDS, NAMES
from dtkspark.research.reproduction.threads import run_tasks
from dtkspark.syntax.tree import Tree


def parse_test(corpus: Corpus, system: str) -> dict[str, Any]:
    """The trees to score, the bracket scores and each sentence's CPU time, as JSON values."""
    sentences = corpus.test_sentences
    seconds = [0.0] * len(sentences)
    parses: list[Tree | None] = [None] * len(sentences)

    def parse(row: int) -> None:
        started = time.thread_time()
        parses[row] = parser.parse(sentences[row])
        seconds[row] = time.thread_time() - started

    with step(f"{NAMES[system]}: training"):
        parser = Parser.train(corpus.train, words=system == DSP_WORDS)
    if system == DSP_OUTSIDE and corpus.outside:
        parses = corpus.outside
    else:
        parse(0)  # compiles the parser, which is not to be timed
        with step(f"{NAMES[system]}: parsing", len(sentences), lambda: len(seconds) - seconds.count(0.0)):
            run_tasks(partial(parse, row) for row in range(len(sentences)))
    trees = [tree or parser.fallback(sentence) for tree, sentence in zip(parses, sentences, strict=True)]
    return {
        "trees": [(tree.labels, tree.arities) for tree in trees],
        "brackets": bracket_scores(corpus.test, parses, unscored=set()),
        "seconds": None if system == DSP_OUTSIDE else seconds,
    }


def parsed_trees(stage: dict[str, Any]) -> list[Tree]:
    return [Tree(labels, arities) for labels, arities in stage["trees"]]
