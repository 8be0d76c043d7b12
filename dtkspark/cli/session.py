"""What the commands that run a job share: their common flags, and what those become."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import click

from dtkspark.algebra.devices import using_device
from dtkspark.cli import flags as shared
from dtkspark.cli.config import is_from_config
from dtkspark.drp.model import Model
from dtkspark.drp.saving import StoredModel, open_model, parser_of
from dtkspark.errors import DtkError, as_flag
from dtkspark.io.location import locate
from dtkspark.io.readers.options import ReadOptions
from dtkspark.messages.progress import note, showing_progress
from dtkspark.pipeline.groups import Grouping
from dtkspark.pipeline.job import Job, Output, Summary
from dtkspark.pipeline.one_file import OneFile, Writer
from dtkspark.pipeline.reading import Input, reading_of
from dtkspark.pipeline.steps import PerDocument, Step
from dtkspark.syntax.function_words import FUNCTION

if TYPE_CHECKING:
    from dtkspark.spark.launcher import Launcher

_FILE_ENDING = re.compile(
    r"(?i)\.(csv|tsv|xlsx?|ods|html?|jsonl?|txt|npy|npz|mrg|ptb|trees?|conll[ux]?)(\.(gz|bz2|xz|zst))?\Z"
)

input_paths = click.argument("inputs", nargs=-1, required=True, metavar="INPUT...")
splitting = shared.switch(
    "split-sentences",
    "Text is documents, or each line or row is one sentence.  "
    "[default: documents if rows are pooled, or most hold several sentences]",
)
pooling = shared.together(
    click.option(
        "--pool",
        type=click.Choice(["document", "file"]),
        help="One row for each document (a table's row, a paragraph of plain text, a tree), or file.",
    ),
    click.option("--group-by", metavar="COLUMN", help="One row for each value of this column."),
)
running = shared.together(
    click.option("--no-spark", is_flag=True, help="Run in this process, on one core. It needs no Java."),
    shared.spark,
)
model_job = shared.together(
    shared.overwrite, shared.resume, shared.model, shared.device, splitting, shared.reading, running
)
"""The flags of a command whose step has a model, but for its inputs and --out."""


@dataclass(frozen=True)
class Session:
    options: ReadOptions
    skips_errors: bool
    partitions: int | None
    output: Output
    launcher: Launcher
    split_sentences: bool | None = False
    """None unless the user has settled it."""
    file: OneFile | None = None
    """What --out names, if it is no folder. ``output`` is then the folder in which the job works."""
    keeping_flags: tuple[str, ...] = ()
    """The flags that have added to --keep."""

    def find(self, paths: Sequence[str], step: Step[Any]) -> Input:
        """The input as this step reads it."""
        splits = self.split_sentences
        if splits is None and isinstance(step, PerDocument):
            splits = True
        options = replace(step.read_options(self.options), documents=bool(splits), keeps_empty=True)
        source = self._found(paths, options)
        if splits is None and source.holds_documents(step.split):
            note("The text is documents, so it is split into sentences; see --no-split-sentences")
            source = replace(source, options=replace(options, documents=True))
        reading = reading_of(options, step.labels)
        if reading and any(each.kind == "text" for each in source.listing.sources):
            texts = (value for value in source.sample() if isinstance(value, str))
            reading.warn_of_doubts(texts, as_flag)
        return source

    def find_trees(self, paths: Sequence[str]) -> Input:
        """A treebank. CoNLL that has heads is read as trees unless --read-as says otherwise."""
        return self._found(paths, replace(self.options, prefers_trees=True))

    def run(self, step: Step[Any], source: Input) -> Summary:
        if self.file:
            self.file.check(source)
        return Job(source, step, self.output).run(self.launcher.launch)

    def delivered(self, summary: Summary) -> Summary:
        """Turn a finished job's folder into the file that --out names, if it names one."""
        return self.file.made_from(summary) if self.file else summary

    def keeping(self, flag: str, column: str | None) -> tuple[Session, tuple[int, ...]]:
        """This session with the column that a flag names among the kept ones, and its place there, if any."""
        if column is None:
            return self, ()
        keep, names = self.options.keep, [each.lower() for each in self.options.keep]
        flags = self.keeping_flags or (("--keep",) if keep else ())
        if column.lower() not in names:
            keep, names = (*keep, column), [*names, column.lower()]
        session = replace(self, options=replace(self.options, keep=keep), keeping_flags=(*flags, flag))
        return session, (names.index(column.lower()),)

    def grouped(self, pool: str | None, group_by: str | None) -> tuple[Session, Grouping | None]:
        """What --pool and --group-by mean."""
        if pool and group_by:
            raise click.UsageError("Give --pool or --group-by, not both.")
        session, places = self.keeping("--group-by", group_by)
        return session, Grouping(pool == "file", places) if pool == "file" or places else None

    def _found(self, paths: Sequence[str], options: ReadOptions) -> Input:
        try:
            found = Input.find(paths, options, self.skips_errors, self.partitions, self.launcher.spread)
        except DtkError as error:
            error.reason = error.reason.replace("--keep", " or ".join(self.keeping_flags) or "--keep")
            raise
        found.check_outside(self.output.path)
        return found


