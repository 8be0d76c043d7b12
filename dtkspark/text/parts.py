"""Checked values from the stored parts of a text pipeline. Each function raises ValueError."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np


def are_strings(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) for item in value)


def strings(meta: Mapping[str, Any], name: str) -> list[str]:
    if not are_strings(meta.get(name)):
        raise ValueError(f"the text pipeline's {name} should be a list of strings")
    return meta[name]


def table(meta: Mapping[str, Any], name: str, kind: type) -> dict[str, Any]:
    return table_of(meta, name, kind.__name__, lambda item: isinstance(item, kind))


def table_of(meta: Mapping[str, Any], name: str, kind: str, fits: Callable[[Any], bool]) -> dict[str, Any]:
    value = meta.get(name)
    if not isinstance(value, dict) or not all(map(fits, value.values())):
        raise ValueError(f"the text pipeline's {name} should map strings to {kind}")
    return value


def replacements(meta: Mapping[str, Any]) -> dict[str, str]:
    value = table(meta, "replacements", str)
    if any(len(character) != 1 for character in value):
        raise ValueError("the text pipeline's replacements should be of single characters")
    return value


def array(arrays: Mapping[str, np.ndarray], name: str) -> np.ndarray:
    value = arrays.get(name)
    if not isinstance(value, np.ndarray):
        raise ValueError(f"the text pipeline lacks the array {name}")
    return value
