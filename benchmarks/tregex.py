"""Our Tregex beside CoreNLP's: seeded random patterns, and the speed of L2SCA's.

``make test-tregex`` fetches CoreNLP's jar into build/corenlp. CORENLP_JAR names another copy.
"""

from __future__ import annotations

import json
import os
import random
import subprocess
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

import dtkspark
from benchmarks.common import data_folder, print_table
from dtkspark import DtkError, measure, read_trees
from dtkspark.encoders.forest import FlatTrees
from dtkspark.measures.pattern_files import built_in
from dtkspark.syntax.tree import Tree
from dtkspark.tregex.matcher import TregexMatcher
from tests.tregex.generating import PatternMaker, random_tree

_N_PATTERNS, _PATTERNS_PER_SAMPLE, _TREES_PER_SAMPLE = 2000, 50, 10
_WARM_UPS, _TURNS, _TREES_PER_BATCH = 8, 5, 1000


class CoreNlp:
    """Talks to TregexPeer.java."""

    def __init__(self, process: subprocess.Popen[str]) -> None:
        self._process = process

    def load(self, trees: Sequence[Tree]) -> None:
        print("trees", *(f"(ROOT {tree})" for tree in trees), sep="\t", file=self._process.stdin)

    def ask(self, request: str, *patterns: str) -> list | None:
        print(request, *patterns, sep="\t", file=self._process.stdin, flush=True)
        answer = self._process.stdout.readline()
        if not answer.startswith(("[", "null")):
            raise DtkError(f"CoreNLP gave {answer.strip() or 'no answer'} for {patterns[0]}")
        return json.loads(answer)


@contextmanager
def _corenlp() -> Iterator[CoreNlp]:
    default = Path(__file__).parents[1] / "build" / "corenlp" / "stanford-corenlp-4.5.10.jar"
    if not (jar := Path(os.environ.get("CORENLP_JAR", default))).is_file():
        raise DtkError(f"{jar} does not exist; run make test-tregex, or set CORENLP_JAR")
    command = ["java", "-XX:+UseSerialGC", "-cp", jar, Path(__file__).with_name("TregexPeer.java")]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8"
    ) as process:
        yield CoreNlp(process)


def run_agreement() -> None:
    """Every matching node must be the same, on real trees and on random ones. SEED picks other patterns."""
    chance = random.Random(int(os.environ.get("SEED", 0)))
    real = read_trees(Path(dtkspark.__file__).parent / "data" / "train.trees")
    tally: Counter[str] = Counter()
    with _corenlp() as peer:
        while (wanted := _N_PATTERNS - tally["Compared"]) > 0:
            trees = chance.sample(real, _TREES_PER_SAMPLE)
            trees += [random_tree(chance) for _ in range(_TREES_PER_SAMPLE)]
            maker = PatternMaker(chance, trees, for_corenlp=True)
            patterns = [maker.pattern() for _ in range(min(wanted, _PATTERNS_PER_SAMPLE))]
            found = TregexMatcher(patterns).find(FlatTrees.of(trees))
            numbers = np.cumsum([0, *(len(tree.labels) + 1 for tree in trees)])[found.trees] + found.nodes
            peer.load(trees)
            for i, pattern in enumerate(patterns):
                ours, theirs = sorted(numbers[found.patterns == i].tolist()), peer.ask("match", pattern)
                if theirs is None:
                    tally["Too slow in CoreNLP"] += 1
                    continue
                tally.update({"Compared": 1, "With a match": bool(theirs), "Matching nodes": len(theirs)})
                if ours != theirs:
                    tally["Different"] += 1
                    print(f"{len(ours)} nodes, and {len(theirs)} in CoreNLP: {pattern}")
    header = ["Compared", "With a match", "Matching nodes", "Different", "Too slow in CoreNLP"]
    print_table("Random patterns", header, [[f"{tally[name]:,}" for name in header]])
    if tally["Different"]:
        raise DtkError("some patterns match other nodes than in CoreNLP")


def run_speed() -> None:
    """Both sides have their trees in memory, and take turns."""
    # CoreNLP fails on a label for which it has no head rule, but L2SCA asks for the heads of none such.
    trees, patterns = read_trees(data_folder("masc") / "test"), [each.text for each in built_in("l2sca")]
    batches = [trees[first : first + _TREES_PER_BATCH] for first in range(0, len(trees), _TREES_PER_BATCH)]
    flat, warm = list(map(FlatTrees.of, batches)), TregexMatcher(patterns)
    ways = {
        "dtkspark": lambda: [warm.count(batch) for batch in flat],
        "dtkspark, with every word new to it": lambda: list(map(TregexMatcher(patterns).count, flat)),
        "dtkspark, from `Tree` objects": lambda: [warm.count(FlatTrees.of(batch)) for batch in batches],
        "All of `measure`, from `Tree` objects": lambda: measure(trees, "l2sca"),
    }
    counts = sum(each.counts.sum(axis=0) for each in ways["dtkspark"]()).tolist()
    seconds: dict[str, list[float]] = {name: [] for name in ["CoreNLP 4.5.10", *ways]}
    with _corenlp() as peer:
        peer.load(trees)
        for _ in range(_WARM_UPS):
            if (theirs := peer.ask("time", *patterns)[1]) != counts:
                raise DtkError(f"the counts are {counts}, and {theirs} in CoreNLP")
        for _ in range(_TURNS):
            seconds["CoreNLP 4.5.10"].append(peer.ask("time", *patterns)[0])
            for name, way in ways.items():
                started = time.process_time()
                way()
                seconds[name].append(time.process_time() - started)
    n_words, slowest = sum(len(tree.leaves()) for tree in trees), min(seconds["CoreNLP 4.5.10"])
    rows = [
        [name, f"{n_words / min(own):,.0f}", f"{slowest / min(own):.1f}"] for name, own in seconds.items()
    ]
    print_table(
        f"L2SCA's {len(patterns)} patterns on MASC test", ["Matcher", "Words a second", "Ratio"], rows
    )
