"""``compare``, in this process."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from dtkspark.drp.documents import read_documents
from dtkspark.drp.estimator import DRP, resolve_model
from dtkspark.errors import DtkError, RecordError
from dtkspark.features.comparison.findings import TESTED, check_sizes, find_differences
from dtkspark.features.comparison.page import comparison_page
from dtkspark.features.counts import FragmentCounter
from dtkspark.features.families import CONSTRUCTIONS
from dtkspark.io.folders.ownership import check_new_file
from dtkspark.io.location import PathLike, locate
from dtkspark.pipeline.pooling import pool_all

_REMEDY = "Give more documents, or cut long ones into parts, such as chapters, that can stand alone."


def compare(
    documents_a: Iterable[Any],
    documents_b: Iterable[Any],
    model: DRP | PathLike | None = None,
    *,
    names: Sequence[str] = ("A", "B"),
    page: PathLike | None = None,
    overwrite: bool = False,
) -> pa.Table:
    """The constructions whose rates differ between two corpora, the best evidence first.

    Documents are what ``FragmentVectorizer`` takes. Each is one observation of the test.

    Args:
        model: a neural ``DRP`` or its folder, which parses all but trees. By default, the English model.
        names: what the page and the messages call the corpora.
        page: an HTML file to write, with drawn fragments and each corpus's syntactic diversity.

    Returns:
        Each ``fragment``; ``rate_a`` and ``rate_b`` per 1,000 words; their ``log_ratio`` in base 2,
        which is positive if it is commoner in a; the false discovery rate ``q``; marked ``examples``; and the
        ``similar`` fragments that were folded into it. Keep the rows with ``q < 0.05``.
    """
    if isinstance(names, str) or len(names := list(map(str, names))) != 2:
        raise DtkError(f"names must be a pair, such as ('before', 'after'), not {names!r}")
    if page is not None:
        check_new_file(locate(page), overwrite)
    counter, corpora = FragmentCounter(resolve_model(model), CONSTRUCTIONS, keeps_samples=True), []
    for name, documents in zip(names, (documents_a, documents_b), strict=True):
        try:
            corpora.append(read_documents(documents, counter.model))
        except RecordError as error:
            raise RecordError(f"{name}, {error}") from None
    sizes = [sum(map(bool, documents)) for documents in corpora]
    check_sizes(names, sizes, _REMEDY)
    blocks = [
        (np.full(len(block.sentences), side), block.totals)
        for side, documents in enumerate(corpora)
        for block in pool_all(documents, counter)
    ]
    fragments = TESTED.choose(((counts.names, counts.frequencies) for _, counts in blocks), sum(sizes))
    findings = find_differences(blocks, fragments, names, _REMEDY)
    if page is not None:
        locate(page).write_bytes(comparison_page(findings).to_bytes())
    return findings.table
