"""What Parquet, JSON Lines and CSV share: choosing columns, and making a record of their cells."""

from __future__ import annotations

import ast
import json
import re
import warnings
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from dtkspark.errors import DtkError, RecordError
from dtkspark.io.readers.formats import tagged, trees
from dtkspark.io.readers.formats.text import checked_sentence
from dtkspark.io.readers.layout import Layout
from dtkspark.io.readers.lines import SPACES, oversize_reason
from dtkspark.io.readers.options import ReadOptions
from dtkspark.io.readers.records import Value
from dtkspark.messages import limits
from dtkspark.messages.plurals import counted
from dtkspark.syntax.items import as_words
from dtkspark.syntax.normalize import check_token_count, escape_literal_brackets, read_tree
from dtkspark.syntax.sentence import Sentence

KINDS = {
    "tree": "tree",
    "text": "text",
    "tagged": "sentence",
    "pairs": "sentence",
    "arrays": "sentence",
    "words": "words",
}
"""The kind of record that each style of cell gives."""

_TOKEN_NAMES = ("tokens", "words")
_TAG_NAMES = ("pos", "pos_tags", "xpos", "upos", "tags")
RECORD_NAMES = ("tree", "parse", "text", "sentence", "tagged", *_TOKEN_NAMES)

_QUOTED = re.compile(r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\"""")
_PRINTED_LIST = re.compile(rf"\[[\s\[(]*+(?:(?:{_QUOTED.pattern})[\s,\[\]()]*+)++(?<=\])")
_EMPTY = "the cell is empty; fill it in, or pass over such rows with --on-error skip"


def matching_columns(name: str, available: Sequence[str]) -> list[str]:
    """Letter case matters only where two names differ by it."""
    exact = [column for column in available if column == name]
    return exact or [column for column in available if column.strip().lower() == name.lower()]


def find_column(name: str, available: Sequence[str], flag: str) -> str:
    """The column as the file spells it."""
    matches = matching_columns(name, available)
    if not matches:
        raise DtkError(f"there is no column {name!r}; give {flag} one of: {_listed(available)}")
    if len(matches) > 1:
        raise DtkError(f"{len(matches)} columns are named {name!r}; rename all but one")
    return matches[0]


def choose_columns(available: Sequence[str], options: ReadOptions) -> tuple[str, ...]:
    """The columns that --column names, or else the only ones that can be meant."""
    if options.column:
        return tuple(find_column(name, available, "--column") for name in options.column)
    tokens, tags, records = (
        [column for column in available if column.lower() in names]
        for names in (_TOKEN_NAMES, _TAG_NAMES, RECORD_NAMES)
    )
    if len(tokens) == len(tags) == len(records) == 1:
        return (tokens[0], tags[0])
    if len(records) == 1 or len(available) == 1:
        return (records[0] if records else available[0],)
    raise DtkError(
        "name the column of text or trees with --column, or those of tokens and tags with two; "
        f"the columns are: {_listed(available)}"
    )


def _listed(names: Sequence[str]) -> str:
    return ", ".join(name[:40] for name in names[:30]) + (", ..." if len(names) > 30 else "")


def table_layout(columns: tuple[str, ...], available: Sequence[str], cells: list[Any]) -> Layout:
    """The layout of a table whose first chosen column starts with ``cells``."""
    if len(columns) == 2 and len(cells) > 5 and all(_is_one_word(cell) for cell in cells):
        raise DtkError(
            f"column {columns[0]!r} has one token a row; give each sentence one row of token and "
            "tag arrays, or write CoNLL columns with a blank line after each sentence"
        )
    style, separator = ("arrays", "") if len(columns) == 2 else _cell_style(columns[0], cells)
    if style == "words" and any(name.lower() in _TAG_NAMES for name in available):
        raise DtkError(f"column {columns[0]!r} has tokens but no tags; name the tags with a second --column")
    return Layout(style=style, separator=separator, columns=columns, header=tuple(available))


def _is_one_word(cell: Any) -> bool:
    return type(cell) is str and " " not in cell.strip() and _unprinted(cell) is cell


def _cell_style(name: str, cells: list[Any]) -> tuple[str, str]:
    cells = [_unprinted(cell) for cell in cells[:40] if cell is not None and cell not in ("", [])]
    usual = Counter(map(type, cells)).most_common(1)[0][0] if cells else str
    cells = [cell for cell in cells if type(cell) is usual]
    if usual is list:
        if not isinstance(cells[0][0], str):
            return "pairs", ""
        texts = [" ".join(map(str, cell)) for cell in cells]
        if tagged.tagged_share(texts) >= 0.5:
            return "pairs", tagged.best_separator(texts)
        return "words", ""
    if usual is not str:
        raise DtkError(f"column {name!r} holds {usual.__name__} values, not text; choose another --column")
    texts = [" ".join(cell[:2000].split()) for cell in cells]
    if trees.tree_share(texts) >= 1 / 3 or (not texts and name.lower() in ("tree", "parse")):
        return "tree", ""
    share = tagged.tagged_share(texts)
    if share >= 1 / 3 or (share and name.lower() == "tagged"):
        return "tagged", tagged.best_separator(texts)
    return "text", ""


def cell_reader(layout: Layout, options: ReadOptions) -> Callable[..., Value]:
    """A function from the record's one or two cells to its value. It raises RecordError."""
    if layout.style == "arrays":
        return lambda words, tags: _sentence(_as_list(words), _as_list(tags))
    if layout.style == "words":
        return lambda cell: as_words(_sentence(words := _as_list(cell), words).words)
    if layout.style == "pairs":
        return lambda cell: _from_pairs(_as_list(cell), layout.separator)
    if layout.style == "tree":
        return lambda cell: read_tree(escape_literal_brackets(_as_text(cell)), options.raw_labels)
    if layout.style == "tagged":
        parse = tagged.sentence_parser(layout.separator)
        return lambda cell: parse(_as_text(cell))
    as_text = _as_text_or_empty if options.keeps_empty else _as_text
    return as_text if options.documents else lambda cell: checked_sentence(as_text(cell))


def _as_text_or_empty(cell: Any) -> str:
    is_empty = cell is None or cell != cell or (type(cell) is str and not cell.replace("\ufeff", "").strip())
    return "" if is_empty else _as_text(cell)


def _as_text(cell: Any) -> str:
    if type(cell) is not str:
        raise RecordError(
            _EMPTY if cell is None else f"the cell holds {type(cell).__name__}; make it a string"
        )
    if len(cell) > limits.MAX_RECORD_BYTES:
        raise RecordError(oversize_reason())
    text = cell.strip(SPACES + "\ufeff")
    if not text or text.isspace():
        raise RecordError(_EMPTY)
    return text


def _as_list(cell: Any) -> list[Any]:
    cell = _unprinted(cell)
    return cell if type(cell) is list else re.findall(r"\S+", _as_text(cell), re.ASCII)


def _unprinted(cell: Any) -> Any:
    """Undo the printing of a list as JSON, Python or NumPy, which is how CSV files hold arrays."""
    if type(cell) is not str or not cell.startswith("["):
        return cell
    if cell == "[]" or re.fullmatch(r"\[\d++(?:,? ++\d++)++\]", cell):
        return [0] * (cell != "[]")  # class numbers, which _sentence explains
    if not _PRINTED_LIST.fullmatch(cell):
        return cell
    try:
        strings = [_unquoted(quoted) for quoted in _QUOTED.findall(cell)]
        "".join(strings).encode()
    except (ValueError, SyntaxError):
        return cell
    inner_lists = len(re.findall(r"[\[(]", _QUOTED.sub("", cell))) - 1
    if inner_lists and 2 * inner_lists == len(strings):
        return list(zip(strings[::2], strings[1::2], strict=True))
    return cell if inner_lists else strings


def _unquoted(quoted: str) -> str:
    if "\\" not in quoted:
        return quoted[1:-1]
    try:
        return str(json.loads(quoted))
    except ValueError:
        with warnings.catch_warnings(action="ignore"):
            return str(ast.literal_eval(quoted))


def _from_pairs(items: list[Any], separator: str) -> Sentence:
    if separator and all(type(item) is str for item in items):
        check_token_count(len(items))
        return tagged.from_tokens(items, separator)
    pairs = [_named_pair(item) if type(item) is dict else item for item in items]
    if not all(type(pair) in (list, tuple) and len(pair) == 2 for pair in pairs):
        raise RecordError("the cell is not a list of pairs; write each token as [word, tag]")
    return _sentence([pair[0] for pair in pairs], [pair[1] for pair in pairs])


def _named_pair(token: dict[str, Any]) -> tuple[Any, ...]:
    word = next((token[key] for key in ("word", "token", "form", "text", "_1") if key in token), None)
    tag = next((token[key] for key in ("tag", "xpos", "pos", "upos", "_2") if token.get(key)), None)
    return word, tag


def _sentence(words: list[Any], tags: list[Any]) -> Sentence:
    if not words:
        raise RecordError(_EMPTY)
    check_token_count(len(words))
    try:
        characters = len("".join(words)) + len("".join(tags))
    except TypeError:
        raise RecordError(
            "tokens and tags must be strings; replace nulls, and map class numbers to tag names such as NN"
        ) from None
    if len(words) != len(tags):
        raise RecordError(
            f"it has {counted(len(words), 'token')} but {counted(len(tags), 'tag')}; give each token one tag"
        )
    if not (all(words) and all(tags)):
        raise RecordError("a token or a tag is empty; fill it in or remove it")
    if characters > limits.MAX_RECORD_BYTES:
        raise RecordError(oversize_reason())
    return Sentence(words, tags)
