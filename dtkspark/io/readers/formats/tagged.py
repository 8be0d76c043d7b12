"""Sentences of word/TAG tokens."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

from dtkspark.errors import DtkError, RecordError
from dtkspark.io.readers.layout import Layout
from dtkspark.io.readers.lines import SPACES, Damaged, Line, Lines, damage_in, reject, text_of
from dtkspark.io.readers.options import ReadOptions
from dtkspark.io.readers.records import Record, Reject
from dtkspark.messages import limits
from dtkspark.syntax.markers import is_marker
from dtkspark.syntax.normalize import check_token_count
from dtkspark.syntax.sentence import Sentence, TaggedLine
from dtkspark.syntax.tags import known_share, look_like_tags

SEPARATORS = "/_|\\"

_TOKEN = re.compile(r"\S+", re.ASCII)
_RULE = re.compile(r"\s*={4,}\s*")
_LONE_CHUNK = re.compile(r"\s*\[ [^\[\]]+ \]\s*")
_OTHER_SPACE_TO_NUL = bytes.maketrans(SPACES.replace(" ", "").encode(), bytes(len(SPACES) - 1))
_SENTENCE_MARKUP = ("[", "]", "<s>", "</s>")


def sentence_parser(separator: str) -> Callable[[str], Sentence]:
    """A function from one sentence's text to its words and tags."""
    other_bytes = bytes(set(range(256)) - set((separator + SPACES).encode()))
    no_tag, word_starts_with_it = f"{separator} ", f" {separator}"
    no_word = re.compile(rf" {re.escape(separator)}[^ {re.escape(separator)}]* ")

    def parse(text: str) -> Sentence:
        padded = f" {text} "
        # With only separators and white space left, a token with no separator shows as two spaces.
        gaps = padded.encode().translate(_OTHER_SPACE_TO_NUL, other_bytes)
        if (
            len(gaps) <= limits.MAX_TOKENS
            and b"  " not in gaps
            and 0 not in gaps
            and no_tag not in padded
            and not (word_starts_with_it in padded and no_word.search(padded))
            and "\ufeff" not in text
            and "</s>" not in text
        ):
            return TaggedLine(text, separator)
        sentence = from_tokens(_tokens(text), separator)
        check_token_count(len(sentence.words))
        return sentence

    return parse


def from_tokens(tokens: list[str], separator: str) -> Sentence:
    """Cut each token at its last separator, so that words may hold one."""
    words, tags = [], []
    for token in tokens:
        if token in _SENTENCE_MARKUP:
            continue
        word, _, tag = token.rpartition(separator)
        if not (word and tag):
            if token != separator * 3:
                raise RecordError(
                    f"the token {token[:40]!r} is not word{separator}TAG; "
                    "give every token a word and a tag, or use --format text for raw text"
                )
            word = tag = separator
        if "\ufeff" in word and separator in word:
            raise RecordError(
                "two files are joined in the middle of this line; end the first with a line end"
            )
        words.append(word)
        tags.append(tag)
    if not words:
        raise RecordError("the sentence has no tokens; remove it")
    return Sentence(words, tags)


def _tokens(text: str) -> list[str]:
    # str.split() would also cut at Unicode spaces, none of which is printable.
    return text.split() if text.isprintable() else _TOKEN.findall(text)


def _is_aside(text: str, separator: str) -> bool:
    """Blank lines, rules, markers and comments. ``#/#`` and ``#tag/NN`` are tokens."""
    tokens = text.split(maxsplit=1)
    if not tokens or (tokens[0].startswith(("#", "*x*")) and separator not in tokens[0]):
        return True
    return is_marker(text) or _RULE.fullmatch(text) is not None


def best_separator(texts: list[str]) -> str:
    """The separator that most tokens have. Plausible tags break a tie."""
    start = " ".join(texts[:40])[:2000]
    present = [separator for separator in SEPARATORS if separator in start]
    if len(present) < 2:
        return (present or SEPARATORS)[0]
    tags = {separator: _tags_of(_tokens(start), separator) for separator in present}
    return max(present, key=lambda separator: len(tags[separator]) * (1 + known_share(tags[separator])))


