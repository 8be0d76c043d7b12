"""The state of training in one file of plain arrays, which is replaced whole or not at all."""

from __future__ import annotations

import io
import json
import zipfile
import zlib
from dataclasses import asdict, dataclass, field

import numpy as np

from dtkspark.errors import DtkError
from dtkspark.io.location import Location


@dataclass
class Progress:
    identity: str
    """A digest of the data, the seed and the network's design."""
    epoch: int = 0
    shard: int = 0
    batch: int = 0
    steps: int = 0
    unchecked_tokens: int = 0
    stalls: int = 0
    """The checks on dev that brought too little gain. Each halves the learning rate."""
    seconds: float = 0.0
    scores: list[float] = field(default_factory=list)


def save(file: Location, progress: Progress, arrays: dict[str, np.ndarray]) -> None:
    np.savez(buffer := io.BytesIO(), progress=json.dumps(asdict(progress)), **arrays)  # type: ignore[arg-type]
    file.parent.make_folder()
    file.write_bytes(buffer.getvalue())


def load(file: Location, identity: str) -> tuple[Progress, dict[str, np.ndarray]]:
    if file.is_folder():
        raise DtkError(f"{file} is a folder, so it is not a checkpoint; name a file")
    data = file.read_bytes()  # a store that fails is no reason to delete it
    try:
        with np.load(io.BytesIO(data), allow_pickle=False) as stored:
            arrays = dict(stored)
        progress = Progress(**json.loads(str(arrays.pop("progress"))))
    except (ValueError, KeyError, TypeError, EOFError, OSError, zipfile.BadZipFile, zlib.error):
        raise DtkError(f"{file} is damaged, or is not a checkpoint; delete it, or name another") from None
    if progress.identity != identity:
        raise DtkError(
            f"{file} is from other trees, another seed or another release; "
            "give the same ones, or delete it to start again"
        )
    return progress, arrays
