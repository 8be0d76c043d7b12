"""``compare``."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any

import click

from dtkspark.cli import flags as shared
from dtkspark.cli.session import job_session, model_job, pooling
from dtkspark.cli.summaries import print_summary, say
from dtkspark.drp.saving import open_model, parser_of
from dtkspark.errors import DtkError
from dtkspark.features.comparison.groups import shown
from dtkspark.features.comparison.listing import LEVEL
from dtkspark.features.comparison.step import Comparer
from dtkspark.features.comparison.survey import Keys, survey
from dtkspark.io.folders import vector_folder as folders
from dtkspark.io.folders.checksums import read_parquet
from dtkspark.io.location import locate
from dtkspark.io.readers.files import list_files
from dtkspark.measures.definitions import SETS
from dtkspark.measures.measuring import Measures
from dtkspark.messages.plurals import counted
from dtkspark.pipeline.job import Summary
from dtkspark.pipeline.reading import Input

_ROWS_SHOWN = 10
_GROUPS_SHOWN = 4


@click.command()
@click.argument("inputs", nargs=-1, required=True, metavar="A B... | INPUT... --by COLUMN")
@shared.out
@click.option("--by", metavar="COLUMN", help="The column that says which group each document is in.")
@click.option(
    "--reference", metavar="VALUE", help="The group that the others are set against.  [default: the last]"
)
@click.option("--pair-by", metavar="COLUMN", help="Pair the documents that have one value here.")
@click.option("--pair-files", is_flag=True, help="Pair the files that have one name.")
@click.option("--set", multiple=True, metavar="NAME,...", help=f"Test these measures too: {', '.join(SETS)}.")
@shared.once("--patterns", metavar="FILE", help="Test these named Tregex patterns too.")
@click.option("--look-up", multiple=True, metavar="FRAGMENT", help="Give this fragment a row of its own.")
@click.option("--fragments/--no-fragments", default=True, help="Test all common fragments.  [default: yes]")
@pooling
@model_job
def compare(
    inputs: Sequence[str], by: str | None, pair_by: str | None, model: str | None, **flags: Any
) -> None:
    """Show which constructions and measures differ between groups of documents.

    Each input is a group, unless --by names a column. Each document is one observation. Unless you choose,
    that is a row of a table, what follows # newdoc in CoNLL-U, or else a file.
    """
    if not by and len(inputs) < 2:
        raise click.UsageError(
            "Give two or more files or folders, or the column that divides them with --by."
        )
    if bool(pair_by) + flags["pair_files"] + bool(flags["group_by"]) > 1:
        raise click.UsageError("Give only one of --pair-by, --pair-files and --group-by.")
    if by and by.lower() in ((pair_by or "").lower(), (flags["group_by"] or "").lower()):
        raise click.UsageError("--by needs a column of its own, with many documents for each value.")
    sets, patterns = ",".join(flags["set"]), flags["patterns"]
    asked = {name: flags[name] for name in ("fragments", "look_up")}
    measures = Measures(sets, patterns) if sets or patterns else None
    with job_session(flags) as session:
        session, of_by = session.keeping("--by", by)
        session, of_pairs = session.keeping("--pair-by", pair_by)
        session, grouping = session.grouped(flags["pool"], flags["group_by"])
        step = Comparer(*open_model(model or parser_of(inputs)), measures=measures, **asked)
        source = session.find(inputs, step)
        files = {} if by else _groups_of_files(inputs, source)
        keys = Keys(next(iter(of_by), None), files, next(iter(of_pairs), None), flags["pair_files"])
        step.check(source)  # before the survey, which may refuse the input for a lesser reason
        group_by = grouping.by_kept if grouping else ()
        reference = flags["reference"] if by else _group_named(flags["reference"], inputs)
        groups, grouping = survey(source, keys, reference, flags["pool"], group_by)
        _print_differences(session.run(replace(step, groups=groups, keys=keys, grouping=grouping), source))


def _groups_of_files(paths: Sequence[str], source: Input) -> dict[str, str]:
    """The group of each file. The files of a tree folder are those that were parsed."""
    groups: dict[str, str] = {}
    for path, name in zip(paths, _short_names(paths), strict=True):
        listed = {file.name for file in list_files([path])[0]}
        own = [each for each in source.listing.sources if each.name in listed]
        files = replace(source.listing, sources=own).file_names()
        if not files:
            raise DtkError(f"no records in {path}; name a file or folder that holds data")
        if both := files & groups.keys():
            raise DtkError(f"{shown(min(both))} is in two groups; give inputs that share no file")
        groups |= dict.fromkeys(sorted(files), name)
    return groups


def _group_named(reference: str | None, paths: Sequence[str]) -> str | None:
    """The reference may be given by its path, as well as by its name."""
    names = dict(zip(map(PurePosixPath, paths), _short_names(paths), strict=True))
    if reference is None or reference in names.values():
        return reference
    return names.get(PurePosixPath(reference), reference)


def _short_names(paths: Sequence[str]) -> list[str]:
    names = [PurePosixPath(path).name.partition(".")[0] for path in paths]
    are_plain = all(names) and len(set(names)) == len(names) and "*" not in "".join(names)
    return names if are_plain else list(paths)


def _print_differences(summary: Summary) -> None:
    folder = locate(summary.out)
    reference = folders.read_manifest(folder)["settings"]["reference"]
    rows = read_parquet(folder / folders.COMPARISON).to_pylist()
    found = [row for row in rows if row["q"] is not None and row["q"] < LEVEL]
    for group in list(dict.fromkeys(row["group"] for row in found))[:_GROUPS_SHOWN]:
        say(f"{shown(group)[:12]:>12} {shown(reference)[:12]:>12} {'q':>8}  (rates, mostly per 1,000 words)")
        for row in [row for row in found if row["group"] == group][:_ROWS_SHOWN]:
            say(f"{row['rate_a']:12.2f} {row['rate_b']:12.2f} {row['q']:8.1g}  {shown(row['fragment'])}")
    if any(row["q"] is not None for row in rows):
        print_summary(f"Found {counted(len(found), 'difference')} at q < {LEVEL} in", summary)
    else:
        print_summary("Tested nothing, but compared the rates in", summary)
    say(f"The page is {summary.out}/{folders.REPORT}, with the table and the plot beside it")
