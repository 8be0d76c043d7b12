"""``count``, ``search`` and ``compare``."""

from __future__ import annotations

import re
import tempfile
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import PurePosixPath
from typing import Any

import click
import pyarrow.parquet as pq

from dtkspark.cli import flags as shared
from dtkspark.cli.pooling import find_documents, grouped, pooling, take_pooling
from dtkspark.cli.spark_job import Job, spark_job
from dtkspark.cli.summaries import print_summary
from dtkspark.drp.model import Model
from dtkspark.drp.saving import StoredModel, open_model
from dtkspark.errors import DtkError
from dtkspark.features.comparison.findings import LEVEL, check_sizes
from dtkspark.features.comparison.job import CompareJob
from dtkspark.features.count_job import CountJob, names_digest
from dtkspark.features.counts import FragmentCounter
from dtkspark.features.families import CONSTRUCTIONS
from dtkspark.features.patterns import Pattern
from dtkspark.features.search_job import SearchJob, best_matches
from dtkspark.features.searching import MIN_PROBABILITY, Searcher
from dtkspark.features.vocabulary import DEFAULT_FEATURES, MAX_FEATURES, Limits
from dtkspark.io.digests import digest
from dtkspark.io.folders import vector_folder as folders
from dtkspark.io.folders.count_folder import read_vocabulary
from dtkspark.io.location import locate
from dtkspark.io.readers.sources import find_sources
from dtkspark.messages.plurals import counted
from dtkspark.messages.progress import note
from dtkspark.pipeline.job import Summary, VectorJob
from dtkspark.pipeline.reading import Input
from dtkspark.pipeline.steps import Step

_SHOWN = 10
_FILES_AS_DOCUMENTS = 5
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_inputs = click.argument("inputs", nargs=-1, required=True, metavar="INPUT...")
_running = shared.together(
    shared.overwrite,
    shared.resume,
    shared.model,
    shared.device,
    shared.reading,
    click.option("--no-spark", is_flag=True, help="Run in this process, on one core. It needs no Java."),
    shared.spark,
)


@click.command()
@_inputs
@shared.out
@pooling
@click.option("--min-df", type=click.IntRange(1), metavar="N", help="Leave out fragments in fewer rows.")
@click.option(
    "--max-features",
    type=click.IntRange(1, MAX_FEATURES),
    metavar="N",
    help=f"Keep the N commonest fragments.  [default: {DEFAULT_FEATURES}]",
)
@click.option("--vocabulary", metavar="DIR", help="Use the columns of a folder that count wrote earlier.")
@shared.keep
@_running
def count(
    inputs: Sequence[str], model: str | None, vocabulary: str | None, no_spark: bool, **flags: Any
) -> None:
    """Count each document's tree fragments, by name."""
    pool, group_by = take_pooling(flags, is_pooled=True)
    given = {name: value for name in ("min_df", "max_features") if (value := flags.pop(name))}
    if vocabulary and given:
        raise click.UsageError("--vocabulary fixes the columns, so leave out --min-df and --max-features.")
    with spark_job(flags, no_spark) as job:
        opened = open_model(model)
        source, places = find_documents(job.for_trees().for_model(opened[0]), inputs, group_by=group_by)
        names, limits = read_vocabulary(vocabulary) if vocabulary else None, Limits(**given)
        settings = asdict(limits) if names is None else {"vocabulary": names_digest(names)}
        settings |= {"pool": pool, "group_by": group_by}
        own = grouped(pool, places) | {"limits": limits, "vocabulary": names}
        summary = _run(CountJob, FragmentCounter, opened, source, job, no_spark, settings, **own)
        print_summary("Wrote", summary)
        width = folders.read_manifest(locate(summary.out))["width"]
        click.echo(
            f"The columns are {counted(width, 'fragment')}, named in {summary.out}/{folders.VOCABULARY}"
        )


@click.command()
@_inputs
@click.option("--fragment", required=True, metavar="F", help='Such as "(VP VBN PP)" or "(PP (IN by) ...)".')
@click.option(
    "--out", metavar="DIR", help="Search on Spark, and write all matches here.  [default: print them]"
)
@click.option(
    "--min-probability",
    type=click.FloatRange(0, 1),
    default=MIN_PROBABILITY,
    show_default=True,
    help="Lower it to miss fewer sentences, or raise it to get fewer wrong ones.",
)
@click.option(
    "--limit",
    type=click.IntRange(0),
    metavar="N",
    help=f"Print the N best.  [default: all; {_SHOWN} with --out]",
)
@click.option("--split-sentences", is_flag=True, help="The input is documents: search each sentence.")
@shared.keep
@_running
def search(inputs: Sequence[str], fragment: str, limit: int | None, no_spark: bool, **flags: Any) -> None:
    """Find the sentences that contain a fragment."""
    pattern, least, out = Pattern.read(fragment), flags.pop("min_probability"), flags["out"]
    model = open_model(flags.pop("model"))
    if not out and (flags["master"] or flags["resume"]):
        raise click.UsageError("A search on Spark, or one that is resumed, needs --out.")
    with ExitStack() as stack:
        flags["out"] = out or stack.enter_context(tempfile.TemporaryDirectory(prefix="dtkspark-search-"))
        job = stack.enter_context(spark_job(flags, no_spark or not out))
        source, _ = find_documents(job.for_trees().for_model(model[0]), inputs)
        if _needs_model(source):
            Searcher(pattern, model[0]).check_labels()
        settings = {"fragment": fragment, "min_probability": least}
        summary = _run(
            SearchJob,
            lambda each: Searcher(pattern, each, least),
            model,
            source,
            job,
            no_spark or not out,
            settings,
        )
        folder = folders.VectorFolder.open(summary.out, folders.MATCHES_FORMAT)
        for row in best_matches(folder, _SHOWN * bool(out) if limit is None else limit):
            where = f"{PurePosixPath(row['source']).name}: " * (len(source.listing.sources) > 1)
            click.echo(_CONTROLS.sub(" ", f"{row['probability']:.2f}  {where}{row['marked']}"))
        searched = folder.manifest["counts"]["records"] - summary.rejects
        found = f"Found {summary.rows:,} of {counted(searched, 'sentence')}"
        if out:
            print_summary(f"{found}. Wrote", summary)
        else:
            click.echo(
                found + f", and skipped {counted(summary.rejects, 'bad record')}" * bool(summary.rejects),
                err=True,
            )


