"""The compiled matcher: a small backtracking machine that runs many patterns over many trees.

An instruction names the next one for when it holds and for when it fails. A walk over a node's relatives goes
on from the node that it last gave, so backtracking needs no stack.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dtkspark.algebra.compiled import entry, inner
from dtkspark.encoders.forest import Ints
from dtkspark.tregex.links import AFTER, END, LABEL, NEXT_IN_PREORDER, PARENT, START, Batch, Table, link_tree

# The columns of an instruction. A and B are registers, but for RECALL and REMEMBER, whose B is a memo.
OPERATION, YES, NO, A, B, VALUE, FIRST, STEP, MODE, CHAIN = range(10)
WIDTH = 10

FIND = 0  # A becomes the first node on a walk from B that description VALUE accepts
FIND_NEXT = 1  # and the next such node
HAS = 2  # column FIRST of node A is VALUE
IS_APART = 3  # it is VALUE more than node B's
IS_SAME = 4  # A and B are one node
IS_ALIKE = 5  # nodes A and B agree in key VALUE
UNIFY = 6  # variable B is key VALUE of node A, or was empty and becomes that
COPY = 7  # A becomes B
MARK = 8  # A becomes the address NO
RESUME = 9  # go to the address in A
RECALL = 10  # the remembered result at node A. With none, go to the instruction below.
REMEMBER = 11  # that result is VALUE
MATCHED, FAILED = -1, -2

# A walk takes link FIRST and then link STEP again and again. Its mode changes that.
PLAIN = 0
INSIDE = 1  # it ends with the subtree
OTHERS = 2  # it passes over the node that it started from
SELF_AND_INSIDE = 3
CHAIN_DOWN, CHAIN_UP, CHAIN_ALONG = 4, 5, 6  # it goes on only through nodes that description CHAIN accepts

# The columns of a start, and of a hit, which goes on with the nodes that have names.
PATTERN, ADDRESS = range(2)
HIT_PATTERN, HIT_TREE, HIT_NODE, HIT_START, HIT_END, HIT_NAMED = range(6)


class Tests(NamedTuple):
    """What the patterns make of a batch's labels."""

    classes: Ints
    accepts: NDArray[np.uint8]
    """For each class of labels and each description."""
    keys: Ints
    start_bounds: Ints
    """A node of class c can match only ``starts[start_bounds[c]:start_bounds[c + 1]]``."""
    starts: Ints


class Memory(NamedTuple):
    registers: Ints
    """The node being tried, then the names and variables, then the rest. All start as -1."""
    n_slots: int
    """How many are names and variables."""
    memos: Table
    """For each memo and node, twice the tree's number counted from 1, plus the result."""
    steps_left: Ints


@entry
def run(
    code: Table,
    batch: Batch,
    tests: Tests,
    memory: Memory,
    max_steps: int,
    counts: Ints,
    kinds: Ints,
    hits: Table,
) -> tuple[int, int]:
    """Count each pattern's nodes in each tree, and list as many as ``hits`` holds.

    Gives the tree and the pattern that took too many steps, or -1 and -1.
    """
    links, registers, n_hits = batch.links, memory.registers, 0
    for tree in range(len(batch.ends)):
        node, kinds[tree] = link_tree(batch, tree)
        for pattern in range(len(memory.steps_left)):
            memory.steps_left[pattern] = max_steps
        while node >= 0:
            own, matched = tests.classes[links[node, LABEL]], -1
            for start in range(tests.start_bounds[own], tests.start_bounds[own + 1]):
                pattern = tests.starts[start, PATTERN]
                if pattern == matched:
                    continue
                registers[0] = node
                outcome, left = _attempt(
                    code, tests.starts[start, ADDRESS], links, tests, memory, tree, memory.steps_left[pattern]
                )
                if left < 0:
                    return tree, pattern
                memory.steps_left[pattern] = left
                if outcome == MATCHED:
                    matched = pattern
                    counts[tree, pattern] += 1
                    if n_hits < len(hits):
                        hits[n_hits, HIT_PATTERN], hits[n_hits, HIT_TREE] = pattern, tree
                        hits[n_hits, HIT_NODE] = node
                        hits[n_hits, HIT_START], hits[n_hits, HIT_END] = links[node, START], links[node, END]
                        for slot in range(memory.n_slots):
                            hits[n_hits, HIT_NAMED + slot] = registers[1 + slot]
                        n_hits += 1
                    for slot in range(memory.n_slots):
                        registers[1 + slot] = -1
            node = links[node, NEXT_IN_PREORDER]
    return -1, -1


