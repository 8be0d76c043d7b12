"""Token rules for English mail, posts and novels, which the Penn rules for newswire lack."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator

from dtkspark.text import english
from dtkspark.text.edits import Edit
from dtkspark.text.symbols import COUNTRY

_ELIDED = "cause|cos|bout|im|er|ere|round|neath|tis|twas|twere|twill|twould"
_NO_DROPPED_G = "(?i:beg|with|cab|th|sk|w|s|cous|marg|orig|bas|ch|sp|tw|gr|t|k|b|p)in'"
_PATH = r"[\w/.:?=&%#~+@;,!$-]*[\w/]"
_COMMON_DOMAINS = """
    com org net edu gov mil int info biz io ai app dev co me tv uk us ca au nz ie za de fr es nl eu ch se jp
    cn ru br xyz pl pt dk fi cz gr mx kr tw sg hk ly fm gg
"""
_FILE_TYPES = "js|ts|py|rb|cpp|txt|html?|php|css|json|xml|csv|pdf|docx?|xlsx?|png|jpe?g|exe|zip|kg|ml|mm"
# Any ending may be a domain before a path. With none, it takes a common one to tell a host from two words.
_ADDRESS = rf"""(?=[\w-]{{1,63}}+[.:]\w)(?:(?<![\w@.-])|(?<=\.\.)|(?<=--))(?!(?i:asp|vb|ado)\.NET)
    (?: (?:[^\W_][\w-]{{0,62}}+\.){{1,8}}
        (?: (?i:{"|".join(_COMMON_DOMAINS.split())})(?![\w@-]|\.\w)
          | (?!(?:{_FILE_TYPES})/)[a-z]{{2,24}}+(?=/\w|:\d+/) )
      | (?:\d{{1,3}}(?:\.\d{{1,3}}){{3}}|localhost)(?=:\d|/) )
    (?::\d{{2,5}}(?!\d))?(?:(?=/|[?\#][\w-]++=|\#\w){_PATH})?"""
WHOLE = re.compile(
    rf"""(
        (?:https?://|ftp://|www\.|mailto:){_PATH}
      | (?<![\w.+%-])\w[\w.+%-]{{0,63}}+@\w[\w-]*+(?:\.\w[\w-]*+)*+
      | {_ADDRESS}
      | (?<![\w$]){COUNTRY}[$£¥](?![^\W\d]|\$)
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
"""One token each: addresses, US$, emoticons, times, dates, phone numbers, elisions and runs of marks."""

SPACED_ELLIPSIS = re.compile(r"\.(?= \. \.(?!\w))")
"""Its first dot."""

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


def spaced_ellipses(text: str) -> Iterator[Edit]:
    """Make one token of each ``. . .``."""
    end = 0
    for found in SPACED_ELLIPSIS.finditer(text):
        if (at := found.start()) >= end:
            end = at + len(". . .")
            yield from ((at, at, " "), (at + 1, at + 2, ""), (at + 3, at + 4, ""), (end, end, " "))


def loosen(piece: str) -> list[str]:
    """Part a number from its unit, and a word from its period."""
    if "." in piece:
        piece = _INNER_STOP.sub(_spaced_stop, piece)
    return (_UNIT.sub(r"\1 ", piece) if _UNIT.search(piece) else piece).split()


def _spaced_stop(stop: re.Match[str]) -> str:
    word = stop[1]
    is_last = stop.end() == len(stop.string)
    # An unknown word with a capital and nothing after its period is more often an abbreviation.
    if word.lower() in _ABBREVIATIONS or (is_last and len(word) < 6 and not word.islower()):
        return stop[0]
    return stop[0][:-1] + " ."
