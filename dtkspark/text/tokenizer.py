"""The rules of NLTK's Treebank tokeniser as one scan, adjusted to the conventions of a treebank.

No rule but that of the final period looks across white space, so each chunk is tokenised once and cached.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import chain
from operator import iadd
from typing import Any

from dtkspark.text import everyday
from dtkspark.text.cache import BoundedCache
from dtkspark.text.joining import LETTER, Joining
from dtkspark.text.spelling import BRACKETS, learn_escapes, learn_replacements, learn_spellings

_ATOM = re.compile(
    rf"""(?P<letters>{LETTER}+)
      | (?P<mark>-[LR][RSC]B-|\.{{2,}}|-{{2,}}|``|''|\*{{2,}}|[()\[\]{{}}"`“”‘„«»])
      | (?P<symbol>.)""",
    re.VERBOSE,
)
_NON_ASCII = re.compile(r"[^\x00-\x7f]+")
_URL = re.compile(r"((?:https?://|ftp://|www\.)[\w/.:?=&%#~+@-]*[\w/])")
_PLAIN_CHUNK = re.compile(r"""(\(?)([A-Za-z]{2,}+)(?:-([A-Za-z]++))?((?:['’]s)?)((?:[)"][,;]?)?)""")
_CLITIC = re.compile(r"(?i)(?:n['’]t|['’](?:s|m|d|ll|re|ve))$")
_ELISION = re.compile(r"(?i)s|m|d|ll|re|ve|t|n|em|til|\d0s")
_FUSED = {"cannot": 3, "gimme": 3, "gonna": 3, "gotta": 3, "lemme": 3, "wanna": 3, "d'ye": 1, "more'n": 4}
_OPENERS = frozenset(["(", "[", "{", "<", "``", "`", "“", "‘", "--", "—"])
_CLOSERS = ")]}>\"'”’» "


@dataclass(slots=True)
class Conventions:
    """All that is learned about a treebank's tokens."""

    spellings: dict[str, str]
    replacements: dict[str, str]
    escapes: list[str]
    joining: Joining
    final_abbreviations: set[str]
    """Words that keep their period at the end of a sentence, where a second one follows: "U.S. ."."""
    everyday: bool = False
    """Whether the rules in ``everyday.py`` apply. Models from before them keep their tokens."""

    @classmethod
    def learn(cls, sentences: Sequence[Sequence[str]]) -> Conventions:
        counts = Counter(chain.from_iterable(sentences))
        last_words = Counter(words[-2] for words in sentences if len(words) > 1 and words[-1] == ".")
        is_english = everyday.suits(counts)
        return cls(
            learn_spellings(counts),
            learn_replacements(counts),
            learn_escapes(counts),
            Joining.learn(sentences, lambda word: is_english and everyday.is_whole(word)),
            {
                word
                for word, count in last_words.items()
                if word[-1:] == "." and word[0].isalpha() and count > last_words[word[:-1]]
            },
            is_english,
        )


class Tokenizer:
    def __init__(self, conventions: Conventions) -> None:
        self.conventions = conventions
        self._replacements = {ord(odd): plain for odd, plain in conventions.replacements.items()}
        self._whole = everyday.WHOLE if conventions.everyday else _URL
        self._fused = _FUSED | everyday.FUSED if conventions.everyday else _FUSED
        self._chunks = BoundedCache(self._tokenize_chunk)

    def __reduce__(self) -> tuple[Any, ...]:
        return Tokenizer, (self.conventions,)  # without the cache

    def tokenize(self, text: str) -> list[str]:
        """The tokens of one sentence."""
        if not text.isascii():
            text = _NON_ASCII.sub(lambda odd: odd[0].translate(self._replacements), text)
        if ". . ." in text and self.conventions.everyday:
            text = everyday.SPACED_ELLIPSIS.sub(" ... ", text)
        chunks = text.split()
        last = chunks[-1] if chunks else "?"
        if last[-1] == "." and last[-2:-1] != ".":
            chunks[-1] = word = last[:-1]
            tokens = self._tokenize_chunks(chunks)
            if word and tokens and tokens[-1] + "." in self.conventions.final_abbreviations:
                tokens[-1] += "."
            tokens.append(".")
            return tokens
        if last[-1] not in _CLOSERS:
            return self._tokenize_chunks(chunks)
        text = " ".join(chunks)
        body = text.rstrip(_CLOSERS)
        if not body.endswith(".") or body.endswith(".."):
            return self._tokenize_chunks(chunks)
        tokens = self.tokenize(body)[:-1]
        # With the period in front of them, the quotes that follow read as closing ones.
        return tokens + self._tokenize_chunks(["." + text[len(body) :].replace(" ", "")])

    def respell(self, words: Sequence[str]) -> list[str]:
        """Tokens from elsewhere in the treebank's spelling. Straight double quotes open and close in turn."""
        spellings = self.conventions.spellings
        if '"' in words:
            words = list(words)
            quotes = [position for position, word in enumerate(words) if word == '"']
            for number, position in enumerate(quotes):
                words[position] = "''" if number % 2 or position == len(words) - 1 else "``"
        respelled = list(words if spellings.keys().isdisjoint(words) else map(spellings.get, words, words))
        for mark in self.conventions.escapes:
            if mark in "".join(respelled):
                respelled = [word if "\\" in word else word.replace(mark, "\\" + mark) for word in respelled]
        return respelled

    def _tokenize_chunks(self, chunks: list[str]) -> list[str]:
        tokens: list[str] = []
        return reduce(iadd, map(self._chunks.__getitem__, chunks), tokens)

    def _tokenize_chunk(self, chunk: str) -> Sequence[str]:
        if chunk.isalpha():
            return self._split_contraction(chunk) if chunk.lower() in self._fused else (chunk,)
        if chunk.isdigit():
            return (chunk,)
        word, mark = chunk[:-1], chunk[-1:]
        if mark in ",;:?!" and word.isalpha() and not self.conventions.joining.joins(word, mark, ""):
            return (*self._chunks[word], mark)  # by far the commonest other chunk
        if chunk[:1] in '"“' and chunk[1:2].isalpha():
            return (*self._chunks[chunk[0]], *self._chunks[chunk[1:]])
        if plain := _PLAIN_CHUNK.fullmatch(chunk):
            return self._plain_tokens(*plain.groups())
        tokens: list[str] = []
        for index, piece in enumerate(self._whole.split(chunk)):
            if index % 2:
                tokens += self._as_whole(piece)
            elif piece:
                for number, part in enumerate(
                    everyday.loosen(piece) if self.conventions.everyday else [piece]
                ):
                    for word in self._cut(part, opening=index == number == 0):
                        tokens += self._split_contraction(word)
        return tuple(self.respell(tokens))

    def _plain_tokens(
        self, opener: str, word: str, second: str | None, clitic: str, closers: str
    ) -> list[str]:
        """What the general rules make of these common chunks, but sooner."""
        joins, words = self.conventions.joining.joins, [word]
        if second:
            words = [f"{word}-{second}"] if joins(word, "-", second) else [word, "-", second]
        tokens = [*opener, *(token for each in words[:-1] for token in self._split_contraction(each))]
        tokens += (words[-1], "'s") if clitic else self._split_contraction(words[-1])
        return self.respell(tokens + ["''" if each == '"' else each for each in closers])

    def _as_whole(self, piece: str) -> Sequence[str]:
        piece = piece.replace("’", "'")
        if piece.lower() in self._fused:
            return self._split_contraction(piece)
        for bracket in "()":  # of an emoticon
            piece = piece.replace(bracket, self.conventions.spellings.get(bracket, bracket))
        return (piece,)

    def _split_contraction(self, word: str) -> tuple[str, ...]:
        cut = self._fused.get(word.lower(), 0)
        if "'" in word or "’" in word:
            word = word.replace("’", "'") if len(word) > 1 else word
            if clitic := _CLITIC.search(word):
                cut = clitic.start()
                if (
                    cut
                    and self.conventions.everyday
                    and (inner := _CLITIC.search(word[:cut]))
                    and inner.start()
                ):
                    return word[: inner.start()], inner[0], clitic[0]  # should n't 've
        return (word[:cut], word[cut:]) if cut else (word,)

    def _cut(self, chunk: str, opening: bool) -> list[str]:
        """Cut around each mark, and around each symbol that does not belong to the letters beside it."""
        atoms = [("", "", ""), *_ATOM.findall(chunk), ("", "", "")]
        pieces: list[str] = []
        for index in range(1, len(atoms) - 1):
            letters, mark, symbol = atoms[index]
            left, right = atoms[index - 1][0], atoms[index + 1][0]
            atom = letters or mark or symbol
            if letters:
                joined = True
            elif atom in ('"', "''"):
                joined, atom = False, "``" if opening else "''"
            elif mark:
                joined = False
            elif symbol == ".":
                joined = bool(left or right)
            elif symbol in "'’":
                joined = bool(right and (left or _ELISION.fullmatch(right)))
                if opening and right and not joined:
                    atom = "`"
            else:
                if symbol == "–" and left and right and symbol in self.conventions.spellings:
                    atom = "-"  # a range or a compound, in a treebank that has no en dash
                joined = bool(left or right) and self.conventions.joining.joins(left, atom, right)
            pieces.append(atom if joined else f" {atom} ")
            opening = BRACKETS.get(atom, atom) in _OPENERS
        return "".join(pieces).split()
