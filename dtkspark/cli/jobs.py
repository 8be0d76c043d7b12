"""``encode``, ``fit`` and ``apply``."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import fields, replace
from typing import Any

import click

from dtkspark.cli import flags as shared
from dtkspark.cli.config import is_from_config
from dtkspark.cli.session import chosen_model, input_paths, job_session, pooling, running, splitting
from dtkspark.cli.summaries import print_fit, print_summary
from dtkspark.cli.treebank_folder import to_fit
from dtkspark.drp import fit_job
from dtkspark.drp.recipes import RECIPES
from dtkspark.drp.settings import Settings
from dtkspark.drp.steps import DocumentVectors, SentenceVectors
from dtkspark.drp.stored_treebank import StoredPair
from dtkspark.encoders.base import Encoder, Kernel, KernelWithTokens
from dtkspark.encoders.custom.scheme import CustomEncoder
from dtkspark.encoders.kernels.sentence import SentenceEncoder
from dtkspark.encoders.registry import DRP_TARGETS, ENCODERS, configure, load_encoder_class
from dtkspark.errors import DtkError
from dtkspark.messages.progress import note


class _EncoderName(click.ParamType):
    name = "name"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return value if ".py:" in value else click.Choice(list(ENCODERS)).convert(value, param, ctx)


@click.command()
@input_paths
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
@running
def encode(inputs: Sequence[str], encoder: str, **flags: Any) -> None:
    """Encode trees or sentences as a Parquet matrix."""
    with job_session(flags) as session:
        kind = ENCODERS.get(encoder) or load_encoder_class(encoder)
        own = {field.name for field in fields(kind)}
        flags = {name: value for name, value in flags.items() if name in own or not is_from_config(name)}
        step = _step_of(configure(kind, encoder, flags))
        print_summary("Wrote", session.run(step, session.find(inputs, step)))


def _step_of(encoder: Encoder[Any]) -> Kernel[Any]:
    from dtkspark.spark.custom import CustomKernel

    if isinstance(encoder, CustomEncoder):
        return CustomKernel(encoder)
    return KernelWithTokens(encoder) if isinstance(encoder, SentenceEncoder) else Kernel(encoder)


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
@running
def fit(
    inputs: Sequence[str], dev: Sequence[str], sentences: str | None, trees: str | None, **flags: Any
) -> None:
    """Learn to predict a treebank's vectors from its sentences.

    From the folder of a Universal Dependencies treebank, it takes the train and dev files.
    """
    if bool(inputs) == bool(sentences) or bool(sentences) != bool(trees):
        raise click.UsageError("Give either a TREEBANK, or both --sentences and --trees.")
    with job_session(flags) as session:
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
        dev_input = session.find_trees(dev) if dev else None
        source, launch = pair or session.find_trees(inputs), session.launcher.launch
        print_fit(
            *fit_job.fit(Settings(**given), source, dev_input, session.output, launch, session.partitions)
        )


@click.command()
@input_paths
@shared.model
@shared.writing
@shared.components
@shared.tree_space
@shared.device
@pooling
@splitting
@shared.reading
@running
def apply(inputs: Sequence[str], model: str | None, components: int | None, **flags: Any) -> None:
    """Turn raw or tagged sentences into vectors.

    With --pool or --group-by, a row is the mean of a document's unit sentence vectors.
    The shipped model serves any --dim, --decay and so on. A model that you fitted has its own.
    """
    pool, group_by = flags.pop("pool"), flags.pop("group_by")
    with job_session(flags) as session:
        session, grouping = session.grouped(pool, group_by)
        if grouping and session.output.writer == "spark":
            raise DtkError("--writer spark cannot merge groups; leave it out, or use --pool document")
        whole, stored = chosen_model(model, flags, inputs)
        step = (
            DocumentVectors(whole, stored, grouping=grouping)
            if pool or grouping
            else SentenceVectors(whole, stored)
        )
        source = session.find(inputs, step)
        if components is not None:
            session.output.check_is_free()  # first, since the components may have to be derived
            step = replace(step, model=whole.reduced(components))
        print_summary("Wrote", session.run(step, source))
