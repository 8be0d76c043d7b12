"""Write only into folders that hold nothing but our own kind of output."""

from __future__ import annotations

import re
from collections.abc import Collection

from pyarrow.fs import FileType

from dtkspark.errors import DtkError, Setting
from dtkspark.io.location import Location

OVERWRITE = Setting("overwrite", True)
_HEADERS = ("_manifest.json", "model.json", "metrics.json", "clusters.json")
STAGING, PLAN, COMMIT, REJECTS = "_staging", "plan.json", "commit.json", "_rejects.jsonl"
_STAGED = re.compile(
    r"(plan\.json|commit\.json|_rejects\.jsonl|task-\d{5,}-[0-9a-f]{8}\.(json|rejects|(\d+\.)?part))"
    r"(\.[0-9a-f]{8}\.tmp)?|wave-[0-9a-f]{8}"
)
_STARTS = {PLAN: b'{\n "identity": {', COMMIT: b'{\n "moves": {'}
_LITTER = re.compile(r"\..+\.crc|\.DS_Store|\.nfs[0-9a-f]+")  # from Hadoop, macOS and NFS


def output_marks(folder: Location, names: Collection[str]) -> set[str]:
    """Those of a folder's ``names`` that show it to be dtkspark's output, finished or not."""
    marks = {name for name in _HEADERS if name in names and b'"format": "dtkspark-' in _start(folder / name)}
    return marks | {STAGING} if STAGING in names and staged_names(folder / STAGING)[0] else marks


def staged_names(staging: Location) -> tuple[list[str], list[str]]:
    """What a job wrote in this staging folder, and what someone else did."""
    names = list(staging.entries()) if staging.is_folder() else []
    ours = {
        name
        for name in filter(_STAGED.fullmatch, names)
        if name not in _STARTS or _start(staging / name).startswith(_STARTS[name])
    }
    if ours == {REJECTS}:  # anyone might choose that name
        ours = set()
    return sorted(ours), [name for name in names if name not in ours and not _LITTER.fullmatch(name)]


def holds_rejects(file: Location) -> bool:
    return _start(file).startswith(b'{"source": ')


def _start(file: Location) -> bytes:
    if not file.info().is_file:
        return b""
    with file.open_input() as stream:
        return bytes(stream.read(64))


def check_new_file(file: Location, overwrite: bool) -> None:
    if file.is_folder():
        raise DtkError(f"{file} is a folder; name a file")
    if file.exists() and not overwrite:
        raise DtkError(f"{file} exists; choose another path, or pass {{setting}}", OVERWRITE)
    file.parent.check_can_write()


def check_only_holds(
    folder: Location, ours: re.Pattern[str], kind: str, subfolders: Collection[str] = ()
) -> list[str]:
    """The names in ``folder``, all of which match ``ours``. Hidden files are left alone."""
    if not folder.is_folder():
        if folder.exists():
            raise DtkError(f"{folder} is a file; name a new or empty folder")
        return []
    entries = {name: info for name, info in folder.entries().items() if not name.startswith(".")}
    for name, info in entries.items():
        if not ours.fullmatch(name) or (info.type == FileType.Directory) != (name in subfolders):
            raise not_ours(folder, name, kind)
    if list(entries) == [REJECTS] and not holds_rejects(folder / REJECTS):
        raise not_ours(folder, REJECTS, kind)
    return list(entries)


def not_ours(folder: Location, name: str, kind: str) -> DtkError:
    return DtkError(
        f"{folder} holds {name}, so it is not {kind}, and even --overwrite will not touch it; "
        "name a new or empty folder"
    )
