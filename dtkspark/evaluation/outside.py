"""Read an outside parser's output, and pair each parse with its gold tree by their words."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from heapq import merge
from itertools import zip_longest
from typing import NamedTuple

from dtkspark.errors import DtkError
from dtkspark.io.location import PathLike
from dtkspark.io.readers.detect import detect
from dtkspark.io.readers.lines import Lines
from dtkspark.io.readers.options import ReadOptions
from dtkspark.io.readers.reader import SplitReader
from dtkspark.io.readers.records import Record, Reject
from dtkspark.io.readers.sources import Source, find_sources
from dtkspark.io.readers.splits import whole
from dtkspark.syntax.tree import WORD, Tree

_FAILURE = re.compile(
    r"(?:[\s()]|ROOT|TOP|S1)*+"
    r"(?:null|none|fail(?:ed|ure)?|no[ _]?parse|parse[ _]fail(?:ed|ure)|sentence_skipped_or_unparsable)?"
    r"[\s().]*",
    re.IGNORECASE,
)
_ESCAPES = {"-lrb-": "(", "-rrb-": ")", "-lsb-": "[", "-rsb-": "]", "-lcb-": "{", "-rcb-": "}", "\\": ""}
_ESCAPES |= dict.fromkeys(("``", "''", "“", "”"), '"') | dict.fromkeys("`‘’", "'")
_ESCAPE = re.compile("|".join(map(re.escape, _ESCAPES)))
_REMEDY = (
    "Give one parse for each gold tree, in the same order and with the same tokens, and (()) for a failure. "
    "`dtkspark preview --limit 0` prints the gold tokens."
)
_WORDS_SHOWN = 8


class _Entry(NamedTuple):
    """A parse, a mark of failure, or a blank line, which may be a failure or may only separate trees."""

    line: int
    source: str
    tree: Tree | None = None
    is_blank: bool = False

    @property
    def place(self) -> str:
        return f"{self.source}, line {self.line + 1}"


def read_parses(path: PathLike, gold: Sequence[Tree], options: ReadOptions) -> list[Tree | None]:
    """A parse for each gold tree, with the gold spelling of its words. None stands for a failure."""
    return [parse for _, parse in aligned(find_parses(path, options), gold, options)]


def find_parses(path: PathLike, options: ReadOptions) -> list[Source]:
    """Parses are bracketed trees or CoNLL. Of the treebank's ``options``, the encoding and labels apply."""
    listing = find_sources([path], _as_brackets(options))
    listing.warn_of_skipped()
    return [_as_conll(source, options) or source for source in listing.sources]


def _as_conll(source: Source, options: ReadOptions) -> Source | None:
    options = ReadOptions(encoding=options.encoding, prefers_trees=True)
    with suppress(DtkError):
        found = detect(source.name, source.size, source.mtime_ns, options)
        return found if found and found.layout.arc_positions else None
    return None


def aligned(
    sources: Sequence[Source], gold: Iterable[Tree], options: ReadOptions
) -> Iterator[tuple[Tree, Tree | None]]:
    """Each gold tree with its parse. A blank line is a failure if the next parse is of a later sentence."""
    entries = (entry for source in sources for entry in _entries(source, _as_brackets(options)))
    entry, blanks = _next_parse(entries)
    last, mismatch = entry, None
    earlier_words, number = [""], 0
    spare = 0  # blank lines before the last tree that stood for no failure
    for number, tree in enumerate(gold, 1):
        words = tree.leaves()
        if words == earlier_words:  # a blank may have stood for the first of two equal sentences
            blanks, spare = blanks + spare, 0
        earlier_words = words
        if entry and (entry.tree is None or _same_words(entry.tree.leaves(), words)):
            yield tree, entry.tree and _with_words(entry.tree, words)
            if entry.tree:
                blanks, spare = 0, blanks
            last, mismatch, (entry, more) = entry, None, _next_parse(entries)
            blanks += more
            continue
        if entry and entry.tree:
            mismatch = mismatch or f"{entry.place}: {_difference(entry.tree.leaves(), words, number)}"
        if blanks <= min(spare, 1):  # if the last tree had a separator, so has this one
            end = last.place if last else sources[-1].name
            ending = f"{end}: the parses end here, with none for gold tree {number:,}, {_excerpt(words)}"
            raise DtkError(f"{mismatch or ending}. {_REMEDY}")
        blanks -= 1
        yield tree, None
    if entry:
        extra = f"{entry.place}: the parses go on after the last of the {number:,} gold trees"
        raise DtkError(f"{mismatch or extra}. {_REMEDY}")


def _as_brackets(options: ReadOptions) -> ReadOptions:
    return ReadOptions("trees", options.encoding, options.raw_labels)


def _next_parse(entries: Iterator[_Entry]) -> tuple[_Entry | None, int]:
    """The next parse or mark of failure, and the number of blank lines before it."""
    blanks = 0
    for entry in entries:
        if not entry.is_blank:
            return entry, blanks
        blanks += 1
    return None, blanks


def _entries(source: Source, options: ReadOptions) -> Iterator[_Entry]:
    split = whole(source)
    lines = Lines(source, split.start, split.end).owned()
    blanks = (_Entry(number, source.name, is_blank=True) for _, number, text in lines if not text.strip())
    parses = (_entry(item, source) for item in SplitReader(split, options))
    return parses if source.layout.arc_positions else merge(parses, blanks, key=lambda entry: entry.line)


def _entry(item: Record | Reject, source: Source) -> _Entry:
    entry = _Entry(item.line, source.name)
    if isinstance(item, Record):
        assert isinstance(item.value, Tree)
        return entry._replace(tree=item.value) if WORD in item.value.arities else entry
    if source.layout.arc_positions:
        raise DtkError(f"{entry.place}: {item.reason}")
    if _FAILURE.fullmatch(item.text) and item.text.count("(") == item.text.count(")"):
        return entry
    # The reader's own remedies name flags that do not apply to parses.
    reason = item.reason if "--encoding" in item.reason else item.reason.partition("; ")[0]
    raise DtkError(f"{entry.place}: {reason}. Give --parsed only bracketed trees, with (()) for a failure.")


def _plain(word: str) -> str:
    """Parsers escape brackets and slashes, and respell quotes."""
    return _ESCAPE.sub(lambda found: _ESCAPES[found[0]], unicodedata.normalize("NFKC", word).casefold())


def _same_words(parsed: list[str], gold: list[str]) -> bool:
    return parsed == gold or list(map(_plain, parsed)) == list(map(_plain, gold))


def _with_words(tree: Tree, words: list[str]) -> Tree:
    remaining = iter(words)
    nodes = zip(tree.labels, tree.arities, strict=True)
    return Tree([next(remaining) if arity == WORD else label for label, arity in nodes], tree.arities)


def _difference(parsed: list[str], gold: list[str], number: int) -> str:
    pairs = zip_longest(map(_plain, parsed), map(_plain, gold))
    at = next(position for position, (ours, theirs) in enumerate(pairs) if ours != theirs)
    return (
        f"from token {at + 1:,} the parse has {_excerpt(parsed[at:])}, "
        f"but gold tree {number:,} has {_excerpt(gold[at:])}"
    )


def _excerpt(words: list[str]) -> str:
    text = " ".join(word[:40] for word in words[:_WORDS_SHOWN]) + " …" * (len(words) > _WORDS_SHOWN)
    return repr(text) if words else "no more words"