def _tags_of(tokens: list[str], separator: str) -> list[str]:
    return [token.rpartition(separator)[2] for token in tokens if separator in token[1:-1]]


def tagged_share(texts: list[str]) -> float:
    """The share of lines that look tagged. Just above 0 when they have the shape but not the tags."""
    separator = best_separator(texts)
    if not any(separator in text for text in texts):
        return 0
    lines = [
        [token for token in _tokens(text[:200]) if token not in _SENTENCE_MARKUP]
        for text in texts
        if not _is_aside(text, separator)
    ]
    tags: list[str] = []
    tagged_lines = longest = 0
    for tokens in lines:
        line_tags = _tags_of(tokens, separator)
        if len(line_tags) > 0.6 * len(tokens):
            tags += line_tags
            tagged_lines += 1
            longest = max(longest, len(line_tags))
    enough = longest > 2 or (known_share(tags) >= 0.5 and (longest > 1 or tagged_lines >= len(lines) / 2))
    if enough and look_like_tags(tags):
        return tagged_lines / len(lines)
    has_the_shape = longest > 2 and tagged_lines > len(lines) / 2 and any(tag[:1].isalpha() for tag in tags)
    return 0.01 * has_the_shape


def sniff(sample: list[Line], options: ReadOptions) -> Layout:
    """In the style "paragraphs" a sentence runs to a blank line, as in the Penn Treebank's .pos files."""
    texts = [text for _, _, text in sample[:100]]
    separator = best_separator([text for text in texts if text.strip()])
    content = [text for text in texts if not _is_aside(text, separator)]
    tokens = _tokens(" ".join(content[:5])[:500])
    if (
        options.format == "auto"
        and len(tokens) > 2
        and all(token.count(separator) > 1 for token in tokens[:-1])
    ):
        raise DtkError(
            f"tokens have three or more parts, as in {tokens[0][:40]!r}; rewrite them as word{separator}TAG, "
            "or use --format tagged to take all but the last part as the word"
        )
    chunks = sum(_LONE_CHUNK.fullmatch(text) is not None for text in content)
    chunked = chunks > len(content) / 5 or (chunks > 0 and any(map(_RULE.fullmatch, texts)))
    one_token_a_line = all(len(text.split(maxsplit=1)) == 1 for text in content)
    vertical = one_token_a_line and (len(content) > 5 or any(not text.strip() for text in texts[1:-1]))
    return Layout(style="paragraphs" if chunked or vertical else "lines", separator=separator)


def read(lines: Lines, options: ReadOptions) -> Iterator[Record | Reject]:
    layout = lines.source.layout
    return (_read_paragraphs if layout.style == "paragraphs" else _read_lines)(lines, layout.separator)


def _read_lines(lines: Lines, separator: str) -> Iterator[Record | Reject]:
    parse = sentence_parser(separator)
    for line in lines.owned():
        offset, number, text = line
        if type(text) is Damaged:
            yield reject(line, text.reason)
            continue
        text = text.strip(SPACES)
        if not text or (text[0] in "#<-*=" and _is_aside(text, separator)):
            continue
        try:
            yield Record(offset, number, parse(text))
        except RecordError as error:
            if not text.isspace():
                yield reject(line, error)


def _read_paragraphs(lines: Lines, separator: str) -> Iterator[Record | Reject]:
    parse = sentence_parser(separator)
    for paragraph in lines.groups(lambda previous, _: _is_aside(previous, separator)):
        group = [line for line in paragraph if not _is_aside(line[2], separator)]
        if not group:
            continue
        if damage := damage_in(group):
            yield damage
            continue
        offset, number, _ = group[0]
        try:
            yield Record(offset, number, parse(text_of(group)))
        except RecordError as error:
            faulty = (line[1] for line in group if _fails(parse, line[2]))
            yield reject((offset, next(faulty, number), text_of(group)), error)


def _fails(parse: Callable[[str], Sentence], text: str) -> bool:
    try:
        parse(text)
    except RecordError:
        return True
    return False
