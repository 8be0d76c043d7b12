"""What text has picked up from web pages, PDF files and keyboards, and the steps that take it out.

Each step names the characters that may call for it, so plain text is passed over after one quick look.
"""

from __future__ import annotations

import html
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from functools import partial, reduce
from html.entities import html5
from operator import or_
from typing import NamedTuple

import regex

from dtkspark.text import emphasis, html_tags, hyphens
from dtkspark.text.cache import BoundedCache
from dtkspark.text.edits import Edit, Edited, Rule, replacing
from dtkspark.text.symbols import EMOJI

JOINERS = "\u200c\u200d"
ZERO_WIDTH_SPACE = "\u200b"
_BR = r"(?:<|&lt;) ?/? ?[bB][rR](?:\s[^<>&\r\n]{0,80}+| ?[/\\] ?)?(?:>|&gt;)"
HTML_LINE_END = rf"(?:{_BR}|(?:&#13;|&#x0?[dD];)?(?:&#10;|&#x0?[aA];))"

_PLAIN_ASCII = bytes(code for code in range(128) if chr(code) not in "&<*_~`\r\n")
_ENTITY = re.compile(
    r"""&(?:amp;){0,3}  # scraped pages are often escaped more than once
        (?: (?:[A-Za-z][A-Za-z0-9]{1,31}|\#[0-9]{1,8}|\#[xX][0-9A-Fa-f]{1,6});
          | (?:amp|nbsp|quot|lt|gt)(?![\w=]) | \#(?:3[49]|821[67]|822[01])(?!\d) )""",
    re.VERBOSE,
)
# The few format characters that can be seen are signs that span Arabic numbers.
_INVISIBLE = regex.compile(r"[\p{Default_Ignorable_Code_Point}\ufff9-\ufffb]")
_NEEDED_OR_INVISIBLE = regex.compile(
    rf"""{EMOJI.pattern}
      | ( (?<=[[\p{{L}}\p{{M}}]--[\x00-\u036f\ufe00-\ufe0f]])[{JOINERS}\u180b-\u180f]  # as in Persian
        | {ZERO_WIDTH_SPACE} | {hyphens.SOFT_HYPHEN}\Z )
      | {_INVISIBLE.pattern}""",
    regex.VERBOSE | regex.VERSION1,
)
# NFKC as a whole would also change x², ½, Korean letters and the Thai vowel am.
_LETTER_FORM = re.compile("[ĲĳſǄ-ǌǱ-ǳ\ufb00-\ufdff\ufe70-\ufefc\U0001d400-\U0001d7ff]")
_WIDE_FORM = re.compile(
    "[\uff01-\uff5e\uffe0\uffe1\uffe5\uffe6\ufe50-\ufe6b\u2160-\u217f\u2024\u2025\u2047\u2048]"
)
_NOT_COMPOSED = regex.compile(r"[\P{NFC_Quick_Check=Yes}\P{Canonical_Combining_Class=0}]")
# Sorting a run of accents takes quadratic time, so at most 30 go together, as in Unicode's stream-safe form.
_CLUSTER = regex.compile(rf"(?s).?{_NOT_COMPOSED.pattern}{{1,30}}")

_ACUTES = "´\u1ffd\u0384\u1fbd\u1fbf\x92＇՚׳"
_QUOTES = "`‘‛‵′❛❜｀\u1fef\u1ffe"
_MODIFIER_LETTERS = "ʹʻʼʽʾʿˈˊˋꞌꞋ\u0374"  # which some names are spelled with
_APOSTROPHE = re.compile(
    rf"""[{_ACUTES}] | â€™ | (?<!\w)[`‘](?=\d0s\b(?![’'`]))
      | [{_QUOTES}](?:(?<=[^\W_].)(?=[^\W\d_])|(?<=[^\W\d_][sn][^`❜])(?!\w))
      | (?<=\w)(?:[{_MODIFIER_LETTERS}]|[ ]\u0301)(?=(?i:s|t|m|d|ll|re|ve)\b)
      | \u0301(?<=[nN].)(?=[tT]\b)""",
    re.VERBOSE,
)
_BACKTICK_AFTER_PLURAL = re.compile(r"`(?<=[^\W\d_]s`)(?= \w)")


class Step(NamedTuple):
    hint: re.Pattern[str] | regex.Pattern[str]
    """The rule changes no text that lacks a character of this class."""
    rule: Rule