@click.command()
@click.argument("inputs", nargs=-1, required=True, metavar="A B | INPUT... --by COLUMN")
@shared.out
@click.option("--by", metavar="COLUMN", help="A column with two values, which divides the input.")
@pooling
@_running
def compare(inputs: Sequence[str], by: str | None, model: str | None, no_spark: bool, **flags: Any) -> None:
    """Show which constructions differ between two corpora.

    Each document is one observation. Unless you choose, it is a row of a table. In other formats it is a
    file, if each corpus has at least five, and otherwise a paragraph or a tree.
    """
    if not by and len(inputs) != 2:
        raise click.UsageError("Give two files or folders, or else the column that divides them with --by.")
    pool, group_by = take_pooling(flags, is_pooled=True)
    with spark_job(flags, no_spark) as job:
        opened = open_model(model)
        source, places = find_documents(
            job.for_trees().for_model(opened[0]), inputs, by=by, group_by=group_by
        )
        sides = (
            []
            if by
            else [{each.name for each in find_sources([path], source.options).sources} for path in inputs]
        )
        if sides and (both := sides[0] & sides[1]):
            raise DtkError(f"{min(both)} is in both corpora; give two that share no file")
        names = _short_names(inputs) if sides else []
        if not pool and not group_by and not any(each.layout.columns for each in source.listing.sources):
            n_files = min(map(len, sides), default=len(source.listing.sources))
            pool = "file" if n_files >= _FILES_AS_DOCUMENTS else "document"
            note(f"Each {'file' if pool == 'file' else 'paragraph or tree'} is a document; see --pool")
        if pool == "file":
            check_sizes(names, list(map(len, sides)), "Give more files, or pass --pool document.")
        own = grouped(pool, places) | {
            "apart": frozenset(sides[0] if sides else ()),
            "names": names,
            "side": places.get("by"),
        }
        settings = {
            "pool": pool,
            "group_by": group_by,
            "by": by,
            "first": digest([sorted(each) for each in sides]),
        }
        summary = _run(
            CompareJob,
            lambda each: FragmentCounter(each, CONSTRUCTIONS, True),
            opened,
            source,
            job,
            no_spark,
            settings,
            **own,
        )
        _print_differences(summary)


def _run(
    kind: type[VectorJob],
    make: Callable[[Model], Step],
    opened: tuple[Model, StoredModel],
    source: Input,
    job: Job,
    is_here: bool,
    settings: dict[str, Any],
    **own: Any,
) -> Summary:
    model, stored = opened
    if _needs_model(source):
        _ = model.parser  # one that cannot parse is refused before Spark starts
        _check_one_kind_of_tree(source, model)
    if is_here and job.spark.master:
        raise click.UsageError("Give --no-spark or --master, not both.")
    settings = {"command": click.get_current_context().command.name} | settings
    name = model.training.get("name", stored.name)
    task = kind(source, job.output, make(model), "", settings, stored.checksum, model_name=name, **own)
    if is_here:
        return task.run_here()
    from dtkspark.spark.engine import run_job

    return run_job(task, job.spark, lambda: make(stored.on_worker(None)), stored.broadcast_megabytes)


def _needs_model(source: Input) -> bool:
    return any(each.kind != "tree" for each in source.listing.sources)


def _check_one_kind_of_tree(source: Input, model: Model) -> None:
    given = [each.name for each in source.listing.sources if each.layout.arc_positions]
    if given and not model.training.get("dependencies"):
        other = next(each.name for each in source.listing.sources if each.kind != "tree")
        raise DtkError(
            f"{given[0]} holds dependency trees, but the model would parse {other} into phrases, which have "
            "other fragments. Name a --model that was fitted on dependency trees, or parse both with "
            "--read-as tagged."
        )


def _short_names(paths: Sequence[str]) -> list[str]:
    names = [PurePosixPath(path).name.partition(".")[0] for path in paths]
    return (
        names if all(names) and len(set(names)) == len(names) and "*" not in "".join(names) else list(paths)
    )


def _print_differences(summary: Summary) -> None:
    folder = locate(summary.out)
    first, second = (each["name"] for each in folders.read_manifest(folder)["corpora"])
    with (folder / folders.COMPARISON).open_input() as stream:
        found = [row for row in pq.ParquetFile(stream).read().to_pylist() if row["q"] < LEVEL]
    if found:
        click.echo(
            _CONTROLS.sub(" ", f"{first[:12]:>12} {second[:12]:>12} {'q':>8}  (rates per 1,000 words)")
        )
    for row in found[:_SHOWN]:
        click.echo(
            f"{row['rate_a']:12.2f} {row['rate_b']:12.2f} {row['q']:8.1g}  "
            + _CONTROLS.sub(" ", row["fragment"])
        )
    print_summary(f"Found {counted(len(found), 'difference')} at q < {LEVEL} in", summary)
    click.echo(f"The page is {summary.out}/{folders.REPORT}, and the table is {folders.COMPARISON} beside it")
