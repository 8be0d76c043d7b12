"""``count``."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import click

from dtkspark.cli import flags as shared
from dtkspark.cli.session import input_paths, job_session, model_job, pooling
from dtkspark.cli.summaries import print_summary, say
from dtkspark.drp.saving import open_model, open_shipped, parser_of
from dtkspark.features.counts import FragmentCounter, default_for
from dtkspark.features.vocabulary import DEFAULT_FEATURES, MAX_FEATURES, Limits
from dtkspark.io.folders import vector_folder as folders
from dtkspark.io.location import locate
from dtkspark.messages.plurals import counted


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
        say(f"The columns are {counted(width, 'fragment')}, named in {summary.out}/{folders.VOCABULARY}")
