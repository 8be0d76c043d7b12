"""Translate patterns into instructions for the machine.

The code of a condition falls through when it holds, and jumps to a given label when it fails. It leaves a
label of its own, at which a later failure asks it to hold in another way.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from dtkspark.encoders.forest import Ints
from dtkspark.tregex import links, machine
from dtkspark.tregex.labels import Key
from dtkspark.tregex.relations import CHAINS, NUMBERED, RELATIONS
from dtkspark.tregex.syntax import Combination, Condition, Description, Node, Relation, nodes_in

_JUMP = -1  # no instruction of the machine: whatever leads to a jump is made to lead past it
_MATCHED, _FAILED = 0, 1
# By these, a node is reached from only one other, so there is nothing to gain by remembering its result.
_ONE_WAY_IN = frozenset(["<", "<,", "<-", "<`", "<:", "<#", ">,", ">-", ">`", ">:", ">#", "$+", "$-", "=="])


class Program(NamedTuple):
    code: links.Table
    starts: Ints
    """For each alternative at the top of a pattern: the pattern, the address and the first description."""
    descriptions: list[Description]
    keys: list[Key]
    slots: list[dict[str, int]]
    """For each pattern, the slot of each name, and of each variable with a % before it."""
    n_registers: int
    n_memos: int


def translate(patterns: Sequence[Sequence[Node]]) -> Program:
    return _Writer(patterns).program()


def _bound(nodes: Iterable[Node]) -> list[str]:
    """The names and variables to which these nodes give a value."""
    names = []
    for node in nodes:
        names += [f"%{variable}" for _, variable in node.groups] + ([node.name] if node.name else [])
    return list(dict.fromkeys(names))


def _uses(nodes: Iterable[Node]) -> Counter[str]:
    """How often these nodes depend on each name and variable."""
    uses: Counter[str] = Counter()
    for node in nodes:
        uses.update(f"%{variable}" for _, variable in node.groups)
        if node.reference and node.reference.name:
            uses[node.reference.name] += 1
    return uses


class _Writer:
    def __init__(self, patterns: Sequence[Sequence[Node]]) -> None:
        self._patterns = patterns
        bound = (_bound(node for top in tops for node in nodes_in(top)) for tops in patterns)
        self._all_slots = [{name: slot for slot, name in enumerate(names)} for names in bound]
        self._code: list[list[int]] = []
        self._addresses = [machine.MATCHED, machine.FAILED]  # of each label
        self._descriptions: dict[Description, int] = {}
        self._keys: dict[Key, int] = {}
        self._last_register = max(map(len, self._all_slots), default=0)
        self._n_memos = 0
        self._slots: dict[str, int] = {}
        self._uses: Counter[str] = Counter()

    def program(self) -> Program:
        starts = []
        for pattern, tops in enumerate(self._patterns):
            self._slots = {name: 1 + slot for name, slot in self._all_slots[pattern].items()}
            for top in tops:
                self._uses = _uses(nodes_in(top))
                starts.append((pattern, self._place(self._label()), self._number(top.description)))
                self._node(top, 0, _FAILED)
                self._emit(_JUMP, yes=_MATCHED)
        code = np.array(self._code, np.int32).reshape(-1, machine.WIDTH)
        for column in (machine.YES, machine.NO):
            code[:, column] = [self._address(label) for label in code[:, column].tolist()]
        rows = [(pattern, self._address(label), first) for pattern, label, first in starts]
        return Program(
            code,
            np.array(rows, np.int64).reshape(-1, 3),
            list(self._descriptions),
            list(self._keys),
            self._all_slots,
            self._last_register + 1,
            self._n_memos,
        )

    def _node(self, node: Node, register: int, fail: int) -> int:
        """All of a node but its description, which the walk has tested."""
        if reference := node.reference:
            holds = self._label()
            yes, no = (fail, holds) if reference.is_negated else (holds, fail)
            if reference.sign == "_ROOT_":
                self._emit(machine.HAS, register, 0, -1, links.PARENT, yes=yes, no=no)
            elif reference.sign == "=":
                self._emit(machine.IS_SAME, register, self._slots[reference.name], yes=yes, no=no)
            else:
                key = self._key(Description(is_basic=reference.is_basic), 0)
                self._emit(machine.IS_ALIKE, register, self._slots[reference.name], key, yes=yes, no=no)
            self._place(holds)
        fail = self._undoing(_bound([node]), fail)
        for group, variable in node.groups:
            key = self._key(node.description, group)
            self._emit(machine.UNIFY, register, self._slots[f"%{variable}"], key, no=fail)
        if node.name:
            self._emit(machine.COPY, self._slots[node.name], register)
        return self._condition(node.condition, register, fail) if node.condition else fail

    def _condition(self, condition: Condition, anchor: int, fail: int) -> int:
        bound, uses = _bound(nodes_in(condition)), _uses(nodes_in(condition))
        if isinstance(condition, Combination) and condition.sign in "!?":
            # As in Tregex, an optional part keeps its first match.
            undo, done = self._undoing(bound, fail), self._label()
            self._condition(condition.parts[0], anchor, done)
            if condition.sign == "!":
                self._emit(_JUMP, yes=undo)
            self._place(done)
            return undo
        # If nothing outside depends on how it holds, there is no use in asking again.
        is_needed_once = all(uses[name] == self._uses[name] for name in bound)
        again = fail = self._undoing(bound, fail) if is_needed_once else fail
        if isinstance(condition, Relation):
            again = self._relation(condition, anchor, fail)
        elif condition.sign == "|":
            again = self._either(condition.parts, anchor, fail, is_needed_once)
        else:
            for part in condition.parts:
                again = self._condition(part, anchor, again)
        return fail if is_needed_once else again

    def _either(self, parts: Sequence[Condition], anchor: int, fail: int, is_needed_once: bool) -> int:
        chosen, done = self._register(), self._label()
        for part in parts:
            other = self._label()
            again = self._condition(part, anchor, other)
            self._emit(_JUMP if is_needed_once else machine.MARK, chosen, yes=done, no=again)
            self._place(other)
        self._emit(_JUMP, yes=fail)
        again = self._place(self._label())
        self._emit(machine.RESUME, chosen)
        self._place(done)
        return again

    def _relation(self, relation: Relation, anchor: int, fail: int) -> int:
        symbol, target, number = relation.symbol, relation.target, relation.number
        walk = NUMBERED[symbol] if number else CHAINS.get(symbol) or RELATIONS[symbol]
        register, again, found = self._register(), self._label(), self._label()
        operands = register, anchor, self._number(target.description), *walk, self._number(relation.chain)
        self._emit(machine.FIND, *operands, yes=found, no=fail)
        self._place(again)
        self._emit(machine.FIND_NEXT, *operands, no=fail)
        self._place(found)
        if symbol == "<<<":
            self._emit(machine.HAS, register, 0, -1, links.FIRST_CHILD, no=again)
            if number:
                apart, column = (number - 1, links.START) if number > 0 else (number + 1, links.END)
                self._emit(machine.IS_APART, register, anchor, apart, column, no=again)
        elif number:
            column = links.POSITION if number > 0 else links.POSITION_FROM_END
            self._emit(machine.HAS, register if symbol == "<" else anchor, 0, number, column, no=again)
        if (
            not target.condition
            or symbol in _ONE_WAY_IN
            or _bound(nodes_in(target))
            or _uses(nodes_in(target))
        ):
            return self._node(target, register, again)
        # The result depends on the node alone. Remembering it keeps nested walks from multiplying.
        memo, failed, done = self._n_memos, self._label(), self._label()
        self._n_memos += 1
        self._emit(machine.RECALL, register, memo, yes=done, no=again)
        self._node(target, register, failed)
        self._emit(machine.REMEMBER, register, memo, 1, yes=done)
        self._place(failed)
        self._emit(machine.REMEMBER, register, memo, 0, yes=again)
        self._place(done)
        return again

    def _undoing(self, names: list[str], fail: int) -> int:
        """Saves the values of these names, and gives a label that restores them on its way to ``fail``."""
        for name in names:
            saved, undo, done = self._register(), self._label(), self._label()
            self._emit(machine.COPY, saved, self._slots[name], yes=done)
            self._place(undo)
            self._emit(machine.COPY, self._slots[name], saved, yes=fail)
            self._place(done)
            fail = undo
        return fail

    def _emit(self, operation: int, *operands: int, yes: int | None = None, no: int = _FAILED) -> None:
        following = self._label()
        row = [operation, following if yes is None else yes, no, *operands]
        self._code.append(row + [0] * (machine.WIDTH - len(row)))
        self._place(following)

    def _label(self) -> int:
        self._addresses.append(machine.FAILED)
        return len(self._addresses) - 1

    def _place(self, label: int) -> int:
        self._addresses[label] = len(self._code)
        return label

    def _address(self, label: int) -> int:
        address = self._addresses[label]
        while 0 <= address < len(self._code) and self._code[address][machine.OPERATION] == _JUMP:
            address = self._addresses[self._code[address][machine.YES]]
        return address

    def _register(self) -> int:
        self._last_register += 1
        return self._last_register

    def _number(self, description: Description) -> int:
        return self._descriptions.setdefault(description, len(self._descriptions))

    def _key(self, description: Description, group: int) -> int:
        return self._keys.setdefault((description, group), len(self._keys))
