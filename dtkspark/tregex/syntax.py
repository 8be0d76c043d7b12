"""Read the text of a Tregex pattern."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, NoReturn
from unicodedata import normalize

from dtkspark.errors import DtkError
from dtkspark.tregex.expressions import compile_expression
from dtkspark.tregex.relations import CHAINS, NUMBERED, RELATIONS

MAX_CHARACTERS = 50_000
MAX_NESTING = 50
_ALL_CHILDREN = "<..."
_SYMBOLS = sorted([*RELATIONS, *CHAINS, _ALL_CHILDREN, "<<<-"], key=len, reverse=True)
_RESERVED = r"\s()/@!#%&=?\[\]<>~.,$:{};"
# A colon between small letters is that of a dependency relation, such as nsubj:pass.
_LABEL = rf"[^{_RESERVED}|_](?:[^{_RESERVED}]|(?<=[a-z]):(?=[a-z]))*"
_TOKEN = re.compile(
    rf"(?P<relation>{'|'.join(map(re.escape, _SYMBOLS))})|(?P<expression>/(?:\\.|[^/\\\n])*/)"
    rf"|(?P<number>[0-9]+)|__|_ROOT_|(?P<label>{_LABEL})|\S"
)
_CONTEXT = 50
_SIGNS = r"; a label with a sign or a first digit needs a regular expression, as in /^PRP\$$/ or /^,$/"


@dataclass(frozen=True)
class Description:
    """A test of one label."""

    labels: tuple[str, ...] = ()
    expression: str | None = None
    is_basic: bool = False
    """Whether it tests the label's basic category, as after ``@``."""
    is_negated: bool = False


ANY = Description(is_negated=True)


@dataclass(frozen=True)
class Reference:
    """A test that needs more than the label: ``_ROOT_``, ``=name`` or ``~name``."""

    sign: str
    name: str
    is_basic: bool
    is_negated: bool


@dataclass(frozen=True)
class Node:
    description: Description = ANY
    reference: Reference | None = None
    groups: tuple[tuple[int, str], ...] = ()
    """Each group of the regular expression that is tied to a variable, with the variable's name."""
    name: str | None = None
    condition: Condition | None = None


@dataclass(frozen=True)
class Relation:
    symbol: str
    target: Node
    number: int = 0
    """As in ``<2``. It is negative if it counts from the end, and 0 if there is none."""
    chain: Description = ANY


@dataclass(frozen=True)
class Combination:
    sign: str
    """``&`` or ``|`` with two or more parts, or ``!`` or ``?`` with one."""
    parts: tuple[Condition, ...]


Condition = Relation | Combination


def nodes_in(part: Node | Condition | None) -> Iterator[Node]:
    """The nodes of a part of a pattern, in the order in which they are written."""
    if isinstance(part, Node):
        yield part
        yield from nodes_in(part.condition)
    elif isinstance(part, Relation):
        yield from nodes_in(part.target)
    elif part:
        for each in part.parts:
            yield from nodes_in(each)


def parse_pattern(text: str) -> tuple[Node, ...]:
    """The alternatives at the top of a pattern, of which most patterns have one."""
    if len(text) > MAX_CHARACTERS:
        raise DtkError(
            f"the pattern has {len(text):,} characters and the limit is {MAX_CHARACTERS:,}; make it several"
        )
    return _Reader(normalize("NFC", text)).pattern()


class _Token(NamedTuple):
    kind: str
    """A group's name in ``_TOKEN``, or else the text itself."""
    text: str
    start: int


