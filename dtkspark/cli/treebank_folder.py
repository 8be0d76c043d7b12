"""The splits of a treebank's folder, as Universal Dependencies names them."""

import re
from collections.abc import Sequence

from dtkspark.errors import DtkError
from dtkspark.io.location import locate
from dtkspark.messages.progress import note

_CONLLU = re.compile(r"[^.].*\.conllu(?:\.\w+)?", re.IGNORECASE)
_SPLIT = re.compile(r"(?:.*[-_.])?(train|dev|test)(?:[-_][^.]*)?\.conllu(?:\.\w+)?", re.IGNORECASE)


def to_fit(inputs: Sequence[str], dev: Sequence[str]) -> tuple[list[str], list[str]]:
    """The training and dev inputs. A folder with no training split is fitted on dev, and never on test."""
    training, found_dev = [], []
    for name in inputs:
        if not (splits := _splits(name)):
            training.append(name)
        elif "train" in splits:
            training += _noted("Fitting on", splits["train"])
            found_dev += [] if dev else _noted("Tuning on", splits.get("dev", []))
        elif "dev" in splits:
            training += _noted("There is no training split, so fitting on", splits["dev"])
        else:
            raise DtkError(f"{name} has only a test split; to fit on it all the same, name its file")
    return training, list(dev) or found_dev


def to_score(inputs: Sequence[str]) -> list[str]:
    """The inputs, with a treebank's folder replaced by its test split."""
    return [file for name in inputs for file in _noted("Scoring", _splits(name).get("test", [])) or [name]]


def _splits(name: str) -> dict[str, list[str]]:
    """Nothing unless it is a folder in which every CoNLL-U file is named for its split."""
    folder, splits = locate(name), dict[str, list[str]]()
    if not folder.is_folder():
        return {}
    for entry in sorted(filter(_CONLLU.fullmatch, folder.entries())):
        if not (found := _SPLIT.fullmatch(entry)):
            return {}
        splits.setdefault(found[1].lower(), []).append((folder / entry).name)
    return splits


def _noted(action: str, files: list[str]) -> list[str]:
    if files:
        note(f"{action} {', '.join(files)}")
    return files
