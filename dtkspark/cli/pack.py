"""``pack``: the environment for a cluster's executors."""

from __future__ import annotations

from collections.abc import Sequence

import click

from dtkspark.cli import flags as shared
from dtkspark.cli.summaries import say
from dtkspark.io.location import locate
from dtkspark.messages.progress import showing_progress


@click.command()
@click.option("--out", required=True, metavar="FILE", help="The .tar.gz to write: a path or a URI.")
@shared.overwrite
@click.option(
    "--with", "also", multiple=True, metavar="PACKAGE", help="Add an installed package, such as torch."
)
@click.option(
    "--no-compile", is_flag=True, help="Ship only what is compiled already. Workers compile the rest."
)
def pack(out: str, overwrite: bool, also: Sequence[str], no_compile: bool) -> None:
    """Pack this Python and dtkspark for spark-submit --archives."""
    from dtkspark.spark.packing.archive import pack as run

    target = locate(out)
    with showing_progress():
        run(target, also, not no_compile, overwrite)
    say(f"Wrote {target.info().size / 10**6:,.0f} MB to {target}")
    say(f"Submit with --archives {target}#env --conf spark.pyspark.python=./env/bin/python")
