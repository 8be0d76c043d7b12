"""The rows of CoNLL, read one by one as tagged sentences."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from dtkspark.errors import RecordError
from dtkspark.io.readers.layout import Layout, LayoutError
from dtkspark.io.readers.lines import SPACES, Line, Lines, damage_in, reject, text_of
from dtkspark.io.readers.options import ReadOptions
from dtkspark.io.readers.records import Record, Reject
from dtkspark.messages import limits
from dtkspark.syntax.markers import is_marker
from dtkspark.syntax.normalize import check_token_count
from dtkspark.syntax.sentence import Sentence
from dtkspark.syntax.tags import known_share

_FIELD = re.compile(r"\S+", re.ASCII)
_SPACE = re.compile(r"\s", re.ASCII)
_NUMBERS = [str(number) for number in range(200)]
NOT_A_WORD_INDEX = re.compile(r"\d+[-.]\d+")  # multiword tokens and empty nodes
_SPACED_COMMENT = re.compile(
    r"#(?:(?:begin|end) document|#*\s*$|#* \S+ ?[=:] |#* (?![^a-z\s]+ \S+$|# ).*[a-z]{3})"
)
HEADER_WORDS = ("word", "words", "token", "tokens", "form")
HEADER_TAGS = ("pos", "tag", "tags", "postag", "pos_tag", "upos", "xpos")
_DECLARATION = re.compile(r"#\s*global\.columns\s*=(.*)", re.IGNORECASE)
CONLLU = ("ID", "FORM", "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC")
NAME_COLUMNS = "give the word and tag column numbers, as in --column 1 --column 2"


def fields_of(text: str, separator: str) -> list[str]:
    if separator == "\t" and "\t" in text:
        return text.strip(" ").rstrip("\t").split("\t")
    return text.split() if text.isprintable() else _FIELD.findall(text)


def is_gap(text: str) -> bool:
    return not text.strip() or (text[0] in "<-" and is_marker(text))


def is_comment(text: str, separator: str) -> bool:
    """``# # I-NP`` and ``#tag<TAB>NN`` are tokens."""
    if not text.startswith("#"):
        return False
    if separator == "\t":
        return "\t" not in text or text.startswith("# ")
    if known_share(text.split()[1:2]):
        return False
    return _SPACED_COMMENT.match(text) is not None or " " not in text


def _is_header(word: str, tag: str) -> bool:
    return word.lower() in HEADER_WORDS and tag.lower() in HEADER_TAGS and tag != "POS"


def _is_title(text: str, fields: list[str]) -> bool:
    """Of a line above a numbered sentence. A spreadsheet pads a title with tabs."""
    is_header = any(field.lower() in HEADER_WORDS for field in fields[1:2])
    return "\t" not in text.strip() and not text.lstrip()[:1].isdecimal() and not is_header


def declared_columns(lines: Iterable[Line]) -> tuple[str, ...]:
    """The names that CoNLL-U Plus gives its columns, in a comment before the first token."""
    for _, _, text in lines:
        if declaration := _DECLARATION.match(text):
            return tuple(declaration[1].upper().split())
        if text.strip() and not text.startswith("#"):
            break
    return ()


def read(lines: Lines, options: ReadOptions) -> Iterator[Record | Reject]:
    layout = lines.source.layout
    separator, index, first = layout.separator, layout.index_position, str(layout.first_index)
    openings = (f"{first}\t", f"{first} ")

    def starts_sentence(previous: str, text: str) -> bool:
        if index == 0:
            if text.startswith(openings):
                return True
        elif index and fields_of(text, separator)[index : index + 1] == [first]:
            return True
        # TreeTagger writes no blank lines, and tags the end of a sentence as SENT.
        return not previous[:1].isalnum() and (is_gap(previous) or "\tSENT\t" in previous)

    for paragraph in lines.groups(starts_sentence):
        check_declarations(paragraph, layout)
        group = token_rows(paragraph, layout)
        if group and (item := damage_in(group) or _read_regular(group, layout) or _read_rows(group, layout)):
            yield item


def check_declarations(paragraph: list[Line], layout: Layout) -> None:
    for line in paragraph:
        if line[2][:1] == "#" and (names := declared_columns([line])) and names != (layout.header or CONLLU):
            raise LayoutError(
                "a joined file starts here with other global.columns; give it separately", line[1]
            )


