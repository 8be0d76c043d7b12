"""Work out, once for each file, how it is to be read."""

from __future__ import annotations

import io
import re

from dtkspark.errors import DtkError
from dtkspark.io.readers.formats import (
    conll,
    conll_rows,
    conll_trees,
    delimited,
    jsonl,
    parquet,
    tagged,
    text,
    trees,
)
from dtkspark.io.readers.formats.tabular import KINDS, matching_columns
from dtkspark.io.readers.kept import partitions_of
from dtkspark.io.readers.layout import Layout, Source
from dtkspark.io.readers.lines import Line, head_lines
from dtkspark.io.readers.options import ReadOptions
from dtkspark.io.readers.streams import COMPRESSED_NAME, HEAD_BUFFER_BYTES, open_file, read_head
from dtkspark.syntax.markers import is_marker

_KINDS = {"trees": "tree", "tagged": "sentence", "conll": "sentence", "conllu": "sentence", "text": "text"}
_EXTENSIONS = {
    **dict.fromkeys(("mrg", "tree", "trees", "ptb", "penn", "parse"), "trees"),
    **dict.fromkeys(("jsonl", "ndjson", "json"), "jsonl"),
    **dict.fromkeys(("csv", "tsv"), "csv"),
    **dict.fromkeys(("conll", "conllx"), "conll"),
    **dict.fromkeys(("conllu", "conllup", "cupt"), "conllu"),
    "tagged": "tagged",
}
_FOREIGN = (
    (re.compile(r"\s*<(?:\?xml|!doctype|html)", re.IGNORECASE), "XML or HTML"),
    (re.compile(r"\s*\[\.?[A-Z]+ \[\.?[A-Z]+ "), "trees in square brackets, where round ones are needed"),
    (re.compile(r"version https://git-lfs"), "a Git LFS pointer (git lfs pull fetches the data)"),
)
_SNIFFERS = {
    "trees": trees.sniff,
    "tagged": tagged.sniff,
    "conll": conll.sniff,
    "conllu": lambda sample, options: conll.sniff(sample, options, conllu=True),
    "text": text.sniff,
    "jsonl": jsonl.sniff,
}


def detect(name: str, size: int, mtime_ns: int, options: ReadOptions) -> Source | None:
    """Look at the start of one file. None if it is empty."""
    with open_file(name, size) as file:
        buffered = io.BufferedReader(file, HEAD_BUFFER_BYTES)
        is_parquet = buffered.peek().startswith((parquet.MAGIC + b"\x15", parquet.MAGIC + b"\x00"))
        try:
            if size and (is_parquet or options.format == "parquet" or name.endswith(".parquet")):
                if options.format not in ("auto", "parquet"):
                    raise DtkError(f"this is Parquet; drop --format {options.format}, and use --column")
                layout, length = parquet.sniff(file, options)
                source = Source(name, size, mtime_ns, "parquet", KINDS[layout.style], length, layout=layout)
                return source if layout.rows else None
            head = read_head(buffered, name, size, options.encoding)
            sample = head_lines(head)
            if head.complete and not any(line[2].strip() for line in sample):
                return None
            chosen = _choose_format(name, sample, options) if options.format == "auto" else options.format
            layout = _sniff(chosen, name, sample, options)
            if chosen in ("conll", "conllu"):
                of_trees = conll_trees.sniff(layout, sample, options) if options.wants_trees else None
                layout = of_trees or conll.with_known_tags(layout, sample, set(options.known_tags))
        except DtkError as error:
            raise DtkError(f"{name}: {error}") from None
    if head.complete and not any(text.strip() for offset, _, text in sample if offset >= layout.body_offset):
        return None  # only a header
    kind = "tree" if layout.arc_positions else _KINDS.get(chosen) or KINDS[layout.style]
    return Source(name, size, mtime_ns, chosen, kind, head.length, head.storage, layout)


def _sniff(chosen: str, name: str, sample: list[Line], options: ReadOptions) -> Layout:
    if chosen in ("trees", "tagged", "text") and options.column and options.format != "auto":
        raise DtkError(f"--format {chosen} has no columns; drop --column, or drop --format for a table")
    return delimited.sniff(sample, options, name) if chosen == "csv" else _SNIFFERS[chosen](sample, options)


def _choose_format(name: str, sample: list[Line], options: ReadOptions) -> str:
    """The extension and the flags decide. Content speaks where they are silent, or plainly mislead."""
    by_name = _EXTENSIONS.get(COMPRESSED_NAME.sub("", name).rpartition(".")[2].lower())
    if by_name in ("conllu", "jsonl"):
        return by_name
    if options.describes_csv:
        return "csv"
    content = (line[2][:2000] for line in sample[:400] if line[2].strip() and not is_marker(line[2]))
    texts = [text for text in content if not text.startswith(("# ", "*x*"))][:30]
    if not texts:
        return by_name or "text"
    if jsonl.resembles(texts):
        return "jsonl"
    if conll_rows.declared_columns(sample):
        return "conllu"
    # One column, a named one or a kept one can only be a table's. Two numbers may be CoNLL's.
    keeps = any(not matching_columns(column, list(partitions_of(name))) for column in options.keep)
    wants_table = keeps or len(options.column) == 1 or not all(map(str.isdecimal, options.column))
    if by_name == "csv" and not _is_corpus_named_csv(sample, texts, options, wants_table):
        return "csv"
    if not wants_table and (columnar := conll.resembles(sample)):
        return columnar
    if by_name == "conll":
        return by_name
    if not _has_tabs_as_spaces(texts[0]) and delimited.resembles(sample, options):
        return "csv"
    tree_share = trees.tree_share(texts)
    if tree_share >= 1 / 3 or (by_name == "trees" and tree_share):
        return "trees"
    tagged_share = tagged.tagged_share(texts)
    if tagged_share >= 1 / 3:
        return "tagged"
    if options.column:
        return "csv"
    if by_name:
        return by_name
    if tree_share or tagged_share:
        looks, flag = ("bracketed trees", "trees") if tree_share else ("word/TAG tokens", "tagged")
        raise DtkError(f"this may be {looks} or raw text; say which with --format {flag} or --format text")
    for pattern, what in _FOREIGN:
        if pattern.match(sample[0][2]) or pattern.match(texts[0]):
            raise DtkError(f"this looks like {what}; convert it, or read it as it is with --format text")
    return "text"


def _is_corpus_named_csv(
    sample: list[Line], texts: list[str], options: ReadOptions, wants_table: bool
) -> bool:
    """CoNLL columns are often named .tsv, and a column of trees with no header .csv."""
    if wants_table:
        return False
    if not options.column and trees.tree_share(texts) == 1:
        return True
    has_header = "text" in texts[0].lower().split("\t") and not conll.has_tag_column(texts[0])
    return any("\t" in text for text in texts) and not has_header and conll.resembles(sample) is not None


def _has_tabs_as_spaces(text: str) -> bool:
    """Whether tabs in this line fall inside a tree or a tagged sentence, and so separate no columns."""
    first, tab, _ = text.strip().partition("\t")
    in_tree = "|BT" in text or (first.startswith("(") and first.count("(") > first.count(")"))
    return in_tree or (bool(tab) and " " not in first and tagged.tagged_share([first]) == 1)
