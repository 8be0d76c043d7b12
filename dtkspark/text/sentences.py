"""Documents into sentences: one scan of each passage for stops, each judged by the words beside it."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

from dtkspark.text import english, speech
from dtkspark.text.line_ends import LABEL, OPENERS
from dtkspark.text.splitting import Splitter
from dtkspark.text.symbols import EMOJI_PART

_EMOTICON = rf"(?:[:;=]-?[()DPp/]++|<3|{EMOJI_PART})"
_REFERENCE = r"""(?:
    \[(?:\^?\w{1,3}|\d[\d,;\s–-]{1,30}|(?i:note|nb|n)\ \d+|[a-z\ ]{2,30}(?:needed|\?))\](?::\s?\d[\d–-]*+)?
  | [⁰¹²³⁴-⁹†‡]++(?:[,–-][⁰¹²³⁴-⁹]++)*+
)"""
_BARE_REFERENCE = r"""(?:(?<=[a-z)]{2}\.)|(?<=\.["”]))(?:\d{1,3}(?:[,–-]\d{1,3})*+|\(\d{1,3}\))(?=\s+[A-Z])"""
_AFTER_STOP = rf"""
    (?P<more>(?:[.?!…]|\s\.(?!\w)|\s[?!])*+)
    (?P<closers>(?:[)\]}}"'”’»*_]|\s(?:[”»)\]]|'')(?!\S)|(?<=\S\S)\ "(?!\S))*+)
    (?P<notes>(?:[ ,]?{_REFERENCE})++|{_BARE_REFERENCE}|(?:\ ?{_EMOTICON})++(?!\S)|)
    (?P<space>(?:--|—)(?=["“]?[A-Z])|\s*+)
    (?=(?P<openers>[(\["'`“‘«¿¡_*]{{0,3}})(?P<next>\w{{1,40}}\.?|\S?))"""
_STOP = re.compile(rf".{_AFTER_STOP}", re.VERBOSE)
# The first character is a plain class, which lets the scan skip the text between stops quickly.
_POSSIBLE_END = re.compile(
    rf"""[.?!…؟।。？！\f\u2029•]
    (?: (?<=[a-z]{{2}}[.?!])(?:(?<=\.)["”])?\ ++(?=["“]?[A-Z])  # the usual end, which sets no group
      | (?<=[.?!…؟।])(?=.){_AFTER_STOP}
      | (?<![.?!…؟।])(?P<sure>[。？！」』”’）]*+) )""",
    re.VERBOSE,
)
_ABBREVIATION = re.compile(r"[^\W\d_]+(?:\.[^\W\d_]+)*\.")
_INITIALS = re.compile(r"(?:[^\W\d_]{1,2}\.)+[^\W\d_]{1,2}")
_INSIDE_WORD = re.compile(r"--|[—–/(\[\s]")
_NUMBER = re.compile(r"[\d§$£€#]|[A-Z]\d|(?:[IVXLC]{2,}|[ivxlc]+|[B-HJ-Z])\b|[AI]\.")
_LABEL = re.compile(rf"(?:[-*•>#]+\s*)?{LABEL}")
_TITLES = ("Mr.", "Mrs.", "Ms.")
_CONTEXT = 40
_MIN_STARTS = 3


@dataclass
class SentenceSplitter(Splitter):
    """Splits English with no training. What it learns from a treebank adds to the built-in words."""

    abbreviations: list[str]
    """In lower case, without the final period."""
    starters: list[str]
    """Words whose capital shows that a sentence has begun, even after an abbreviation. In lower case."""

    def __post_init__(self) -> None:
        also_words = english.NUMBERING_ABBREVIATIONS | english.UNSURE_ABBREVIATIONS
        self._abbreviations = english.ABBREVIATIONS | (
            set(self.abbreviations) - also_words - english.STARTERS
        )
        self._doubtful = self._abbreviations | also_words | english.ROMAN_NUMERALS | {"yahoo"}
        self._starters = english.STARTERS.union(self.starters)

    @classmethod
    def learn(cls, sentences: Sequence[Sequence[str]]) -> SentenceSplitter:
        inner = Counter(chain.from_iterable(words[1:-1] for words in sentences))
        first = Counter(words[0] for words in sentences if words)
        last = Counter(words[-2].lower() for words in sentences if len(words) > 1 and words[-1] == ".")
        abbreviations = {
            word[:-1].lower()
            for word, count in inner.items()
            if len(word) > 2  # initials have their own rule
            and _ABBREVIATION.fullmatch(word)
            and count > max(last[word[:-1].lower()], inner[word[:-1]] / 4)
        }
        starters = {
            word.lower()
            for word, count in first.items()
            if word.istitle() and count >= max(_MIN_STARTS, 4 * inner[word]) and word.lower() in inner
        }
        return cls(sorted(abbreviations), sorted(starters))

    def cuts(self, text: str) -> list[int]:
        cuts, start = [], 0
        for stop in _POSSIBLE_END.finditer(text):
            at, cut = stop.span()
            if stop.lastindex is None:
                word = text[at - _CONTEXT if at > _CONTEXT else 0 : at].rpartition(" ")[2].lower()
                if word in self._doubtful or not word.isalpha():
                    if word in english.LEADING_ABBREVIATIONS and text[at + 1] == " ":
                        continue
                    cut = self._cut(text, start, _STOP.match(text, at) or stop)
            elif stop["sure"] is None:
                cut = self._cut(text, start, stop)
            elif text[at] == "•":
                cut = at
            if cut:
                cuts.append(cut)
                start = cut
        return cuts

    def _cut(self, text: str, start: int, stop: re.Match[str]) -> int:
        """Where the sentence that began at ``start`` ends, or 0 if it runs on past this stop."""
        at, end = stop.span()
        more, closers, notes, space, openers, following = stop.groups()[:6]
        if at == start or following in ",;:)" or not (space or following.istitle()):
            return 0
        before = text[max(start, at - _CONTEXT) : at]
        word = before.rpartition(" ")[2]
        if not space:
            ends = not (closers or openers or more[:1] == ".") and self._lacks_space(word, following)
        elif text[at] == "…" or (more and text[at] == "." == more[-1]):
            ends = self._ends_at_ellipsis(more, closers + notes, following)
            ends = ends and not (closers and speech.is_tag(text, end))
        elif text[at] != "." or more:
            ends = self._ends_at_exclamation(text, start, stop, word)
        elif closers and following[0].islower():
            ends = False
        else:
            if not closers and _LABEL.fullmatch(word):
                opens_list = word in ("1", "a", "i") and before[: -len(word)].endswith(": ")
                if opens_list or (at - start <= _CONTEXT and _LABEL.fullmatch(before.strip())):
                    return 0
                follows = word.isdecimal() and text.startswith(f"{int(word) - 1}. ", start)
                if follows and before[: -len(word) - 1].rpartition(" ")[2].lower() not in english.NUMBERED:
                    return at - len(word)  # the next item of a list on one line
            ends = self._ends_at_period(before, word, following, bool(closers or notes), openers)
        return end if ends else 0

    def _lacks_space(self, word: str, following: str) -> bool:
        """Whether the writer forgot the space in "ended.Then". Names such as "ASP.Net" stay whole."""
        is_plain = len(word) > 1 and word.isalpha() and word.lower() not in self._doubtful
        return is_plain and len(following) > 1 and following.lower() in english.STARTERS

    def _ends_at_period(self, before: str, word: str, following: str, is_closed: bool, openers: str) -> bool:
        if not word.isalnum():
            word = _INSIDE_WORD.split(word)[-1].lstrip(OPENERS)
        lower, is_initial = word.lower(), len(word) == 1 and word.isalpha()
        if lower in english.LEADING_ABBREVIATIONS and word != "V":
            return is_closed and self._starts(following)
        if word in ("Dr", "Prof") and not before[: -len(word) - 1].rpartition(" ")[2].istitle():
            return False  # "Dr. Who", but "Elm Dr. The"
        takes_number = is_initial or lower in english.NUMBERING_ABBREVIATIONS
        if (
            takes_number
            and not is_closed
            and (_NUMBER.match(following) or (openers == "(" and len(following) == 1))
        ):
            return False
        if lower in english.TRAILING_ABBREVIATIONS:
            return following[0].isupper() and openers != "("
        if word == "I" and before[:-2].rpartition(" ")[2] in english.BEFORE_FINAL_I:
            return True
        if is_initial or lower in self._abbreviations or ("." in word and _INITIALS.fullmatch(word)):
            return following[0].isupper() if is_closed else openers != "(" and self._starts(following)
        if lower in english.UNSURE_ABBREVIATIONS:
            return not (
                following[0].islower() or following[:-1].lower() in english.MONTHS or following in "-—"
            )
        return True

    def _ends_at_ellipsis(self, more: str, closers: str, following: str) -> bool:
        if closers or more.count(".") == 3:  # a fourth dot is the sentence's own
            return following[0].isupper()
        return following != "I" and self._starts(following)

    def _ends_at_exclamation(self, text: str, start: int, stop: re.Match[str], word: str) -> bool:
        following = stop["next"]
        if stop["closers"]:
            if following[0].islower() or following in "-—–":
                return False  # "Why?" he asked.
            return not speech.is_tag(text, stop.end())
        if word == "Yahoo":
            return self._starts(following)
        if not following[0].islower():
            return True
        # Older prose runs on in lower case. A writer who uses no capitals has ended a sentence.
        is_informal = stop["more"] or text[start].islower() or following in ("i", "http", "https")
        return bool(is_informal) and word.lstrip(OPENERS).lower() not in english.INTERJECTIONS

    def _starts(self, word: str) -> bool:
        return word == "I" or (word[0].isupper() and word.lower() in self._starters) or word in _TITLES