@contextmanager
def job_session(flags: shared.Flags, writers: Mapping[str, Writer] | None = None) -> Iterator[Session]:
    """Takes the common flags out of ``flags``, and leaves the command's own.

    ``writers`` has the kinds of file that --out may name in place of a folder, by their endings.
    """
    if file := _named_file(flags["out"], flags["overwrite"], writers or {}):
        flags["out"] = file.folder
    output, partitions = _take_output(flags), flags["partitions"]
    split_sentences = flags.pop("split_sentences", False)
    if flags.pop("function_words", False):
        if flags["lexical"] is not None and not is_from_config("lexical"):
            raise click.UsageError("Give --function-words or --lexical, not both.")
        flags["lexical"] = FUNCTION
        click.get_current_context().set_parameter_source("lexical", click.core.ParameterSource.COMMANDLINE)
    with launching(flags, output) as launcher, using_device(flags.pop("device", "cpu")):
        yield Session(*shared.take_read_options(flags), partitions, output, launcher, split_sentences, file)


@contextmanager
def launching(flags: shared.Flags, output: Output) -> Iterator[Launcher]:
    """Takes the flags of ``running`` out of ``flags``."""
    # Imported late, so that a SPARK_HOME that is of no use does not stop --help or preview.
    from dtkspark.spark.cluster_mode import ready_for_cluster_mode
    from dtkspark.spark.launcher import Launcher
    from dtkspark.spark.startup.options import SparkOptions

    spark = SparkOptions(flags.pop("master"), flags.pop("conf"), flags.pop("verbose"))
    no_spark, partitions = flags.pop("no_spark"), flags.pop("partitions")
    if no_spark and (spark.master or output.writer == "spark"):
        raise click.UsageError(f"Give --no-spark or {'--master' if spark.master else '--writer'}, not both.")
    uses_spark = False if no_spark else True if partitions or output.writer == "spark" else None
    with (
        showing_progress(not flags.pop("quiet")),
        ready_for_cluster_mode(spark, output.path),
        Launcher(spark, uses_spark) as launcher,
    ):
        yield launcher


def chosen_model(
    model: str | None, settings: shared.Flags, inputs: Sequence[str] = ()
) -> tuple[Model, StoredModel]:
    """A config file's encoder settings are those of ``fit``, so they do not bind a model that is named."""
    given = {
        name: value
        for name, value in settings.items()
        if value is not None and not (model and is_from_config(name))
    }
    return open_model(model or parser_of(inputs), **given)


def _named_file(out: str, overwrite: bool, writers: Mapping[str, Writer]) -> OneFile | None:
    """A name that ends as a file's does is a file, unless there is a folder of that name."""
    if not (ending := _FILE_ENDING.search(out)) or locate(out).is_folder():
        return None
    if (name := ending[0][1:].lower()) not in writers:
        files = "".join(f", or FILE.{each}" for each in writers)
        raise click.UsageError(f"This command cannot write a {ending[0]} file. Give --out a folder{files}.")
    return OneFile(out, writers[name], overwrite)


def _take_output(flags: shared.Flags) -> Output:
    given = (
        flags.pop("out"),
        flags.pop("overwrite"),
        flags.pop("resume", False),
        flags.pop("is_temporary", False),
    )
    if flags.pop("writer", Output.writer) == Output.writer:
        return Output(*given)
    from dtkspark.spark.spark_writer import SparkOutput  # which imports pyspark

    return SparkOutput(*given)
