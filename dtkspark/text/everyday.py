"""Token rules for English mail, posts and novels, which the Penn rules for newswire lack."""

from __future__ import annotations

import re
from collections import Counter

from dtkspark.text import english

_ELIDED = "cause|cos|bout|im|er|ere|round|neath|tis|twas|twere|twill|twould"
_NO_DROPPED_G = "(?i:beg|with|cab|th|sk|w|s|cous|marg|orig|bas|ch|sp|tw|gr|t|k|b|p)in'"
WHOLE = re.compile(
    rf"""(
        (?:https?://|ftp://|www\.|mailto:)[\w/.:?=&%#~+@;,!$-]*[\w/]
      | (?<![\w.+%-])\w[\w.+%-]{{0,63}}+@\w[\w-]*+(?:\.\w[\w-]*+)*+
      | ^(?:[:;=](?:-?(?:[()]++|[DPpO/\\|]|-[LR]RB-))|\(:|<3|\^_*\^|-_+-)(?=[.!?]*$)
      | (?:(?<=[^\W\d])|(?<=[.!?]))[:;]-?[()]$
      | ^(?=.{{6,60}}$)(?=.*-[LR][RSC]B-)\S++                  # escaped, so a token already
      | (?<![\w:/.,])\d\d?(?::\d\d){{1,2}}(?![\d:])
      | (?<![\w:/.,-])(?:\d{{1,4}}(?:-\d{{1,4}}){{2,3}}|\d\d?/\d\d?(?:/\d{{2,4}})?|\d{{3}}-\d{{4}})(?![\w/-])
      | (?<![\w&])[A-Z]{{1,2}}&[A-Z]{{1,2}}(?![\w&])
      | ^[^\W\d_]++-$ | ^-\d[\d.]*+$
      | ^['’](?:\d\d|(?i:{_ELIDED}))(?![\w'’])
      | ^(?!{_NO_DROPPED_G})(?:(?:[A-Za-z][a-z]*[b-df-hj-np-tv-z]|[GgDd]o|[Bb]e|[Ss]ee)in|o|an)['’](?!\w)
      | [!?]{{2,}}+ | [!?]\.++$ | /{{2,}}+ | \|{{2,}}+ | &{{2,}}+ | \#{{2,}}+ | ={{2,}}+ | >{{2,}}+ | <{{2,}}+
      | ^(?:->|=>|§§)
    )""",
    re.VERBOSE,
)
"""What stays one token: addresses, emoticons, times, dates, telephone numbers, elisions and runs of marks."""

SPACED_ELLIPSIS = re.compile(r"\. \. \.(?!\w)")

_EMPHASIS = re.compile(r"(?<!\w)_(?=[^\W_])|(?<=[^\s_])(?<!\b[A-Z])_(?!\w)|(?<=_[A-Z])_(?!\w)")
_UNIT = re.compile(
    r"(?i:(?<![\w/.-])(\d[\d.,:]{0,9}+)(?=(?:[ap]m|[kcm]m|[km]g|ml|ft|lbs?|oz|mph)\b|[ap]\.m))"
)
_INNER_STOP = re.compile(
    r"""(?<![\w.])([^\W\d_]{2,}+|(?<=\w['’])[a-z]|\d++(?=\.\[))\.(?=$|[)\]"'”’\[⁰¹²³⁴-⁹]|--|—)"""
)
_NO_APOSTROPHE = (
    "do did does is are was were have has had could would should ai"  # "cant" and "wont" are words
)
FUSED = {
    **{f"{verb}nt": len(verb) for verb in _NO_APOSTROPHE.split()},
    **{"im": 1, "ive": 1, "thats": 4, "whats": 4, "theres": 5, "youre": 3, "theyre": 4, "hes": 2, "shes": 3},
    **{"'tis": 2, "'twas": 2, "outta": 3},
}
"""Where to cut words that are two, mostly contractions typed with no apostrophe."""

_ABBREVIATIONS = english.ABBREVIATIONS | english.NUMBERING_ABBREVIATIONS | english.UNSURE_ABBREVIATIONS


def suits(counts: Counter[str]) -> bool:
    """Whether a treebank with these counts of words is English. In French, "dont" is one word."""
    return 100 * counts["the"] > counts.total()


def is_whole(word: str) -> bool:
    return WHOLE.fullmatch(word) is not None


def loosen(piece: str) -> list[str]:
    """Part a number from its unit and a word from its period, and drop the underscores of _emphasis_."""
    if "_" in piece and any(map(str.isalpha, piece)):
        piece = _EMPHASIS.sub("", piece)
    if "." in piece:
        piece = _INNER_STOP.sub(_spaced_stop, piece)
    return _UNIT.sub(r"\1 ", piece).split()


def _spaced_stop(stop: re.Match[str]) -> str:
    word = stop[1]
    is_last = stop.end() == len(stop.string)
    # An unknown word with a capital and nothing after its period is more often an abbreviation.
    if word.lower() in _ABBREVIATIONS or (is_last and len(word) < 6 and not word.islower()):
        return stop[0]
    return stop[0][:-1] + " ."
