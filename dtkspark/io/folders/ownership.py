"""Write only into folders that hold nothing but our own kind of output."""

from __future__ import annotations

import re
from collections.abc import Collection

from dtkspark.errors import DtkError
from dtkspark.io.location import Location

_HEADERS = ("_manifest.json", "model.json", "metrics.json", "clusters.json")


def output_marks(folder: Location, names: Collection[str]) -> set[str]:
    """Those of a folder's ``names`` that show it to be dtkspark's output, finished or not."""
    marks = {"_staging"} & set(names)
    for name in set(_HEADERS) & set(names):
        if not (folder / name).is_folder():
            with (folder / name).open_input() as stream:
                if b'"format": "dtkspark-' in stream.read(64):
                    marks.add(name)
    return marks


def check_new_file(file: Location, overwrite: bool) -> None:
    if file.is_folder():
        raise DtkError(f"{file} is a folder; name a file")
    if file.exists() and not overwrite:
        raise DtkError(f"{file} exists; choose another path, or pass --overwrite (in Python, overwrite=True)")
    file.parent.check_can_write()


def check_only_holds(folder: Location, ours: re.Pattern[str], kind: str) -> list[str]:
    """The names in ``folder``, all of which match ``ours``. Hidden files are left alone."""
    if not folder.is_folder():
        if folder.exists():
            raise DtkError(f"{folder} is a file; name a new or empty folder")
        return []
    names = [name for name in folder.entries() if not name.startswith(".")]
    foreign = [name for name in names if not ours.fullmatch(name)]
    if foreign:
        raise DtkError(
            f"{folder} holds {foreign[0]}, so it is not {kind}, and even --overwrite will not touch it; "
            "name a new or empty folder"
        )
    return names