class _Reader:
    """Recursive descent, with a method for each rule of the grammar."""

    def __init__(self, text: str) -> None:
        self._text = text
        found = _TOKEN.finditer(text)
        self._tokens = [_Token(each.lastgroup or each[0], each[0], each.start()) for each in found]
        self._tokens.append(_Token("end", "", len(text.rstrip())))
        self._at = self._nesting = self._negations = 0
        self._names: set[str] = set()

    def pattern(self) -> tuple[Node, ...]:
        alternatives = [self._subpattern()]
        while self._takes("|"):
            self._names = set()
            alternatives.append(self._subpattern())
        if self._next.kind in (")", "]", "}"):
            self._fail(f"this {self._next.text!r} closes nothing; remove it")
        is_stuck_on = not self._text[: self._next.start][-1:].isspace()
        self._expect("end", "a relation such as < or $+" + (_SIGNS if is_stuck_on else ""))
        return tuple(alternatives)

    def _subpattern(self) -> Node:
        node = self._target()
        if not self._starts_condition(self._at):
            return node
        more = self._alternatives()
        return replace(node, condition=_combined("&", [node.condition, more]) if node.condition else more)

    def _target(self) -> Node:
        if self._next.kind != "(":
            return self._node()
        opened = self._open()
        node = self._subpattern()
        self._close(opened, ")")
        return node

    def _alternatives(self) -> Condition:
        before = set(self._names)
        parts, named = [self._conjunction()], self._names
        while self._next.kind == "|" and self._starts_condition(self._at + 1):
            self._at, self._names = self._at + 1, set(before)
            parts.append(self._conjunction())
            named |= self._names
        self._names = named
        return _combined("|", parts)

    def _conjunction(self) -> Condition:
        parts = [self._modified()]
        while self._takes("&") or self._starts_condition(self._at):
            parts.append(self._modified())
        return _combined("&", parts)

    def _modified(self) -> Condition:
        if self._next.kind not in ("!", "?"):
            return self._grouped()
        sign = self._take().kind
        self._negations += sign == "!"
        part = self._grouped()
        self._negations -= sign == "!"
        return Combination(sign, (part,))

    def _grouped(self) -> Condition:
        if self._next.kind not in ("[", "("):
            return self._relation()
        opened = self._open()
        condition = self._alternatives()
        self._close(opened, "]" if opened.kind == "[" else ")")
        return condition

    def _relation(self) -> Condition:
        symbol = self._expect("relation", "a relation such as < or $+").text
        if symbol == _ALL_CHILDREN:
            return self._all_children()
        if symbol in CHAINS:
            opened = self._expect("(", f"the chain's labels in brackets, as in {symbol}(VP)")
            first, link = self._next, self._node()
            if link != Node(link.description):
                self._fail("a chain takes only a label or a regular expression", first)
            self._expect(")", f"')' to close the chain at column {opened.start + 1}, which takes no relation")
            return Relation(symbol, self._target(), chain=link.description)
        number = 0
        if symbol.removesuffix("-") in NUMBERED and self._next.kind == "number":
            if not 0 < len(self._next.text.lstrip("0")) < 10:
                self._fail("a child or leaf is counted from 1, and its number has at most nine digits")
            number = int(self._take().text.lstrip("0")) * (-1 if symbol.endswith("-") else 1)
            symbol = symbol.removesuffix("-")
        elif symbol not in RELATIONS:
            self._expect("number", "a leaf's number, as in <<<-1")
        return Relation(symbol, self._target(), number)

    def _all_children(self) -> Condition:
        if self._next.kind != "{":
            self._expect("{", "the children in braces, as in <... { DT ; NN }")
        opened, children = self._open(), [self._subpattern()]
        while self._takes(";"):
            children.append(self._subpattern())
        self._close(opened, "}")
        no_more = Combination("!", (Relation("<", Node(), len(children) + 1),))
        return _combined("&", [no_more, *(Relation("<", each, i) for i, each in enumerate(children, 1))])

    def _node(self) -> Node:
        is_negated, is_basic = self._takes("!"), self._takes("@")
        kind = self._next.kind
        if kind in ("_ROOT_", "=", "~"):
            self._take()
            node = Node(
                reference=Reference(
                    kind, "" if kind == "_ROOT_" else self._known_name(), is_basic, is_negated
                )
            )
        elif kind == "expression":
            node = self._expression(is_basic, is_negated)
        elif self._takes("__"):
            node = Node(Description(is_negated=not is_negated))
        elif kind == "/":
            self._fail("this regular expression never ends; close it with /")
        else:
            labels = self._expect("label", "a label, a /regular expression/ or __" + _SIGNS).text.split("|")
            node = Node(Description(tuple(filter(None, labels)), None, is_basic, is_negated))
        return replace(node, name=self._new_name()) if self._takes("=") else node

    def _expression(self, is_basic: bool, is_negated: bool) -> Node:
        token, groups = self._take(), []
        try:
            n_groups = compile_expression(token.text[1:-1]).groups
        except DtkError as error:
            self._fail(error.reason, token)
        while self._takes("#"):
            number = self._expect("number", "a group's number, as in /(.*)/#1%name")
            if is_negated:
                self._fail("a negated label has no groups; negate the relation instead", number)
            if len(number.text) > 9 or int(number.text) > n_groups:
                self._fail("the regular expression has no such group; put brackets round the part", number)
            self._expect("%", "% and a variable's name, as in /(.*)/#1%name")
            groups.append((int(number.text), self._expect("label", "a variable's name").text))
        return Node(Description((), token.text[1:-1], is_basic, is_negated), groups=tuple(groups))

    def _known_name(self) -> str:
        token = self._expect("label", "a node's name")
        if token.text not in self._names:
            self._fail(f"no earlier node has this name; name one, as in NP={token.text[:40]}", token)
        return token.text

    def _new_name(self) -> str:
        token = self._expect("label", "a name for the node, such as subject")
        if self._negations:
            self._fail("a node under a negation is never matched, so it can have no name; remove it", token)
        if token.text in self._names:
            self._fail(
                "an earlier node has this name; to mean that node, leave out the label before =", token
            )
        self._names.add(token.text)
        return token.text

    def _starts_condition(self, at: int) -> bool:
        while self._tokens[at].kind in ("!", "("):
            at += 1
        return self._tokens[at].kind in ("relation", "[", "?")

    @property
    def _next(self) -> _Token:
        return self._tokens[self._at]

    def _take(self) -> _Token:
        self._at += 1
        return self._tokens[self._at - 1]

    def _takes(self, kind: str) -> bool:
        is_there = self._next.kind == kind
        self._at += is_there
        return is_there

    def _expect(self, kind: str, wanted: str) -> _Token:
        if self._next.kind != kind:
            found = "the pattern ends" if self._next.kind == "end" else f"found {self._next.text[:40]!r}"
            self._fail(f"{found} where it needs {wanted}")
        return self._take()

    def _open(self) -> _Token:
        self._nesting += 1
        if self._nesting > MAX_NESTING:
            self._fail(f"brackets are nested more than {MAX_NESTING} deep; make the pattern several")
        return self._take()

    def _close(self, opened: _Token, closer: str) -> None:
        if self._next.kind == "end":
            self._fail(f"this {opened.text!r} is never closed; add {closer!r}", opened)
        hint = "; write a choice of labels as A|B, with no spaces" if self._next.kind == "|" else ""
        self._expect(closer, f"a relation or {closer!r}{hint}")
        self._nesting -= 1

    def _fail(self, reason: str, token: _Token | None = None) -> NoReturn:
        place = (token or self._next).start
        first = max(place - _CONTEXT, 0)
        shown = "".join(each if each.isprintable() else " " for each in self._text[first : place + _CONTEXT])
        pointer = " " * (place - first) + "^"
        raise DtkError(
            f"bad Tregex pattern at column {place + 1}: {reason}\n  {shown}\n  {pointer}"
        ) from None


def _combined(sign: str, parts: list[Condition]) -> Condition:
    return parts[0] if len(parts) == 1 else Combination(sign, tuple(parts))
