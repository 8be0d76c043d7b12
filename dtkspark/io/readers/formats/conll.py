"""One token a line, in columns: CoNLL-2000, 2003, X, 2009, 2012, CoNLL-U and their relatives."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import pairwise

from dtkspark.errors import DtkError, RecordError
from dtkspark.io.readers.layout import Layout, LayoutError
from dtkspark.io.readers.lines import SPACES, Line, Lines, damage_in, reject, text_of
from dtkspark.io.readers.options import ReadOptions
from dtkspark.io.readers.records import Record, Reject
from dtkspark.messages import limits
from dtkspark.syntax.markers import is_marker
from dtkspark.syntax.normalize import check_token_count
from dtkspark.syntax.sentence import Sentence
from dtkspark.syntax.tags import known_share, look_like_tags

_FIELD = re.compile(r"\S+", re.ASCII)
_SPACE = re.compile(r"\s", re.ASCII)
_NUMBERS = [str(number) for number in range(200)]
_NOT_A_WORD_INDEX = re.compile(r"\d+[-.]\d+")  # multiword tokens and empty nodes
_CHUNK_TAG = re.compile(r"O|[BIESLU](?:-.+)?")
_SPACED_COMMENT = re.compile(
    r"#(?:(?:begin|end) document|#*\s*$|#* \S+ ?[=:] |#* (?![^a-z\s]+ \S+$|# ).*[a-z]{3})"
)
_TAG_CODE = re.compile(r"(?![IVX]+$)[A-Z][A-Z0-9$+|-]+|O")
_HEADER_WORDS = ("word", "words", "token", "tokens", "form")
_HEADER_TAGS = ("pos", "tag", "tags", "postag", "pos_tag", "upos", "xpos")
_DECLARATION = re.compile(r"#\s*global\.columns\s*=(.*)", re.IGNORECASE)
_CONLLU = ("ID", "FORM", "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC")
_FORM, _UPOS, _XPOS = 1, 3, 4
_NAME_COLUMNS = "give the word and tag column numbers, as in --column 1 --column 2"


def _fields(text: str, separator: str) -> list[str]:
    if separator == "\t" and "\t" in text:
        return text.strip(" ").rstrip("\t").split("\t")
    return text.split() if text.isprintable() else _FIELD.findall(text)


def _is_gap(text: str) -> bool:
    return not text.strip() or (text[0] in "<-" and is_marker(text))


def _is_comment(text: str, separator: str) -> bool:
    """``# # I-NP`` and ``#tag<TAB>NN`` are tokens."""
    if not text.startswith("#"):
        return False
    if separator == "\t":
        return "\t" not in text or text.startswith("# ")
    if known_share(text.split()[1:2]):
        return False
    return _SPACED_COMMENT.match(text) is not None or " " not in text


def _is_header(word: str, tag: str) -> bool:
    return word.lower() in _HEADER_WORDS and tag.lower() in _HEADER_TAGS and tag != "POS"


def has_tag_column(header: str) -> bool:
    """Whether a tab-separated row names or holds a tag, as the first row of CoNLL columns does."""
    fields = header.split("\t")
    return any(
        field.lower() in _HEADER_TAGS or (field.isupper() and known_share([field])) for field in fields
    )


def declared_columns(lines: Iterable[Line]) -> tuple[str, ...]:
    """The names that CoNLL-U Plus gives its columns, in a comment before the first token."""
    for _, _, text in lines:
        if declaration := _DECLARATION.match(text):
            return tuple(declaration[1].upper().split())
        if text.strip() and not text.startswith("#"):
            break
    return ()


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
    texts = [text for _, _, text in sample[:200] if not _is_gap(text)]
    plain = [text for text in texts if not text.startswith("#")]
    separator = "\t" if sum("\t" in text for text in plain) > len(plain) / 2 else " "
    rows = [_fields(text[:1000], separator) for text in texts if not _is_comment(text, separator)]
    widths = Counter(len(row) for row in rows if len(row) > 1)
    width = widths.most_common(1)[0][0] if widths else 0
    usual = [[field.strip(" ") for field in row] for row in rows if len(row) == width]
    words = [row for row in usual if not (width > 3 and _NOT_A_WORD_INDEX.fullmatch(row[0]))]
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
    if separator == "\t" and any(_is_gap(text) for _, _, text in sample[1:200][:-1]) and len(rows) > 2:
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
        raise DtkError(f"column {word + 1} holds numbers, not words; {_NAME_COLUMNS}")
    if known := [position for position in later if known_share(columns[position]) >= 0.5]:
        # Of a coarse and a fine tag side by side, take the fine one.
        return known[1] if known[1:2] == [known[0] + 1] and len(columns) < 12 else known[0]
    if known_share(columns[word]) >= 0.5:
        raise DtkError(f"the tags seem to come before the words; {_NAME_COLUMNS}")
    for position in later:
        pairs = list(zip(columns[word], columns[position], strict=True))
        lemmas = sum(form[:3].lower() == field[:3].lower() for form, field in pairs if form.isalpha())
        chunks = all(_CHUNK_TAG.fullmatch(field) for _, field in pairs)
        filler = all(field in ("_", "-") or field.isdecimal() for _, field in pairs)
        if not (chunks or filler or lemmas > len(pairs) / 3):
            return position
    raise DtkError(f"no column looks like part-of-speech tags (B-, I- and O mark chunks); {_NAME_COLUMNS}")


