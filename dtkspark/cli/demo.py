"""``demo``: the main job from end to end, on the bundled treebank."""

from __future__ import annotations

import shlex
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import click
import numpy as np

from dtkspark.algebra.run import Scaled
from dtkspark.cli import flags as shared
from dtkspark.drp.estimator import DRP
from dtkspark.io.folders.vector_folder import read_vectors
from dtkspark.io.location import locate

DATA = Path(__file__).resolve().parents[1] / "data"
_QUERIES = (
    "The old bridge was rebuilt by the council.",
    "Where did you put the blue folder?",
    "There are three lamps in the hall.",
)
_NEIGHBOURS = 3


@click.command()
@click.option("--out", metavar="DIR", help="Keep the model, vectors and metrics here.")
@shared.overwrite
@click.pass_context
def demo(context: click.Context, out: str | None, overwrite: bool) -> None:
    """Fit, apply and evaluate on a small bundled treebank."""
    from dtkspark.spark.session import SparkOptions, spark_session

    click.echo("The demo's 400 trees are model-labelled: its figures show that things work, not how well.")
    train, dev, test = (str(DATA / f"{split}.trees") for split in ("train", "dev", "test"))
    with ExitStack() as stack:
        folder = locate(out or stack.enter_context(tempfile.TemporaryDirectory(prefix="dtkspark-demo-")))
        model, vectors, metrics = (str(folder / name) for name in ("model", "vectors", "evaluation"))
        click.echo("Starting Spark. The first run also compiles the kernels, which takes about a minute.")
        stack.enter_context(spark_session(SparkOptions()))
        for arguments in (
            ["fit", train, "--dev", dev, "--out", model],
            ["apply", train, dev, test, "--model", model, "--out", vectors],
            ["evaluate", test, "--model", model, "--out", metrics],
        ):
            _run(context, arguments + ["--overwrite"] * overwrite)
        _show_neighbours(model, vectors)
    if not out:
        click.echo("\nThat output was temporary. To keep it, pass --out DIR.")


def _run(context: click.Context, arguments: list[str]) -> None:
    click.secho(f"\n$ dtkspark {shlex.join(arguments)}", bold=True)
    group: Any = context.find_root().command
    group.main(arguments, prog_name="dtkspark", standalone_mode=False)


def _show_neighbours(model: str, vectors: str) -> None:
    table, matrix = read_vectors(vectors)
    corpus, _ = Scaled.of(matrix).directions()
    queries, _ = Scaled.of(DRP.load(model).transform(_QUERIES)).directions()
    click.secho("\nNearest neighbours by syntax, for sentences that were never parsed", bold=True)
    for query, similarities in zip(_QUERIES, queries @ corpus.T, strict=True):
        click.echo(query)
        for row in np.argsort(-similarities, kind="stable")[:_NEIGHBOURS]:
            click.echo(f"  {similarities[row]:.2f}  {table['text'][row]}")
