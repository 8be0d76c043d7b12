"""``Folds`` under the shuffled product, with one pass over memory for each list of children.

The left permutation moves blocks round one long cycle. With blocks held in that order it is a shift, so the
child d places from the end is read d blocks on, with its lanes shuffled d times. The label and all children
that are symbols are only signs, which are joined as bits. Every value is held as a parent takes it, after the
right permutation, which is undone once a row. Values are held times √d, as in ``product.py``.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dtkspark.algebra.compiled import entry, inner
from dtkspark.algebra.folds import Folds, Ints
from dtkspark.algebra.product import SIGNS_OF_BYTE, block_orders
from dtkspark.algebra.simd import add, aligned_floats, load, multiply, shuffler, splat, store
from dtkspark.algebra.space import BLOCK, LEFT_LANES, RIGHT_LANES, Space, Symbol
from dtkspark.algebra.tape import symbol
from dtkspark.algebra.wide import (
    WIDE,
    gathered,
    lanes_at,
    shuffled,
    signs_at,
    wide_load,
    wide_multiply,
    wide_multiply_add,
    wide_splat,
    wide_store,
)

Floats = NDArray[np.float32]
Bytes = NDArray[np.uint8]
_PERIOD = 15  # the left shuffle has cycles of 3 and 5 lanes
_AS_CHILD, _AS_LABEL = range(2)
_unshuffle_right = shuffler(tuple(np.argsort(RIGHT_LANES).tolist()))


class _Order(NamedTuple):
    cycle: NDArray[np.uint32]
    """The block that is held at each place."""
    sources: NDArray[np.uint32]
    """For each place, the place that the right permutation brings to it."""
    lanes: NDArray[np.int32]
    """For two blocks: the left shuffle done d times, and from row ``_PERIOD`` on, the right one after it."""
    shuffled_bits: Bytes
    """(role, d, byte): a block's signs as the last pass takes them."""
    signs_of_byte: Floats


def can_fuse(space: Space) -> bool:
    return space.composition == "product" and space.is_blocked and space.dim % WIDE == 0


def run_fused(folds: Folds, symbols: Sequence[Symbol], root: float, space: Space, out: Floats) -> Ints:
    """Fill ``out``. Gives the rows that overflowed float32, which are left infinite or NaN."""
    order = _order(space)
    deepest = int(np.diff(folds.first_children).max(initial=0))
    slots, last_readers, free = np.full((3, len(folds.labels)), -1)
    places = np.zeros((2, deepest + 1, len(symbols)), np.int32)
    n_slots = _plan(folds, places, last_readers, free, slots)
    needed = np.argwhere(places).copy()
    places[places > 0] = np.arange(len(needed))
    signs = np.empty((len(needed), len(order.cycle)), np.uint8)
    _arrange_signs(needed, space.bits(symbols), order, np.empty(len(order.cycle), np.int64), signs)
    stride = space.dim + WIDE * -(-min(deepest, len(order.cycle)) // 2)
    memory = aligned_floats((n_slots + 3) * stride)
    memory[:stride] = 0
    joined, checks = np.empty(signs.shape[1], np.uint8), np.empty((len(out), BLOCK), np.float32)
    _run(folds, order, slots, places, signs, joined, memory, stride, root, out, checks)
    return np.flatnonzero(np.isnan(checks).any(axis=1))


@lru_cache(maxsize=8)
def _order(space: Space) -> _Order:
    left, right = block_orders(space)
    cycle = [0]
    for _ in left[1:]:
        cycle.append(left[cycle[-1]])
    powers = [np.arange(BLOCK)]
    for _ in range(_PERIOD - 1):
        powers.append(powers[-1][list(LEFT_LANES)])
    bits = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1, bitorder="little")
    roles, finals = (bits[:, RIGHT_LANES], bits), [power[list(RIGHT_LANES)] for power in powers]
    packed = [
        [np.packbits(each[:, power], axis=1, bitorder="little")[:, 0] for power in finals] for each in roles
    ]
    lanes = np.array(powers + finals, np.int32)
    sources = np.argsort(cycle)[right[cycle]]
    of_byte = aligned_floats(len(SIGNS_OF_BYTE))
    of_byte[:] = SIGNS_OF_BYTE
    blocks = (np.array(each, np.uint32) for each in (cycle, sources))
    return _Order._make([*blocks, np.hstack([lanes, lanes + BLOCK]), np.array(packed, order="C"), of_byte])


