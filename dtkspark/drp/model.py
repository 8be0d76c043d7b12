"""A fitted DRP: everything between a sentence, tagged or raw, and its vector."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from dtkspark.algebra.run import non_finite_rows
from dtkspark.algebra.simd import aligned_floats
from dtkspark.algebra.table_sum import Floats
from dtkspark.caching import cached_property
from dtkspark.drp.atlas import Atlas, DerivedAtlas
from dtkspark.drp.components import MAX_COMPONENTS
from dtkspark.drp.contract import UNTAGGED, ParserFacts, Parses, Predictor
from dtkspark.drp.inventory import Inventory
from dtkspark.drp.readings import Readings
from dtkspark.drp.recipes import checked_recipe
from dtkspark.drp.settings import Settings
from dtkspark.drp.tags import check_sentences, check_tags, warn_of_text
from dtkspark.drp.untagged import UntaggedSentences, has_tags, lengths_of
from dtkspark.encoders.forest import FlatTrees
from dtkspark.errors import DtkError, LongSentence, RecordError
from dtkspark.io.batching import in_batches
from dtkspark.io.readers.records import StoredTree, Value
from dtkspark.messages.checks import check_whole
from dtkspark.messages.limits import MAX_TOKENS
from dtkspark.pipeline.steps import Tally
from dtkspark.pipeline.values import AUTO, Reading
from dtkspark.syntax.batch import Ints, SentenceBatch
from dtkspark.syntax.items import as_sentence
from dtkspark.syntax.origin import origins
from dtkspark.syntax.sentence import Sentence
from dtkspark.syntax.tags import STANDARD, Labels
from dtkspark.syntax.tree import Tree
from dtkspark.text.pipeline import TextPipeline
from dtkspark.text.tokens import Tokens

_TOO_LARGE = "its vector is too large for float32; fit the model with a lower decay, max_height or normalize"
_TOO_LONG = f"over {MAX_TOKENS:,} tokens in one sentence; if it is a document, have it split into sentences"
_FLOATS_PER_BATCH = 2**22
_SENTENCES_TAGGED_AT_ONCE = 1024
# NLTK's tagger, among others, tags a bracket as itself.
_TAG_SPELLINGS = {"(": "-LRB-", ")": "-RRB-", "-LRB-": "(", "-RRB-": ")", "-LSB-": "-LRB-", "-RSB-": "-RRB-"}
_TAG_SPELLINGS |= {"``": '"', "''": '"'}


class Parsed(NamedTuple):
    trees: FlatTrees
    owners: Ints
    """The item that each tree is of."""
    facts: ParserFacts
    tally: Tally


@dataclass(frozen=True)
class Model:
    settings: Settings
    predictor: Predictor
    text: TextPipeline
    atlas: Atlas | DerivedAtlas
    training: dict[str, Any]
    """Counts, and how the rank and ridge were chosen or why the network's training stopped."""

    @property
    def tags(self) -> list[str]:
        return self.predictor.tags

    @property
    def width(self) -> int:
        return self.predictor.width

    @property
    def parses_dependencies(self) -> bool:
        return bool(self.training.get("dependencies"))

    @property
    def components(self) -> Floats:
        return self.atlas.components

    @property
    def inventory(self) -> Inventory:
        return self.atlas.inventory

    @property
    def fingerprint(self) -> str:
        is_reduced = isinstance(self.atlas, Atlas) and self.predictor.basis is not None
        return self.settings.kernel().fingerprint(self.atlas.basis_name if is_reduced else None)  # type: ignore[union-attr]

    def reduced(self, components: int | None) -> Model:
        """The model that gives only the first ``components`` coordinates in the learned basis."""
        if components is None:
            return self
        check_whole(
            "components", components, 1, min(MAX_COMPONENTS, self.settings.dim)
        )  # before deriving any
        check_whole("components", components, 1, self.components.shape[1])
        atlas = self.atlas.first(components)
        return replace(self, predictor=self.predictor.reduced(atlas.components), atlas=atlas)

    def in_space(self, changes: Mapping[str, Any]) -> Model:
        """The model with other settings of its encoder, which only a shipped one can serve."""
        changed = {name: value for name, value in changes.items() if value != getattr(self.settings, name)}
        if not changed:
            return self
        if not isinstance(self.atlas, DerivedAtlas):
            name = min(changed)
            raise DtkError(
                f"the model was fitted with {name}={getattr(self.settings, name)}, not {changed[name]}; "
                "leave that setting out, or fit again"
            )
        checked_recipe(settings := replace(self.settings, **changed))
        predictor = replace(self.predictor, settings=settings)  # type: ignore[type-var]
        return replace(
            self, settings=settings, predictor=predictor, atlas=replace(self.atlas, settings=settings)
        )

    @cached_property
    def labels(self) -> Labels:
        """Those by which its tagged sentences and trees are told from prose."""
        phrases = (
            self.predictor.phrases if isinstance(self.predictor, Parses) else self.inventory.node_labels()
        )
        return STANDARD.including(self.tags, set(phrases).difference(self.tags))

    def reading(self, read_as: str = AUTO) -> Reading:
        """How items are read for their vectors, which need only the tagged words of a tree."""
        return Reading(self.labels, read_as, raw_labels=True)

    def spoken(self, tree: Tree) -> Sentence:
        """The tagged words without empty elements, unless the model's treebank kept those."""
        if "-NONE-" not in tree.labels or "-NONE-" in self.tags:
            return Sentence.of(tree)
        return as_sentence([pair for pair in tree.pos() if pair[1] != "-NONE-"])

    def unknown_tags(self, tags: Sequence[str]) -> Counter[str]:
        foreign = set(tags).difference(self.tags, self._tag_spellings)
        return Counter(tag for tag in tags if tag in foreign)

    def split(self, document: str) -> list[str]:
        return list(filter(self.has_words, self.text.split_sentences(document)))

    def has_words(self, text: str) -> bool:
        """Text of nothing but spaces and invisible characters has none."""
        return any(map(str.isalnum, text)) or bool(self.text.tokenize(text))

    def review(self, tally: Tally) -> str:
        check_tags(tally, self.tags)
        return warn_of_text(tally)

    def vectors(self, items: Sequence[Value]) -> tuple[Floats, Tally]:
        """Those of texts, lists of words, tagged sentences and trees, in any mixture. Raises RecordError."""
        sentences = self.tagged(items if isinstance(items, SentenceBatch) else list(map(_unparsed, items)))
        vectors, tally = self._predict(sentences)
        if len(too_large := non_finite_rows(vectors)):
            raise RecordError(_TOO_LARGE).at_item(too_large[0])
        tally.counts["tokens"] = int(sentences.lengths.sum())
        return vectors, tally

    def tagged(
        self, items: Sequence[Value], tokens: Tokens | None = None
    ) -> SentenceBatch | UntaggedSentences:
        """Each item as the predictor gets it: words in the treebank's spelling, with tags or ``UNTAGGED``.

        ``tokens`` are those of the items that are text, if they have been cut already.
        """
        if isinstance(items, SentenceBatch) and not self.predictor.reads_words:
            _check_lengths(items.lengths)
            return items
        raw = UntaggedSentences(tokens or self.text.tokenize_batch(_texts_in(items)))
        if len(raw) == len(items) and not self.text.tagger:
            _check_lengths(raw.lengths)
            return raw
        of_texts = iter(raw)
        sentences = [next(of_texts) if isinstance(item, str) else self._respelled(item) for item in items]
        is_untagged = [isinstance(item, str | list) for item in items]
        _check_lengths(lengths_of(sentences))
        untagged = list(compress(sentences, is_untagged))
        for batch in in_batches(untagged if self.text.tagger else [], _SENTENCES_TAGGED_AT_ONCE):
            for sentence, tags in zip(batch, self.text.tag([each.words for each in batch]), strict=True):
                sentence.tags = tags
        return SentenceBatch(sentences)

    def tag(self, items: Sequence[Value]) -> Sequence[Sentence]:
        """Words in the treebank's spelling, with the tags that were given, or else the likeliest."""
        sentences = self.tagged(items)
        if isinstance(self.predictor, Parses) and not self.text.tagger:
            tags, tally = self.predictor.tag(sentences)
            warn_of_text(tally)
            return SentenceBatch(map(Sentence, [each.words for each in sentences], tags))
        return sentences

    def parse(self, items: Sequence[Value]) -> list[Tree]:
        predictor, texts = self.parser, _texts_in(items)
        tokens = self.text.tokenize_batch(texts, places=True)
        if has_tags(given := self.tagged(items, tokens)):
            check_sentences(given, [*self.tags, UNTAGGED])
        trees, tally = predictor.parse(given)
        warn_of_text(tally)
        of_texts = (tree for tree, item in zip(trees, items, strict=True) if isinstance(item, str))
        for tree, origin in zip(
            of_texts, origins(texts, tokens.lengths, tokens.starts, tokens.ends), strict=True
        ):
            tree.origin = origin
        return trees

    def parsed(self, items: Sequence[Value], tokens: Tokens | None = None) -> Parsed:
        """The given trees, and then the likeliest of the other items. ``tokens`` are as for ``tagged``."""
        given, others = _trees_and_others(items)
        parts, facts, tally = [FlatTrees.of(list(given.values()))], [_stored_facts(given.values())], Tally()
        if others:
            sentences = self.tagged([items[row] for row in others], tokens)
            for trees, own_facts, own_tally in self.parser.flat_trees(sentences):
                parts.append(trees)
                facts.append(own_facts)
                tally += own_tally
            others = list(compress(others, sentences.lengths))
            tally.counts["tokens"] = int(sentences.lengths.sum())
        owners, columns = np.array([*given, *others], np.int64), map(np.concatenate, zip(*facts, strict=True))
        return Parsed(FlatTrees.joined(parts), owners, ParserFacts(*columns), tally)

    def readings(self, items: Sequence[Value]) -> Iterator[tuple[list[int], Readings, Tally]]:
        """The same for all the likely trees, some items at a time."""
        given, others = _trees_and_others(items)
        if given:
            yield list(given), Readings.of_trees(list(given.values())), Tally()
        if others:
            sentences = self.tagged([items[row] for row in others])
            for rows, readings, tally in self.parser.readings(sentences):
                tally.counts["tokens"] = len(readings.words)
                yield others[rows], readings, tally

    @property
    def parser(self) -> Parses:
        if not isinstance(self.predictor, Parses):
            raise DtkError(
                f"the {self.settings.recipe} recipe predicts no phrases; "
                "to parse, use DRP.pretrained(), or fit the neural recipe"
            )
        return self.predictor

    def _predict(self, sentences: Sequence[Sentence]) -> tuple[Floats, Tally]:
        """The vectors, of which one that is too large is not finite, and what training never saw."""
        out = aligned_floats(len(sentences), self.predictor.width)
        tally = Tally()
        size = _FLOATS_PER_BATCH // max(self.predictor.floats_a_row, 1024)
        for start in range(0, len(sentences), size):
            # A slice would lose what a SentenceBatch has already worked out.
            batch = sentences[start : start + size] if len(sentences) > size else sentences
            rows = out[start : start + size]
            unseen = self.predictor.predict(batch, rows)
            if unseen.unknown_tags.keys() & self._tag_spellings.keys():
                respell = self._tag_spellings.get
                batch = [Sentence(each.words, list(map(respell, each.tags, each.tags))) for each in batch]
                unseen = self.predictor.predict(batch, rows)
            tally += unseen
        return out, tally

    def _respelled(self, item: Sentence | Tree | list[str]) -> Sentence:
        if isinstance(item, list):
            words = self.text.respell(item)
            return Sentence(words, [UNTAGGED] * len(words))
        sentence = item if isinstance(item, Sentence) else self.spoken(item)
        if self.predictor.reads_words:
            tags = list(map(self._tag_spellings.get, sentence.tags, sentence.tags))
            sentence = Sentence(self.text.respell(sentence.words), tags)
        return sentence

    @cached_property
    def _tag_spellings(self) -> dict[str, str]:
        return {a: b for a, b in _TAG_SPELLINGS.items() if a not in self.tags and b in self.tags}


def _check_lengths(lengths: Ints) -> None:
    if len(too_long := np.flatnonzero(lengths > MAX_TOKENS)):
        raise LongSentence(_TOO_LONG).at_item(int(too_long[0]))


def _unparsed(item: Value) -> Value:
    """The tags of a tree that was parsed are only the likeliest, and a vector weighs all the likely ones."""
    return item.leaves() if isinstance(item, StoredTree) and item.facts[2] is not None else item


def _stored_facts(trees: Iterable[Tree]) -> ParserFacts:
    """A tree from a tree folder has those of its parse, and any other has none."""
    rows = [tree.facts if isinstance(tree, StoredTree) else (0, 0, None) for tree in trees]
    characters, unfamiliar, confidence = np.array(rows, float).reshape(-1, 3).T
    return ParserFacts(characters.astype(np.int64), unfamiliar.astype(np.int64), confidence)


def _texts_in(items: Sequence[Value]) -> list[str]:
    return [item for item in items if isinstance(item, str)]


def _trees_and_others(items: Sequence[Value]) -> tuple[dict[int, Tree], list[int]]:
    trees = {row: item for row, item in enumerate(items) if isinstance(item, Tree)}
    return trees, [row for row, item in enumerate(items) if row not in trees and item != ""]
