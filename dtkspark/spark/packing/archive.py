"""``pack``: this Python, dtkspark and its compiled code, as one archive for ``--archives``."""

from __future__ import annotations

import gzip
import io
import sys
import tarfile
from collections.abc import Sequence
from typing import Any

from dtkspark.errors import DtkError
from dtkspark.io.folders.ownership import check_new_file
from dtkspark.io.location import Location
from dtkspark.messages.progress import step
from dtkspark.spark.packing.contents import (
    INTERPRETER,
    LIBRARIES,
    PACKAGES,
    Files,
    compiled_files,
    package_files,
    python_files,
)
from dtkspark.spark.packing.rehearsal import rehearse

# The interpreter may name its library by an absolute path. Spark's own PYTHONPATH holds pyspark.
_LAUNCHER = f"""#!/bin/sh
top=$(cd "$(dirname "$0")/.." && pwd -P)
export PYTHONHOME="$top" PYTHONNOUSERSITE=1
export PYTHONPATH="${{PYTHONPATH:+$PYTHONPATH:}}$top/{PACKAGES}"
export LD_LIBRARY_PATH="$top/{LIBRARIES}${{LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}}"
exec "$top/{INTERPRETER}" "$@"
"""


def pack(out: Location, also: Sequence[str], compiles: bool, overwrite: bool) -> None:
    if sys.platform != "linux":
        raise DtkError("the archive holds this machine's Python, so pack it on Linux, as the executors run")
    if not out.name.endswith((".tar.gz", ".tgz")):
        raise DtkError(f"{out}: Spark unpacks an archive by its name, so end it in .tar.gz")
    check_new_file(out, overwrite)
    package_files(also)  # refuse before the slow part, which then adds bytecode
    if compiles:
        with step("Compiling"):
            rehearse()
    files = python_files() | package_files(also) | compiled_files()
    out.parent.make_folder()
    draft = out.parent / f".{out.path.rpartition('/')[2]}.draft"  # a job may be reading the old archive
    try:
        with draft.open_output() as stream:
            _write(files, stream)
        draft.move_to(out)
    finally:
        draft.delete()


def _write(files: Files, stream: Any) -> None:
    with (
        io.BufferedWriter(stream, 2**20) as buffered,
        gzip.GzipFile("", "wb", 1, buffered) as compressed,
        tarfile.open(fileobj=compressed, mode="w", format=tarfile.GNU_FORMAT, dereference=True) as archive,
        step("Packing"),
    ):
        launcher = tarfile.TarInfo("bin/python")
        launcher.size, launcher.mode = len(_LAUNCHER), 0o755
        archive.addfile(launcher, io.BytesIO(_LAUNCHER.encode()))
        for name, file in files.items():
            archive.add(file, name, filter=_for_anyone)


def _for_anyone(member: tarfile.TarInfo) -> tarfile.TarInfo:
    member.mode = 0o755 if member.mode & 0o100 else 0o644
    member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
    return member
