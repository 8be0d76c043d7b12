"""Checks of settings, with messages that suit both Python arguments and flags."""

from __future__ import annotations

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

from dtkspark.errors import DtkError


def check_whole(name: str, value: Any, low: int, high: float = math.inf) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        raise DtkError(f"{name} must be a whole number {_span(low, high)}, not {value!r}")


def check_number(name: str, value: Any, low: float, high: float = math.inf) -> None:
    is_number = isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)
    if not is_number or not low <= float(value) <= high:
        raise DtkError(f"{name} must be a number {_span(low, high)}, not {value!r}")


def check_flag(name: str, value: Any) -> None:
    if value not in (True, False):
        raise DtkError(f"{name} must be True or False, not {value!r}")


def check_choice(name: str, value: Any, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise DtkError(f"{name} must be one of {', '.join(choices)}, not {value!r}")


def _span(low: float, high: float) -> str:
    return f"of at least {low:,}" if high == math.inf else f"from {low:,} to {high:,}"
