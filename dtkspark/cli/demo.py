"""``demo``: the main job from end to end, on a bundled story."""

from __future__ import annotations

import shlex
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import click

from dtkspark.analysis.neighbors import neighbors
from dtkspark.cli import flags as shared
from dtkspark.drp.estimator import DRP
from dtkspark.io.location import locate

DATA = Path(__file__).resolve().parents[1] / "data"
_QUERIES = (
    "Will the train ever reach the coast?",
    "I hope you will find my keys in the kitchen.",
    "Rex was the dog.",
)


@click.command()
@click.option("--out", metavar="DIR", help="Keep the vectors, the small model and its scores here.")
@shared.overwrite
@click.pass_context
def demo(context: click.Context, out: str | None, overwrite: bool) -> None:
    """Turn a story into vectors with the English model, and fit a small model too."""
    train, dev, test = (str(DATA / f"{split}.trees") for split in ("train", "dev", "test"))
    with ExitStack() as stack:
        folder = locate(out or stack.enter_context(tempfile.TemporaryDirectory(prefix="dtkspark-demo-")))
        model, vectors, metrics = (str(folder / name) for name in ("model", "vectors", "evaluation"))
        again = ["--overwrite"] * overwrite
        english = DRP.pretrained()
        click.secho(f"\n>>> DRP.pretrained().parse([{_QUERIES[0]!r}])", bold=True)
        click.echo(english.parse(_QUERIES[:1])[0])
        queries = english.transform(_QUERIES)
        _run(context, ["apply", str(DATA / "story.txt"), "--split-sentences", "--out", vectors, *again])
        click.secho("\nThe sentence of the story that is nearest to each in syntax", bold=True)
        for query, nearest in zip(_QUERIES, neighbors(vectors, queries, top=1).to_pylist(), strict=True):
            click.echo(f"{query}\n  {nearest['cosine']:.2f}  {nearest['text']}")
        click.secho("\nWith a treebank, you can fit a model of your own", bold=True)
        click.echo("These 400 trees are model-labelled: their figures show that things work, not how well.")
        _run(context, ["fit", train, "--dev", dev, "--out", model, *again])
        _run(context, ["evaluate", test, "--model", model, "--out", metrics, *again])
    if not out:
        click.echo("\nThat output was temporary. To keep it, pass --out DIR.")


def _run(context: click.Context, arguments: list[str]) -> None:
    click.secho(f"\n$ dtkspark {shlex.join(arguments)}", bold=True)
    group: Any = context.find_root().command
    group.main(arguments, prog_name="dtkspark", standalone_mode=False)
