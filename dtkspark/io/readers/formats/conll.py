"""CoNLL, which has one token a line: find its columns, and read tagged sentences or dependency trees."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice, pairwise

from dtkspark.errors import DtkError, RecordError
from dtkspark.io.readers.layout import Layout, LayoutError, Source
from dtkspark.io.readers.lines import SPACES, Damaged, Line, Lines, damage_in, reject, text_of, tokens_of
from dtkspark.io.readers.options import ReadOptions
from dtkspark.io.readers.records import Document, Items, Record, Reject
from dtkspark.syntax.dependency import HeadError, build_tree
from dtkspark.syntax.markers import is_marker
from dtkspark.syntax.normalize import check_token_count
from dtkspark.syntax.sentence import Sentence
from dtkspark.syntax.tags import known_share
from dtkspark.syntax.written import Written, as_written

Column = tuple[str, ...]

_CONLLU = ("ID", "FORM", "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC")
_NAME_COLUMNS = "give the word and tag column numbers, as in --column 1 --column 2"
_NOT_A_WORD_INDEX = re.compile(r"(\d{1,9})([-.])([1-9]\d{0,8})")  # multiword tokens and empty nodes
_HEAD = re.compile(r"(-?\d{1,9})(?:\.0)?", re.ASCII)  # pandas writes 3.0 in a column that has gaps
_HEADER = re.compile(r"(?i:words?|tokens?|form) (?!POS$)(?i:[ux]?pos|tags?|pos_?tag)")
_DECLARATION = re.compile(r"#\s*global\.columns\s*=(.*)", re.IGNORECASE)
_TEXT = re.compile(r"#\s*text\s*=(.*)", re.DOTALL)
_NEWDOC = re.compile(r"#\s*newdoc\b")
_LONGEST_FIRST_DOCUMENT = 2**25  # bytes
NEWDOC = "newdoc"
"""The style of a file that marks its documents."""
_BEFORE_A_WORD = re.compile(r"(?:\d+-|0\.)\d+[\t ]")
_NO_SPACE_AFTER = re.compile(r"\bSpaceAfter=No")
_SPACE_TOKEN = re.compile(r"(?m)^\d+\t *$|\t(?:SPACE|_SP)\t")
_SPACE_REMEDY = "spaCy has made a token of white space here; join the text by single spaces before parsing it"
_NO_TAG = re.compile(r'O|[BIESLU]-.+|[_-]|\d+|".+"')
# Unlike IN, TO and CD, these are no words of English, even in capitals.
_SURE_TAG = re.compile(r"(?i:nn[sp]{0,2}|vb[dgnpz]?|jj|dt)|PRP|VV[A-Z]*|NOUN|VERB|PUNCT|[BI]-[A-Z]{2,}")
_ROW_WITH_OTHER_SEPARATOR = re.compile(r"(?m)^[\d.-]+ ?([,;|])(?:.*?\1){6}")


def _fields_of(text: str, separator: str) -> list[str]:
    return text.strip(" ").rstrip("\t").split("\t") if separator == "\t" and "\t" in text else tokens_of(text)


def _is_gap(text: str) -> bool:
    return not text.strip() or (text[0] in "<-" and is_marker(text))


def _is_comment(text: str, separator: str) -> bool:
    """``# # I-NP`` and ``#tag<TAB>NN`` are tokens."""
    if separator == "\t":
        return text.startswith("# ") or (text.startswith("#") and "\t" not in text)
    second = "".join(text.split()[1:2])
    return text.startswith("#") and not (second == "#" or second.isupper() or known_share([second]))


def _declared_columns(lines: Iterable[Line]) -> tuple[str, ...]:
    """The names that CoNLL-U Plus gives its columns, in a comment."""
    found = (_DECLARATION.match(text) for _, _, text in lines if text[:1] == "#")
    return next((tuple(each[1].upper().split()) for each in found if each), ())


def format_of(sample: list[Line]) -> str | None:
    """The format, "conll" or "conllu", if the lines are beyond doubt columns of words and tags."""
    separator, columns = _columns(sample)
    is_wide = len(columns) == len(_CONLLU) and separator == "\t" and _index_position(columns) == 0
    if (is_wide and any("_" in column for column in columns)) or _declared_columns(sample):
        return "conllu"
    if not columns or any(2 * sum(" " in field for field in column) > len(column) for column in columns):
        return None
    text = text_of(sample[:200])
    if separator == " " and (len(columns[0]) < 2 or (text.isascii() and text.isupper())):
        return None
    has_tags = any(_is_coded(column) and any(map(_SURE_TAG.fullmatch, column)) for column in columns[:7])
    return "conll" if has_tags or (separator == "\t" and "\n\n" in text.strip()) else None


