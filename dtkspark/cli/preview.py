"""``preview``: the records as the jobs will read them."""

from __future__ import annotations

import json
from collections.abc import Sequence
from itertools import islice
from typing import Any

import click

from dtkspark.cli import flags as shared
from dtkspark.drp.saving import open_model
from dtkspark.io.readers.reader import read_records
from dtkspark.io.readers.records import Document, Value
from dtkspark.io.readers.sources import find_sources
from dtkspark.messages.progress import note, showing_progress
from dtkspark.pipeline.rejects import for_json
from dtkspark.syntax.tree import Tree
from dtkspark.text.pipeline import TextPipeline

# JSON leaves these as they are, but a terminal obeys some, and some tools take others for line ends.
_CONTROLS = {code: f"\\u{code:04x}" for code in (*range(0x7F, 0xA0), 0x2028, 0x2029)}


@click.command()
@click.argument("inputs", nargs=-1, required=True, metavar="INPUT...")
@click.option(
    "--limit", type=click.IntRange(0), default=10, show_default=True, metavar="N", help="0 shows all."
)
@click.option("--split-sentences", is_flag=True, help="The input is documents: show each sentence.")
@shared.model
@shared.reading
@shared.keep
@shared.config
def preview(inputs: Sequence[str], limit: int, model: str | None, **flags: Any) -> None:
    """Show how input is read, as JSON Lines. Needs no Java."""
    options, skips_errors = shared.take_read_options(flags)
    with showing_progress():
        listing = find_sources(inputs, options)
        listing.warn_of_skipped()
        records = read_records(
            listing, options, (lambda why: note(f"Rejected {why}")) if skips_errors else None
        )
        splitter = open_model(model)[0].text if options.documents else None
        items = (
            (source, record, fields) for source, record in records for fields in _rows(record.value, splitter)
        )
        for source, record, fields in islice(items, limit or None):
            row = {"source": record.source or source.name, "offset": record.offset} | fields
            kept = dict(zip(listing.kept_schema.names, record.kept, strict=True))
            line = json.dumps(row | ({"kept": kept} if kept else {}), ensure_ascii=False, default=for_json)
            click.echo(line.translate(_CONTROLS).encode("utf-8", "backslashreplace"))


def _rows(value: Value, splitter: TextPipeline | None) -> list[dict[str, Any]]:
    if isinstance(value, Document):
        return [{"sentence": number} | _fields(tree) for number, tree in enumerate(value)]
    if splitter is None or not isinstance(value, str):
        return [_fields(value)]
    return [{"sentence": number, "text": text} for number, text in enumerate(splitter.split_sentences(value))]


def _fields(value: Value) -> dict[str, Any]:
    if isinstance(value, Tree):
        return {"tree": str(value), "tokens": value.pos()}
    if isinstance(value, list):
        return {"words": value}
    return {"text": value} if isinstance(value, str) else {"tokens": value.pairs()}
