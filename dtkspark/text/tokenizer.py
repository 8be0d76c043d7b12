"""The rules of NLTK's Treebank tokeniser as one scan, adjusted to the conventions of a treebank.

Once a sentence is clean, no rule but that of the final period looks across white space. So each *chunk*,
which is what lies between spaces, is tokenised once and cached.
"""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

from dtkspark.text import cleaning, everyday, hyphens
from dtkspark.text.cache import BoundedCache
from dtkspark.text.edits import Edited
from dtkspark.text.joining import LETTER, Joining
from dtkspark.text.spelling import BRACKETS, learn_escapes, learn_replacements, learn_spellings
from dtkspark.text.symbols import EMOJI

_ATOM = re.compile(
    rf"""(?P<letters>{LETTER}+)
      | (?P<mark>-[LR][RSC]B-|\.{{2,}}|-{{2,}}|``|''|\*{{2,}}|[()\[\]{{}}"`“”‘„«»])
      | (?P<symbol>.)""",
    re.VERBOSE,
)
_URL = re.compile(r"((?:https?://|ftp://|www\.)[\w/.:?=&%#~+@-]*[\w/])")
_PLAIN_CHUNK = re.compile(
    r"""((?:["“](?=[A-Za-z])|[(\[])?)
        (?: ([A-Za-z]++|[0-9]++(?:\.[0-9]++)?+) | ([A-Za-z]++(?:(?!-[LR][RSC]B-)[-—/][A-Za-z]++)++) )
        ((?:['’]s(?![,;:?!])|(?![:;]\))[,;:?!]?)(?:[)\]"”]{1,2}[,;:?!]?)?)""",
    re.VERBOSE,
)
"""An opening mark, a word or number or else a compound, and an ending: a possessive and closing marks."""
_LINK = re.compile("([-—/])")
_CLITIC = re.compile(r"(?i)(?:n['’]t|['’](?:s|m|d|ll|re|ve))$")
_ELISION = re.compile(r"(?i)s|m|d|ll|re|ve|t|n|em|til|\d0s")
_FUSED = {"cannot": 3, "gimme": 3, "gonna": 3, "gotta": 3, "lemme": 3, "wanna": 3, "d'ye": 1, "more'n": 4}
_OPENERS = frozenset(["(", "[", "{", "<", "``", "`", "“", "‘", "--", "—"])
_DIRECTED_QUOTES = ("``", "''")
_PAUSES = ",;:?!"
CLOSERS = ")]}>\"'”’» "