def _is_coded(column: Column) -> bool:
    return sum(field.isupper() or known_share([field]) for field in column) >= 0.6 * len(column)


def _columns(sample: list[Line]) -> tuple[str, list[Column]]:
    """The separator, and the columns of the words' rows if at least half have one width."""
    texts = [text[:400] for _, _, text in sample[:200] if not _is_gap(text)]
    plain = [text for text in texts if not text.startswith("#")]
    separator = "\t" if 2 * sum("\t" in text for text in plain) > len(plain) else " "
    rows = [_fields_of(text, separator) for text in texts if not _is_comment(text, separator)]
    rows = [row for row in rows if not (len(row) > 3 and _NOT_A_WORD_INDEX.fullmatch(row[0]))]
    [(width, count)] = Counter(len(row) for row in rows if len(row) > 1).most_common(1) or [(0, 0)]
    usual = [[field.strip(" ") for field in row] for row in rows if len(row) == width]
    return separator, list(zip(*usual, strict=True)) if 2 * count >= len(rows) else []


def sniff(source: Source, sample: list[Line], options: ReadOptions) -> Layout:
    separator, columns = _columns(sample)
    if separator == " " and (other := _ROW_WITH_OTHER_SEPARATOR.search(text_of(sample[:20])[:4000])):
        raise DtkError(f"the columns are separated by {other[1]!r}; save the file with tabs, as CoNLL has")
    index = 0 if source.format == "conllu" else _index_position(columns)
    # CoNLL-U and CoNLL-X may have lost the columns after the relation.
    is_standard = len(columns) == 10 or (len(columns) in (8, 9) and all(map(str.isdecimal, columns[6])))
    names = _declared_columns(sample) or (_CONLLU if index == 0 and (is_standard or not columns) else ())
    word, *tags = _positions(names, columns, index, options.column)
    if names:
        index = names.index("ID") if "ID" in names else None
    index = None if index in (word, *tags) else index
    _check_blank_lines(sample, columns, index)
    rows = [_fields_of(text, separator) for _, _, text in sample[:1000] if text[:1] != "#"]
    arcs = _arc_positions(names, rows, options) if options.wants_trees else ()
    known = [sum(row[at] in options.known_tags for row in rows if at < len(row)) for at in tags]
    prefers_coarse = arcs or (options.known_tags and known[-1] >= known[0])
    return Layout(
        style=NEWDOC if _marks_documents(source, sample) else "",
        separator=separator,
        header=() if names is _CONLLU else names,
        positions=(word, *(reversed(tags) if prefers_coarse else tags)),
        arc_positions=arcs,
        shows_spacing=bool(_NO_SPACE_AFTER.search(text_of(sample))),
        index_position=index,
        first_index=0 if index is not None and not names and "0" in columns[index] else 1,
    )


def _marks_documents(source: Source, sample: list[Line]) -> bool:
    """UDPipe puts one ``# newdoc`` before all that it parsed, so a huge file with only that marks none."""
    marks = sum(bool(_NEWDOC.match(text)) for _, _, text in sample)
    if marks != 1 or source.length <= _LONGEST_FIRST_DOCUMENT:
        return marks > 0
    found = (line for line in Lines(source, 0, _LONGEST_FIRST_DOCUMENT).owned() if _NEWDOC.match(line[2]))
    return any(islice(found, 1, None))


def _arc_positions(names: Column, rows: list[list[str]], options: ReadOptions) -> tuple[int, ...]:
    """The head's column and the relation's, if they are filled in. A tagger may fill in only the first."""
    if {"ID", "HEAD", "DEPREL"} <= set(names):
        head, relation = names.index("HEAD"), names.index("DEPREL")
        heads = (row[head] for row in rows if len(row) > max(head, relation) and row[relation].strip("_ "))
        if options.read_as == "trees" or any(_HEAD.fullmatch(each.strip()) for each in heads):
            return head, relation
    if options.read_as == "trees":
        raise DtkError("these are not the columns of CoNLL-U or CoNLL-X; leave out --read-as trees")
    return ()


def _positions(names: Column, columns: list[Column], index: int | None, chosen: Column) -> list[int]:
    """The word's column, and then the tag's, the fine one first."""
    if not names and not chosen:
        word = 0 if index is None else index + 1
        return [word, _tag_position(columns, word) if columns else word + 1]
    known = {str(number + 1): number for number in range(max(len(names), len(columns)))}
    known |= {name: position for position, name in enumerate(names)}
    wanted = [name.upper() for name in chosen] or ["FORM", *(n for n in ("XPOS", "UPOS") if n in names)]
    if len(wanted) < 2 or not known.keys() >= set(wanted):
        listed = " ".join(names) or f"1 to {len(columns)}"
        raise DtkError(f"the columns are {listed}; name the word's and the tag's with --column WORD,TAG")
    return [known[name] for name in wanted]


