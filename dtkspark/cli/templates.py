"""``templates``."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

import click

from dtkspark.cli import flags as shared
from dtkspark.cli.session import input_paths, job_session, model_job, pooling
from dtkspark.cli.summaries import print_summary, say
from dtkspark.drp.saving import open_model, parser_of
from dtkspark.features.templating.finding import RUN, SHAPE, TemplateSettings
from dtkspark.features.templating.step import TemplateFinder
from dtkspark.io.folders.vector_folder import TEMPLATES_CSV, TEMPLATES_REPORT, read_manifest
from dtkspark.io.location import locate
from dtkspark.messages.plurals import counted


def _lengths(context: click.Context, flag: click.Parameter, value: str) -> tuple[int, int]:
    if not (found := re.fullmatch(r"([0-9]{1,3})(?:[-,]([0-9]{1,3}))?", value)):
        raise click.BadParameter("give a length, such as 6, or the shortest and the longest, as in 4-8")
    return int(found[1]), int(found[2] or found[1])


@click.command()
@input_paths
@shared.out
@click.option(
    "--n", default="4-8", show_default=True, callback=_lengths, metavar="N[-M]", help="The tags in a run."
)
@click.option(
    "--top", default=100, show_default=True, metavar="N", help="How many runs, and shapes, to list."
)
@click.option(
    "--min-documents", type=int, metavar="N", help="The fewest that a template is in.  [default: 5]"
)
@click.option("--commonest", is_flag=True, help="Take just the --top commonest, however ordinary they are.")
@pooling
@shared.keep
@model_job
def templates(inputs: Sequence[str], model: str | None, **flags: Any) -> None:
    """List the recurring runs of tags and sentence shapes, and give each document its share in them."""
    wanted = TemplateSettings(flags["n"], flags["top"], flags["min_documents"], flags["commonest"])
    with job_session(flags) as session:
        session, grouping = session.grouped(flags["pool"], flags["group_by"])
        step = TemplateFinder(*open_model(model or parser_of(inputs)), grouping=grouping, wanted=wanted)
        summary = session.run(step, session.find(inputs, step))
    found = read_manifest(locate(summary.out))["templates"]
    say(
        f"{counted(found[RUN], 'run')} of tags and {counted(found[SHAPE], 'sentence shape')} recur, "
        f"and hold {found['share']:.1%} of the words"
    )
    print_summary("Wrote", summary)
    say(f"The page is {summary.out}/{TEMPLATES_REPORT}, and the list is {TEMPLATES_CSV} beside it")