def _starts_as_conllu(columns: list[tuple[str, ...]]) -> bool:
    """Columns may be cut from the end. With others missing, a head or a feature would pass for the tag."""
    if not columns:
        return True
    has_upos = len(columns) > _XPOS and (known_share(columns[_UPOS]) >= 0.5 or set(columns[_UPOS]) == {"_"})
    return has_upos and not all(map(str.isdecimal, columns[_XPOS]))


def sniff(sample: list[Line], options: ReadOptions, conllu: bool = False) -> Layout:
    separator, rows, _ = _sample_rows(sample)
    if names := declared_columns(sample):
        return _declared_layout(names, separator, options)
    columns = list(zip(*rows, strict=True))
    index = 0 if conllu else _index_position(columns)
    word = 0 if index is None else index + 1
    positions: tuple[int, ...]
    if options.column:
        if len(options.column) != 2 or not all(name.isdecimal() and int(name) for name in options.column):
            raise DtkError(f"CoNLL columns have no names; {_NAME_COLUMNS}")
        positions = tuple(int(name) - 1 for name in options.column)
        index = None if index in positions else index
    elif index == 0 and (len(columns) == 10 or (conllu and _starts_as_conllu(columns))):
        positions = (_FORM, _XPOS, _UPOS)
    else:
        positions = (word, _tag_position(columns, word) if columns else 1)
    gaps = [_is_gap(text) for _, _, text in sample[:200]]
    if index is None and len(rows) > 5 and all(before or after for before, after in pairwise(gaps)):
        raise DtkError(
            "a blank line follows every token, as when line ends are converted twice; "
            "leave blank lines only between sentences"
        )
    full_stops = sum(row[positions[1] : positions[1] + 1] == ["."] for row in rows)
    if index is None and len(rows) > 100 and full_stops > 2 and not any(gaps):
        raise DtkError("the sentences run together; put a blank line after each")
    first_index = int(index is None or conllu or "0" not in columns[index])
    return Layout(separator=separator, positions=positions, index_position=index, first_index=first_index)


def read(lines: Lines, options: ReadOptions) -> Iterator[Record | Reject]:
    layout = lines.source.layout
    separator, index, first = layout.separator, layout.index_position, str(layout.first_index)
    openings = (f"{first}\t", f"{first} ")

    def starts_sentence(previous: str, text: str) -> bool:
        if index == 0:
            if text.startswith(openings):
                return True
        elif index and _fields(text, separator)[index : index + 1] == [first]:
            return True
        # TreeTagger writes no blank lines, and tags the end of a sentence as SENT.
        return not previous[:1].isalnum() and (_is_gap(previous) or "\tSENT\t" in previous)

    for paragraph in lines.groups(starts_sentence):
        _check_declarations(paragraph, layout)
        group = [
            line
            for line in paragraph
            if line[2][:1].isalnum() or not (_is_gap(line[2]) or _is_aside(line[2], layout))
        ]
        if group and (item := damage_in(group) or _read_regular(group, layout) or _read_rows(group, layout)):
            yield item


def _check_declarations(paragraph: list[Line], layout: Layout) -> None:
    for line in paragraph:
        if line[2][:1] == "#" and (names := declared_columns([line])) and names != (layout.header or _CONLLU):
            raise LayoutError(
                "a joined file starts here with other global.columns; give it separately", line[1]
            )


def _is_aside(text: str, layout: Layout) -> bool:
    return text[0] == "#" and (layout.index_position == 0 or _is_comment(text, layout.separator))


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
    word_at, tag_at, spare_tag_at = layout.positions[0], layout.positions[1], layout.positions[-1]
    needed, index = max(*layout.positions, layout.index_position or 0) + 1, layout.index_position
    words: list[str] = []
    tags: list[str] = []
    width = len(layout.header)
    number = group[0][1]
    try:
        for _, number, text in group:  # noqa: B007  (the reject names the row at fault)
            fields = _fields(text, layout.separator)
            if index is not None and _NOT_A_WORD_INDEX.fullmatch("".join(fields[index : index + 1])):
                continue
            # A word with a space, or a lost column, would shift the tag unnoticed.
            if len(fields) < needed or (width and len(fields) != width):
                raise RecordError(
                    f"expected {max(width, needed)} columns in the row, found {len(fields)}; "
                    "give every row the same columns, with tabs between them if words hold spaces"
                )
            word, tag = fields[word_at].strip(SPACES), fields[tag_at].strip(SPACES)
            if not words and _is_header(word, tag):
                continue
            width = len(fields)
            if index is not None and fields[index].strip() != str(layout.first_index + len(words)):
                raise RecordError(
                    f"the token is numbered {fields[index][:20]!r} where {layout.first_index + len(words)} "
                    "is expected; restore the missing row, or remove the blank line inside the sentence"
                )
            if tag in ("_", ""):
                tag = fields[spare_tag_at].strip(SPACES)
            if not word or tag in ("_", ""):
                raise RecordError(f"the row lacks its word or its tag; fill it in, or {_NAME_COLUMNS}")
            words.append(word)
            tags.append(tag)
        number = group[0][1]
        check_token_count(len(words))
    except RecordError as error:
        return reject((group[0][0], number, text_of(group)), error)
    return Record(group[0][0], number, Sentence(words, tags)) if words else None