class Cleaner:
    """Runs some steps in order."""

    def __init__(self, *steps: Step) -> None:
        self._steps: Sequence[Step] = steps
        self._hints = BoundedCache(self._steps_for_character)
        self._due = BoundedCache(self._steps_for_characters)

    def steps_due(self, text: str) -> int:
        """A bit for each step that may change this text."""
        odd = text.encode("utf-8", "surrogatepass").translate(None, _PLAIN_ASCII)
        return self._due[odd.decode("utf-8", "surrogatepass")] if odd else 0

    def clean(self, text: str) -> Edited:
        edited, due = Edited(text), self.steps_due(text)
        for number, step in enumerate(self._steps if due else ()):
            if due >> number & 1 and edited.apply(step.rule):
                due = self.steps_due(edited.text)
        return edited

    def _steps_for_character(self, character: str) -> int:
        return sum(1 << number for number, step in enumerate(self._steps) if step.hint.match(character))

    def _steps_for_characters(self, characters: str) -> int:
        return reduce(or_, map(self._hints.__getitem__, set(characters)))


def characters(replacements: Mapping[str, str]) -> Step:
    """The step that replaces these characters, except where one holds an emoji together."""
    odd = re.compile(f"[{re.escape(''.join(replacements))}]" if replacements else "(?!)")

    def rule(text: str) -> Iterator[Edit]:
        emoji = EMOJI.finditer(text) if "\u200d" in text else ()
        inside = {at for found in emoji for at in range(*found.span())}
        for found in odd.finditer(text):
            if found.start() not in inside:
                yield found.start(), found.end(), replacements[found[0]]

    return Step(odd, rule)


def composed(text: str) -> str:
    """The text with its accents composed, in linear time."""
    edited = Edited(text)
    edited.apply(_accents)
    return edited.text


def _accents(text: str) -> Iterator[Edit]:
    if not unicodedata.is_normalized("NFC", text):
        yield from replacing(_CLUSTER, partial(unicodedata.normalize, "NFC"))(text)


def _unescaped(entity: str) -> str:
    name = entity[1:]
    while name.startswith("amp;") and name != "amp;":
        name = name[4:]
    if name[0] == "#" or name in html5:
        return html.unescape("&" + name)
    return entity if name == entity[1:] else "&" + name


def _invisibles(text: str) -> Iterator[Edit]:
    for found in _NEEDED_OR_INVISIBLE.finditer(text):
        if found.lastindex is None:
            yield found.start(), found.end(), ""


def _plain_letters(form: str) -> str:
    letters = unicodedata.normalize("NFKC", form)
    return letters if form.isalnum() and letters.isalnum() else form


def _lone_backtick(text: str) -> Iterator[Edit]:
    """One of a pair closes a piece of code, and is no possessive."""
    if text.count("`") == 1 and (found := _BACKTICK_AFTER_PLURAL.search(text)):
        yield found.start(), found.end(), "'"


HTML_LINE_ENDS = Step(re.compile("[<&]"), replacing(re.compile(HTML_LINE_END), "\n"))
ENTITIES = Step(re.compile("&"), replacing(_ENTITY, _unescaped))
TAGS = Step(re.compile("<"), html_tags.tags)
BROKEN_WORDS = Step(re.compile("[\r\n]"), hyphens.broken_words)
INVISIBLES = Step(_INVISIBLE, _invisibles)
LIGATURES = Step(_LETTER_FORM, replacing(_LETTER_FORM, _plain_letters))
ACCENTS = Step(_NOT_COMPOSED, _accents)
EMPHASIS = Step(re.compile("[*_~]"), emphasis.marks)

FOR_ANY_LANGUAGE = HTML_LINE_ENDS, ENTITIES, TAGS, BROKEN_WORDS, INVISIBLES, LIGATURES
FOR_ENGLISH = (
    Step(re.compile(f"[{_ACUTES}{_QUOTES}{_MODIFIER_LETTERS}€\u0301]"), replacing(_APOSTROPHE, "'")),
    Step(re.compile("`"), _lone_backtick),
    Step(_WIDE_FORM, replacing(_WIDE_FORM, partial(unicodedata.normalize, "NFKC"))),
)

_NO_JOINERS = characters({ZERO_WIDTH_SPACE: " "} | dict.fromkeys(JOINERS, ""))
FOR_SPLITTING = Cleaner(HTML_LINE_ENDS, ENTITIES, TAGS, INVISIBLES, LIGATURES, _NO_JOINERS, ACCENTS, EMPHASIS)
"""Lines and stops are judged in text that is clean, and the sentences are then cut from the original."""
