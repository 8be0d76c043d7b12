"""``parse`` and ``measure``."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import click

from dtkspark.cli import flags as shared
from dtkspark.cli.session import input_paths, job_session, model_job, pooling
from dtkspark.cli.summaries import print_summary
from dtkspark.drp.saving import open_model, parser_of
from dtkspark.features.measuring import Measurer
from dtkspark.features.parsing import TreeWriter
from dtkspark.io.writers.tables import write_csv, write_xlsx
from dtkspark.io.writers.treebanks import write_brackets, write_conllu
from dtkspark.measures.definitions import SETS
from dtkspark.measures.measuring import Measures


@click.command()
@input_paths
@click.option(
    "--out",
    required=True,
    metavar="DIR|FILE",
    help="A tree folder, which other commands read, or FILE.mrg for brackets, or FILE.conllu.",
)
@shared.keep
@model_job
def parse(inputs: Sequence[str], model: str | None, **flags: Any) -> None:
    """Parse text once, and keep each sentence's tree and the places of its words."""
    with job_session(flags, {"mrg": write_brackets, "conllu": write_conllu}) as session:
        is_conllu = session.file is not None and session.file.write is write_conllu
        step = TreeWriter(*open_model(model or parser_of(inputs)), needs_dependencies=is_conllu)
        source = session.find(inputs, step)
        summary = session.run(replace(step, from_tables=source.listing.has_tables), source)
        print_summary("Wrote", session.delivered(summary))


@click.command()
@input_paths
@click.option("--set", multiple=True, metavar="NAME,...", help=f"Any of {', '.join(SETS)}.")
@shared.once("--patterns", metavar="FILE", help="Named Tregex patterns of your own. Each gives a count.")
@click.option("--out", required=True, metavar="DIR|FILE", help="A folder of Parquet, FILE.csv or FILE.xlsx.")
@pooling
@shared.keep
@model_job
def measure(inputs: Sequence[str], model: str | None, patterns: str | None, **flags: Any) -> None:
    """Measure the syntax of each document."""
    if not flags["set"] and not patterns:
        raise click.UsageError(f"Give --set with any of {','.join(SETS)}, or --patterns FILE.")
    measures = Measures(",".join(flags["set"]), patterns)
    with job_session(flags, {"csv": write_csv, "xlsx": write_xlsx}) as session:
        session, grouping = session.grouped(flags["pool"], flags["group_by"])
        step = Measurer(*open_model(model or parser_of(inputs)), grouping=grouping, measures=measures)
        print_summary("Wrote", session.delivered(session.run(step, session.find(inputs, step))))
