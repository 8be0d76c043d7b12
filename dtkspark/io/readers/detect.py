"""Work out, once for each file, how it is to be read."""

import io
import re
from dataclasses import replace

from dtkspark.errors import DtkError
from dtkspark.io.readers.formats import conll, delimited, jsonl, parquet, tagged, text, trees, whole_files
from dtkspark.io.readers.layout import Source
from dtkspark.io.readers.lines import Line, head_lines, text_of
from dtkspark.io.readers.options import ReadOptions
from dtkspark.io.readers.streams import COMPRESSED_NAME, HEAD_BUFFER_BYTES, open_file, read_head
from dtkspark.io.tree_folder import stored_trees
from dtkspark.syntax.forms import form_of_most
from dtkspark.syntax.items import FORMS, TAGGED, TREES

LINE_FORMATS = {"text": text, "trees": trees, "tagged": tagged, "jsonl": jsonl, "csv": delimited}
LINE_FORMATS |= {"conll": conll, "conllu": conll}
_KINDS = {"trees": "tree", stored_trees.STYLE: "tree", "text": "text", "words": "words"}
"""By a file's format, or the style of a table's cells. Any other holds tagged sentences."""
_EXTENSIONS = {
    **dict.fromkeys(("mrg", "tree", "trees", "ptb", "penn", "parse"), "trees"),
    **dict.fromkeys(("jsonl", "ndjson", "json"), "jsonl"),
    **dict.fromkeys(("csv", "tsv"), "csv"),
    **dict.fromkeys(("conll", "conllx"), "conll"),
    **dict.fromkeys(("conllu", "conllup", "cupt"), "conllu"),
    **dict.fromkeys(("xlsx", "xlsm", "xlsb", "xls", "ods"), "xlsx"),
    **{name: name for name in ("tagged", "parquet", "docx")},
}
_UNREAD_EXTENSIONS = re.compile(r"doc|odt|pages|pdf|epub|pptx?|orc|avro|arrow|feather|snappy|lz4|lzo|br")
_MARKUP = {
    "WebVTT subtitles": r"WEBVTT",
    "SRT subtitles": r"(?:\d+\s+)?[\d:]+[,.]\d+ *--> *\d",
    "SubStation or SubViewer subtitles": r"\[Script Info\]|[\d:]+\.\d+,[\d:]+\.\d+\n",
    "RTF": r"\{\\rtf",
    "LaTeX": r"(?:%.*+\s++)*\\documentclass",
    "XML or HTML": r"(?i:<(?:\?xml|!doctype|html|tei))",
    "trees in square brackets": r"\[\.?[A-Z]+ \[\.?[A-Z]+ ",
    "a Git LFS pointer (git lfs pull fetches the data)": r"version https://git-lfs",
}


def detect(name: str, size: int, mtime_ns: int, options: ReadOptions) -> Source | None:
    """Look at the start of one file. None if it is empty."""
    extension = COMPRESSED_NAME.sub("", name).rpartition(".")[2].lower()
    named = _EXTENSIONS.get(extension, "auto") if options.format == "auto" else options.format
    try:
        if options.format == "auto" and _UNREAD_EXTENSIONS.fullmatch(extension):
            raise DtkError(f".{extension} files are not read; convert this to text, .docx, CSV or Parquet")
        source = _described(Source(name, size, mtime_ns, named, "", size), options) if size else None
    except DtkError as error:
        raise type(error)(str(error) if name in str(error) else f"{name}: {error}") from None
    if source is None or (source.format in ("parquet", "json", "xlsx", "docx") and not source.layout.rows):
        return None
    held = source.layout.style if source.layout.columns else source.format
    return replace(source, kind="tree" if source.layout.arc_positions else _KINDS.get(held, "sentence"))


def _described(source: Source, options: ReadOptions) -> Source | None:
    if source.format in ("xlsx", "docx"):
        return whole_files.sniff(source, options)
    with open_file(source.name, source.size) as file:
        buffered = io.BufferedReader(file, HEAD_BUFFER_BYTES)
        if source.format == "parquet" or buffered.peek().startswith(parquet.MAGIC):
            return stored_trees.sniff(source, file, options) or parquet.sniff(source, file, options)
        source, head = read_head(buffered, source, options.encoding)
    sample, is_whole = head_lines(source, head), len(head) == source.length
    if is_whole and not text_of(sample).strip():
        return None
    chosen = _choose_format(source, sample, options) if options.format == "auto" else options.format
    if chosen == "json" or (chosen == "jsonl" and jsonl.is_one_value(sample)):
        return whole_files.sniff(replace(source, format="json"), options)
    if chosen in FORMS and options.column:
        raise DtkError(f"this is read as {chosen}, which has no columns; drop --column, or give --format csv")
    source = replace(source, format=chosen)
    layout = LINE_FORMATS[chosen].sniff(source, sample, options)
    if is_whole and not any(line[2].strip() for line in sample if line[0] >= layout.body_offset):
        return None  # only a header
    return replace(source, layout=layout)


def _choose_format(source: Source, sample: list[Line], options: ReadOptions) -> str:
    """Choose the format from the flags, then the extension, then the first lines."""
    if source.format not in ("auto", "csv"):
        return source.format
    if options.header is not None or options.delimiter or options.quoting:
        return "csv"
    # CoNLL is often named .tsv. Its columns come as two numbers, and none is called "text".
    is_table = len(options.column) == 1 or "text" in sample[0][2].lower().split("\t")
    columnar = None if is_table or options.read_as == "text" else conll.format_of(sample)
    if source.format == "csv":
        names_columns = options.keep or (options.column and not options.by_number)
        return columnar if columnar and "\t" in text_of(sample) and not names_columns else "csv"
    if jsonl.resembles(sample):
        return "jsonl"
    if columnar or options.column or delimited.has_named_header(sample, options):
        return columnar or "csv"
    return options.read_as or _form_of_lines(sample)


def _form_of_lines(sample: list[Line]) -> str:
    if form_of_most(trees.first_records(sample)) == TREES:
        return TREES
    if form_of_most(tagged.first_records(sample)) == TAGGED:
        return TAGGED
    if sum("\t" in line[2].strip() for line in sample[:80]) > 0.8 * len(sample[:80]):
        return "csv"
    start = text_of(sample[:40])[:2000].lstrip()
    for what, pattern in _MARKUP.items():
        if re.match(pattern, start):
            raise DtkError(f"this looks like {what}; convert it, or read it as it is with --format text")
    return "text"