def _index_position(columns: list[Column]) -> int | None:
    """The column that counts the tokens of each sentence. CoNLL-2012 has other numbers before it."""
    for position, (column, following) in enumerate(pairwise(columns[:-1][:4])):
        numbers = [int(field) for field in column if field.isdecimal() and len(field) < 9]
        steps = [later - earlier for earlier, later in pairwise(numbers) if later > 1]
        counts = len(numbers) >= 0.7 * len(column) and numbers[0] <= 1 and steps.count(1) >= 0.6 * len(steps)
        if counts and not all(field.isdecimal() or field in ("CD", "NUM") for field in following):
            return position
    return None


def _tag_position(columns: list[Column], word: int) -> int:
    later = [at for at in range(word + 1, len(columns)) if not all(map(_NO_TAG.fullmatch, columns[at]))]
    known = [at for at in later if known_share(columns[at]) >= 0.5]
    are_marks = later and all(map(_NO_TAG.fullmatch, columns[word]))
    if are_marks or (known_share(columns[word]) >= 0.5 and not known):
        raise DtkError(f"tags or numbers seem to come before the words; {_NAME_COLUMNS}")
    if known:  # of a coarse and a fine tag side by side, take the fine one
        return known[1] if known[1:2] == [known[0] + 1] and len(columns) < 12 else known[0]
    if coded := later if len(later) == 1 else [at for at in later if _is_coded(columns[at])]:
        return coded[0]
    raise DtkError(f"no column looks like parts of speech; remove any quotes, or {_NAME_COLUMNS}")


def _check_blank_lines(sample: list[Line], columns: list[Column], index: int | None) -> None:
    gaps = [_is_gap(text) for _, _, text in sample[:200]]
    are_single_words = index is not None and index < len(columns) and len(set(columns[index])) < 2
    if gaps.count(False) > 5 and not are_single_words and all(map(any, pairwise(gaps))):
        raise DtkError("a blank line follows every token, as when line ends are converted twice; remove them")
    if index != 0 and len(gaps) > 100 and not any(gaps) and not any("SENT" in column for column in columns):
        raise DtkError("the sentences run together; put a blank line after each")


def read(lines: Lines, options: ReadOptions) -> Items:
    if options.documents and lines.source.layout.style == NEWDOC:
        return _documents(lines)
    return (item for _, item in _sentences(lines) if item)


def _documents(lines: Lines) -> Items:
    """A document goes to the split that owns its first sentence, however far it runs on."""
    records: list[Record] = []
    is_open = lines.start == 0
    for paragraph, item in chain(_sentences(lines, runs_on=True), [([], None)]):
        is_first = not paragraph or any(_NEWDOC.match(text) for _, _, text in paragraph)
        if is_first and records:
            yield Record(records[0].offset, records[0].line, Document(each.value for each in records))
            records = []
        if not paragraph or (paragraph[0][1] > lines.count and (is_first or not is_open)):
            return  # the file has ended, or a later split owns what follows
        is_open |= is_first
        if is_open and isinstance(item, Record):
            records.append(item)
        elif is_open and item:
            yield item


def _sentences(lines: Lines, runs_on: bool = False) -> Iterator[tuple[list[Line], Record | Reject | None]]:
    """Each run of lines, with its sentence if it has one."""
    layout = lines.source.layout
    separator, index, first = layout.separator, layout.index_position, str(layout.first_index)
    openings = (f"{first}\t", f"{first} ", f"{first}-", "0.", "#")

    def starts_sentence(previous: str, text: str) -> bool:
        """Comments stay with the rows below them. Numbered sentences need no blank line between them."""
        if index == 0 and previous[:1].isdecimal():
            return text.startswith(openings) and not _BEFORE_A_WORD.match(previous)
        return _is_gap(previous) or "\tSENT\t" in previous  # TreeTagger's end of a sentence

    def is_aside(text: str) -> bool:
        return _is_gap(text) or (text[0] == "#" and (index == 0 or _is_comment(text, separator)))

    for paragraph in filter(None, lines.groups(starts_sentence, runs_on)):
        if _declared_columns(paragraph) not in ((), layout.header or _CONLLU):
            raise LayoutError("a joined file starts here with other global.columns", paragraph[0][1])
        rows = [line for line in paragraph if line[2][:1].isalnum() or not is_aside(line[2])]
        yield paragraph, (damage_in(rows) or _read_sentence(rows, paragraph, layout)) if rows else None


