"""``evaluate``: a model's figures on a treebank."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import click

from dtkspark.cli import flags as shared
from dtkspark.cli.session import chosen_model, job_session, running
from dtkspark.cli.summaries import print_metrics
from dtkspark.cli.treebank_folder import to_score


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
@running
def evaluate(
    inputs: Sequence[str], model: str | None, parsed: str | None, components: int | None, **flags: Any
) -> None:
    """Score a model against a treebank, and write a report."""
    from dtkspark.evaluation.job import evaluate as run  # which imports matplotlib

    with job_session(flags) as session:
        chosen, source = chosen_model(model, flags), session.find_trees(to_score(inputs))
        print_metrics(*run(*chosen, components, source, session.output, session.launcher.launch, parsed))
