"""Lexical heads: the word that stands for each node of a tree."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from dtkspark.encoders.words.side_files import numbered_lines
from dtkspark.errors import DtkError
from dtkspark.io.digests import digest
from dtkspark.io.location import PathLike, locate
from dtkspark.syntax.dependency_form import is_dependency_tree
from dtkspark.syntax.normalize import phrase_category
from dtkspark.syntax.tree import WORD, Tree

# The table of Collins (1999), in the form of a rule file. Later treebanks' NML is treated as NP.
_NOUN_RULES = """
{0} right-any NN NNP NNPS NNS NX NML POS JJR
{0} left NP
{0} right-any $ ADJP PRN
{0} right CD
{0} right-any JJ JJS RB QP
"""
_PENN_RULES = """
ADJP left NNS QP NN $ ADVP JJ VBN VBG ADJP JJR NP JJS DT FW RBR RBS SBAR RB
ADVP right RB RBR RBS FW ADVP TO CD JJR JJ IN NP JJS NN
CONJP right CC RB IN
FRAG right
INTJ left
LST right LS :
NAC left NN NNS NNP NNPS NP NAC EX $ CD QP PRP VBG JJ JJS JJR ADJP FW
PP right IN TO VBG VBN RP FW
PRN left
PRT right RP
QP left $ IN NNS NN JJ RB DT CD NCD QP JJR JJS
RRC right VP NP ADVP ADJP PP
S left TO IN VP S SBAR ADJP UCP NP
SBAR left WHNP WHPP WHADVP WHADJP IN DT S SQ SINV SBAR FRAG
SBARQ left SQ S SINV SBARQ FRAG
SINV left VBZ VBD VBP VB MD VP S SINV ADJP NP
SQ left VBZ VBD VBP VB MD VP SQ
UCP right
VP left TO VBD VBN MD VBZ VB VBG VBP VP ADJP NN NNS NP
WHADJP left CC WRB JJ ADJP
WHADVP right CC WRB
WHNP left WDT WP WP$ WHADJP WHPP WHNP
WHPP right IN TO FW
""" + "".join(map(_NOUN_RULES.format, ("NP", "NX", "NML")))

_ANY_LABEL = "*"
_DIRECTIONS = ("left", "right", "left-any", "right-any")
_FORM = "a rule a line, such as 'VP left VBD VB VP'"
_UNSPOKEN_TAGS = frozenset(["-NONE-", "-LRB-", "-RRB-", "-LSB-", "-RSB-", "-LCB-", "-RCB-"])


class Search(NamedTuple):
    """Look for the first child, from one side, that has any of these labels."""

    from_right: bool
    labels: tuple[str, ...]


class Child(NamedTuple):
    label: str
    is_token: bool
    """A word, or a tag over one."""
    is_spoken: bool
    """Its head is neither punctuation nor a trace."""


@dataclass(frozen=True)
class HeadRules:
    searches: dict[str, list[Search]]
    """For each phrase label, in the order in which they are tried."""

    @property
    def checksum(self) -> str:
        return digest(self.searches)

    def head_child(self, label: str, children: Sequence[Child], is_relation: bool = False) -> int:
        """The position of the child that gives a node its head."""
        names = (label, phrase_category(label), _ANY_LABEL)
        searches = next((self.searches[name] for name in names if name in self.searches), [])
        positions = range(len(children))
        if is_relation and (not searches or self == penn_rules()):  # its own word, even if that is a symbol
            return max(positions, key=lambda position: children[position].is_token)
        for search in searches:
            for position in positions[:: -1 if search.from_right else 1]:
                found = children[position].label
                if found in search.labels or phrase_category(found) in search.labels:
                    return position
        if searches:
            in_order = positions[:: -1 if searches[-1].from_right else 1]
            return max(in_order, key=lambda position: children[position].is_spoken)
        # In other trees made from dependencies, the head is mostly the one child that is not a phrase.
        return max(positions, key=lambda i: (children[i].is_spoken, children[i].is_token))

    def head_leaves(self, trees: Iterable[Tree]) -> list[int]:
        """For each node, the leaf that is its head. Nodes are numbered in post-order, tree after tree."""

        @cache
        def head_child(label: str, is_relation: bool, *children: tuple[str, bool, bool]) -> int:
            return self.head_child(label, [Child(*child) for child in children], is_relation)

        heads: list[int] = []
        for tree in trees:
            waiting: list[tuple[str, bool, bool]] = []
            waiting_heads: list[int] = []
            previous_arity, has_relations = 0, is_dependency_tree(tree)
            for label, arity in zip(tree.labels, tree.arities, strict=True):
                if arity <= 0:
                    waiting_heads.append(len(heads))
                    waiting.append((label, True, label.isalnum() or any(map(str.isalnum, label))))
                elif arity == 1:
                    waiting[-1] = (
                        label,
                        previous_arity == WORD,
                        waiting[-1][2] and label not in _UNSPOKEN_TAGS,
                    )
                else:
                    chosen = head_child(label, has_relations, *waiting[-arity:]) - arity
                    waiting_heads[-arity:] = [waiting_heads[chosen]]
                    waiting[-arity:] = [(label, False, waiting[chosen][2])]
                heads.append(waiting_heads[-1])
                previous_arity = arity
        return heads


@cache
def penn_rules() -> HeadRules:
    return _parse("the Penn rules", enumerate(_PENN_RULES.splitlines(), 1))


def read_head_rules(path: PathLike) -> HeadRules:
    location = locate(path)
    return _parse(location.name, numbered_lines(location, _FORM))


def _parse(name: str, lines: Iterable[tuple[int, str]]) -> HeadRules:
    searches: dict[str, list[Search]] = {}
    for number, line in lines:
        fields = line.split()
        if not fields or fields[0].startswith("#"):
            continue
        direction = "".join(fields[1:2]).lower().removesuffix("-to-right").removesuffix("-to-left")
        if direction not in _DIRECTIONS:
            raise DtkError(
                f"{name}, line {number}: {line.strip()[:60]!r} is not a rule; write a label, then one of "
                f"{', '.join(_DIRECTIONS)}, then the children's labels, with spaces between"
            )
        wanted = fields[2:]
        if listed := [label for label in wanted if len(label) > 1 and label[-1] in ",;"]:
            raise DtkError(
                f"{name}, line {number}: {listed[0]!r} is not a label; put only spaces between labels"
            )
        groups = [wanted] if direction.endswith("-any") or not wanted else [[label] for label in wanted]
        searches.setdefault(fields[0], []).extend(
            Search(direction.startswith("right"), tuple(sorted(group))) for group in groups
        )
    if not searches:
        raise DtkError(f"{name}: it holds no head rules; write {_FORM}")
    return HeadRules(searches)
