"""Words with their tags."""

from __future__ import annotations

from dataclasses import dataclass

from dtkspark.syntax.tree import Tree


@dataclass(slots=True, eq=False)
class Sentence:
    """Words and their tags, of equal length."""

    words: list[str]
    tags: list[str]

    @classmethod
    def of(cls, tree: Tree) -> Sentence:
        """The tagged words of a tree."""
        pairs = tree.pos()
        return cls([word for word, _ in pairs], [tag for _, tag in pairs])

    def pairs(self) -> list[tuple[str, str]]:
        return list(zip(self.words, self.tags, strict=True))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sentence) and (self.words, self.tags) == (other.words, other.tags)


def token_gap(separator: str) -> str:
    """What stands between a ``TaggedLine``'s tokens. Those of CoNLL, which have a tab, may hold spaces."""
    return "\n" if separator == "\t" else " "


class TaggedLine(Sentence):
    """Well-formed word/TAG tokens between single gaps, which are split only if someone asks.

    ``apply`` never does: it splits a whole batch of lines at once.
    """

    __slots__ = ("line", "separator")

    def __init__(self, line: str, separator: str) -> None:
        self.line = line
        self.separator = separator

    def __getattr__(self, name: str) -> list[str]:
        if name not in ("words", "tags"):
            raise AttributeError(name)
        tokens = [token.rpartition(self.separator) for token in self.line.split(token_gap(self.separator))]
        self.words, self.tags = [token[0] for token in tokens], [token[2] for token in tokens]
        return self.words if name == "words" else self.tags
