"""The shipped models. A name always means the same weights, so a better model gets a new one."""

from __future__ import annotations

from pathlib import Path

FIRST = "en"
"""The default of the first release, and so the model of whatever that stored without naming one."""
SHIPPED = {name: Path(__file__).parent / name for name in ("en", "en2")}
"""Each folder is an ordinary model folder. Its card stands beside it."""
DEFAULT = "en2"
