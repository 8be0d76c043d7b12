"""``word-vectors``: learn the word vectors of smoothed trees from a corpus."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import click

from dtkspark.cli import flags as shared
from dtkspark.cli.summaries import say
from dtkspark.encoders.words.cooccurrence import learn_word_vectors
from dtkspark.encoders.words.word_vectors import write_word_vectors
from dtkspark.errors import DtkError
from dtkspark.io.location import locate
from dtkspark.io.readers.reader import read_records
from dtkspark.io.readers.sources import find_sources
from dtkspark.messages.progress import note, showing_progress, step


@click.command("word-vectors")
@click.argument("inputs", nargs=-1, required=True, metavar="INPUT...")
@click.option(
    "--out", required=True, metavar="FILE", help="The word2vec text file to write: a path or a URI."
)
@shared.overwrite
@click.option("--size", type=int, default=100, show_default=True, help="k, the length of a vector.")
@click.option("--window", type=int, default=2, show_default=True, help="Words this close are neighbours.")
@click.option("--min-count", type=int, default=2, show_default=True, help="Leave out rarer words.")
@shared.reading
@shared.config
def word_vectors(inputs: Sequence[str], out: str, overwrite: bool, **flags: Any) -> None:
    """Learn word vectors for smoothed trees. Needs no Java."""
    options, skips_errors = shared.take_read_options(flags)
    target = locate(out)
    if target.is_folder():
        raise DtkError(f"{target} is a folder; give --out the name of a file")
    if target.exists() and not overwrite:
        raise DtkError(f"{target} exists; pass --overwrite to replace it")
    folder = locate(target.name.rpartition("/")[0] or "/")
    folder.check_can_write()
    with showing_progress():
        listing = find_sources(inputs, options)
        listing.warn_of_skipped()
        if target.name in {source.name for source in listing.sources}:
            raise DtkError(f"{target} is also an input; choose an --out outside the corpus")
        on_reject = (lambda why: note(f"Rejected {why}")) if skips_errors else None
        with step("Learning word vectors"):
            records = read_records(listing, options, on_reject)
            vectors = learn_word_vectors((record.value for _, record in records), **flags)
    folder.make_folder()
    write_word_vectors(vectors, target.name)
    say(f"Wrote {len(vectors):,} word vectors to {target}")
