"""``search``."""

from __future__ import annotations

import heapq
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from operator import itemgetter
from typing import Any

import click

from dtkspark.cli import flags as shared
from dtkspark.cli.session import input_paths, job_session, model_job
from dtkspark.cli.summaries import print_summary, say_in_one_line
from dtkspark.drp.saving import open_model, parser_of
from dtkspark.features.hits import CLOSE, MIN_PROBABILITY, OPEN
from dtkspark.features.searching import Concordancer, Searcher
from dtkspark.io.folders.vector_folder import CONCORDANCE_FORMAT, VectorFolder
from dtkspark.io.writers.tables import write_csv, write_xlsx
from dtkspark.messages.plurals import counted
from dtkspark.reports.matches import short_names, write_page
from dtkspark.tregex.query import Tregex

_SHOWN = 10


@click.command()
@input_paths
@shared.once("--fragment", metavar="F", help='Such as "(VP VBN PP)" or "(PP (IN by) ...)".')
@shared.once("--tregex", metavar="P", help='A Tregex pattern, such as "VP < (VP < VBN)".')
@click.option("--each-match", is_flag=True, help="Give a concordance, which has a row for each match.")
@click.option(
    "--out",
    metavar="DIR|FILE",
    help="Write all matches to a folder, FILE.csv, FILE.xlsx or FILE.html.  [default: print them]",
)
@click.option(
    "--min-probability",
    type=click.FloatRange(0, 1),
    default=MIN_PROBABILITY,
    show_default=True,
    help="Lower it to miss fewer sentences with a fragment, or raise it to get fewer wrong ones.",
)
@click.option(
    "--limit",
    type=click.IntRange(0),
    metavar="N",
    help=f"Print the N best.  [default: all; {_SHOWN} with --out]",
)
@shared.keep
@model_job
def search(
    inputs: Sequence[str], model: str | None, fragment: str | None, tregex: str | None, **flags: Any
) -> None:
    """Find the sentences that contain a fragment, or match a Tregex pattern."""
    if (fragment is None) == (tregex is None):
        raise click.UsageError("Give either --fragment or --tregex.")
    if not (out := flags["out"]) and (flags["master"] or flags["resume"]):
        raise click.UsageError("A search on Spark, or one that is resumed, needs --out.")
    step = (Concordancer if flags["each_match"] else Searcher)(
        *open_model(model or parser_of(inputs)),
        fragment=(fragment or "") if tregex is None else Tregex(tregex),
        min_probability=flags["min_probability"],
    )
    with ExitStack() as stack:
        if not out:
            flags["out"] = stack.enter_context(tempfile.TemporaryDirectory(prefix="dtkspark-search-"))
            flags["no_spark"] = flags["is_temporary"] = True
        writers = {"csv": write_csv, "xlsx": write_xlsx, "html": write_page}
        session = stack.enter_context(job_session(flags, writers))
        summary = session.run(step, source := session.find(inputs, step))
        folder = VectorFolder.open(summary.out, step.format)
        if (most := flags["limit"]) is None:
            most = _SHOWN if out else folder.rows
        best, found = _best_lines(folder, most, source.listing.has_several_files), _found(folder)
        summary = session.delivered(summary)  # before printing, which fails when a pipe is closed
        for line in best:
            say_in_one_line(line)
        if out:
            print_summary(f"{found}. Wrote", summary)
        else:
            skipped = f", and skipped {counted(summary.rejects, 'bad record')}" if summary.rejects else ""
            click.echo(found + skipped, err=True)


def _best_lines(folder: VectorFolder, most: int, with_files: bool) -> list[str]:
    """The likeliest first, and otherwise in input order."""
    is_concordance = folder.manifest["format"] == CONCORDANCE_FORMAT
    columns = ["source", "probability", *(("left", "match", "right") if is_concordance else ("marked",))]
    rows = (row for table in folder.tables(columns) for row in table.to_pylist())
    best = heapq.nlargest(most, rows, key=itemgetter("probability"))
    files = short_names({row["source"] for row in best})
    return [
        f"{row['probability']:.2f}  "
        + (f"{files[row['source']]}: " if with_files else "")
        + (f"{row['left']}{OPEN}{row['match']}{CLOSE}{row['right']}" if is_concordance else row["marked"])
        for row in best
    ]


def _found(folder: VectorFolder) -> str:
    counts = folder.manifest["counts"]
    searched = counted(counts["records"] - counts["rejects"], "sentence")
    if folder.manifest["format"] == CONCORDANCE_FORMAT:
        return f"Found {_matches(folder.rows)} in {searched}"
    total = sum(int(table[0].to_numpy().sum()) for table in folder.tables(["count"]))
    return f"Found {folder.rows:,} of {searched}, with {_matches(total)}"


def _matches(number: int) -> str:
    return f"{number:,} {'match' if number == 1 else 'matches'}"
