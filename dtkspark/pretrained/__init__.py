"""The shipped models. A name always means the same weights, so a better model gets a new one."""

from __future__ import annotations

from pathlib import Path

SHIPPED = {"en": Path(__file__).parent / "en"}
"""Each folder is an ordinary model folder. Its card stands beside it."""
DEFAULT = "en"
