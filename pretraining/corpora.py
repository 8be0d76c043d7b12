"""The treebanks that the teacher and the student learn from."""

from __future__ import annotations

import random
import re
from dataclasses import dataclass
from pathlib import Path

from dtkspark import read_trees
from dtkspark.syntax.tree import Tree
from pretraining.style import restyled

LONGEST = 120
"""Longer sentences cost much and teach little."""
BIOMEDICAL_TREES = 3000
"""So many join the general trees in ``mixture``, where they have about a seventh of the words."""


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

    def mixture(self) -> list[Tree]:
        return self.general + self.biomedical[:BIOMEDICAL_TREES]


def held_out_letters(data: Path) -> set[str]:
    """The ``letters`` of every sentence in a dev or test split."""
    folders = [data / name / split for name in ("masc", "gum", "craft") for split in ("dev", "test")]
    return {letters(tree.leaves()) for folder in folders for tree in read_trees(folder)}


def letters(words: list[str]) -> str:
    """What stays the same of a sentence under any tokeniser and any spelling of its marks."""
    return re.sub(r"-[LR][RSC]B-|\W", "", "".join(words)).lower()
