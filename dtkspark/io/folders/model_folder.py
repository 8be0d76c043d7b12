"""A model on disk: ``model.json`` and the plain arrays that it names. Nothing is unpickled.

Arrays are named by their checksum and ``model.json`` is replaced last, in one step. So a folder holds
either the old model or the new one at every moment, even on a store that cannot rename folders.
"""

from __future__ import annotations

import hashlib
import io
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from dtkspark._version import __version__
from dtkspark.errors import DtkError
from dtkspark.io.digests import digest
from dtkspark.io.folders.ownership import OVERWRITE, check_only_holds
from dtkspark.io.location import Location

FORMAT = "dtkspark-model"
FORMAT_VERSION = 2
HEADER = "model.json"
CHECKPOINT = "_checkpoint.npz"
_OURS = re.compile(
    r"(model\.json|_rejects\.jsonl|_checkpoint\.npz|[a-z0-9_.]+-[0-9a-f]{16}\.npy)(\.[0-9a-f]{8}\.tmp)?"
)


def damaged(folder: Location, cause: object) -> DtkError:
    return DtkError(f"{folder}: the model is damaged ({cause}); copy it again, or fit it again")


def check_writable(folder: Location, overwrite: bool) -> None:
    names = check_only_holds(folder, _OURS, "a dtkspark model")
    if HEADER not in names:
        if CHECKPOINT in names and not overwrite:
            raise DtkError(
                f"{folder} holds an interrupted `dtkspark fit` of the neural recipe; "
                "finish it with --resume, or replace it with {setting}",
                OVERWRITE,
            )
        return
    if names == [HEADER] and FORMAT.encode() not in (folder / HEADER).read_bytes():
        raise DtkError(f"{folder} holds a {HEADER} that is not dtkspark's; choose another folder")
    if not overwrite:
        raise DtkError(
            f"{folder} already holds a model; choose another folder, or pass {{setting}}", OVERWRITE
        )


def write(
    folder: Location,
    meta: dict[str, Any],
    arrays: Mapping[str, np.ndarray],
    overwrite: bool,
    keep_checkpoint: bool = False,
) -> None:
    check_writable(folder, overwrite)
    before, files = set(folder.entries()), {}
    folder.make_folder()
    try:
        for name, array in arrays.items():
            np.save(buffer := io.BytesIO(), array, allow_pickle=False)
            files[name] = f"{name}-{_checksum(buffer.getbuffer())}.npy"
            (folder / files[name]).write_bytes(buffer.getvalue())
        content = {**meta, "arrays": files}
        stamp = {"format": FORMAT, "format_version": FORMAT_VERSION, "written_by": __version__}
        (folder / HEADER).write_json({**stamp, "checksum": digest(content), "content": content})
    except OSError:
        with suppress(OSError):
            # The header may be in place although its write failed, as when the disk's answer is lost.
            header = (folder / HEADER).read_bytes() if (folder / HEADER).exists() else b""
            for file in set(files.values()) - before:
                if file.encode() not in header:
                    (folder / file).delete()
        raise
    for file in before - {HEADER, *files.values()}:
        if _OURS.fullmatch(file) and not (keep_checkpoint and file == CHECKPOINT):
            (folder / file).delete()


def read_header(folder: Location) -> tuple[dict[str, Any], str]:
    """The model's JSON content, and a checksum that covers its arrays too."""
    if not (folder / HEADER).exists():
        cause = f"has no {HEADER}" if folder.exists() else "does not exist"
        raise DtkError(f"{folder} {cause}; name a folder that `dtkspark fit` or DRP.save completed")
    try:
        header = (folder / HEADER).read_json()
        kind, version = header["format"], header["format_version"]
        is_newer = kind == FORMAT and version > FORMAT_VERSION
        if not is_newer and (kind != FORMAT or digest(header["content"]) != header["checksum"]):
            raise ValueError("it does not match its checksum")
    except (ValueError, KeyError, TypeError) as error:
        raise damaged(folder, f"{HEADER} cannot be read: {error}") from None
    if is_newer:
        raise DtkError(f"{folder} is in model format {version}, which is too new; upgrade dtkspark")
    return header["content"], header["checksum"]


def read_arrays(folder: Location, content: dict[str, Any]) -> dict[str, np.ndarray]:
    arrays = {}
    for name, file in content["arrays"].items():
        if not _OURS.fullmatch(file) or not (folder / file).exists():
            raise damaged(folder, f"{file} is missing")
        data = (folder / file).read_bytes()
        if not file.endswith(f"-{_checksum(data)}.npy"):
            raise damaged(folder, f"{file} does not match its checksum")
        arrays[name] = np.load(io.BytesIO(data), allow_pickle=False)
    return arrays


def _checksum(data: bytes | memoryview) -> str:
    return hashlib.sha256(data).hexdigest()[:16]
