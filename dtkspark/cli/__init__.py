"""The ``dtkspark`` command. Each subcommand takes flags in, makes one call, and prints a summary."""

from __future__ import annotations

import os
import sys
import warnings
from collections.abc import Sequence
from typing import Any, NoReturn

import click

from dtkspark._version import __version__
from dtkspark.cli.analysis import cluster, explain, neighbors
from dtkspark.cli.compare import compare
from dtkspark.cli.demo import demo
from dtkspark.cli.evaluate import evaluate
from dtkspark.cli.fragments import count
from dtkspark.cli.jobs import apply, encode, fit
from dtkspark.cli.pack import pack
from dtkspark.cli.preview import preview
from dtkspark.cli.reproduce import reproduce
from dtkspark.cli.search import search
from dtkspark.cli.templates import templates
from dtkspark.cli.trees import measure, parse
from dtkspark.cli.word_vectors import word_vectors
from dtkspark.errors import DtkError, DtkWarning, as_flag, printable, spelling_settings


@click.group(
    commands=[
        demo,
        preview,
        encode,
        fit,
        apply,
        parse,
        measure,
        count,
        compare,
        templates,
        search,
        evaluate,
        reproduce,
        cluster,
        neighbors,
        explain,
        word_vectors,
        pack,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="dtkspark")
def dtkspark() -> None:
    """Syntax as feature vectors, at corpus scale. Start with `dtkspark demo`."""


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    """Run a command and exit: with 0 on success, 1 on failure and 2 on wrong usage."""
    with warnings.catch_warnings():
        warnings.simplefilter("always", DtkWarning)
        warnings.showwarning = _show_warning
        try:
            with spelling_settings(as_flag):
                dtkspark.main(arguments, prog_name="dtkspark")
        except MemoryError:
            _fail("out of memory; lower --dim, or use a machine with more")
        except (DtkError, OSError) as error:
            if os.environ.get("DTKSPARK_DEBUG"):
                raise
            _fail(str(error))


def job(command: str) -> NoReturn:
    """The whole of a spark-submit job."""
    main([command, *sys.argv[1:]])


def _fail(message: str) -> NoReturn:
    click.echo(f"Error: {printable(message)}", err=True)
    sys.exit(1)


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    click.echo(f"Warning: {printable(message)}", err=True)
