"""Numba's ``njit``, with a disk cache that cannot go stale.

Numba keys a cached function by its own file alone. After an upgrade it would keep running old copies of
what that function calls in other files, and give wrong vectors silently. So the cache's folder is named
after all the sources that compiled code can see.
"""

from __future__ import annotations

import atexit
import hashlib
import os
import shutil
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba

_PACKAGE = Path(__file__).resolve().parents[1]
# These compile nothing, but hold constants that compiled code bakes in.
_CONSTANTS = ("space.py", "tree.py", "limits.py", "design.py", "weights.py")


def njit(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    def decorate(function: Callable[..., Any]) -> Any:
        # Numba reads this setting while it decorates. The user's own functions keep theirs.
        theirs, numba.config.CACHE_DIR = numba.config.CACHE_DIR, cache_folder()
        try:
            return numba.njit(no_cfunc_wrapper=True, **options)(function)
        finally:
            numba.config.CACHE_DIR = theirs

    return decorate


def inner(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """For a loop that allocates nothing, and that only compiled code calls. It compiles sooner."""
    return njit(nogil=True, _nrt=False, no_cpython_wrapper=True, **options)


@cache
def cache_folder() -> str:
    home_cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    roots = [os.environ.get("NUMBA_CACHE_DIR"), _PACKAGE / "__pycache__", Path(home_cache, "dtkspark")]
    name = f"numba-{source_digest(_PACKAGE)}"
    for root in filter(None, roots):
        with suppress(OSError):
            Path(root, name).mkdir(parents=True, exist_ok=True)
            if os.access(Path(root, name), os.W_OK):
                return str(Path(root, name))
    # A locked-down container: compile once a process.
    folder = tempfile.mkdtemp(prefix="dtkspark-numba-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


def source_digest(package: Path) -> str:
    digest = hashlib.sha256()
    for file in sorted(package.rglob("*.py")):
        source = file.read_bytes()
        if any(mark in source for mark in (b"@njit", b"@inner", b"@intrinsic")) or file.name in _CONSTANTS:
            digest.update(source)
    return digest.hexdigest()[:16]
