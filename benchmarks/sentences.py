"""Sentence boundaries and tokens, beside pySBD and Punkt, on MASC and English-EWT."""

from __future__ import annotations

import gzip
import textwrap
import time
import timeit
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from itertools import accumulate

from benchmarks.common import data_folder, print_table
from benchmarks.detokenize import detokenize
from dtkspark import read_trees
from dtkspark.text.sentences import SentenceSplitter
from dtkspark.text.tokenizer import Conventions, Tokenizer

Paragraph = list[str]
Split = Callable[[str], Sequence[str]]

_PARAGRAPH_SENTENCES = 8
_SPELLINGS = {
    **dict.fromkeys(["``", "''", "“", "”"], '"'),
    **dict(zip("()[]{}", ["-LRB-", "-RRB-", "-LSB-", "-RSB-", "-LCB-", "-RCB-"], strict=True)),
}
_SINGLE_QUOTES = str.maketrans("`‘’", "'''")


def respelled(word: str) -> str:
    return _SPELLINGS.get(word, word).translate(_SINGLE_QUOTES).replace("RSQUO", "'")  # a leftover in MASC


@cache
def documents(corpus: str, split: str) -> list[list[list[str]]]:
    """The words of each sentence of each file, with one spelling for each quote and bracket."""
    return [
        [[respelled(word) for word, _ in tree.pos()] for tree in read_trees(path)]
        for path in sorted((data_folder(corpus) / split).iterdir())
    ]


def gold_words(corpus: str, split: str) -> list[list[str]]:
    return [words for document in documents(corpus, split) for words in document]


def masc_paragraphs(split: str) -> list[Paragraph]:
    """MASC's trees record no paragraphs, so each document is cut into runs of sentences."""
    return [
        [detokenize(words) for words in document[start : start + _PARAGRAPH_SENTENCES]]
        for document in documents("masc", split)
        for start in range(0, len(document), _PARAGRAPH_SENTENCES)
    ]


def ewt(split: str) -> list[list[tuple[str, list[str]]]]:
    """The text and the words of each sentence of each paragraph."""
    paragraphs: list[list[tuple[str, list[str]]]] = []
    with gzip.open(data_folder("ud") / "English-EWT" / f"{split}.conllu.gz", "rt", encoding="utf-8") as lines:
        for line in lines:
            if line.startswith(("# newpar", "# newdoc")):
                paragraphs.append([])
            elif line.startswith("# text = "):
                paragraphs[-1].append((line.removeprefix("# text = ").strip(), []))
            elif (cells := line.split("\t"))[0].isdigit():
                paragraphs[-1][-1][1].append(respelled(cells[1]))
    return [paragraph for paragraph in paragraphs if paragraph]


def ewt_paragraphs(split: str) -> list[Paragraph]:
    return [[text for text, _ in paragraph] for paragraph in ewt(split)]


def boundaries(sentences: Sequence[str]) -> set[int]:
    """Where sentences meet, not counting white space or hyphens, which a line end may take.

    The paragraph's end is given.
    """
    return set(accumulate(len("".join(each.replace("-", "").split())) for each in sentences[:-1]))


def score(split: Split, paragraphs: Sequence[Paragraph], lay_out: Callable[[Paragraph], str]) -> list[str]:
    texts = [lay_out(paragraph) for paragraph in paragraphs]
    started = time.process_time()
    results = [split(text) for text in texts]
    seconds = time.process_time() - started
    pairs = [(boundaries(found), boundaries(gold)) for found, gold in zip(results, paragraphs, strict=True)]
    right = sum(len(found & gold) for found, gold in pairs)
    found, gold = (sum(map(len, side)) for side in zip(*pairs, strict=True))
    shares = (right / found, right / gold, 2 * right / (found + gold))
    words = sum(len(text.split()) for text in texts)
    return [*(f"{share:.3f}" for share in shares), f"{1e6 * seconds / words:.2f}"]


LAYOUTS: dict[str, Callable[[Paragraph], str]] = {
    "running text": " ".join,
    "wrapped at 72": lambda paragraph: textwrap.fill(" ".join(paragraph), 72, break_long_words=False),
    "a sentence a line": "\n".join,
}


def run(split: str = "test") -> None:
    import pysbd
    from nltk.tokenize import PunktSentenceTokenizer

    training = gold_words("masc", "train") + gold_words("gum", "train")
    splitters: dict[str, Split] = {
        "dtkspark": SentenceSplitter.learn(training).split,
        "Punkt, same training text": PunktSentenceTokenizer(" ".join(map(detokenize, training))).tokenize,
        "pySBD": pysbd.Segmenter().segment,
    }
    rows = [
        [corpus, layout, name, *score(splitter, paragraphs, lay_out)]
        for corpus, paragraphs in (("MASC", masc_paragraphs(split)), ("EWT", ewt_paragraphs(split)))
        for layout, lay_out in LAYOUTS.items()
        for name, splitter in splitters.items()
    ]
    header = ["Corpus", "Layout", "Splitter", "Precision", "Recall", "F1", "µs per word"]
    print_table(f"Sentence boundaries on {split}", header, rows)
    whole = "\n\n".join(map(LAYOUTS["wrapped at 72"], masc_paragraphs(split)))
    works = {"dtkspark": splitters["dtkspark"], "str.split, for scale": str.split}
    rows = [
        [name, f"{1e6 * best_seconds(work, whole) / len(whole.split()):.2f}"] for name, work in works.items()
    ]
    print_table("All of MASC's as one wrapped file", ["Work", "µs per word"], rows)


def best_seconds(work: Callable[[str], object], text: str) -> float:
    return min(timeit.repeat(lambda: work(text), timer=time.process_time, number=1, repeat=5))


def run_tokens(split: str = "test") -> None:
    """The share of sentences whose gold tokens all come back, with and without the everyday rules."""
    conventions = Conventions.learn(gold_words("masc", "train") + gold_words("gum", "train"))
    sets = {
        f"{corpus.upper()}, {name}": [(write(words), words) for words in gold_words(corpus, split)]
        for corpus in ("masc", "gum")
        for name, write in (("words joined by spaces", " ".join), ("detokenised", detokenize))
    } | {"EWT, as written": [pair for paragraph in ewt(split) for pair in paragraph]}
    rows = []
    for name, pairs in sets.items():
        row = [name]
        for everyday in (False, True):
            tokenize = Tokenizer(replace(conventions, everyday=everyday)).tokenize  # with an empty cache
            started = time.process_time()
            right = sum(tokenize(text) == words for text, words in pairs)
            seconds = time.process_time() - started
            row.append(f"{right / len(pairs):.1%}")
        rows.append([*row, f"{1e6 * seconds / sum(len(words) for _, words in pairs):.2f}"])
    print_table(f"Exact tokens on {split}", ["Text", "Penn rules", "Everyday rules", "µs per token"], rows)
