"""``cluster``, ``neighbors`` and ``explain``."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Any

import click
import numpy as np
from numpy.typing import NDArray

from dtkspark.analysis.clusters.corpus import open_folders
from dtkspark.analysis.clusters.job import ClusterJob
from dtkspark.analysis.clusters.steps import REDUCED_WIDTH, WIDTH_OF_COUNTS, ClusterSettings, decoder_for
from dtkspark.analysis.clusters.stored import open_clusters
from dtkspark.analysis.explain import MAX_TOP, NOTHING_FOUND, Decoder
from dtkspark.analysis.neighbors import nearest, search
from dtkspark.analysis.queries import check_not_a_path
from dtkspark.analysis.rows import read_rows, read_weights
from dtkspark.analysis.vector_space import VectorSpace
from dtkspark.cli import flags as shared
from dtkspark.cli.config import is_from_config
from dtkspark.cli.session import launching, running
from dtkspark.cli.summaries import print_summary, say_in_one_line
from dtkspark.errors import DtkError
from dtkspark.io.folders.cluster_folder import REPORT
from dtkspark.io.folders.ownership import check_new_file
from dtkspark.io.folders.vector_folder import VectorFolder
from dtkspark.io.location import locate
from dtkspark.io.readers.reader import read_trees
from dtkspark.messages.checks import check_whole
from dtkspark.messages.progress import showing_progress
from dtkspark.pipeline.job import Output
from dtkspark.reports.page import Page
from dtkspark.syntax.tree import Tree

_MOST_ROWS_UNASKED = 500


def _checked(context: click.Context, flag: click.Parameter, queries: Sequence[str]) -> Sequence[str]:
    for query in queries:
        check_not_a_path(query)
    return queries


_queries = click.argument("queries", nargs=-1, metavar="[QUERY]...", callback=_checked)
_model = click.option(
    "--model", metavar="DIR", help="The model that made the vectors, unless it is a shipped one."
)
_treebank = click.option(
    "--treebank", multiple=True, metavar="PATH", help="Seek these trees' fragments, not the model's."
)
_rows = click.option(
    "--row", "row", type=click.IntRange(0), multiple=True, metavar="N", help="A row of the folder, from 0."
)
_top = click.option("--top", type=int, default=10, show_default=True, metavar="N", help="How many to show.")
_json = click.option("--json", "json", is_flag=True, help="Print JSON Lines.")


@click.command()
@click.argument("folders", nargs=-1, required=True, metavar="FOLDER...")
@shared.out
@shared.overwrite
@_model
@_treebank
@click.option("--k", type=int, help="The number of clusters.  [default: chosen, up to 32]")
@click.option(
    "--reduce",
    type=int,
    metavar="N",
    help=f"Reduce to N numbers a row. 0 keeps all.  [default: {REDUCED_WIDTH}; {WIDTH_OF_COUNTS} for counts]",
)
@click.option(
    "--sample", type=int, metavar="N", help="Fit on about N rows; all are assigned.  [default: 2²⁵ numbers]"
)
@click.option("--seed", type=int, default=0, show_default=True, help="Chooses the sample and the start.")
@click.option("--keep-length", is_flag=True, help="Let sentences group by their length too.")
@click.option(
    "--using", metavar="DIR", help="Assign the rows to the clusters in this folder, and fit nothing."
)
@running
def cluster(folders: Sequence[str], model: str | None, treebank: Sequence[str], **flags: Any) -> None:
    """Group sentences or documents by syntax, and report on the groups.

    A FOLDER is one that apply, encode or count wrote. For documents, counts do best.
    """
    output, partitions, using = Output(flags["out"], flags["overwrite"]), flags["partitions"], flags["using"]
    given = (
        name
        for name in ("k", "reduce", "sample", "seed", "keep_length")
        if not (using and is_from_config(name))
    )
    settings = ClusterSettings(**{name: flags[name] for name in given})
    settings.check(is_fitted=not using)
    with launching(flags, output) as launcher:
        job = ClusterJob(*open_folders(folders), settings, open_clusters(using) if using else None, output)
        job.check()
        decoder = None
        if not job.corpus.has_counts:
            space = VectorSpace.of_folder_if_known(job.corpus.folders[0], model)
            decoder = decoder_for(space, _trees(treebank, space))
            del space  # the model is large, and the decoder keeps what it needs
        summary, clusters = job.run(decoder, launcher.launch, partitions)
    for line in repr(clusters).split("\n"):
        say_in_one_line(line)
    print_summary("Assigned" if using else "Clustered", summary)
    say_in_one_line(f"The report is {summary.out}/{REPORT}")


@click.command()
@click.argument("vectors")
@_queries
@_model
@_rows
@_top
@_json
@click.option("--quiet", is_flag=True, help="Show no progress.")
@shared.config
def neighbors(
    vectors: str, queries: Sequence[str], model: str | None, row: Sequence[int], top: int, **flags: bool
) -> None:
    """Find the sentences that are nearest in syntax. Needs no Java.

    A QUERY is a sentence, a tree, or a fragment such as "(VP VBN PP)".
    """
    if bool(queries) == bool(row):
        raise click.UsageError("Give either a QUERY or --row.")
    check_whole("top", top, 1)
    folder = VectorFolder.open(vectors)
    with showing_progress(not flags["quiet"]):
        if queries:
            space = VectorSpace.of_folder(folder, model)
            titles, read = list(queries), space.read(queries)
            found, kinds = search(folder, space, read, top), [query.kind for query in read]
        else:
            VectorSpace.of_folder_if_known(folder, model)  # which refuses a model of another space
            titles, matrix = read_rows(folder, row)
            found, kinds = nearest(folder, matrix, top), [f"row {number}" for number in row]
    for kind, title, table in zip(kinds, titles, found, strict=True):
        if not flags["json"]:
            say_in_one_line(f"{kind.capitalize()}: {title}")
        for each in table.to_pylist():
            if flags["json"]:
                _say_json(each)
            else:
                number = str(each["row"]).ljust(len(str(folder.rows)))
                say_in_one_line(f"  {each['cosine']:6.3f}  row {number}  {each['text']}")


@click.command()
@_queries
@_model
@click.option("--vectors", metavar="DIR", help="Explain rows of this vector folder, such as centroids.")
@_rows
@click.option("--weights", metavar="FILE.npy", help="Explain a saved array, such as a classifier's weights.")
@click.option("--components", type=int, metavar="K", help="The weights are for vectors reduced to K numbers.")
@_treebank
@_top
@_json
@click.option("--report", metavar="FILE.html", help="Also draw the fragments in this page.")
@shared.overwrite
@shared.config
def explain(
    queries: Sequence[str], treebank: Sequence[str], top: int, report: str | None, **flags: Any
) -> None:
    """Decode vectors into their strongest tree fragments. Needs no Java.

    A QUERY is a sentence or a tree.
    """
    check_whole("top", top, 1, MAX_TOP)
    if report:
        check_new_file(locate(report), flags["overwrite"])
    space, titles, matrix = _to_explain(queries, flags)
    found = Decoder(space, _trees(treebank, space)).decode(matrix, top)
    page = Page("Strongest fragments")
    for title, fragments in zip(titles, found, strict=True):
        page.heading(title, 3)
        page.add(fragments.__html__())
        if flags["json"]:
            _say_json({"text": title, "fragments": fragments})
            continue
        say_in_one_line(title)
        lines = [f"{weight:+9.3g}  {name}" for name, weight in fragments.items()]
        for line in lines or [f"  {NOTHING_FOUND}"]:
            say_in_one_line(line)
    if report:
        page.save(report, flags["overwrite"])


def _to_explain(
    queries: Sequence[str], flags: shared.Flags
) -> tuple[VectorSpace, list[str], NDArray[np.floating]]:
    """The space, and a title and a vector for each item."""
    model, vectors, weights, components = (
        flags[name] for name in ("model", "vectors", "weights", "components")
    )
    if bool(queries) + bool(vectors) + bool(weights) != 1:
        raise click.UsageError("Give one of a QUERY, --vectors and --weights.")
    if flags["row"] and not vectors:
        raise click.UsageError("--row needs --vectors.")
    if components is not None and not weights and not is_from_config("components"):
        raise click.UsageError("--components is only for --weights. A vector folder records its own.")
    if vectors:
        folder = VectorFolder.open(vectors)
        if not flags["row"] and folder.rows > _MOST_ROWS_UNASKED:
            raise DtkError(f"{folder.location} has {folder.rows:,} rows; choose some with --row")
        return VectorSpace.of_folder(folder, model), *read_rows(folder, flags["row"] or range(folder.rows))
    space = VectorSpace.of(model, components if weights else None)
    if not weights:
        return space, list(queries), space.encode(space.read(queries))
    matrix = read_weights(weights, space.width)
    return space, [f"Row {number}" for number in range(len(matrix))], matrix


def _trees(treebank: Sequence[str], space: VectorSpace | None) -> list[Tree] | None:
    return read_trees(treebank, raw_labels=bool(space and space.raw_labels)) if treebank else None


def _say_json(value: dict[str, Any]) -> None:
    # Through a second reading, so that NaN in a kept column becomes null: JSON has no such number.
    click.echo(json.dumps(json.loads(json.dumps(value, default=str), parse_constant=lambda _: None)))