Cut = tuple[tuple[str, ...], tuple[int, ...]]
"""Some tokens, and how many characters of the text each stands for, not counting spaces."""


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
        self._whole = everyday.WHOLE if conventions.everyday else _URL
        self.fused = _FUSED | everyday.FUSED if conventions.everyday else _FUSED
        # Cleaning leaves a joiner only where a script or an emoji needs it.
        odd = {odd: plain for odd, plain in conventions.replacements.items() if odd not in cleaning.JOINERS}
        self.cleaner = cleaning.Cleaner(
            *cleaning.FOR_ANY_LANGUAGE,
            *(cleaning.FOR_ENGLISH if conventions.everyday else ()),
            cleaning.characters(odd),
            cleaning.ACCENTS,
            *([cleaning.EMPHASIS] if conventions.everyday else []),
        )
        self.chunks = BoundedCache(self._cut_chunk)
        self.tails = BoundedCache(self._cut_tail)
        self._endings = BoundedCache(self._cut_ending)
        self._shortest = self.shortest_before_marks(is_last=False)

    def __reduce__(self) -> tuple[Any, ...]:
        return Tokenizer, (self.conventions,)  # without the cache

    def tokenize(self, text: str) -> list[str]:
        """The tokens of one sentence."""
        chunks = self.cleaned(text).text.split()
        last = len(chunks) - 1
        while last > 0 and not chunks[last].strip(CLOSERS):
            last -= 1
        tokens = [token for chunk in chunks[:last] for token in self.chunks[chunk][0]]
        tokens += self.tails[" ".join(chunks[last:])][0]
        return tokens

    def cleaned(self, text: str) -> Edited:
        edited = self.cleaner.clean(text)
        if self.conventions.everyday:
            if ". . ." in edited.text:
                edited.apply(everyday.spaced_ellipses)
            if "-" in edited.text:
                edited.apply(hyphens.dashes)
        return edited

    def spacing_hints(self, text: str) -> list[int]:
        """The places at which ``cleaned`` may change a text in which the cleaner has nothing to do."""
        patterns = (everyday.SPACED_ELLIPSIS, hyphens.BEFORE_SPACE) if self.conventions.everyday else ()
        return [found.start() for pattern in patterns for found in pattern.finditer(text)]

    def shortest_before_marks(self, is_last: bool) -> dict[str, int]:
        """The marks that are always cut from the end of a word, if it has at least so many letters."""
        sizes = {mark: size for mark in _PAUSES if (size := self.conventions.joining.shortest_apart(mark))}
        if is_last:
            words = (word for word in self.conventions.final_abbreviations if word[:-1].isalpha())
            sizes["."] = max(map(len, words), default=1)
        return sizes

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

    def _cut_tail(self, tail: str) -> Cut:
        """A sentence's last chunk, and any chunks of closing marks after it."""
        body = tail.rstrip(CLOSERS)
        if not body.endswith(".") or body.endswith(".."):
            return _in_a_row(*map(self.chunks.__getitem__, tail.split()))
        tokens, sizes = self.chunks[body[:-1]]
        if tokens and tokens[-1] + "." in self.conventions.final_abbreviations:
            tokens = (*tokens[:-1], tokens[-1] + ".")
        # With the period in front of them, the quotes that follow read as closing ones.
        return _in_a_row((tokens, sizes), self.chunks["." + tail[len(body) :].replace(" ", "")])

    def _cut_chunk(self, chunk: str) -> Cut:
        if chunk.isdigit() or (chunk.isalpha() and chunk.lower() not in self.fused):
            return (chunk,), (len(chunk),)
        if (plain := _PLAIN_CHUNK.fullmatch(chunk)) and (cut := self._cut_plain(*plain.groups())):
            return cut
        if chunk[:1] in '"“' and chunk[1:2].isalpha():
            return _in_a_row(self.chunks[chunk[0]], self.chunks[chunk[1:]])
        return self._spelled(chunk, self._words(chunk))

    def _cut_plain(self, opener: str, word: str | None, compound: str, ending: str) -> Cut | None:
        """What the general rules make of the commonest chunks, but sooner."""
        joins = self.conventions.joining.joins
        tokens: tuple[str, ...]
        sizes: tuple[int, ...]
        if word:
            if word.lower() in self.fused:
                return None
            tokens, sizes = (word,), (len(word),)
        else:
            parts = _LINK.split(compound)
            words, word = parts[:1], parts[-1]
            for at in range(1, len(parts), 2):
                if joins(*parts[at - 1 : at + 2]):
                    words[-1] += parts[at] + parts[at + 1]
                else:
                    words += parts[at : at + 2]
            if not self.fused.keys().isdisjoint(map(str.lower, words)):
                return None
            tokens, sizes = tuple(self.respell(words)), tuple(map(len, words))
        if ending:
            mark = ending[0]
            is_apart = mark not in _PAUSES or (
                len(word) >= self._shortest.get(mark, 0) > 0 and word.isalpha()
            )
            if not is_apart and joins(word.rpartition(".")[2], mark, ""):
                return None
            marks = self._endings[ending]
            tokens, sizes = tokens + marks[0], sizes + marks[1]
        if opener:
            marks = self.chunks[opener]
            tokens, sizes = marks[0] + tokens, marks[1] + sizes
        return tokens, sizes

    def _cut_ending(self, ending: str) -> Cut:
        words = ["'s"] if ending[0] in "'’" else []
        return self._spelled(ending, words + self._cut(ending[2:] if words else ending, opening=False))

    def _spelled(self, chunk: str, words: list[str]) -> Cut:
        sizes = _sizes(chunk, words) if '"' in chunk else tuple(map(len, words))
        if "(" in chunk or ")" in chunk:  # perhaps of an emoticon
            for bracket in "()":
                spelling = self.conventions.spellings.get(bracket, bracket)
                words = [word.replace(bracket, spelling) for word in words]
        return tuple(self.respell(words)), sizes

    def _words(self, chunk: str) -> list[str]:
        """The tokens before they are respelled. Each is as long as its text, but for a straight quote."""
        words: list[str] = []
        has_emoji = self.conventions.everyday and not chunk.isascii()
        for place, stretch in enumerate(EMOJI.split(chunk) if has_emoji else [chunk]):
            if place % 2:
                words.append(stretch)
                continue
            for index, piece in enumerate(self._whole.split(stretch)):
                if index % 2:
                    words += self._as_whole(piece)
                elif piece:
                    parts = everyday.loosen(piece) if self.conventions.everyday else [piece]
                    for number, part in enumerate(parts):
                        for word in self._cut(part, opening=place == index == number == 0):
                            words += self._split_contraction(word)
        return words

    def _as_whole(self, piece: str) -> Sequence[str]:
        piece = piece.replace("’", "'")
        return self._split_contraction(piece) if piece.lower() in self.fused else (piece,)

    def _split_contraction(self, word: str) -> tuple[str, ...]:
        cut = self.fused.get(word.lower(), 0)
        if "'" in word or "’" in word:
            word = word.replace("’", "'") if len(word) > 1 else word
            if clitic := _CLITIC.search(word):
                cut = clitic.start()
                inner = _CLITIC.search(word[:cut]) if self.conventions.everyday else None
                if inner and inner.start():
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
            elif mark or (symbol != "$" and unicodedata.category(symbol) == "Sc"):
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


def _in_a_row(*cuts: Cut) -> Cut:
    if len(cuts) == 2:
        return cuts[0][0] + cuts[1][0], cuts[0][1] + cuts[1][1]
    return tuple(token for cut in cuts for token in cut[0]), tuple(size for cut in cuts for size in cut[1])


def _sizes(chunk: str, words: list[str]) -> tuple[int, ...]:
    sizes, at = [], 0
    for word in words:
        sizes.append(1 if word in _DIRECTED_QUOTES and chunk[at] == '"' else len(word))
        at += sizes[-1]
    return tuple(sizes)
