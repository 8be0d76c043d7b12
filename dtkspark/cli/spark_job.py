"""What the commands on Spark share. It is imported late, so ``--help`` and ``preview`` need no pyspark."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

import click

from dtkspark.algebra.devices import using_device
from dtkspark.cli import flags as shared
from dtkspark.cli.config import is_from_config
from dtkspark.drp.model import Model
from dtkspark.drp.saving import StoredModel, open_model
from dtkspark.io.readers.options import ReadOptions
from dtkspark.messages.progress import showing_progress
from dtkspark.pipeline.job import Output
from dtkspark.pipeline.reading import Input
from dtkspark.syntax.function_words import FUNCTION

if TYPE_CHECKING:
    from dtkspark.spark.session import SparkOptions


@dataclass(frozen=True)
class Job:
    options: ReadOptions
    skips_errors: bool
    partitions: int | None
    output: Output
    spark: SparkOptions

    def find(self, paths: Sequence[str]) -> Input:
        found = Input.find(paths, self.options, self.skips_errors, self.partitions)
        found.check_outside(self.output.path)
        return found


def chosen_model(model: str | None, settings: shared.Flags) -> tuple[Model, StoredModel]:
    """A config file's encoder settings are those of ``fit``, so they do not bind a model that is named."""
    given = {
        name: value
        for name, value in settings.items()
        if value is not None and not (model and is_from_config(name))
    }
    return open_model(model, **given)


@contextmanager
def spark_job(flags: shared.Flags) -> Iterator[Job]:
    """Takes the common flags out of ``flags``, and leaves the command's own."""
    from dtkspark.spark.session import SparkOptions

    output = Output(
        flags.pop("out"), flags.pop("overwrite"), flags.pop("resume", False), flags.pop("writer", "arrow")
    )
    if flags.pop("function_words", False):
        if flags["lexical"] is not None and not is_from_config("lexical"):
            raise click.UsageError("Give --function-words or --lexical, not both.")
        flags["lexical"] = FUNCTION
        click.get_current_context().set_parameter_source("lexical", click.core.ParameterSource.COMMANDLINE)
    spark = SparkOptions(flags.pop("master"), flags.pop("conf"), flags.pop("verbose"))
    with showing_progress(not flags.pop("quiet")), using_device(flags.pop("device", "cpu")):
        yield Job(*shared.take_read_options(flags), flags.pop("partitions"), output, spark)
