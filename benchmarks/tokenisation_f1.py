"""Word and sentence F1 of a model's tokeniser and splitter, as the CoNLL 2018 shared task scores them.

python -m benchmarks.tokenisation_f1 FOLDER...     each with a treebank's train or dev file, and its test file
"""

from __future__ import annotations

import sys
import time
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import accumulate
from pathlib import Path
from timeit import repeat
from typing import Any

from dtkspark import DRP, read_trees
from dtkspark.syntax.sentence import Sentence
from dtkspark.syntax.tree import Tree
from dtkspark.text.cleaning import FOR_ANY_LANGUAGE, Cleaner
from dtkspark.text.language import lessons_for
from dtkspark.text.learned.lessons import plain
from dtkspark.text.learned.tokenizer import LearnedTokenizer
from dtkspark.text.pipeline import TextPipeline

_SENTENCES_A_PARAGRAPH = 10
_CLEANER = Cleaner(*FOR_ANY_LANGUAGE)
Token = tuple[int, int, list[str]]
"""Its start and end in the text without spaces, and its words."""


def scores(model: DRP | TextPipeline, trees: Sequence[Tree]) -> dict[str, float]:
    """``words`` is the F1 from each sentence's own text, and ``sentences`` from paragraphs of ten.

    The model must have been fitted on a dependency treebank, and the trees be in their documents' order.
    ``microseconds_a_word`` is the best of five passes, which is fair since this tokeniser caches nothing.
    """
    pipeline = model if isinstance(model, TextPipeline) else model.model_.text
    texts = [tree.written.text for tree in trees if tree.written]
    right = found = 0
    for tree, text in zip(trees, texts, strict=True):
        tokens = _predicted(pipeline.tokenizer, text)
        right += _aligned(_gold(tree), tokens)
        found += sum(len(words) for _, _, words in tokens)
    total = sum(len(tree.leaves()) for tree in trees)
    seconds = min(repeat(lambda: pipeline.tokenize_batch(texts), timer=time.process_time, number=1))
    return {
        "words": 2 * right / (found + total),
        "sentences": _sentence_f1(pipeline, texts),
        "microseconds_a_word": 1e6 * seconds / total,
    }


def _size(text: str) -> int:
    """Once it is clean, without spaces and the invisible characters that the tokeniser may drop."""
    characters = plain(_CLEANER.clean(text).text)
    return sum(each != " " and unicodedata.category(each) != "Cf" for each in characters)


def _spans(texts: Sequence[str]) -> Iterator[tuple[int, int]]:
    ends = list(accumulate(map(_size, texts)))
    return zip([0, *ends], ends, strict=False)


def _gold(tree: Tree) -> list[Token]:
    assert tree.written
    words = iter(tree.leaves())
    spans = zip(_spans(tree.written.tokens), tree.written.sizes, strict=True)
    return [(start, end, [next(words) for _ in range(size)]) for (start, end), size in spans]


def _predicted(tokenizer: Any, text: str) -> list[Token]:
    assert isinstance(tokenizer, LearnedTokenizer)
    [pieces] = tokenizer.boundaries.cut([tokenizer.cleaned(text)])
    readings = [tokenizer.readings.of(pieces, at) for at in range(len(pieces))]
    return [(start, end, words) for (start, end), words in zip(_spans(pieces), readings, strict=True)]


def _aligned(gold: list[Token], found: list[Token]) -> int:
    """Words match by their place, or where either side has a multiword token, by their forms in order."""
    right = g = f = 0
    while g < len(gold) and f < len(found):
        if len(gold[g][2]) == len(found[f][2]) == 1:
            is_same, gold_is_first = gold[g][:2] == found[f][:2], gold[g][0] <= found[f][0]
            right, g, f = right + is_same, g + gold_is_first, f + (is_same or not gold_is_first)
            continue
        if len(gold[g][2]) > 1:
            end = gold[g][1]
            f += len(found[f][2]) == 1 and found[f][0] < gold[g][0]
        else:
            end = found[f][1]
            g += gold[g][0] < found[f][0]
        ours: list[str] = []
        theirs: list[str] = []
        while _is_within(gold, g, end) or _is_within(found, f, end):
            if g < len(gold) and (f == len(found) or gold[g][0] <= found[f][0]):
                token, g = gold[g], g + 1
                theirs += token[2]
            else:
                token, f = found[f], f + 1
                ours += token[2]
            if len(token[2]) > 1:
                end = max(end, token[1])
        right += _common(ours, theirs)
    return right


def _is_within(tokens: list[Token], at: int, end: int) -> bool:
    return at < len(tokens) and (tokens[at][0] < end if len(tokens[at][2]) > 1 else tokens[at][1] <= end)


def _common(ours: list[str], theirs: list[str]) -> int:
    """The length of the longest common subsequence, in any case."""
    row = [0] * (len(theirs) + 1)
    for word in ours:
        above, row = row, [0]
        for at, other in enumerate(theirs):
            row.append(above[at] + 1 if word.lower() == other.lower() else max(row[-1], above[at + 1]))
    return row[-1]


def _sentence_f1(pipeline: TextPipeline, texts: Sequence[str]) -> float:
    """A sentence is right if both its ends are."""
    right = found = 0
    for first in range(0, len(texts), _SENTENCES_A_PARAGRAPH):
        gold = texts[first : first + _SENTENCES_A_PARAGRAPH]
        sentences = pipeline.split_sentences("".join(t if t[-1] in "。？！" else f"{t} " for t in gold))
        right += len(set(_spans(gold)) & set(_spans(sentences)))
        found += len(sentences)
    return 2 * right / (found + len(texts))


def main(folders: Sequence[str]) -> None:
    print("| Treebank | Fitted on | Seconds to learn | Word F1 | Sentence F1 | µs a word |")
    print("| --- " * 6 + "|")
    for folder in map(Path, folders):
        split = "train" if any(folder.glob("*train.conllu*")) else "dev"
        trees, test = (list(read_trees(next(folder.glob(f"*{name}.conllu*")))) for name in (split, "test"))
        start = time.process_time()
        sentences = list(map(Sentence.of, trees))
        pipeline = TextPipeline.train(sentences, 0, False, lessons_for(sentences, trees))
        seconds, found = time.process_time() - start, scores(pipeline, test)
        figures = f"{found['words']:.2%} | {found['sentences']:.2%} | {found['microseconds_a_word']:.1f}"
        print(f"| {folder.name} | {split} | {seconds:.1f} | {figures} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
