"""The matches of a search as a page."""

from __future__ import annotations

import warnings
from collections.abc import Collection
from itertools import islice
from os.path import commonprefix
from typing import Any

from markupsafe import Markup

from dtkspark.errors import DtkWarning
from dtkspark.io.folders.vector_folder import CONCORDANCE_FORMAT, VectorFolder
from dtkspark.messages.plurals import counted
from dtkspark.reports.page import Page

MAX_ROWS = 20_000
_SHAPES = {"left": Markup('<div style="text-align: right">{}</div>'), "match": Markup("<mark>{}</mark>")}


def write_page(folder: VectorFolder, stream: Any) -> None:
    settings, is_concordance = folder.manifest["settings"], folder.manifest["format"] == CONCORDANCE_FORMAT
    page = Page(f"Matches of {settings.get('tregex') or settings['fragment']}")
    page.text(f"{counted(folder.rows, 'row')}, one for each {'match' if is_concordance else 'sentence'}.")
    if folder.rows > MAX_ROWS:
        caution = (
            f"The page has only the first {MAX_ROWS:,} rows. For all of them, write FILE.csv or a folder."
        )
        page.caution(caution)
        warnings.warn(caution, DtkWarning, stacklevel=2)
    rows = list(islice((row for table in folder.tables() for row in table.to_pylist()), MAX_ROWS))
    if rows:
        hidden = {"offset", "text"} if is_concordance else {"offset", "text", "match"}
        if all(row["probability"] == 1 for row in rows):
            hidden.add("probability")
        names = [name for name in rows[0] if name not in hidden]
        files = short_names({row["source"] for row in rows})
        rows = [row | {"source": files[row["source"]]} for row in rows]
        page.table(names, ([_cell(name, row[name], is_concordance) for name in names] for row in rows))
    stream.write(page.to_bytes())


def short_names(files: Collection[str]) -> dict[str, str]:
    """Each path without the folders that all of them share."""
    shared = commonprefix(list(files)).rfind("/") + 1  # noqa: RUF071 (commonpath would spoil a URI)
    return {file: file[shared:] for file in files}


def _cell(name: str, value: Any, is_concordance: bool) -> object:
    if name == "probability":
        return f"{value:.2f}"
    if is_concordance and name in _SHAPES:
        return _SHAPES[name].format(value)
    return "" if value is None else value
