"""``reproduce``: the paper's experiments on any treebank."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import click

from dtkspark.cli import flags as shared
from dtkspark.cli.config import is_from_config
from dtkspark.cli.summaries import say
from dtkspark.messages.progress import showing_progress


@click.command()
@click.argument("train", nargs=-1, required=True, metavar="TREEBANK...")
@click.option(
    "--dev", multiple=True, required=True, metavar="PATH", help="Trees to choose k, j and ridge on."
)
@click.option("--test", multiple=True, required=True, metavar="PATH", help="Trees to score on.")
@click.option("--parsed", metavar="FILE", help="Also score an outside parser's trees for --test.")
@shared.out
@shared.overwrite
@shared.resume
@click.option("--quick", is_flag=True, help="Use d=512 and at most 500, 100 and 100 trees.")
@click.option("--dim", type=int, multiple=True, help="d. Repeat it for more.  [default: 4096 and 8192]")
@click.option("--decay", type=float, multiple=True, help="λ. Repeat it for more.  [default: 0, 0.2 and 0.4]")
@shared.switch("lexical", "Only trees with words, or only without.  [default: both]")
@click.option("--max-ngram", type=int, help="Try each j up to this.  [default: 5]")
@click.option("--seed", type=int, help="Chooses the space.  [default: 0]")
@shared.reading
@click.option("--quiet", is_flag=True, help="Show no progress.")
@shared.config
def reproduce(
    train: Sequence[str],
    dev: Sequence[str],
    test: Sequence[str],
    parsed: str | None,
    out: str,
    overwrite: bool,
    resume: bool,
    quiet: bool,
    **flags: Any,
) -> None:
    """Run the paper's experiments on a treebank. Needs no Java."""
    from dtkspark.research.reproduction.corpus import read_corpus
    from dtkspark.research.reproduction.folder import REPORT, Folder
    from dtkspark.research.reproduction.grid import Grid
    from dtkspark.research.reproduction.report import summary
    from dtkspark.research.reproduction.run import run

    options, skips_errors = shared.take_read_options(flags)
    if flags["quick"] and is_from_config("dim") and not is_from_config("quick"):
        flags["dim"] = ()
    grid = Grid.of(**flags)
    folder = Folder(out, overwrite, resume)
    with showing_progress(not quiet):
        corpus = read_corpus({"train": train, "dev": dev, "test": test}, parsed, options, skips_errors)
        metrics = run(corpus, grid, folder)
    say(summary(metrics))
    say(f"Report: {folder.out / REPORT}")
