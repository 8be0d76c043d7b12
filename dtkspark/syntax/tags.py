"""The well-known tags that several formats look for."""

from __future__ import annotations

from collections.abc import Sequence

_PENN = (
    "CC CD DT EX FW IN JJ JJR JJS LS MD NN NNS NNP NNPS PDT POS PRP PRP$ RB RBR RBS RP SYM TO UH VB VBD VBG "
    "VBN VBP VBZ WDT WP WP$ WRB HYPH -LRB- -RRB- . , : `` ''"
)
_UNIVERSAL = "ADJ ADP ADV AUX CCONJ CONJ DET INTJ NOUN NUM PART PRON PROPN PRT PUNCT SCONJ VERB"
UNIVERSAL_TAGS = frozenset([*_UNIVERSAL.split(), "SYM", "X"])
"""Those of Universal Dependencies, with the older CONJ and PRT."""
_BROWN = "AT AP BEZ BEDZ BER CS HV HVD HVZ NP PPS PPSS PPO QL NN-TL NP-TL"
_TREETAGGER = "SENT VV VVD VVG VVN VVP VVZ"
_TAGS = f"{_PENN} {_UNIVERSAL} {_BROWN} {_TREETAGGER}"
_KNOWN_TAGS = frozenset(f"{_TAGS} {_TAGS.lower()}".split())


def known_share(tags: Sequence[str]) -> float:
    """The share that are Penn, Universal or Brown tags, in upper or lower case."""
    return sum(map(_KNOWN_TAGS.__contains__, tags)) / max(len(tags), 1)


def look_like_tags(tags: Sequence[str]) -> bool:
    """Well-known tags, or enough upper-case codes that they cannot be an accident of prose."""
    if known_share(tags) >= 0.5:
        return True
    return len(tags) >= 6 and sum(tag.isupper() for tag in tags) >= 0.6 * len(tags)
