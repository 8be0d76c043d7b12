"""``count`` and ``compare``."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any

import click
import pyarrow.parquet as pq

from dtkspark.cli import flags as shared
from dtkspark.cli.session import input_paths, job_session, model_job, pooling
from dtkspark.cli.summaries import print_summary
from dtkspark.drp.saving import open_model, open_shipped, parser_of
from dtkspark.errors import DtkError
from dtkspark.features.comparison.findings import LEVEL, check_sizes
from dtkspark.features.comparison.step import Comparer
from dtkspark.features.counts import FragmentCounter, default_for
from dtkspark.features.vocabulary import DEFAULT_FEATURES, MAX_FEATURES, Limits
from dtkspark.io.folders import vector_folder as folders
from dtkspark.io.location import locate
from dtkspark.io.readers.sources import find_sources
from dtkspark.messages.plurals import counted
from dtkspark.messages.progress import note
from dtkspark.pipeline.groups import Grouping
from dtkspark.pipeline.job import Summary
from dtkspark.pipeline.reading import Input

_SHOWN = 10
_FILES_AS_DOCUMENTS = 5
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f]")


@click.command()
@input_paths
@shared.out
@pooling
@click.option("--min-df", type=click.IntRange(1), metavar="N", help="Leave out fragments in fewer rows.")
@click.option(
    "--max-features",
    type=click.IntRange(1, MAX_FEATURES),
    metavar="N",
    help=f"Keep the N commonest fragments.  [default: {DEFAULT_FEATURES}]",
)
@click.option("--vocabulary", metavar="DIR", help="Use the columns of a folder that count wrote earlier.")
@shared.keep
@model_job
def count(inputs: Sequence[str], model: str | None, vocabulary: str | None, **flags: Any) -> None:
    """Count each document's tree fragments, by name."""
    limits = {name: flags[name] for name in ("min_df", "max_features") if flags[name]}
    if vocabulary and limits:
        raise click.UsageError("--vocabulary fixes the columns, so leave out --min-df and --max-features.")
    with job_session(flags) as session:
        session, grouping = session.grouped(flags["pool"], flags["group_by"])
        model = model or parser_of(inputs)
        chosen = open_model(model) if model else open_shipped(default_for(vocabulary))
        step = FragmentCounter(*chosen, grouping=grouping, limits=Limits(**limits), vocabulary=vocabulary)
        summary = session.run(step, session.find(inputs, step))
        print_summary("Wrote", summary)
        width = folders.read_manifest(locate(summary.out))["width"]
        click.echo(
            f"The columns are {counted(width, 'fragment')}, named in {summary.out}/{folders.VOCABULARY}"
        )


@click.command()
@click.argument("inputs", nargs=-1, required=True, metavar="A B | INPUT... --by COLUMN")
@shared.out
@click.option("--by", metavar="COLUMN", help="A column with two values, which divides the input.")
@pooling
@model_job
def compare(inputs: Sequence[str], by: str | None, model: str | None, **flags: Any) -> None:
    """Show which constructions differ between two corpora.

    Each document is one observation. Unless you choose, it is a row of a table. In other formats it is a
    file, if each corpus has at least five, and otherwise a paragraph or a tree.
    """
    if not by and len(inputs) != 2:
        raise click.UsageError("Give two files or folders, or else the column that divides them with --by.")
    with job_session(flags) as session:
        session, of_by = session.keeping("--by", by)
        session, grouping = session.grouped(flags["pool"], flags["group_by"])
        step = Comparer(*open_model(model or parser_of(inputs)), by=of_by[0] if of_by else None)
        source = session.find(inputs, step)
        sides = [] if by else _files_of_each(inputs, source)
        if not flags["pool"] and not grouping and not source.listing.has_tables:
            are_files = min(map(len, sides or [source.listing.file_names()])) >= _FILES_AS_DOCUMENTS
            grouping = Grouping(by_file=True) if are_files else None
            note(f"Each {'file' if are_files else 'paragraph or tree'} is a document; see --pool")
        if sides:
            step = replace(step, names=_short_names(inputs), first=sides[0])
        if grouping and grouping.by_file:
            check_sizes(step.names, list(map(len, sides)), "Give more files, or pass --pool document.")
        if grouping:  # no document may hold rows of both corpora
            step = replace(
                step, grouping=replace(grouping, by_kept=of_by + grouping.by_kept, apart=step.first)
            )
        _print_differences(session.run(step, source))


def _files_of_each(paths: Sequence[str], source: Input) -> list[frozenset[str]]:
    sides = [find_sources([path], source.options).file_names() for path in paths]
    if both := sides[0] & sides[1]:
        raise DtkError(f"{min(both)} is in both corpora; give two that share no file")
    return sides


def _short_names(paths: Sequence[str]) -> list[str]:
    names = [PurePosixPath(path).name.partition(".")[0] for path in paths]
    return (
        names if all(names) and len(set(names)) == len(names) and "*" not in "".join(names) else list(paths)
    )


def _print_differences(summary: Summary) -> None:
    folder = locate(summary.out)
    first, second = (each["name"] for each in folders.read_manifest(folder)["corpora"])
    with (folder / folders.COMPARISON).open_input() as stream:
        found = [row for row in pq.ParquetFile(stream).read().to_pylist() if row["q"] < LEVEL]
    if found:
        click.echo(
            _CONTROLS.sub(" ", f"{first[:12]:>12} {second[:12]:>12} {'q':>8}  (rates per 1,000 words)")
        )
    for row in found[:_SHOWN]:
        click.echo(
            f"{row['rate_a']:12.2f} {row['rate_b']:12.2f} {row['q']:8.1g}  "
            + _CONTROLS.sub(" ", row["fragment"])
        )
    print_summary(f"Found {counted(len(found), 'difference')} at q < {LEVEL} in", summary)
    click.echo(f"The page is {summary.out}/{folders.REPORT}, and the table is {folders.COMPARISON} beside it")
