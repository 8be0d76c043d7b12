"""How a treebank spells brackets, quotes, dashes and other marks that can be written in several ways."""

from __future__ import annotations

from collections.abc import Mapping

BRACKETS = {"-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]", "-LCB-": "{", "-RCB-": "}"}

# Marks, and the spellings to try in turn for one that the treebank lacks. Penn's comes first.
_ALTERNATIVES = [
    ("( -LRB-", "-LRB- ("),
    (") -RRB-", "-RRB- )"),
    ("[ -LSB-", "-LSB- [ -LRB- ("),
    ("] -RSB-", "-RSB- ] -RRB- )"),
    ("{ -LCB-", "-LCB- { -LRB- ("),
    ("} -RCB-", "-RCB- } -RRB- )"),
    ("`` “ „ «", '`` “ " «'),
    ("'' ” »", "'' ” \" »"),
    ("` ‘", "` ' ‘ ``"),
    ("' ’", "' ’"),
    ("-- --- — – ―", "-- — – -"),
    ("... …", "... …"),
    *((f"'{end} ’{end}", f"'{end} ’{end}") for end in ("s", "m", "d", "ll", "re", "ve")),
    ("n't n’t", "n't n’t"),
]

_INVISIBLE = "\u00ad\u200c\u200d\u200e\u200f\u2060\ufeff"
_LOOK_ALIKES = {"\u200b": " ", "‐": "-", "‑": "-", "‒": "-", "−": "-", "ʼ": "'", "′": "'", "‚": "‘"}


def learn_spellings(counts: Mapping[str, int]) -> dict[str, str]:
    """The token to write for each mark, given the counts of a treebank's words."""
    spellings = {}
    for marks, alternatives in _ALTERNATIVES:
        choices = alternatives.split()
        usual = next((choice for choice in choices if choice in counts), choices[0])
        spellings.update({mark: usual for mark in marks.split() if mark not in counts and mark != usual})
    if counts.get('"', 0) > counts.get("``", 0) + counts.get("''", 0):
        spellings.update({"``": '"', "''": '"'})
    return spellings


def learn_replacements(counts: Mapping[str, int]) -> dict[str, str]:
    """The text to put for a soft hyphen, and for each odd character that the treebank never uses."""
    characters = set("".join(counts))
    replacements = dict.fromkeys(_INVISIBLE, "") | _LOOK_ALIKES
    return {odd: plain for odd, plain in replacements.items() if odd not in characters or odd == "\u00ad"}


def learn_escapes(counts: Mapping[str, int]) -> list[str]:
    r"""The characters that the treebank writes after a backslash, as Penn does in 1\/2."""
    text = " ".join(counts)
    return [mark for mark in "/*" if 2 * text.count("\\" + mark) > text.count(mark)]


def unescape(word: str) -> str:
    """A treebank token as it stood in the text, quotes aside."""
    return BRACKETS.get(word) or word.replace("\\/", "/").replace("\\*", "*")
