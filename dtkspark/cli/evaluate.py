"""``evaluate``: a model's figures on a treebank."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import click

from dtkspark.cli import flags as shared
from dtkspark.cli.spark_job import chosen_model, spark_job
from dtkspark.cli.summaries import print_metrics
from dtkspark.io.readers.treebank_folder import to_score


@click.command()
@click.argument("inputs", nargs=-1, required=True, metavar="TREEBANK...")
@shared.model
@shared.out
@shared.overwrite
@click.option(
    "--parsed", metavar="FILE", help="An outside parser's trees for the same sentences, to compare."
)
@shared.components
@shared.tree_space
@shared.device
@shared.reading
@shared.spark
def evaluate(
    inputs: Sequence[str], model: str | None, parsed: str | None, components: int | None, **flags: Any
) -> None:
    """Score a model against a treebank, and write a report."""
    from dtkspark.spark.jobs.evaluate import evaluate as run

    with spark_job(flags) as job:
        chosen, source = chosen_model(model, flags), job.for_trees().find(to_score(inputs))
        print_metrics(*run(*chosen, components, source, job.output, job.spark, parsed))