@entry
def _plan(folds: Folds, needed: Any, last_readers: Ints, free: Ints, slots: Ints) -> int:
    """Give a slot of memory to each offer that is read, and mark each symbol in each role and depth it has.

    Gives the number of slots.
    """
    labels, _, _, first_hyperedges, _, first_children, children = folds
    for node in range(len(labels)):
        needed[_AS_LABEL, 0, labels[node]] = 1
        for hyperedge in range(first_hyperedges[node], first_hyperedges[node + 1]):
            first, end = first_children[hyperedge], first_children[hyperedge + 1]
            needed[_AS_LABEL, end - first, labels[node]] = 1
            for place in range(first, end):
                if children[place] < 0:
                    needed[_AS_CHILD, end - 1 - place, symbol(children[place])] = 1
                else:
                    last_readers[children[place]] = node
    n_free = n_slots = 0
    for node in range(len(labels)):
        if last_readers[node] >= 0 and n_free:
            n_free -= 1
            slots[node] = free[n_free]
        elif last_readers[node] >= 0:
            slots[node], n_slots = n_slots, n_slots + 1
        for place in range(
            first_children[first_hyperedges[node]], first_children[first_hyperedges[node + 1]]
        ):
            child = children[place]
            if child >= 0 and last_readers[child] == node:
                last_readers[child], free[n_free] = -1, slots[child]
                n_free += 1
    return n_slots


@entry
def _arrange_signs(needed: Ints, bits: Bytes, order: _Order, blocks: Ints, signs: Bytes) -> None:
    """The signs of each role, depth and symbol in ``needed``, as the last pass takes them."""
    cycle, sources, shuffled_bits = order.cycle, order.sources, order.shuffled_bits
    for row in range(len(needed)):
        role, depth, label = needed[row, 0], needed[row, 1], needed[row, 2]
        if row == 0 or role != needed[row - 1, 0] or depth != needed[row - 1, 1]:
            for i in range(len(blocks)):
                source = (sources[i] + depth) % len(blocks)
                blocks[i] = cycle[sources[source] if role == _AS_CHILD else source]
        turns = depth % _PERIOD
        for i in range(len(blocks)):
            signs[row, i] = shuffled_bits[role, turns, bits[label, blocks[i]]]


