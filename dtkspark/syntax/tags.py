"""The tags and phrase labels of well-known treebanks."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

_PENN = (
    "CC CD DT EX FW IN JJ JJR JJS LS MD NN NNS NNP NNPS PDT POS PRP PRP$ RB RBR RBS RP SYM TO UH VB VBD VBG "
    "VBN VBP VBZ WDT WP WP$ WRB HYPH -LRB- -RRB- . , : `` ''"
)
_RARE_PENN = '$ # ADD AFX GW NFP XX -LSB- -RSB- -NONE- ( ) "'
_PENN_PHRASES = (
    "ADJP ADVP CONJP FRAG INTJ LST NAC NML NP NX PP PRN PRT QP RRC S SBAR SBARQ SINV SQ UCP VP "
    "WHADJP WHADVP WHNP WHPP X ROOT TOP S1"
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


@dataclass(frozen=True)
class Labels:
    """The tags and the phrase labels by which tagged words and trees are told from prose."""

    tags: frozenset[str]
    phrases: frozenset[str]

    def including(self, tags: Iterable[str], phrases: Iterable[str] = ()) -> Labels:
        return Labels(self.tags.union(tags), self.phrases.union(phrases))


PENN = Labels(frozenset(f"{_PENN} {_RARE_PENN}".split()), frozenset(_PENN_PHRASES.split()))
STANDARD = PENN.including(UNIVERSAL_TAGS)
"""The labels of the Penn Treebank and of Universal Dependencies. A model adds its own."""
