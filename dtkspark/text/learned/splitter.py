"""Documents into sentences: each stop is judged by the words beside it, with weights from a treebank."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from dtkspark.text.learned.characters import DASH, LOWER, STOPS, UPPER, kind_of
from dtkspark.text.learned.lessons import Lesson, running_text
from dtkspark.text.learned.odds import learn_odds, log_odds
from dtkspark.text.splitting import Splitter
from dtkspark.text.symbols import EMOJI_PART

_WIDE_STOPS = "。？！｡"
_STOP = re.compile(
    rf"""(?P<stop>[{STOPS}](?:[{STOPS}]|\s[.?!](?!\w))*+)
    (?P<closers>
        (?<=[{_WIDE_STOPS}])[”’」』）》】)]*+
      | (?:[)\]}}"'”’“‘»«›‹*_」』）]|\[\d{{1,3}}\]|\s(?:[”»)\]]|'')(?![^\s.,]))*+
        (?:\s?(?:[:;=]-?[()DP]++|{EMOJI_PART})++(?!\S))*+ )""",
    re.VERBOSE,
)
_NEXT = re.compile(r"(\s*+)((?:[^\w\s]{1,3}+\s?){0,2}+)([\w\u0300-\u036f]{0,30})")
_LAST_WORD = re.compile(r"(?:[^\W_]|(?<=\w)[.-])*+$")
_SURE_END = re.compile("(?<=[\f\u2029])|(?=•)")
_NO_VOWEL = re.compile("[B-DF-HJ-NP-TV-Zb-df-hj-np-tv-xz][b-df-hj-np-tv-xz]{1,4}")
_CONTEXT = 24
_IN_A_ROW = 32
# What holds in most languages. A treebank of any size overrules it.
_BELIEFS = {"always": 2.0, "next lower": -3.0, "word A.": -4.0, "word a.": -2.0, "abbreviation": -3.0}
_BELIEFS |= {"tight": -5.0, "dotted": -2.0, "first 0.": -4.0, "first 00.": -4.0}
_BELIEFS |= {"word A. A": -4.0, "no vowel": -5.0, "no word": -4.0, "number True A": -1.0}
_BELIEFS |= {"number True lower": -4.0, "between initials": -5.0, f"opener <{DASH}> True after ": -4.0}


@dataclass(eq=False, repr=False)
class LearnedSplitter(Splitter):
    weights: dict[str, float]
    words: list[str]
    """Those that the treebank has in lower case. One that ends in a period is an abbreviation."""

    def __post_init__(self) -> None:
        self._words = frozenset(self.words)

    @classmethod
    def learn(cls, lessons: Sequence[Lesson]) -> LearnedSplitter:
        counts, cases, answers = _count_words(lessons), [], []
        for first in range(0, len(lessons), _IN_A_ROW):
            group = lessons[first : first + _IN_A_ROW]
            # These sentences' own words must seem as new as those of a user's text.
            elsewhere = _beyond(counts, _count_words(group))
            row, ends = running_text(group)
            for stop, after in _stops(row.text):
                start = max((end for end in ends if end <= stop.start()), default=0)
                cases.append(_features(row.text, start, stop, after, elsewhere))
                answers.append(stop.end() in ends)
        return cls(learn_odds(cases, answers, _BELIEFS), sorted(counts))

    def cuts(self, text: str) -> list[int]:
        cuts, first, is_known = [], 0, self._words.__contains__
        has_sure_end = "\f" in text or "\u2029" in text or "•" in text
        for part in _SURE_END.split(text) if has_sure_end else [text]:
            start = 0
            for stop, after in _stops(part):
                if log_odds(self.weights, _features(part, start, stop, after, is_known)) > 0:
                    start = stop.end()
                    cuts.append(first + start)
            first += len(part)
            cuts.append(first)
        return cuts[:-1]


def _count_words(lessons: Sequence[Lesson]) -> Counter[str]:
    pieces = (piece for lesson in lessons for piece in lesson.pieces if piece[0].isalpha())
    return Counter(piece.lower() for piece in pieces if piece[-1] == "." or piece.islower())


def _beyond(counts: Counter[str], own: Counter[str]) -> Callable[[str], bool]:
    return lambda word: counts[word] > own[word]


def _stops(text: str) -> Iterator[tuple[re.Match[str], re.Match[str]]]:
    """Each place where a sentence may end and another begin, with what follows."""
    for stop in _STOP.finditer(text):
        after = _NEXT.match(text, stop.end())
        assert after
        following = text[after.end(1) : after.end(1) + 1]
        is_apart = (
            after[1] or stop["stop"][-1] in _WIDE_STOPS or (following.isalpha() and not following.islower())
        )
        if is_apart and following not in ",;:，、；：":
            yield stop, after


def _features(
    text: str, start: int, stop: re.Match[str], after: re.Match[str], is_known: Callable[[str], bool]
) -> list[str]:
    at, (marks, closers), (space, openers, following) = stop.start(), stop.groups(), after.groups()
    *earlier, chunk = unicodedata.normalize("NFC", text[max(start, at - _CONTEXT) : at]).split() or [""]
    word = chunk if chunk.isalnum() else _LAST_WORD.search(chunk)[0]  # type: ignore[index]
    following = unicodedata.normalize("NFC", following)
    marks = "..." if marks[:2] == ".." or marks[0] == "…" else marks[-1]
    closer = _shape(closers.strip()[:1])
    case = "lower" if following[:1].islower() else _shape(following[:1])
    if case == "A" and is_known(following.lower()):
        case = "starter"
    features = [
        "always",
        f"stop {marks} {closer}",
        f"next {case}",
        f"next {case} after {marks} {closer}",
        f"opener {_shape(openers[:1])} {case == 'lower'} after {closer}",
        f"following {following}",
    ]
    if not space and marks not in _WIDE_STOPS:
        features += ["tight", f"tight {marks} {case}"]
    if not (earlier or word) and at - start < _CONTEXT and not any(map(str.isalnum, chunk)):
        features.append("no word")
    if marks == ".":
        lower, shape = word.lower(), _shape(word[:4] if word else chunk[-1:])
        features += [f"word {shape}.", f"word {shape}. {case}", f"is {lower}", f"ends {lower[-1:]}"]
        features.append(f"known {is_known(lower)} {min(len(word), 5)}")
        if is_known(lower + "."):
            features += ["abbreviation", f"abbreviation {case} {is_known(lower)}"]
        if len(word) == len(following) == 1 and word.isalpha() and text.startswith(".", after.end()):
            features.append("between initials")
        if _NO_VOWEL.fullmatch(word):
            features.append("no vowel")
        if "." in word and not word[-1].isdigit():
            features.append("dotted")
        if not earlier and at - start < _CONTEXT:
            features.append(f"first {shape}.")
        elif earlier and word.isdigit():
            features += [f"number after {earlier[-1].lower()}", f"number {len(word) < 3} {case}"]
    return features


def _shape(text: str) -> str:
    return "".join(map(_symbol, text))


def _symbol(character: str) -> str:
    kind = kind_of(character)
    return "a" if kind == LOWER else "A" if kind == UPPER else "0" if character.isdigit() else f"<{kind}>"
