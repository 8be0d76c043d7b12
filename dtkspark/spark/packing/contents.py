"""Which of this Python's files an executor needs, each under its name in the archive.

venv-pack would not do: its archive only links to the interpreter, which the executors may lack, and it cannot
carry an editable install. conda-pack serves conda's environments alone.
"""

from __future__ import annotations

import os
import re
import subprocess
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from importlib import metadata
from importlib.util import cache_from_source
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from dtkspark.algebra.compiled import SHIPPED, cache_folders
from dtkspark.errors import DtkError

Files = dict[str, Path]
INTERPRETER = "bin/interpreter"
PACKAGES = "packages"
LIBRARIES = "libraries"
_PACKAGE = Path(__file__).resolve().parents[2]
# Spark gives its workers the pyspark that matches its JVM.
_OF_SPARK = {"pyspark", "py4j"}
_UNUSED_STANDARD = re.compile(r"(site|dist)-packages|test|idlelib|tkinter|ensurepip|lib2to3|config-.*")
_FOR_COMPILERS = {".c", ".h", ".pxd", ".pyx"}
_LINKED = re.compile(r"=> (/.*) \(0x")


def python_files() -> Files:
    """The standard library keeps its place, by which the interpreter finds it."""
    standard, executable = Path(sysconfig.get_path("stdlib")), Path(sys.executable).resolve()
    files = _tree(standard, f"{sys.platlibdir}/{standard.name}", _UNUSED_STANDARD)
    modules = [file for file in files.values() if file.suffix == ".so"]
    linked = subprocess.run(["ldd", executable, *modules], capture_output=True, text=True).stdout
    for library in map(Path, _LINKED.findall(linked)):
        # The system's libraries are the executor's own.
        if library.name.startswith("libpython") or not re.match("(/usr)?/lib", str(library)):
            files[f"{LIBRARIES}/{library.name}"] = library
    return files | {INTERPRETER: executable}


def package_files(also: Iterable[str]) -> Files:
    """dtkspark, what it requires, its HDFS client if that is installed, and ``also``."""
    optional = [name for name in ["hdfs-native"] if any(metadata.distributions(name=name))]
    files: Files = {}
    for name, package in required(["dtkspark", *optional, *also]).items():
        if name == "dtkspark":  # from where it was imported, since an editable install lists no sources
            files |= _tree(_PACKAGE, f"{PACKAGES}/dtkspark")
            continue
        is_from_conda = (package.read_text("INSTALLER") or "").strip() == "conda"
        if (
            is_from_conda
            or package.files is None
            or any("__editable__" in each.name for each in package.files)
        ):
            raise DtkError(
                f"cannot tell which files {name} needs. Pack a virtual environment in which pip installed "
                "it, without -e. For conda's packages, use conda-pack."
            )
        for file in package.files:
            if not {"..", "tests", "__pycache__"} & set(file.parts) and file.suffix not in _FOR_COMPILERS:
                files |= _with_bytecode(f"{PACKAGES}/{file}", Path(str(package.locate_file(file))))
    return files


def compiled_files() -> Files:
    return {
        f"{SHIPPED}/{each.name}/{file.name}": file for each in cache_folders() for file in each.glob("*.nbc")
    }


def required(names: Iterable[str]) -> dict[str, metadata.Distribution]:
    """These packages, and all that they require in turn."""
    found, seen, waiting = {}, set(), []
    for name in names:
        try:
            waiting.append(Requirement(name))
        except InvalidRequirement:
            raise DtkError(f"{name!r} is not a package's name; give --with once for each package") from None
    while waiting:
        wanted = waiting.pop()
        name = canonicalize_name(wanted.name)
        if name in _OF_SPARK or (name, frozenset(wanted.extras)) in seen:
            continue
        seen.add((name, frozenset(wanted.extras)))
        try:
            found[str(name)] = metadata.distribution(name)
        except metadata.PackageNotFoundError:
            raise DtkError(f"{name} is not installed in {sys.prefix}; install it, then pack again") from None
        for each in map(Requirement, found[name].requires or ()):
            if not each.marker or any(each.marker.evaluate({"extra": x}) for x in ("", *wanted.extras)):
                waiting.append(each)
    return found


def _tree(top: Path, name: str, unused: re.Pattern[str] | None = None) -> Files:
    files: Files = {}
    for file in _walk(top, unused):
        files |= _with_bytecode(f"{name}/{file.relative_to(top)}", file)
    return files


def _walk(top: Path, unused: re.Pattern[str] | None) -> Iterator[Path]:
    for folder, subfolders, names in os.walk(top):
        subfolders[:] = [x for x in subfolders if x != "__pycache__" and not (unused and unused.fullmatch(x))]
        yield from (Path(folder, name) for name in names)


def _with_bytecode(name: str, file: Path) -> Files:
    """A worker may be unable to write to its archive, and would then parse every module at each start."""
    files = {name: file}
    if file.suffix == ".py":
        bytecode = Path(cache_from_source(str(file)))
        files[str(Path(name).with_name("__pycache__") / bytecode.name)] = bytecode
    return {name: file for name, file in files.items() if file.is_file()}