def _read_sentence(rows: list[Line], paragraph: list[Line], layout: Layout) -> Record | Reject | None:
    tokens, line = _Tokens(layout), rows[0]
    try:
        for line in rows:
            tokens.add(line)
        if not tokens.words:
            return None
        line = tokens.lines[0]
        check_token_count(len(tokens.words))
        if not layout.arc_positions:
            return Record(line[0], line[1], Sentence(tokens.words, tokens.tags))
        tree = build_tree(tokens.words, tokens.tags, tokens.heads, tokens.relations)
    except RecordError as error:
        line = tokens.lines[error.word - 1] if isinstance(error, HeadError) else line
        reason = _SPACE_REMEDY if _SPACE_TOKEN.search(line[2]) else error
        return reject((tokens.lines or rows)[0][0], line[1], reason, text_of(rows))
    texts = (_TEXT.match(text) for _, _, text in paragraph if type(text) is not Damaged)
    tree.written = tokens.written(next((found[1].strip() for found in texts if found), None))
    return Record(line[0], line[1], tree)


class _Tokens:
    """The words of one sentence, gathered and checked row by row."""

    def __init__(self, layout: Layout) -> None:
        self.words: list[str] = []
        self.tags: list[str] = []
        self.heads: list[int] = []
        self.relations: list[str] = []
        self.lines: list[Line] = []
        self._multiword: dict[int, tuple[int, str, Line]] = {}
        """By its first word: a token's last word, its text and its row."""
        self._layout, self._width = layout, len(layout.header)
        self._needed = max(*layout.positions, *layout.arc_positions, layout.index_position or 0) + 1

    def add(self, line: Line) -> None:
        """Raises RecordError."""
        layout, words = self._layout, self.words
        fields, index = _fields_of(line[2], layout.separator), layout.index_position
        found, word_at, tag_at = len(fields), layout.positions[0], layout.positions[1]
        if not words and found >= self._needed and _HEADER.fullmatch(f"{fields[word_at]} {fields[tag_at]}"):
            return
        expected = layout.first_index + len(words)
        if index is not None and index < found and (number := fields[index].strip()) != str(expected):
            if not (span := _NOT_A_WORD_INDEX.fullmatch(number)):
                raise RecordError(
                    f"the row is numbered {number[:20]!r} where {expected} is expected; restore the missing "
                    "row, remove the blank line inside the sentence, or if it is a title, put # before it"
                )
            if span[2] == "-" and word_at < found:
                self._multiword[int(span[1])] = int(span[3]), fields[word_at].strip(SPACES), line
            return
        # A word with a space, or a lost column, would shift the tag unnoticed.
        if found < self._needed or (self._width and found != self._width):
            raise RecordError(
                f"expected {max(self._width, self._needed)} columns in the row, found {found}; "
                "give every row the same columns, with tabs between them if words hold spaces"
            )
        word, tag, self._width = fields[word_at].strip(SPACES), fields[tag_at].strip(SPACES), found
        if tag in ("_", ""):
            tag = fields[layout.positions[-1]].strip(SPACES)
        if not word or tag in ("_", ""):
            raise RecordError(f"the row lacks its word or its tag; fill it in, or {_NAME_COLUMNS}")
        if layout.arc_positions:
            head, relation = (fields[position].strip(SPACES) for position in layout.arc_positions)
            if not (parent := _HEAD.fullmatch(head)):
                fault = "is missing" if head in ("_", "") else f"{head[:20]!r} is no word's number"
                raise RecordError(f"the head {fault}; give the number of the word's head, or 0 for the root")
            if relation in ("_", ""):
                raise RecordError("the row lacks its relation; fill in DEPREL, with dep if it is unknown")
            self.heads.append(int(parent[1]))
            self.relations.append(relation)
        words.append(word)
        self.tags.append(tag)
        self.lines.append(line)

    def written(self, text: str | None) -> Written | None:
        """How the sentence was spelled. None if its multiword tokens overlap or overrun."""
        tokens, sizes, joined = [], [], []
        word = 1
        while word <= len(self.words):
            last, token, line = self._multiword.pop(word, (word, self.words[word - 1], self.lines[word - 1]))
            if not (token and word <= last <= len(self.words)):
                return None
            tokens.append(token)
            sizes.append(last - word + 1)
            joined.append(bool(_NO_SPACE_AFTER.search(line[2])))
            word = last + 1
        shows_spacing = self._layout.shows_spacing
        return None if self._multiword else as_written(text, tokens, sizes, joined, shows_spacing)
