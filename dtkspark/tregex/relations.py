"""Each relation ``A r B`` as a walk that leads from A to every node that could be B."""

from __future__ import annotations

from typing import NamedTuple

from dtkspark.tregex import links, machine


class Walk(NamedTuple):
    first: int
    step: int = links.NOTHING
    mode: int = machine.PLAIN


def _repeated(link: int) -> Walk:
    return Walk(link, link)


_DESCENDANTS = Walk(links.FIRST_CHILD, links.NEXT_IN_PREORDER, machine.INSIDE)
_WALKS = {
    "<": Walk(links.FIRST_CHILD, links.NEXT_SISTER),
    ">": Walk(links.PARENT),
    "<< <<<": _DESCENDANTS,
    ">>": _repeated(links.PARENT),
    "<,": Walk(links.FIRST_CHILD),
    ">,": Walk(links.ABOVE_FIRST),
    "<- <`": Walk(links.LAST_CHILD),
    ">- >`": Walk(links.ABOVE_LAST),
    "<:": Walk(links.ONLY_CHILD),
    ">:": Walk(links.ABOVE_ONLY),
    "<#": Walk(links.HEAD_CHILD),
    ">#": Walk(links.ABOVE_HEAD),
    "<<,": _repeated(links.FIRST_CHILD),
    ">>,": _repeated(links.ABOVE_FIRST),
    "<<- <<`": _repeated(links.LAST_CHILD),
    ">>- >>`": _repeated(links.ABOVE_LAST),
    "<<:": _repeated(links.ONLY_CHILD),
    ">>:": _repeated(links.ABOVE_ONLY),
    "<<#": _repeated(links.HEAD_CHILD),
    ">>#": _repeated(links.ABOVE_HEAD),
    "$": Walk(links.FIRST_SISTER, links.NEXT_SISTER, machine.OTHERS),
    "$+ $.": Walk(links.NEXT_SISTER),
    "$- $,": Walk(links.PREVIOUS_SISTER),
    "$++ $..": _repeated(links.NEXT_SISTER),
    "$-- $,,": _repeated(links.PREVIOUS_SISTER),
    ".": Walk(links.AFTER, links.FIRST_CHILD),
    ",": Walk(links.BEFORE, links.LAST_CHILD),
    "..": Walk(links.AFTER, links.NEXT_IN_PREORDER),
    ",,": Walk(links.BEFORE, links.EARLIER_IN_POSTORDER),
    "==": Walk(links.NOTHING, mode=machine.SELF_AND_INSIDE),
    "<=": Walk(links.FIRST_CHILD, links.NEXT_SISTER, machine.SELF_AND_INSIDE),
    ":": Walk(links.TOP, links.NEXT_IN_PREORDER),
}
RELATIONS = {symbol: walk for symbols, walk in _WALKS.items() for symbol in symbols.split()}
CHAINS = {
    "<+": _DESCENDANTS._replace(mode=machine.CHAIN_DOWN),
    ">+": Walk(links.PARENT, links.PARENT, machine.CHAIN_UP),
    ".+": Walk(links.AFTER, links.FIRST_CHILD, machine.CHAIN_ALONG),
    ",+": Walk(links.BEFORE, links.LAST_CHILD, machine.CHAIN_ALONG),
}
NUMBERED = {
    "<": RELATIONS["<"],
    ">": RELATIONS[">"],
    "<<<": _DESCENDANTS._replace(mode=machine.SELF_AND_INSIDE),  # a leaf is its own first leaf
}
