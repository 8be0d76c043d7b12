"""The last lines of each command."""

from __future__ import annotations

import re
from typing import Any

import click

from dtkspark.drp.model import Model
from dtkspark.drp.recipes import describe_training
from dtkspark.errors import printable
from dtkspark.evaluation.verdict import parser_verdict
from dtkspark.io.folders.vector_folder import REJECTS
from dtkspark.messages.plurals import counted
from dtkspark.pipeline.job import Summary

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")


def say(line: str) -> None:
    click.echo(printable(line))


def say_in_one_line(text: str) -> None:
    say(_CONTROL.sub(" ", text))


def print_summary(verb: str, summary: Summary) -> None:
    line = f"{verb} {counted(summary.rows, 'row')}, {counted(summary.rejects, 'reject')}"
    if summary.resumed_rows:
        line += f" ({counted(summary.resumed_rows, 'row')} from the earlier run)"
    elif summary.resumed_tasks:
        line += f" ({summary.resumed_tasks:,} of {counted(summary.tasks, 'task')} from the earlier run)"
    if summary.seconds and summary.resumed_tasks and not summary.resumed_rows:
        line += f", in {summary.seconds:.1f} s"
    elif summary.seconds:
        rate = (summary.rows - summary.resumed_rows) / summary.seconds
        line += f", in {summary.seconds:.1f} s ({rate:,.{0 if rate >= 10 else 1}f} rows/s)"
    say(f"{line}: {summary.out}")
    if summary.caution:
        say(f"Take care: {summary.caution}.")
    if summary.rejects:
        file = summary.rejects_file or f"{summary.out}/{REJECTS}"
        say(f"The rejects and their reasons are in {file}")


def print_fit(summary: Summary, model: Model) -> None:
    say(describe_training(model.settings.recipe, model.training))
    if (limit := model.training.get("stopped_by", "dev")) != "dev":
        say(f"Dev may still improve: to go on, raise --{limit.replace('_', '-')} and add --resume.")
    print_summary("Fitted on", summary)


def print_metrics(summary: Summary, metrics: dict[str, Any]) -> None:
    for label, name in (
        ("Cosine", "cosine"),
        ("Topology, Spearman of dot products", "spearman"),
        ("Topology, Spearman of cosines", "spearman_of_cosines"),
    ):
        value = (
            "undefined" if metrics[name] is None else f"{metrics[name]:.4f} (sd {metrics[f'{name}_std']:.4f})"
        )
        say(f"{label:<36}{value}")
    if metrics["mean_vector_cosine"] is not None:
        say(f"{'Cosine of one constant vector':<36}{metrics['mean_vector_cosine']:.4f}")
    if metrics["brackets"]:
        say(f"{'Bracket F1, from the true words':<36}{metrics['brackets']['f1']:.4f}")
    if parser := metrics["parser"]:
        brackets = parser["brackets"]
        say(f"{'Cosine of the parser':<36}{parser['cosine']:.4f} (sd {parser['cosine_std']:.4f})")
        say(f"{'Bracket F1 of the parser':<36}{brackets['f1']:.4f} ({brackets['failed']:,} failed)")
        say(parser_verdict(parser["t_test"]))
    print_summary("Scored", summary)
    say(f"The report is {summary.out}/report.html")