@entry
def _run(
    folds: Folds, order: _Order, slots: Ints, places: Any, signs: Bytes, joined: Bytes,
    memory: Floats, stride: int, root: float, out: Floats, checks: Floats,
) -> None:  # fmt: skip
    """``memory`` holds the row's total, the offer of a node with no parent, a product, and the slots.

    A row of ``checks`` gets a NaN if that of ``out`` is not finite.
    """
    n_blocks, node = len(order.cycle), 0
    dim, spare = n_blocks * BLOCK, 2 * stride
    for row in range(len(out)):
        while node < len(slots) and folds.rows[node] == row:
            label, offer = folds.labels[node], (slots[node] + 3) * stride if slots[node] >= 0 else stride
            for hyperedge in range(folds.first_hyperedges[node], folds.first_hyperedges[node + 1]):
                first, end = folds.first_children[hyperedge], folds.first_children[hyperedge + 1]
                own = places[_AS_LABEL, end - first, label]
                for i in range(n_blocks):
                    joined[i] = signs[own, i]
                a = b = -1
                turns_a = turns_b = 0
                for place in range(first, end):
                    child, depth = folds.children[place], end - 1 - place
                    if child < 0:
                        own = places[_AS_CHILD, depth, symbol(child)]
                        for i in range(n_blocks):
                            joined[i] ^= signs[own, i]
                        continue
                    if b >= 0:
                        _multiply_two(order, memory, a, turns_a, b, turns_b, spare)
                        a, turns_a = spare, 0
                    b, turns_b = a, turns_a
                    a, turns_a = (slots[child] + 3) * stride + depth % n_blocks * BLOCK, depth % _PERIOD
                operands, weights = (
                    (a, turns_a, b, turns_b),
                    (folds.shares[hyperedge], folds.weights[node], root),
                )
                at_label = (
                    places[_AS_LABEL, 0, label] * n_blocks
                    if hyperedge == folds.first_hyperedges[node]
                    else -1
                )
                # Each call is inlined with its own count, which takes the choice out of the loop.
                if a < 0:
                    _add_hyperedge(order, memory, 0, operands, weights, joined, signs, at_label, offer)
                elif b < 0:
                    _add_hyperedge(order, memory, 1, operands, weights, joined, signs, at_label, offer)
                else:
                    _add_hyperedge(order, memory, 2, operands, weights, joined, signs, at_label, offer)
            for i in range(0, stride - dim, WIDE):  # so that a shifted read runs round the cycle
                wide_store(memory, offer + dim + i, wide_load(memory, offer + i))
            node += 1
        check = splat(0.0)
        for i in range(n_blocks):
            block = multiply(splat(dim**-0.5), _unshuffle_right(load(memory, i * BLOCK)))
            store(out, row * dim + order.cycle[order.sources[i]] * BLOCK, block)
            store(memory, i * BLOCK, splat(0.0))
            check = add(check, multiply(block, splat(0.0)))
        store(checks, row * BLOCK, check)


@inner()
def _multiply_two(
    order: _Order, memory: Floats, a: int, turns_a: int, b: int, turns_b: int, into: int
) -> None:
    lanes_a, lanes_b = lanes_at(order.lanes, turns_a * WIDE), lanes_at(order.lanes, turns_b * WIDE)
    for i in range(0, len(order.cycle) * BLOCK, WIDE):
        left, right = shuffled(wide_load(memory, a + i), lanes_a), shuffled(wide_load(memory, b + i), lanes_b)
        wide_store(memory, into + i, wide_multiply(left, right))


@inner(forceinline=True)
def _add_hyperedge(
    order: _Order, memory: Floats, n_operands: int, operands: tuple[int, int, int, int],
    weights: tuple[float, float, float], joined: Bytes, signs: Bytes, at_label: int, offer: int,
) -> None:  # fmt: skip
    """Add one hyperedge to the total and to its node's offer. The first starts the offer from the label."""
    a, turns_a, b, turns_b = operands
    lanes_a, lanes_b = (
        lanes_at(order.lanes, (_PERIOD + turns_a) * WIDE),
        lanes_at(order.lanes, (_PERIOD + turns_b) * WIDE),
    )
    to_total, to_offer = wide_splat(weights[0] * weights[1]), wide_splat(weights[0] * weights[2])
    sources, of_byte = order.sources, order.signs_of_byte
    for pair in range(len(sources) // 2):
        i, at = 2 * pair, WIDE * pair
        low, high, value = sources[i] * BLOCK, sources[i + 1] * BLOCK, signs_at(joined, i, of_byte)
        if n_operands > 0:
            value = wide_multiply(value, shuffled(gathered(memory, a + low, memory, a + high), lanes_a))
        if n_operands > 1:
            value = wide_multiply(value, shuffled(gathered(memory, b + low, memory, b + high), lanes_b))
        wide_store(memory, at, wide_multiply_add(to_total, value, wide_load(memory, at)))
        before = signs_at(signs, at_label + i, of_byte) if at_label >= 0 else wide_load(memory, offer + at)
        wide_store(memory, offer + at, wide_multiply_add(to_offer, value, before))
