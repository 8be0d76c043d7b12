"""``compare``, in this process."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from dtkspark.drp.estimator import DRP, resolve_model
from dtkspark.errors import DtkError, RecordError
from dtkspark.features.comparison.findings import TESTED, check_sizes, find_differences
from dtkspark.features.comparison.page import comparison_page
from dtkspark.features.comparison.step import Comparer
from dtkspark.io.folders.ownership import check_new_file
from dtkspark.io.location import PathLike, locate
from dtkspark.pipeline.values import AUTO, Reading, text_of

_REMEDY = "Give more documents, or cut long ones into parts, such as chapters, that can stand alone."


def compare(
    documents_a: Iterable[Any],
    documents_b: Iterable[Any],
    model: DRP | PathLike | None = None,
    *,
    names: Sequence[str] = ("A", "B"),
    page: PathLike | None = None,
    overwrite: bool = False,
    read_as: str = AUTO,
    raw_labels: bool = False,
) -> pa.Table:
    """The constructions whose rates differ between two corpora, the best evidence first.

    Documents are what ``FragmentVectorizer`` takes. Each is one observation of the test.

    Args:
        model: a neural ``DRP`` or its folder, which parses all but trees. By default, the English model.
        names: what the page and the messages call the corpora.
        page: an HTML file to write, with drawn fragments and each corpus's syntactic diversity.
        read_as, raw_labels: as for ``FragmentVectorizer``.

    Returns:
        Each ``fragment``; ``rate_a`` and ``rate_b`` per 1,000 words; their ``log_ratio`` in base 2,
        which is positive if it is commoner in a; the false discovery rate ``q``; marked ``examples``; and the
        ``similar`` fragments that were folded into it. Keep the rows with ``q < 0.05``.
    """
    if isinstance(names, str) or len(names := list(map(str, names))) != 2:
        raise DtkError(f"names must be a pair, such as ('before', 'after'), not {names!r}")
    if page is not None:
        check_new_file(locate(page), overwrite)
    step, corpora = Comparer(resolve_model(model)), []
    for name, documents in zip(names, (documents_a, documents_b), strict=True):
        try:
            corpora.append(Reading(step.labels, read_as, raw_labels).documents(documents))
        except RecordError as error:
            raise error.at(f"{name}, {error.place}") from None
    sizes = [sum(step.has_words(text_of(each)) for each in documents) for documents in corpora]
    check_sizes(names, sizes, _REMEDY)
    blocks = [
        (np.full(len(batch.records), side), batch.result.values)
        for side, documents in enumerate(corpora)
        for batch in step.over(documents, splits=True)
    ]
    fragments = TESTED.choose(((counts.names, counts.frequencies) for _, counts in blocks), sum(sizes))
    findings = find_differences(blocks, fragments, names, _REMEDY)
    if page is not None:
        locate(page).write_bytes(comparison_page(findings).to_bytes())
    return findings.table
