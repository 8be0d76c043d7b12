"""What the commands on Spark share. It is imported late, so ``--help`` and ``preview`` need no pyspark."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import click

from dtkspark.algebra.devices import using_device
from dtkspark.cli import flags as shared
from dtkspark.cli.config import is_from_config
from dtkspark.drp.model import Model
from dtkspark.drp.saving import StoredModel, open_model
from dtkspark.io.readers.options import ReadOptions
from dtkspark.io.readers.sources import Spread
from dtkspark.messages.progress import showing_progress
from dtkspark.pipeline.job import Output
from dtkspark.pipeline.reading import Input
from dtkspark.syntax.function_words import FUNCTION

if TYPE_CHECKING:
    from dtkspark.spark.startup.options import SparkOptions


@dataclass(frozen=True)
class Job:
    options: ReadOptions
    skips_errors: bool
    partitions: int | None
    output: Output
    spark: SparkOptions
    spread: Spread | None = None

    def for_trees(self, prefers_trees: bool = True) -> Job:
        """The same job, but CoNLL that has heads is read as trees unless --read-as says otherwise."""
        return replace(self, options=replace(self.options, prefers_trees=prefers_trees))

    def for_model(self, model: Model) -> Job:
        """A model that was fitted on dependency trees gets CoNLL's column of the tags that it knows."""
        tags = tuple(model.tags) if model.training.get("dependencies") else ()
        return replace(self, options=replace(self.options, known_tags=tags))

    def find(self, paths: Sequence[str]) -> Input:
        found = Input.find(paths, self.options, self.skips_errors, self.partitions, self.spread)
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
def spark_job(flags: shared.Flags, no_spark: bool = False) -> Iterator[Job]:
    """Takes the common flags out of ``flags``, and leaves the command's own."""
    from dtkspark.spark.cluster_mode import ready_for_cluster_mode
    from dtkspark.spark.engine import spark_on_demand
    from dtkspark.spark.startup.options import SparkOptions

    output = Output(
        flags.pop("out"), flags.pop("overwrite"), flags.pop("resume", False), flags.pop("writer", "arrow")
    )
    if flags.pop("function_words", False):
        if flags["lexical"] is not None and not is_from_config("lexical"):
            raise click.UsageError("Give --function-words or --lexical, not both.")
        flags["lexical"] = FUNCTION
        click.get_current_context().set_parameter_source("lexical", click.core.ParameterSource.COMMANDLINE)
    spark = SparkOptions(flags.pop("master"), flags.pop("conf"), flags.pop("verbose"))
    with (
        showing_progress(not flags.pop("quiet")),
        ready_for_cluster_mode(spark, output.path),
        using_device(flags.pop("device", "cpu")),
        nullcontext() if no_spark else spark_on_demand(spark) as spread,
    ):
        yield Job(*shared.take_read_options(flags), flags.pop("partitions"), output, spark, spread)
