"""The treebanks and the raw text that the model learns from."""

from __future__ import annotations

import random
import re
from dataclasses import dataclass
from pathlib import Path

from dtkspark import DtkError, read_trees
from dtkspark.syntax.tree import Tree
from dtkspark.text.sentences import SentenceSplitter
from dtkspark.text.tokenizer import Conventions, Tokenizer
from pretraining.style import restyled

LONGEST = 120
"""Longer sentences cost much and teach little."""
_LONGEST_RAW = 60
# Verse, scripture and Elizabethan drama are left out.
BOOKS = ("austen-*", "bryant-*", "burgess-*", "carroll-*", "chesterton-*", "edgeworth-*", "melville-*")
_WORDS_A_BOOK = 90_000
_FIRST_INAUGURAL = "1901"


@dataclass(frozen=True)
class Treebanks:
    general: list[Tree]
    biomedical: list[Tree]
    dev: list[Tree]

    @classmethod
    def read(cls, data: Path) -> Treebanks:
        def trees(*folders: str) -> list[Tree]:
            found = (tree for folder in folders for tree in read_trees(data / folder))
            return [restyled(tree) for tree in found if len(tree.leaves()) <= LONGEST]

        biomedical = trees("craft/train")
        random.Random(0).shuffle(biomedical)
        return cls(trees("masc/train", "gum/train"), biomedical, trees("masc/dev"))

    def text_rules(self) -> tuple[SentenceSplitter, Tokenizer]:
        words = [tree.leaves() for tree in self.general]
        return SentenceSplitter.learn(words), Tokenizer(Conventions.learn(words))


def raw_sentences(corpora: Path, data: Path, treebanks: Treebanks) -> list[list[str]]:
    """Public-domain prose, shuffled, less any sentence that a dev or test split has too."""
    splitter, tokenizer = treebanks.text_rules()
    held_out = [data / name / split for name in ("masc", "gum", "craft") for split in ("dev", "test")]
    seen = {_letters(tree.leaves()) for folder in held_out for tree in read_trees(folder)}
    for name in ("gutenberg", "state_union", "inaugural"):
        if not (corpora / name).is_dir():
            raise DtkError(
                f"{corpora} has no folder {name}; name nltk_data/corpora, with that corpus unzipped"
            )
    files = [file for pattern in BOOKS for file in sorted((corpora / "gutenberg").glob(pattern))]
    files += sorted((corpora / "state_union").glob("*.txt"))
    files += sorted(file for file in (corpora / "inaugural").glob("*.txt") if file.name >= _FIRST_INAUGURAL)
    sentences = []
    for file in files:
        text, words = file.read_text("latin-1").replace("_", ""), 0
        for tokens in map(tokenizer.tokenize, splitter.split(text)):
            is_usable = 0 < len(tokens) <= _LONGEST_RAW and "".join(tokens).isascii()
            if is_usable and words < _WORDS_A_BOOK and (letters := _letters(tokens)) not in seen:
                seen.add(letters)
                sentences.append(tokens)
                words += len(tokens)
    random.Random(0).shuffle(sentences)
    return sentences


def _letters(words: list[str]) -> str:
    return re.sub(r"-[LR][RSC]B-|\W", "", "".join(words)).lower()
