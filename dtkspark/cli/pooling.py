"""The flags that say what a document is."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import click

from dtkspark.cli import flags as shared
from dtkspark.cli.spark_job import Job
from dtkspark.errors import DtkError
from dtkspark.pipeline.reading import Input

pooling = shared.together(
    click.option(
        "--pool",
        type=click.Choice(["document", "file"]),
        help="One row for each document (a table's row, a paragraph of plain text, a tree), or file.",
    ),
    click.option("--group-by", metavar="COLUMN", help="One row for each value of this column."),
    click.option("--split-sentences", is_flag=True, help="The input is documents. Pooling implies this."),
    click.option(
        "--no-split-sentences", is_flag=True, help="Each line or row is one sentence, even if pooled."
    ),
)


def take_pooling(flags: shared.Flags, is_pooled: bool = False) -> tuple[str | None, str | None]:
    """--pool and --group-by. It is called before the reading flags are taken, since it settles one."""
    pool, group_by = flags.pop("pool"), flags.pop("group_by")
    if pool and group_by:
        raise click.UsageError("Give --pool or --group-by, not both.")
    splits = flags["split_sentences"] or is_pooled or pool or group_by
    flags["split_sentences"] = not flags.pop("no_split_sentences") and bool(splits)
    return pool, group_by


def find_documents(job: Job, paths: Sequence[str], **columns: str | None) -> tuple[Input, dict[str, int]]:
    """The input, with empty documents. Each of the flags ``columns`` that is given is kept, at some place."""
    keep, places = list(job.options.keep), {}
    for flag, name in columns.items():
        if name is not None:
            keep += [name] * (name.lower() not in map(str.lower, keep))
            places[flag] = [each.lower() for each in keep].index(name.lower())
    try:
        return replace(job, options=replace(job.options, keep=tuple(keep), keeps_empty=True)).find(
            paths
        ), places
    except DtkError as error:
        flags = ["--keep"] * bool(job.options.keep) + [f"--{flag.replace('_', '-')}" for flag in places]
        raise DtkError(str(error).replace("--keep", " or ".join(flags or ["--keep"]))) from None


def grouped(pool: str | None, places: dict[str, int]) -> dict[str, Any]:
    """The arguments of a ``PooledJob``."""
    by_file = pool == "file"
    return {"by_file": by_file, "by_kept": tuple(places.values()) if by_file or "group_by" in places else ()}