@inner(forceinline=True)
def _attempt(
    code: Table, at: int, links: Table, tests: Tests, memory: Memory, tree: int, steps: int
) -> tuple[int, int]:
    """How the program at an address ends, and how many of the steps are left."""
    registers = memory.registers
    while at >= 0 and steps >= 0:
        operation, a, b, value = code[at, OPERATION], code[at, A], code[at, B], code[at, VALUE]
        node, holds = registers[a], True
        steps -= 1
        if operation <= FIND_NEXT:
            node = -1 if operation == FIND else node
            while True:
                node = _walk(code, at, links, tests, registers[b], node)
                steps -= 1
                if node < 0 or tests.accepts[tests.classes[links[node, LABEL]], value]:
                    break
            registers[a], holds = node, node >= 0
        elif operation == HAS:
            holds = links[node, code[at, FIRST]] == value
        elif operation == IS_APART:
            holds = links[node, code[at, FIRST]] - links[registers[b], code[at, FIRST]] == value
        elif operation == IS_SAME:
            holds = node == registers[b]
        elif operation == IS_ALIKE:
            key = tests.keys[value, links[node, LABEL]]
            holds = registers[b] >= 0 and key == tests.keys[value, links[registers[b], LABEL]]
        elif operation == UNIFY:
            key = tests.keys[value, links[node, LABEL]]
            if registers[b] < 0:
                registers[b] = key
            holds = registers[b] == key
        elif operation == COPY:
            registers[a] = registers[b]
        elif operation == MARK:
            registers[a] = code[at, NO]
        elif operation == RESUME:
            at = node
            continue
        elif operation == RECALL:
            if memory.memos[b, node] >> 1 != tree + 1:
                at += 1
                continue
            holds = memory.memos[b, node] & 1 == 1
        else:
            memory.memos[b, node] = 2 * (tree + 1) + value
        at = code[at, YES] if holds else code[at, NO]
    return at, steps


@inner(forceinline=True)
def _walk(code: Table, at: int, links: Table, tests: Tests, anchor: int, node: int) -> int:
    """The node after ``node`` on the walk from ``anchor``. Both -1 before the first and after the last."""
    first, step, mode = code[at, FIRST], code[at, STEP], code[at, MODE]
    if node < 0 and mode == SELF_AND_INSIDE:
        return anchor
    is_starting = node < 0 or (node == anchor and mode == SELF_AND_INSIDE)
    following = links[anchor, first] if is_starting else links[node, step]
    if mode == PLAIN:
        return following
    if mode == OTHERS:
        return links[anchor, step] if following == anchor else following
    if mode >= CHAIN_DOWN and node >= 0:
        chain = code[at, CHAIN]
        if mode == CHAIN_ALONG:
            # Past a leaf, the chain goes on after the smallest node that it accepts there or above.
            while following < 0 and (
                links[node, START] >= links[anchor, END] or links[node, END] <= links[anchor, START]
            ):
                if tests.accepts[tests.classes[links[node, LABEL]], chain]:
                    return links[node, first]
                node = links[node, PARENT]
        elif not tests.accepts[tests.classes[links[node, LABEL]], chain]:
            following = links[node, AFTER] if mode == CHAIN_DOWN else -1
    # In post-order, whatever follows a subtree has a higher number than its top.
    return -1 if mode <= CHAIN_DOWN and following > anchor else following
