"""Checks of settings, whose errors each door spells in its own terms."""

from __future__ import annotations

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

from dtkspark.errors import DtkError, Setting


def check_whole(name: str, value: Any, low: int, high: float = math.inf) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        raise _refusal(name, f"a whole number {_span(low, high)}", value)


def check_number(name: str, value: Any, low: float, high: float = math.inf) -> None:
    is_number = isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)
    if not is_number or not low <= float(value) <= high:
        raise _refusal(name, f"a number {_span(low, high)}", value)


def check_flag(name: str, value: Any) -> None:
    if value not in (True, False):
        raise _refusal(name, "True or False", value)


def check_choice(name: str, value: Any, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise _refusal(name, f"one of {', '.join(choices)}", value)


def _refusal(name: str, wanted: str, value: Any) -> DtkError:
    """``name`` is a setting's, or else describes the value."""
    if name.isidentifier():
        return DtkError(f"{{setting}} must be {wanted}, not {value!r}", Setting(name))
    return DtkError(f"{name} must be {wanted}, not {value!r}")


def _span(low: float, high: float) -> str:
    return f"of at least {low:,}" if high == math.inf else f"from {low:,} to {high:,}"
