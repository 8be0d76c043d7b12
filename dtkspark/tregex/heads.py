"""Basic categories and Collins's head rules, as Tregex applies them, in tables for compiled code."""

from __future__ import annotations

import re
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dtkspark.encoders.forest import Ints
from dtkspark.encoders.words.heads import Search, penn_rules

_PUNCTUATION = (":", ",", ".", "``", "''", "-LRB-", "-RRB-")
_WRAPPERS = ("ROOT", "TOP", "S1", "")
# A label that starts with a mark, as -LRB- does, runs on past that mark's second use.
_MARKS = r"-=|#^~_\["
_BASIC = re.compile(rf"([{_MARKS}])(?:[^{_MARKS}]+\1)?[^{_MARKS}]*|[^{_MARKS}]*")


class HeadTables(NamedTuple):
    """What a batch's labels mean for heads. A category is a row and a column of the first two tables."""

    ranks: NDArray[np.int8]
    """How much a parent wants a child as its head. With 0 for all, the head is at one end."""
    from_right: NDArray[np.bool_]
    """Whether the last of several such children wins, and not the first."""
    categories: Ints
    """Each label's category, which is 0 if no rule names it."""
    is_conjunction: NDArray[np.bool_]
    is_punctuation: NDArray[np.bool_]
    is_root: NDArray[np.bool_]
    """Whether it is ``root`` in any case, as at the top of a dependency tree."""
    is_wrapper: NDArray[np.bool_]


def basic_category(label: str) -> str:
    """``NP-SBJ`` and ``NP=2`` are ``NP``."""
    return label if label.isalnum() else _BASIC.match(label)[0]  # type: ignore[index]


def head_tables(labels: list[str], used: Ints) -> HeadTables:
    """``used`` are the numbers of the labels that are not only words."""
    _, ranks, from_right = _rules()
    traits = np.zeros((5, len(labels)), np.int64)
    traits[:, used] = np.array([_traits(labels[number]) for number in used.tolist()]).reshape(-1, 5).T
    return HeadTables(ranks, from_right, traits[0], *traits[1:].astype(bool))


@lru_cache(maxsize=4096)
def _traits(label: str) -> tuple[int, ...]:
    basic = basic_category(label)
    is_conjunction, is_root = basic in ("CC", "CONJP"), label.lower() == "root"
    return _rules()[0].get(basic, 0), is_conjunction, label in _PUNCTUATION, is_root, label in _WRAPPERS


@cache
def _rules() -> tuple[dict[str, int], NDArray[np.int8], NDArray[np.bool_]]:
    searches = dict(penn_rules().searches)
    # Where Tregex's table differs from the one that the kernels use. It has no rule for NML.
    searches["NP"] = [each._replace(labels=tuple(set(each.labels) - {"NML"})) for each in searches["NP"]]
    at = searches["VP"].index(Search(False, ("VP",)))
    searches["VP"] = [
        *searches["VP"][:at],
        Search(False, ("AUX",)),
        Search(False, ("AUXG",)),
        *searches["VP"][at:],
    ]
    searches |= {"NX": [Search(False, ())], "X": [Search(True, ())], "XS": [Search(True, ("IN",))]}
    named = {label for own in searches.values() for search in own for label in search.labels}
    categories = {label: number for number, label in enumerate(sorted(named.union(searches)), 1)}
    ranks = np.zeros((len(categories) + 1,) * 2, np.int8)
    from_right = np.zeros(ranks.shape, bool)
    for parent, own in searches.items():
        from_right[categories[parent]] = own[-1].from_right
        for rank, search in enumerate(reversed(own), 1):
            cells = categories[parent], [categories[label] for label in search.labels]
            ranks[cells], from_right[cells] = rank, search.from_right
    return categories, ranks, from_right
