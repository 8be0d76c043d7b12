"""What all tables share: choosing columns, and making a record of their cells."""

import ast
import json
import re
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from dtkspark.errors import BadRow, DtkError, RecordError
from dtkspark.io.readers.formats import tagged
from dtkspark.io.readers.formats.text import checked_sentence
from dtkspark.io.readers.layout import Kept, Layout
from dtkspark.io.readers.lines import SPACES, oversize_reason, tokens_of
from dtkspark.io.readers.options import ReadOptions
from dtkspark.io.readers.records import Value
from dtkspark.messages import limits
from dtkspark.syntax.forms import form_of_most
from dtkspark.syntax.items import TAGGED, as_sentence, as_words
from dtkspark.syntax.normalize import check_token_count, escape_literal_brackets, read_tree
from dtkspark.syntax.sentence import Sentence

Names = tuple[str, ...]
Row = dict[str, Any]
"""A table's cells, by the names of their columns."""

JSON_TYPES = {int: "int64", float: "double", bool: "bool"}
"""Any other value is kept as a string, which for an array or an object is its JSON text."""
_LARGEST_WHOLE = {"int64": 2**63 - 1, "double": 2**53}
_TOKEN_NAMES = ("tokens", "words")
_TAG_NAMES = ("pos", "pos_tags", "xpos", "upos", "tags")
RECORD_NAMES = ("tree", "parse", "text", "sentence", "tagged", *_TOKEN_NAMES)

_QUOTED = r"""'(?:[^'\\]|\\['\\nrtxuU])*+'|"(?:[^"\\]|\\["\\/bfnrtxuU])*+\""""
_PRINTED_LIST = re.compile(rf"\[[\s\[(]*+(?:(?:{_QUOTED})[\s,\[\]()]*+)++(?<=\])|\[(?:\d++(?:, \d++)++)?\]")
_ITEM = re.compile(rf"({_QUOTED}|[\])](?!$))(?:\s*+,)?")


def matching_columns(name: str, available: Sequence[str]) -> list[str]:
    """Letter case and the kind of white space matter only where two names differ by them."""
    exact = [column for column in available if column == name]
    return exact or [column for column in available if column.lower().split() == name.lower().split()]


def find_column(name: str, available: Sequence[str], flag: str) -> str:
    """The column as the file spells it."""
    matches = matching_columns(name, available)
    if not matches:
        raise DtkError(f"there is no column {name!r}; give {flag} one of: {', '.join(available):.900}")
    if len(matches) > 1:
        raise DtkError(f"{len(matches)} columns are named {name!r}; rename all but one")
    return matches[0]


def choose_columns(available: Sequence[str], options: ReadOptions) -> Names:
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
    raise DtkError(f"give --column the text's column, or TOKENS,TAGS, from: {', '.join(available):.900}")


def table_layout(columns: Names, names: Sequence[str], cells: list[Any], options: ReadOptions) -> Layout:
    """The layout of a table whose first chosen column starts with ``cells``."""
    cells = [cell for cell in cells[:40] if cell not in (None, "", [])]
    if len(columns) == 2 and len(cells) > 5 and not any(re.search(r"[ \[]", str(cell)) for cell in cells):
        raise DtkError(f"column {columns[0]!r} has one token a row; give each sentence a row, or use CoNLL")
    if options.read_as != "text":
        cells = list(map(_unprinted, cells))
    usual = Counter(map(type, cells)).most_common(1)[0][0] if cells else str
    if usual not in (str, list):
        raise DtkError(f"column {columns[0]!r} holds {usual.__name__} values; choose another --column")
    tokens = [cell[:20_000].split() if type(cell) is str else cell for cell in cells if type(cell) is usual]
    texts = [" ".join(map(str, each)) for each in tokens]
    style = options.read_as or form_of_most(texts)
    if len(columns) == 2:
        style = "arrays"
    elif usual is list:
        style = "words" if style != TAGGED and all(type(each) is str for each in tokens[0][:1]) else "pairs"
    if style == "words" and any(name.lower() in _TAG_NAMES for name in names):
        raise DtkError(f"column {columns[0]!r} has tokens but no tags; name the tags with a second --column")
    separator = "" if style in ("text", "trees") else tagged.usual_separator(texts)
    return Layout(style=style, separator=separator, columns=columns, header=tuple(names))


