"""The step of ``templates``. Tasks parse and stage outlines, and the later passes read only those."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dtkspark.drp.places import places_of
from dtkspark.drp.steps import PlacingStep
from dtkspark.errors import DtkWarning
from dtkspark.features.quotes import spellings
from dtkspark.features.templating import passes
from dtkspark.features.templating.finding import TemplateSettings, find_templates
from dtkspark.features.templating.outlines import OUTLINES, WORDS, OutlineSums, outlines
from dtkspark.features.templating.passes import SHARES, Block, Index
from dtkspark.features.templating.report import Shares, table_of, templates_page
from dtkspark.io.batching import in_batches
from dtkspark.io.folders.commit import Staging
from dtkspark.io.folders.vector_folder import (
    TEMPLATES_CSV,
    TEMPLATES_FORMAT,
    TEMPLATES_REPORT,
    names_apart_from,
)
from dtkspark.io.location import locate
from dtkspark.io.readers.records import Value
from dtkspark.io.writers.tables import as_csv
from dtkspark.pipeline.groups import SENTENCES, Ints, Totals
from dtkspark.pipeline.staged import Files, Staged, read_staged
from dtkspark.pipeline.steps import Columns, DocumentStep, Tally

_OWN_COLUMNS = len(OutlineSums.finished_fields)
_TASKS_PER_WAVE = 32  # each result may take some megabytes on the driver


@dataclass(frozen=True, kw_only=True)
class TemplateFinder(PlacingStep[Totals[pa.ListArray]], DocumentStep[pa.ListArray]):
    activity = "Parsing"
    format = TEMPLATES_FORMAT
    sums = OutlineSums()

    wanted: TemplateSettings = field(default_factory=TemplateSettings)

    def totals(self, sentences: Sequence[Value], rows: Ints, n_rows: int) -> tuple[pa.ListArray, Tally]:
        tokens = self.placed_tokens(sentences)
        trees, owners, _, tally = self.model.parsed(sentences, tokens)
        written = list(spellings(places_of(sentences, tokens), owners))
        order = np.array([each for each in np.argsort(owners).tolist() if written[each].starts], np.int64)
        bounds = np.searchsorted(rows[owners[order]], np.arange(n_rows + 1)).astype(np.int32)
        return pa.ListArray.from_arrays(bounds, outlines(trees, written).take(order), OUTLINES.type), tally

    def settings(self) -> dict[str, Any]:
        return super().settings() | asdict(self.wanted)

    def finish(self, staged: Staged) -> None:
        super().finish(staged)
        tasks, n_documents, n_words = _survey(staged)
        if not n_words:
            staged.staging.discard()  # the input is about to be refused, and there is nothing to resume
        found = find_templates(partial(_sweep, staged, tasks), self.wanted, n_documents, n_words)
        heads = list(staged.schema)[:-_OWN_COLUMNS]
        names = names_apart_from([each.name for each in SHARES], [each.name for each in heads])
        schema = pa.schema([*map(pa.Field.with_name, heads, names), WORDS, *SHARES], staged.schema.metadata)
        with staged.executor.share(found.index) as on_worker:
            staged.rewrite("Writing shares", staged.files, partial(_with_shares, on_worker), schema)
        shares = Shares(kept=names[names.index("text") + 1 : names.index(SENTENCES.name)])
        for table in staged.tables():
            shares.add(table)
        staged.new_file(TEMPLATES_CSV).write_bytes(as_csv(table_of(found)))
        staged.new_file(TEMPLATES_REPORT).write_bytes(templates_page(found, shares, self.wanted).to_bytes())
        staged.manifest["templates"] = found.totals | {"share": shares.covered / shares.words}
        staged.cautions += found.cautions
        for caution in found.cautions:
            warnings.warn(caution, DtkWarning, stacklevel=2)


class _Task(NamedTuple):
    files: Files
    first: int
    """The number of its first word."""


def _survey(staged: Staged) -> tuple[list[_Task], int, int]:
    """The tasks, and the numbers of documents with words and of words."""
    tasks, n_documents, n_words = [], 0, 0
    for files in staged.files:
        tasks.append(_Task(files, n_words))
        for table in read_staged(staged.staging, files, [WORDS.name]):
            n_documents += int(np.count_nonzero(table[0]))
            n_words += pc.sum(table[0], min_count=0).as_py()
    return tasks, n_documents, n_words


def _sweep(
    staged: Staged, tasks: list[_Task], label: str, work: Callable[[Any, Iterable[Block]], Any], argument: Any
) -> Iterator[Any]:
    with staged.executor.share(argument) as on_worker:
        for wave in in_batches(tasks, max(_TASKS_PER_WAVE, staged.executor.parallelism)):
            yield from staged.executor.map(
                label, wave, partial(_run, staged.staging.out.name, work, on_worker)
            )


def _run(
    out: str, work: Callable[[Any, Iterable[Block]], Any], argument: Callable[[], Any], task: _Task
) -> Any:
    tables = read_staged(Staging(locate(out)), task.files, [OUTLINES.name])
    return work(argument(), passes.numbered(map(OutlineSums().restored, tables), task.first))


def _with_shares(index: Callable[[], Index], staging: Staging, files: Files) -> Iterator[Columns]:
    for table in read_staged(staging, files):
        heads = (column.combine_chunks() for column in table.columns[:-_OWN_COLUMNS])
        yield [*heads, *passes.shares(index(), Block(OutlineSums().restored(table), 0))]
