"""Numba's ``njit``, quicker to compile, with a disk cache that cannot go stale and that machines can share.

Numba's own cache does not serve, for three reasons. It keys a function by its own file alone, so after an
upgrade it runs old copies of what that function calls. It is tied to the package's path and must be writable,
so an archive cannot carry it. And it numbers a function's versions in an index that has no lock, so two
processors that compile at once can be handed each other's code.

Here the folder is named after all the sources that compiled code can see, and each file after all else that
decides its code.
"""

# ruff: noqa: SLF001 (Numba has no public way to a function's cache)
from __future__ import annotations

import hashlib
import logging
import os
import pickle
import sys
import uuid
from collections.abc import Callable, Hashable
from contextlib import suppress
from functools import cache, partial, wraps
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.compiler_lock import global_compiler_lock
from numba.core.serialize import dumps

from dtkspark.algebra.bare import bare_type, type_key
from dtkspark.garbage import not_collecting

_PACKAGE = Path(__file__).resolve().parents[1]
# These compile nothing, but hold constants that compiled code bakes in.
_CONSTANTS = ("space.py", "tree.py", "limits.py", "design.py", "characters.py", "bare.py", "integers.py")
_MARKS = b"@njit", b"@entry", b"@inner", b"@intrinsic"
SHIPPED = "share/dtkspark"
"""Where an environment that was packed for executors holds compiled code."""
_DIGEST_BYTES = 32

# A child would wait for ever for this lock, if it was forked while another thread was compiling.
os.register_at_fork(
    before=global_compiler_lock._lock.acquire,
    after_in_parent=global_compiler_lock._lock.release,
    after_in_child=global_compiler_lock._lock.release,
)


def njit(cache: bool = False, **options: Any) -> Callable[[Callable[..., Any]], Any]:
    def decorate(function: Callable[..., Any]) -> Any:
        compiled = numba.njit(no_cfunc_wrapper=True, **options)(function)
        compiled._compiler.compile = partial(_compile, compiled._compiler.compile)
        if cache:
            compiled._cache = _DiskCache(function)
        return compiled

    return decorate


def inner(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """For a loop that allocates nothing, and that only compiled code calls. It compiles sooner."""

    def decorate(function: Callable[..., Any]) -> Any:
        compiled = njit(_nrt=False, error_model="numpy", no_cpython_wrapper=True, **options)(function)
        # Numba would compile it again for each constant that a caller passes.
        typed = compiled.get_call_template
        compiled.get_call_template = lambda args, named: typed(tuple(map(numba.types.unliteral, args)), named)
        return compiled

    return decorate


def entry(function: Callable[..., Any]) -> Callable[..., Any]:
    """For a loop that allocates nothing, and that only Python calls. Its arrays are bare: see ``bare.py``."""
    dispatcher = njit(cache=True, nogil=True, _nrt=False, error_model="numpy")(function)
    versions: dict[Hashable, Callable[..., Any]] = {}

    @wraps(function)
    def call(*args: Any) -> Any:
        if (key := type_key(args)) not in versions:
            versions[key] = dispatcher.compile(tuple(map(bare_type, args)))
        return versions[key](*args)

    return call


def _compile(compile_: Callable[..., Any], *args: Any) -> Any:
    """Numba makes so many objects that collecting garbage meanwhile would add a tenth to the time."""
    _say_once_that_it_compiles()
    with not_collecting():
        return compile_(*args)


@cache
def _say_once_that_it_compiles() -> None:
    logging.getLogger("dtkspark").warning(
        "dtkspark is compiling its code for this processor, which takes some seconds. Later runs reuse it."
    )


class _DiskCache(NullCache):
    def __init__(self, function: Any) -> None:
        self._function = function
        self._folders = cache_folders()  # now, while the sources on disk are those that were imported

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        content = read_cached(self._file_name(signature, context.codegen()), self._folders)
        return None if content is None else CompileResult._rebuild(context, *pickle.loads(content))

    def save_overload(self, signature: Any, result: Any) -> None:
        if result.library.has_dynamic_globals:  # addresses that hold in this process only
            return
        write_cached(self._file_name(signature, result.codegen), dumps(result._reduce()), self._folders)

    def _file_name(self, signature: Any, codegen: Any) -> str:
        function = self._function
        place = function.__module__, function.__qualname__, function.__code__.co_firstlineno
        captured = [dumps(cell.cell_contents) for cell in function.__closure__ or ()]
        processor = codegen.magic_tuple()  # the platform, the processor's model and its instructions
        key = place, captured, signature, processor, numba.__version__, sys.implementation.cache_tag
        return f"{function.__name__}-{hashlib.sha256(repr(key).encode()).hexdigest()[:32]}.nbc"


def read_cached(name: str, folders: list[Path]) -> bytes | None:
    """From the first folder that has it whole. Damaged machine code would abort the process."""
    for folder in folders:
        with suppress(OSError):
            stored = (folder / name).read_bytes()
            if hashlib.sha256(content := stored[_DIGEST_BYTES:]).digest() == stored[:_DIGEST_BYTES]:
                return content
    return None


def write_cached(name: str, content: bytes, folders: list[Path]) -> None:
    """To the first folder that allows it."""
    for folder in folders:
        draft = folder / f"{uuid.uuid4().hex}.draft"
        try:
            folder.mkdir(parents=True, exist_ok=True)
            draft.write_bytes(hashlib.sha256(content).digest() + content)
            draft.replace(folder / name)
            return
        except OSError:
            with suppress(OSError):
                draft.unlink()


@cache
def cache_folders() -> list[Path]:
    if not _PACKAGE.is_dir():  # in a zip file every version would have the same digest
        return []
    home_cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    chosen = os.environ.get("NUMBA_CACHE_DIR")
    roots = [Path(chosen)] if chosen else [_PACKAGE / "__pycache__", Path(home_cache, "dtkspark")]
    if "PYTHON_WORKER_FACTORY_SECRET" in os.environ and (scratch := os.environ.get("SPARK_LOCAL_DIRS")):
        roots.append(Path(scratch.split(",")[0]))  # for a locked-down executor; Spark removes it
    if (shipped := Path(sys.prefix, SHIPPED)).is_dir():
        roots.append(shipped)
    name = f"numba-{source_digest(_PACKAGE)}"
    return [root / name for root in roots]


def source_digest(package: Path) -> str:
    digest = hashlib.sha256()
    for file in sorted(package.rglob("*.py")):
        source = file.read_bytes()
        if any(mark in source for mark in _MARKS) or file.name in _CONSTANTS:
            digest.update(source)
    return digest.hexdigest()[:16]
