"""Sentences of word/TAG tokens."""

import re
from collections import Counter
from collections.abc import Callable
from itertools import pairwise

from dtkspark.errors import DtkError, RecordError
from dtkspark.io.readers.layout import Layout, Source
from dtkspark.io.readers.lines import Damaged, Line, Lines, records, tokens_of
from dtkspark.io.readers.options import ReadOptions
from dtkspark.io.readers.records import Items
from dtkspark.messages import limits
from dtkspark.syntax.items import separator_in
from dtkspark.syntax.markers import is_marker
from dtkspark.syntax.normalize import check_token_count
from dtkspark.syntax.sentence import Sentence, TaggedLine

_RULE = re.compile(r"\s*={4,}\s*")
_LONE_CHUNK = re.compile(r"\s*\[ [^\[\]]+ \]\s*")
_SENTENCE_MARKUP = ("[", "]", "<s>", "</s>")


def sentence_parser(separator: str) -> Callable[[str], Sentence]:
    """A function from one sentence's text to its words and tags."""
    token = rf"[^\s\ufeff<]+{re.escape(separator)}[^\s\ufeff<{re.escape(separator)}]++"
    is_plain = re.compile(rf"(?:{token} )*+{token}", re.ASCII).fullmatch

    def parse(text: str) -> Sentence:
        if len(text) <= limits.MAX_TOKENS and is_plain(text):
            return TaggedLine(text, separator)
        return from_tokens(tokens_of(text), separator)

    return parse


def from_tokens(tokens: list[str], separator: str) -> Sentence:
    """Cut each token at its last separator, so that words may hold one."""
    words, tags = [], []
    for token in (token for token in tokens if token not in _SENTENCE_MARKUP):
        word, _, tag = (separator,) * 3 if token == separator * 3 else token.rpartition(separator)
        if not (word and tag):
            raise RecordError(
                f"the token {token[:40]!r} is not word{separator}TAG; "
                "give every token a word and a tag, or use --read-as text for raw text"
            )
        if "\ufeff" in word and separator in word:
            raise RecordError("two files are joined inside this line; end the first with a line end")
        words.append(word)
        tags.append(tag)
    if not words:
        raise RecordError("the sentence has no tokens; remove it")
    check_token_count(len(words))
    return Sentence(words, tags)


def _is_aside(text: str, separator: str) -> bool:
    """Blank lines, rules, markers, and comments, in which ``#`` stands alone before words with no tags."""
    if text[:1].isalnum() or type(text) is Damaged:
        return False
    tokens = text.split()
    if not tokens or tokens[0].startswith("*x*") or is_marker(text) or _RULE.fullmatch(text):
        return True
    return not tokens[0].strip("#") and 2 * sum(separator in token for token in tokens) < len(tokens)


def usual_separator(texts: list[str]) -> str:
    found = Counter(separator_in(text[:2000]) for text in texts[:40] if re.search(r"\w[/_|\\]", text))
    return found.most_common(1)[0][0] if found else "/"


def first_records(sample: list[Line]) -> list[str]:
    """The tokens of the first lines. Where each has only one, they are taken two at a time."""
    lines = [tokens_of(text[:2000])[:40] for _, _, text in sample[:40] if not _is_aside(text, "/")]
    texts = [" ".join(token for token in tokens if token not in _SENTENCE_MARKUP) for tokens in lines]
    are_sentences = 2 * sum(" " in text for text in texts) >= len(texts)
    return texts if are_sentences else list(map(" ".join, pairwise(texts)))


def sniff(source: Source, sample: list[Line], options: ReadOptions) -> Layout:
    """In the style "paragraphs" a sentence runs to a blank line, as in the Penn Treebank's .pos files."""
    texts = [text for _, _, text in sample[:100]]
    separator = usual_separator(texts)
    content = [text for text in texts if not _is_aside(text, separator)]
    tokens = tokens_of(" ".join(content[:5])[:500])[:-1]
    if options.format == "auto" and len(tokens) > 1 and all(token.count(separator) > 1 for token in tokens):
        raise DtkError(
            f"tokens have three or more parts, as in {tokens[0][:40]!r}; rewrite them as word{separator}TAG, "
            "or use --format tagged to take all but the last part as the word"
        )
    chunked = 5 * sum(_LONE_CHUNK.fullmatch(text) is not None for text in content) > len(content)
    one_token_a_line = all(len(text.split(maxsplit=1)) == 1 for text in content)
    vertical = one_token_a_line and (len(content) > 5 or any(not text.strip() for text in texts[1:-1]))
    return Layout(style="paragraphs" if chunked or vertical else "lines", separator=separator)


def read(lines: Lines, options: ReadOptions) -> Items:
    separator, groups = lines.source.layout.separator, lines.singly()
    if lines.source.layout.style == "paragraphs":
        groups = lines.groups(lambda previous, _: _is_aside(previous, separator))
    sentences = ([line for line in group if not _is_aside(line[2], separator)] for group in groups)
    return records(sentences, sentence_parser(separator))
