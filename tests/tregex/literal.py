"""Tregex's definitions, word for word and slowly, on linked nodes."""

import re
from dataclasses import dataclass, field

from dtkspark.syntax.tree import WORD
from dtkspark.tregex.expressions import compile_expression
from dtkspark.tregex.syntax import Relation, parse_pattern

AS_READ = {"-LRB-": "(", "-RRB-": ")", "1\\/2": "1/2"}


@dataclass(eq=False)
class Node:
    label: str
    children: list
    number: int
    start: int
    end: int
    parent: "Node | None" = field(default=None, repr=False)
    head: "Node | None" = field(default=None, repr=False)

    def below(self):
        return [node for child in self.children for node in (child, *child.below())]

    def above(self):
        return [self.parent, *self.parent.above()] if self.parent else []

    def sisters(self):
        return self.parent.children if self.parent else [self]

    def earlier_sisters(self):
        return self.sisters()[: self.sisters().index(self)]

    def later_sisters(self):
        return self.sisters()[self.sisters().index(self) + 1 :]

    def leaves(self):
        return [node for node in (self, *self.below()) if not node.children]


def linked(tree, heads=()):
    """The tree under a ROOT. ``heads`` has the numbers of the nodes that head their parents."""
    waiting, n_words = [], 0
    for number, (label, arity) in enumerate(zip([*tree.labels, "ROOT"], [*tree.arities, 1], strict=True)):
        children = [waiting.pop() for _ in range(arity)][::-1]
        start, n_words = children[0].start if children else n_words, n_words + (arity == WORD)
        node = Node(AS_READ.get(label, label) if arity == WORD else label, children, number, start, n_words)
        for child in children:
            child.parent = node
            node.head = child if child.number in heads else node.head
        waiting.append(node)
    return waiting[0]


def closure(step, node, passes=lambda _: True):
    """The nodes that one or more steps lead to, through nodes that pass."""
    found, waiting = [], [node]
    while waiting:
        new = [each for each in step(waiting.pop()) if each not in found]
        found += new
        waiting += filter(passes, new)
    return found


def everything(node):
    root = [node, *node.above()][-1]
    return [root, *root.below()]


def inverse(relation):
    return lambda a: [b for b in a.above() if a in relation(b)]


def nth(nodes, number):
    return [nodes[number - 1 if number > 0 else number]] if abs(number) <= len(nodes) else []


DOWN = {
    "<": lambda a: a.children,
    "<,": lambda a: a.children[:1],
    "<-": lambda a: a.children[-1:],
    "<`": lambda a: a.children[-1:],
    "<:": lambda a: a.children if len(a.children) == 1 else [],
    "<#": lambda a: [a.head] if a.head else [],
}
DOWN |= {"<" + symbol: lambda a, step=step: closure(step, a) for symbol, step in DOWN.items()}
RELATIONS = DOWN | {symbol.replace("<", ">"): inverse(relation) for symbol, relation in DOWN.items()}
RELATIONS |= {
    "<<<": lambda a: [b for b in a.below() if not b.children],
    "$": lambda a: a.earlier_sisters() + a.later_sisters(),
    "$++": Node.later_sisters,
    "$--": Node.earlier_sisters,
    "$+": lambda a: a.later_sisters()[:1],
    "$-": lambda a: a.earlier_sisters()[-1:],
    ".": lambda a: [b for b in everything(a) if b.start == a.end],
    ",": lambda a: [b for b in everything(a) if b.end == a.start],
    "..": lambda a: [b for b in everything(a) if b.start >= a.end],
    ",,": lambda a: [b for b in everything(a) if b.end <= a.start],
    "==": lambda a: [a],
    "<=": lambda a: [a, *a.children],
    ":": everything,
}
RELATIONS |= {
    new: RELATIONS[old] for new, old in {"$..": "$++", "$,,": "$--", "$.": "$+", "$,": "$-"}.items()
}


def related(relation, a):
    symbol, number = relation.symbol, relation.number
    if symbol in ("<+", ">+", ".+", ",+"):
        return closure(RELATIONS[symbol[0]], a, lambda node: describes(relation.chain, node))
    if not number:
        return RELATIONS[symbol](a)
    if symbol == ">":
        return [b for b in a.above() if a in nth(b.children, number)]
    return nth(a.children if symbol == "<" else a.leaves(), number)


def label_of(node, is_basic):
    """A basic category ends before its first mark, but -LRB- and -NONE- are whole."""
    return re.match(r"-[A-Z]+-|.[^-=]*", node.label)[0] if is_basic else node.label


def describes(description, node):
    label = label_of(node, description.is_basic)
    if description.expression is None:
        return (label in description.labels) != description.is_negated
    return bool(compile_expression(description.expression).search(label)) != description.is_negated


def refers(reference, node, known):
    other = known.get(reference.name)
    if reference.sign == "~":
        holds = other is not None and label_of(other, reference.is_basic) == label_of(
            node, reference.is_basic
        )
    else:
        holds = node is other if reference.sign == "=" else node.parent is None
    return holds != reference.is_negated


def ways(pattern, node, known):
    """The values of the names and variables, for each way in which the node matches."""
    if not describes(pattern.description, node) or (
        pattern.reference and not refers(pattern.reference, node, known)
    ):
        return
    known = known | ({pattern.name: node} if pattern.name else {})
    for group, variable in pattern.groups:
        label = label_of(node, pattern.description.is_basic)
        text = compile_expression(pattern.description.expression).search(label)[group]
        if known.get(f"%{variable}") not in (None, text):
            return
        known = known | {f"%{variable}": text}
    yield from holds(pattern.condition, node, known) if pattern.condition else [known]


def holds(condition, node, known):
    if isinstance(condition, Relation):
        for other in related(condition, node):
            yield from ways(condition.target, other, known)
    elif condition.sign == "|":
        for part in condition.parts:
            yield from holds(part, node, known)
    elif condition.sign == "&":
        yield from all_hold(condition.parts, node, known)
    else:
        first = next(holds(condition.parts[0], node, known), None)
        if condition.sign == "?" or first is None:
            yield known if first is None else first


def all_hold(conditions, node, known):
    if not conditions:
        yield known
        return
    seen = []
    for more in holds(conditions[0], node, known):
        if more not in seen:
            seen.append(more)
            yield from all_hold(conditions[1:], node, more)


def matching(pattern, root):
    """The numbers of the nodes that match, outer before inner."""
    tops = parse_pattern(pattern)
    return [
        node.number
        for node in everything(root)
        if any(next(ways(top, node, {}), None) is not None for top in tops)
    ]