def row_reader(layout: Layout, options: ReadOptions) -> Callable[[Row], tuple[Value, tuple[Any, ...]]]:
    """A function from a row to its record's value and its kept values. It raises RecordError."""
    parse = tagged.sentence_parser(layout.separator or "/")

    def read_text(cell: Any) -> str:
        text = _as_text(cell) if options.documents else checked_sentence(_as_text(cell))
        return cell if options.keeps_places else text

    readers: dict[str, Callable[..., Value]] = {
        "arrays": lambda words, tags: _sentence(_as_list(words), _as_list(tags)),
        "words": lambda cell: as_words(_sentence(words := _as_list(cell), words).words),
        "pairs": lambda cell: _from_pairs(_as_list(cell), layout.separator),
        "trees": lambda cell: read_tree(escape_literal_brackets(_as_text(cell)), options.raw_labels),
        "tagged": lambda cell: parse(_as_text(cell)),
        "text": read_text,
    }

    def read(row: Row) -> tuple[Value, tuple[Any, ...]]:
        try:
            kept = kept_values(row, layout.kept)
            return value_of(row), kept
        except RecordError as error:
            is_vague = error.reason.startswith(("the cell holds", "the cell or"))
            bad = BadRow(f"in column {layout.columns[0]!r}, {error}" if is_vague else str(error))
            bad.kept = tuple(row.get(each.column) if each.column else each.constant for each in layout.kept)
            raise bad from None

    def value_of(row: Row) -> Value:
        cells = [row.get(name) for name in layout.columns]
        for name, cell in zip(layout.columns, cells, strict=True):
            if cell is None or cell != cell or (type(cell) is str and not cell.replace("\ufeff", "").strip()):
                if options.keeps_empty and layout.style == "text":
                    return ""
                raise RecordError(f"the cell is empty in column {name!r}; fill it in, or remove the row")
        return readers[layout.style](*cells)

    return read


def kept_values(row: Row, kept: Sequence[Kept]) -> tuple[Any, ...]:
    return tuple([_kept_value(row, each) for each in kept])


def _kept_value(row: Row, kept: Kept) -> Any:
    value = kept.constant if kept.column is None else row.get(kept.column)
    if value is None or not kept.json_type:
        return value
    is_whole = type(value) is int and abs(value) <= _LARGEST_WHOLE.get(kept.json_type, -1)
    if not is_whole and (type(value) is int or JSON_TYPES.get(type(value), "string") not in kept.json_type):
        raise RecordError(
            f"{kept.column!r} is {value!r:.40}, which does not fit its first values ({kept.json_type}); "
            "give it one type in every row, such as a string, or drop it from --keep"
        )
    return json.dumps(value, ensure_ascii=False) if type(value) in (list, dict) else value


def _as_text(cell: Any) -> str:
    if type(cell) is not str:
        raise RecordError(f"the cell holds {type(cell).__name__}; make it a string")
    if len(cell) > limits.MAX_RECORD_BYTES:
        raise RecordError(oversize_reason())
    return cell.strip(SPACES + "\ufeff")


def _as_list(cell: Any) -> list[Any]:
    cell = _unprinted(cell)
    return cell if type(cell) is list else tokens_of(_as_text(cell))


def _unprinted(cell: Any) -> Any:
    """Undo the printing of a list as JSON, Python or NumPy, which is how CSV files hold arrays."""
    if type(cell) is not str or not _PRINTED_LIST.fullmatch(cell):
        return cell
    for load in (json.loads, lambda text: ast.literal_eval(_ITEM.sub(r"\1,", text))):  # NumPy has no commas
        with suppress(ValueError, SyntaxError, RecursionError):
            json.dumps(items := load(cell), ensure_ascii=False).encode()  # refuses half a surrogate pair
            return items
    return cell


def _from_pairs(items: list[Any], separator: str) -> Sentence:
    if items and all(type(item) is str for item in items):
        return tagged.from_tokens(items, separator)
    sentence = as_sentence([_named_pair(item) if type(item) is dict else item for item in items])
    return _sentence(as_words(sentence.words), sentence.tags)


def _named_pair(token: dict[str, Any]) -> tuple[Any, ...]:
    word = next((token[key] for key in ("word", "token", "form", "text", "_1") if key in token), None)
    tag = next((token[key] for key in ("tag", "xpos", "pos", "upos", "_2") if token.get(key)), None)
    if word is None or tag is None:
        raise RecordError("the cell holds objects that are no tokens; to read them, save their array alone")
    return word, tag


def _sentence(words: list[Any], tags: list[Any]) -> Sentence:
    check_token_count(len(words))
    if not words or not all(each and type(each) is str for each in words + tags):
        raise RecordError("the cell or a token is empty, or is no string; map class numbers to tags like NN")
    if len(words) != len(tags):
        raise RecordError(f"its tokens and tags number {len(words)} and {len(tags)}; give each token one tag")
    if sum(map(len, words + tags)) > limits.MAX_RECORD_BYTES:
        raise RecordError(oversize_reason())
    return Sentence(words, tags)
