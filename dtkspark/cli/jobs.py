"""``encode``, ``fit`` and ``apply``."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import fields
from typing import Any

import click

from dtkspark.cli import flags as shared
from dtkspark.cli.config import is_from_config
from dtkspark.cli.pooling import find_documents, grouped, pooling, take_pooling
from dtkspark.cli.spark_job import chosen_model, spark_job
from dtkspark.cli.summaries import print_fit, print_summary
from dtkspark.drp.recipes import RECIPES
from dtkspark.drp.settings import Settings
from dtkspark.encoders.base import Kernel
from dtkspark.encoders.registry import DRP_TARGETS, ENCODERS, configure, load_encoder_class
from dtkspark.errors import DtkError
from dtkspark.io.readers.treebank_folder import to_fit
from dtkspark.messages.progress import note


class _EncoderName(click.ParamType):
    name = "name"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return value if ".py:" in value else click.Choice(list(ENCODERS)).convert(value, param, ctx)


@click.command()
@click.argument("inputs", nargs=-1, required=True, metavar="INPUT...")
@shared.writing
@click.option(
    "--encoder",
    type=_EncoderName(),
    default="tree",
    show_default=True,
    help=f"{', '.join(ENCODERS)}, or FILE.py:CLASS for a kernel of your own.",
)
@shared.encoding
@shared.smoothed_trees
@shared.strings
@shared.device
@shared.reading
@shared.spark
def encode(inputs: Sequence[str], encoder: str, **flags: Any) -> None:
    """Encode trees or sentences as a Parquet matrix."""
    from dtkspark.spark.jobs.encode import encode as run

    with spark_job(flags) as job:
        kind = ENCODERS.get(encoder) or load_encoder_class(encoder)
        own = {field.name for field in fields(kind)}
        flags = {name: value for name, value in flags.items() if name in own or not is_from_config(name)}
        configured = configure(kind, encoder, flags)
        source = job.for_trees("sentence" not in Kernel(configured).reads).find(inputs)
        print_summary("Wrote", run(configured, source, job.output, job.spark))


@click.command()
@click.argument("inputs", nargs=-1, metavar="TREEBANK...")
@shared.out
@shared.overwrite
@shared.resume
@click.option("--dev", multiple=True, metavar="PATH", help="Trees to tune on.  [default: a held-out share]")
@click.option(
    "--sentences", metavar="DIR", help="S from `encode --encoder sentence`, in place of a treebank."
)
@click.option("--trees", metavar="DIR", help="T from `encode`, with --sentences.")
@click.option("--recipe", metavar=f"[{'|'.join(RECIPES)}]", default="linear", show_default=True)
@click.option("--rank", type=int, help="k.  [default: chosen on dev for paper, full for linear]")
@click.option("--ridge", type=float, help="[default: chosen on dev for linear, 0 for paper]")
@click.option("--input-dim", type=int, help="The length of paper's sentence vectors.  [default: --dim]")
@click.option("--max-minutes", type=float, help="neural: the budget for training.  [default: 25]")
@click.option("--max-epochs", type=int, help="neural: stop after this many passes.  [default: no limit]")
@click.option("--encoder", type=click.Choice(DRP_TARGETS), help="The kernel to predict.  [default: tree]")
@shared.encoding
@shared.device
@shared.reading
@shared.spark
def fit(
    inputs: Sequence[str], dev: Sequence[str], sentences: str | None, trees: str | None, **flags: Any
) -> None:
    """Learn to predict a treebank's vectors from its sentences.

    From the folder of a Universal Dependencies treebank, it takes the train and dev files.
    """
    from dtkspark.spark.jobs.encode import warn_if_input_is_noisy
    from dtkspark.spark.jobs.fit import fit as run
    from dtkspark.spark.treebanks.from_vectors import StoredPair

    if bool(inputs) == bool(sentences) or bool(sentences) != bool(trees):
        raise click.UsageError("Give either a TREEBANK, or both --sentences and --trees.")
    with spark_job(flags) as job:
        given = {name: value for name, value in flags.items() if value is not None}
        pair = StoredPair.open(sentences, trees) if sentences and trees else None
        for name, value in (pair.settings(given["recipe"]) if pair else {}).items():
            if given.get(name, value) != value and is_from_config(name):
                note(f"Using {name}={value} from the folders, not {given[name]} from --config")
                given[name] = value
            if given.setdefault(name, value) != value:
                raise DtkError(
                    f"the folders were encoded with {name}={value}, not {given[name]}; leave that flag out"
                )
        inputs, dev = to_fit(inputs, dev)
        settings, dev_input = Settings(**given), job.for_trees().find(dev) if dev else None
        source = pair or job.for_trees().find(inputs)
        if not isinstance(source, StoredPair):
            warn_if_input_is_noisy(settings.kernel(), source)
        print_fit(*run(settings, source, dev_input, job.output, job.spark, job.partitions))


@click.command()
@click.argument("inputs", nargs=-1, required=True, metavar="INPUT...")
@shared.model
@shared.writing
@shared.components
@shared.tree_space
@shared.device
@pooling
@shared.reading
@shared.spark
def apply(inputs: Sequence[str], model: str | None, components: int | None, **flags: Any) -> None:
    """Turn raw or tagged sentences into vectors.

    With --pool or --group-by, a row is the mean of a document's unit sentence vectors.
    The shipped model serves any --dim, --decay and so on. A model that you fitted has its own.
    """
    from dtkspark.spark.jobs.apply import apply as run

    pool, group_by = take_pooling(flags)
    with spark_job(flags) as job:
        chosen = chosen_model(model, flags)
        job = job.for_model(chosen[0])
        source, places = (
            find_documents(job, inputs, group_by=group_by) if pool or group_by else (job.find(inputs), {})
        )
        groups = grouped(pool, places) if pool or group_by else None
        print_summary("Wrote", run(*chosen, components, source, job.output, job.spark, groups))
