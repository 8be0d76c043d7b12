"""``evaluate``: a model's figures on a treebank, in ``metrics.json`` and ``report.html``."""

from __future__ import annotations

import re
import time
from collections.abc import Iterator
from functools import partial
from typing import Any

from dtkspark.drp.file_treebank import FileTreebank, examples_of
from dtkspark.drp.model import Model
from dtkspark.drp.saving import StoredModel
from dtkspark.errors import DtkError
from dtkspark.evaluation.outside import aligned, find_parses
from dtkspark.evaluation.report import report
from dtkspark.evaluation.scoring import compare, score
from dtkspark.io.folders.ownership import check_only_holds
from dtkspark.io.location import Location, locate
from dtkspark.io.readers.splits import whole
from dtkspark.pipeline.executor import Launch
from dtkspark.pipeline.job import Output, Summary
from dtkspark.pipeline.reading import Input, TaskReader, save_rejects
from dtkspark.syntax.tree import Tree

METRICS = "metrics.json"
REPORT = "report.html"
_FORMAT = "dtkspark-metrics"
_VERSION = 1
_FILES_NAMED = 5
_OURS = re.compile(r"(metrics\.json|report\.html|_rejects\.jsonl)(\.[0-9a-f]{8}\.tmp)?")


def evaluate(
    model: Model,
    stored: StoredModel,
    components: int | None,
    source: Input,
    output: Output,
    launch: Launch,
    parsed: str | None = None,
) -> tuple[Summary, dict[str, Any]]:
    source.require(["tree"], "evaluate")
    out = locate(output.path)
    _check_out(out, output.overwrite)
    model = model.reduced(components)
    source = source.labelled_like(model.training.get("raw_labels"), "the model")
    # Before Spark starts, so that parses that do not line up are refused early.
    started = time.perf_counter()
    parser = None if parsed is None else _score_parser(model, source, parsed)
    seconds = time.perf_counter() - started
    executor = launch(source.is_small(model.settings.dim), stored.broadcast_megabytes)
    started = time.perf_counter()
    treebank = FileTreebank(executor, source)
    with executor.share(model, partial(stored.on_worker, components)) as on_worker:
        metrics = score(model, on_worker, treebank, components)
    names = [each.name for each in source.listing.sources]
    metrics = {
        "format": _FORMAT,
        "version": _VERSION,
        **metrics,
        "parser": parser,
        "rejects": len(treebank.rejects),
        "model": stored.name,
        "treebank": names[:_FILES_NAMED],
        "treebank_files": len(names),
    }
    page = report(metrics)
    out.make_folder()
    (out / REPORT).delete()  # or a crash could leave the old page beside new figures
    save_rejects(treebank.rejects, out)
    # The figures go first, since they mark the folder as ours.
    (out / METRICS).write_json(metrics)
    (out / REPORT).write_bytes(page)
    seconds += time.perf_counter() - started
    return Summary(out.name, metrics["rows"], len(treebank.rejects), seconds), metrics


def _check_out(out: Location, overwrite: bool) -> None:
    names = check_only_holds(out, _OURS, "a dtkspark evaluation")
    if METRICS in names:
        if _FORMAT.encode() not in (out / METRICS).read_bytes():
            raise DtkError(f"{out} holds a {METRICS} that is not dtkspark's; choose another --out")
        if not overwrite:
            raise DtkError(f"{out} already holds an evaluation; choose another --out, or pass --overwrite")
    elif REPORT in names:
        raise DtkError(f"{out} holds a {REPORT} that is of no evaluation there; choose another --out")
    out.check_can_write()


def _score_parser(model: Model, source: Input, parsed: str) -> dict[str, Any]:
    """On the driver, as a stream: only their order pairs the parses with the gold trees."""
    sources = find_parses(parsed, source.options)
    if both := {each.name for each in sources} & {each.name for each in source.listing.sources}:
        raise DtkError(
            f"{min(both)} is both in the treebank and in --parsed; keep the parses in another folder"
        )
    pairs = aligned(sources, _gold_trees(source), source.options)
    return {"path": locate(parsed).name} | compare(model, pairs)


def _gold_trees(source: Input) -> Iterator[Tree]:
    reader = TaskReader([whole(each) for each in source.listing.sources], source.options, source.skips_errors)
    yield from (example.tree for example in examples_of(reader) if example.tree)
    if reader.n_items == len(reader.rejects):
        raise source.no_records(None)