def token_rows(paragraph: list[Line], layout: Layout) -> list[Line]:
    return [
        line
        for line in paragraph
        if line[2][:1].isalnum() or not (is_gap(line[2]) or _is_aside(line[2], layout))
    ]


def _is_aside(text: str, layout: Layout) -> bool:
    return text[0] == "#" and (layout.index_position == 0 or is_comment(text, layout.separator))


def _read_regular(group: list[Line], layout: Layout) -> Record | None:
    """Slice the columns out of a sentence with nothing unusual in it, without a loop over its rows."""
    separator, index = layout.separator, layout.index_position
    text = text_of(group)
    # Each line end becomes a field, which recurs evenly if all rows have one width.
    fields = f"{text}\n".replace("\n", f"{separator}\n{separator}").split(separator)[:-1]
    stride = fields.index("\n") + 1
    if (
        fields[stride - 1 :: stride] != ["\n"] * len(group)
        or max(*layout.positions, index or 0) + 1 >= stride
        or len(layout.header) not in (0, stride - 1)
    ):
        return None
    words, tags = fields[layout.positions[0] :: stride], fields[layout.positions[1] :: stride]
    if tags.count("_") == len(tags):
        tags = fields[layout.positions[-1] :: stride]
    odd = not all(fields) or "_" in tags or _is_header(words[0], tags[0]) or len(words) > limits.MAX_TOKENS
    if odd or _SPACE.search(
        "".join(words + tags) if separator == "\t" else "".join(fields).replace("\n", "")
    ):
        return None
    if index is not None and fields[index::stride] != _NUMBERS[layout.first_index :][: len(words)]:
        return None
    return Record(group[0][0], group[0][1], Sentence(words, tags))


def _read_rows(group: list[Line], layout: Layout) -> Record | Reject | None:
    rows, line = Rows(layout), group[0]
    try:
        for line in group:
            rows.add(line)
        line = group[0]
        check_token_count(len(rows.words))
    except RecordError as error:
        return reject((group[0][0], line[1], text_of(group)), error)
    return Record(line[0], line[1], Sentence(rows.words, rows.tags)) if rows.words else None


class Rows:
    """One sentence, checked row by row."""

    def __init__(self, layout: Layout) -> None:
        self.words: list[str] = []
        self.tags: list[str] = []
        self.lines: list[Line] = []
        """Each word's row."""
        self.others: list[tuple[list[str], Line]] = []
        """Multiword tokens and empty nodes."""
        self._layout = layout
        self._needed = max(*layout.positions, *layout.arc_positions, layout.index_position or 0) + 1
        self._width = len(layout.header)

    def add(self, line: Line) -> list[str] | None:
        """The row's fields, if it is a word's. Raises RecordError."""
        layout, words = self._layout, self.words
        fields, index = fields_of(line[2], layout.separator), layout.index_position
        if index is not None and NOT_A_WORD_INDEX.fullmatch("".join(fields[index : index + 1])):
            self.others.append((fields, line))
            return None
        if index == 0 and not words and _is_title(line[2], fields):
            raise RecordError(
                "this is no word's row, since it starts with no number; if it is a title, put # before it"
            )
        # A word with a space, or a lost column, would shift the tag unnoticed.
        if len(fields) < self._needed or (self._width and len(fields) != self._width):
            raise RecordError(
                f"expected {max(self._width, self._needed)} columns in the row, found {len(fields)}; "
                "give every row the same columns, with tabs between them if words hold spaces"
            )
        word, tag = fields[layout.positions[0]].strip(SPACES), fields[layout.positions[1]].strip(SPACES)
        if not words and _is_header(word, tag):
            return None
        self._width = len(fields)
        if index is not None and fields[index].strip() != str(layout.first_index + len(words)):
            raise RecordError(
                f"the token is numbered {fields[index][:20]!r} where {layout.first_index + len(words)} "
                "is expected; restore the missing row, or remove the blank line inside the sentence"
            )
        if tag in ("_", ""):
            tag = fields[layout.positions[-1]].strip(SPACES)
        if not word or tag in ("_", ""):
            raise RecordError(f"the row lacks its word or its tag; fill it in, or {NAME_COLUMNS}")
        words.append(word)
        self.tags.append(tag)
        self.lines.append(line)
        return fields
