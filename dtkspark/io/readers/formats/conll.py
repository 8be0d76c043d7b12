"""Find the columns of CoNLL-2000, 2003, X, 2009, 2012, CoNLL-U and their relatives: one token a line."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from itertools import pairwise

from dtkspark.errors import DtkError
from dtkspark.io.readers.formats.conll_rows import (
    CONLLU,
    HEADER_TAGS,
    NAME_COLUMNS,
    NOT_A_WORD_INDEX,
    declared_columns,
    fields_of,
    is_comment,
    is_gap,
)
from dtkspark.io.readers.layout import Layout
from dtkspark.io.readers.lines import Line
from dtkspark.io.readers.options import ReadOptions
from dtkspark.syntax.tags import known_share, look_like_tags

_CHUNK_TAG = re.compile(r"O|[BIESLU](?:-.+)?")
_TAG_CODE = re.compile(r"(?![IVX]+$)[A-Z][A-Z0-9$+|-]+|O")
_OTHER_SEPARATORS = {",": "commas", ";": "semicolons", "|": "bars"}
_FORM, _UPOS, _XPOS, _HEAD = 1, 3, 4, 6


def has_tag_column(header: str) -> bool:
    """Whether a tab-separated row names or holds a tag, as the first row of CoNLL columns does."""
    fields = header.split("\t")
    return any(field.lower() in HEADER_TAGS or (field.isupper() and known_share([field])) for field in fields)


def _declared_layout(names: tuple[str, ...], separator: str, options: ReadOptions) -> Layout:
    chosen = [name.upper() for name in options.column] or [
        "FORM",
        *(n for n in ("XPOS", "UPOS") if n in names),
    ]
    numbers = {str(position + 1): position for position in range(len(names))}
    known = numbers | {name: position for position, name in enumerate(names)}
    if len(chosen) < 2 or not all(name in known for name in chosen):
        raise DtkError(
            f"global.columns lists {' '.join(names)}; name the word's and the tag's with --column WORD,TAG"
        )
    positions = tuple(known[name] for name in chosen)
    return Layout(separator=separator, header=names, positions=positions, index_position=known.get("ID"))


def _sample_rows(sample: list[Line]) -> tuple[str, list[list[str]], float]:
    """The separator, the rows of the usual width, and their share of all rows."""
    texts = [text for _, _, text in sample[:200] if not is_gap(text)]
    plain = [text for text in texts if not text.startswith("#")]
    separator = "\t" if sum("\t" in text for text in plain) > len(plain) / 2 else " "
    rows = [fields_of(text[:1000], separator) for text in texts if not is_comment(text, separator)]
    widths = Counter(len(row) for row in rows if len(row) > 1)
    width = widths.most_common(1)[0][0] if widths else 0
    usual = [[field.strip(" ") for field in row] for row in rows if len(row) == width]
    words = [row for row in usual if not (width > 3 and NOT_A_WORD_INDEX.fullmatch(row[0]))]
    return separator, words or usual, len(usual) / max(len(rows), 1)


def resembles(sample: list[Line]) -> str | None:
    """The format, "conll" or "conllu", if the lines look like either."""
    separator, rows, share = _sample_rows(sample)
    if not rows or share < 0.5 or len(rows[0]) > 40:
        return None
    columns = list(zip(*rows, strict=True))
    if len(columns) == 10 and separator == "\t" and any(row[0].isdecimal() and "_" in row for row in rows):
        return "conllu" if _index_position(columns) in (0, None) and _is_single_words(columns[1]) else None
    index = _index_position(columns)
    if not all(map(_is_single_words, columns)):
        return None
    if separator == "\t" and any(is_gap(text) for _, _, text in sample[1:200][:-1]) and len(rows) > 2:
        return "conll"
    word = 0 if index is None else index + 1
    nearby = columns[: word + 4] if len(rows) > 1 or index is not None else columns[1:2]
    if any(_holds_tags(column, strict=separator == " ") for column in nearby):
        return "conllu" if index == 0 and len(columns) == 10 else "conll"
    codes = [field for field in columns[word + 1] if _TAG_CODE.fullmatch(field)]
    return "conll" if len(codes) > 0.7 * len(rows) and len(set(codes)) > 1 and len(columns) < 6 else None


def _is_single_words(column: tuple[str, ...]) -> bool:
    return sum(" " in field for field in column) <= len(column) / 2


def _holds_tags(column: tuple[str, ...], strict: bool) -> bool:
    """In prose a column may be full of "in" and "to", which are tags in lower case, or of full stops."""
    coded = [field for field in column if field.isupper() or not strict or len(set(column)) > 5]
    return look_like_tags(column) and known_share([field for field in coded if field.isalpha()]) > 0.3


def _index_position(columns: list[tuple[str, ...]]) -> int | None:
    """The column that counts the tokens of each sentence."""
    for position, column in enumerate(columns[: min(len(columns) - 2, 3)]):
        numbers = [int(field) for field in column if field.isdecimal() and len(field) < 9]
        if len(numbers) < 0.7 * len(column) or numbers[0] > 2:
            continue
        if all(field in ("CD", "NUM") for field in columns[position + 1]):
            continue
        steps = [later - earlier for earlier, later in pairwise(numbers) if later > numbers[0]]
        if not steps and len(numbers) > 1 and all(map(str.isdecimal, columns[position + 1])):
            continue  # CoNLL-2012 has a constant part number before the index
        if steps.count(1) >= 0.6 * len(steps):
            return position
    return None


def _tag_position(columns: list[tuple[str, ...]], word: int) -> int:
    later = range(word + 1, len(columns))
    if len(columns) > 2 and sum(map(str.isdecimal, columns[word])) > max(0.7 * len(columns[word]), 2):
        raise DtkError(f"column {word + 1} holds numbers, not words; {NAME_COLUMNS}")
    if known := [position for position in later if known_share(columns[position]) >= 0.5]:
        # Of a coarse and a fine tag side by side, take the fine one.
        return known[1] if known[1:2] == [known[0] + 1] and len(columns) < 12 else known[0]
    if known_share(columns[word]) >= 0.5:
        raise DtkError(f"the tags seem to come before the words; {NAME_COLUMNS}")
    for position in later:
        pairs = list(zip(columns[word], columns[position], strict=True))
        lemmas = sum(form[:3].lower() == field[:3].lower() for form, field in pairs if form.isalpha())
        chunks = all(_CHUNK_TAG.fullmatch(field) for _, field in pairs)
        filler = all(field in ("_", "-") or field.isdecimal() for _, field in pairs)
        if not (chunks or filler or lemmas > len(pairs) / 3):
            return position
    raise DtkError(f"no column looks like part-of-speech tags (B-, I- and O mark chunks); {NAME_COLUMNS}")


def _starts_as_conllu(columns: list[tuple[str, ...]]) -> bool:
    """Columns may be cut from the end. With others missing, a head or a feature would pass for the tag."""
    if not columns:
        return True
    has_upos = len(columns) > _XPOS and (known_share(columns[_UPOS]) >= 0.5 or set(columns[_UPOS]) == {"_"})
    has_heads = _HEAD < len(columns) < len(CONLLU) and all(map(str.isdecimal, columns[_HEAD]))
    return (has_upos or has_heads) and not all(map(str.isdecimal, columns[_XPOS]))


def _refuse_other_separators(sample: list[Line]) -> None:
    """A spreadsheet saves with these. Words and features hold them too, so the columns are in doubt."""
    texts = [text for _, _, text in sample[:200] if text[:1].isdecimal()]
    for mark, name in _OTHER_SEPARATORS.items():
        row = re.compile(rf"[\d.-]+ ?(?:[{mark}][^{mark}]*){{7}}")
        if 2 * sum(row.match(text) is not None for text in texts) > len(texts):
            raise DtkError(
                f"the columns are separated by {name}, and CoNLL's by tabs; save the file with tabs"
            )


def sniff(sample: list[Line], options: ReadOptions, conllu: bool = False) -> Layout:
    separator, rows, _ = _sample_rows(sample)
    if names := declared_columns(sample):
        return _declared_layout(names, separator, options)
    if separator == " " and not options.column:
        _refuse_other_separators(sample)
    columns = list(zip(*rows, strict=True))
    index = 0 if conllu else _index_position(columns)
    word = 0 if index is None else index + 1
    positions: tuple[int, ...]
    if options.column:
        if len(options.column) != 2 or not all(name.isdecimal() and int(name) for name in options.column):
            raise DtkError(f"CoNLL columns have no names; {NAME_COLUMNS}, or in Python column=[1, 2]")
        positions = tuple(int(name) - 1 for name in options.column)
        index = None if index in positions else index
    elif index == 0 and (len(columns) == 10 or (conllu and _starts_as_conllu(columns))):
        positions = (_FORM, _XPOS, _UPOS)
    else:
        positions = (word, _tag_position(columns, word) if columns else 1)
    gaps = [is_gap(text) for _, _, text in sample[:200]]
    may_be_single_words = index is not None and len(set(columns[index] if columns else ())) < 2
    if not may_be_single_words and len(rows) > 5 and all(before or after for before, after in pairwise(gaps)):
        raise DtkError(
            "a blank line follows every token, as when line ends are converted twice; "
            "leave blank lines only between sentences"
        )
    full_stops = sum(row[positions[1] : positions[1] + 1] == ["."] for row in rows)
    if index is None and len(rows) > 100 and full_stops > 2 and not any(gaps):
        raise DtkError("the sentences run together; put a blank line after each")
    first_index = int(index is None or conllu or "0" not in columns[index])
    return Layout(separator=separator, positions=positions, index_position=index, first_index=first_index)


def with_known_tags(layout: Layout, sample: list[Line], known: Collection[str]) -> Layout:
    """The layout that prefers the coarse tag, unless more of the fine ones are known."""
    if len(layout.positions) < 3 or not known:
        return layout
    word, fine, coarse = layout.positions
    rows = [fields_of(text, layout.separator) for _, _, text in sample[:1000]]
    of_fine, of_coarse = (sum(row[i] in known for row in rows if i < len(row)) for i in (fine, coarse))
    return layout if of_fine > of_coarse else replace(layout, positions=(word, coarse, fine))
