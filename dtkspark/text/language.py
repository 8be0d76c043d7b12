"""Whether a model learns to cut raw text or uses English rules, with a warning where that may surprise."""

from __future__ import annotations

import warnings
import zlib
from collections import Counter
from collections.abc import Sequence

from dtkspark.errors import DtkWarning
from dtkspark.syntax.dependency_form import arcs_of
from dtkspark.syntax.sentence import Sentence
from dtkspark.syntax.tags import UNIVERSAL_TAGS
from dtkspark.syntax.tree import Tree
from dtkspark.text.learned.lessons import Lesson, guess_writing

_PLAINLY_ENGLISH = "the of and to that is it you with for this are"
_ENGLISH_SHARE = 0.02
_WORDS_TO_JUDGE = 300
_WRITTEN_SHARE = 0.2
_NOT_WRITTEN = (
    "the treebank does not show how its sentences were written, so the model cuts raw text by the words' "
    "spelling alone, and cannot expand a multiword token such as Portuguese `do`. To learn that, fit on "
    "CoNLL-U files with `# text` lines. Otherwise give the model lists of words."
)
_NOT_ENGLISH = (
    "the treebank's words do not look English, but a model of a constituency treebank cuts raw text into "
    "sentences and words by English rules. Give it lists of words or tagged sentences, or fit on a "
    "dependency treebank in CoNLL-U, from which those rules are learned."
)


def lessons_for(sentences: Sequence[Sentence], trees: Sequence[Tree]) -> list[Lesson]:
    """What to learn a tokeniser from, in an order of its own. Nothing for a constituency treebank."""
    lessons = [
        lesson for tree in trees if tree.written and (lesson := Lesson.of(tree.written, tree.leaves()))
    ]
    if len(lessons) <= _WRITTEN_SHARE * len(trees):
        if not lessons and not _are_dependencies(sentences, trees):
            if _is_foreign(sentences):
                warnings.warn(_NOT_ENGLISH, DtkWarning, stacklevel=4)
            return []
        warnings.warn(_NOT_WRITTEN, DtkWarning, stacklevel=4)
        for words in filter(None, (sentence.words for sentence in sentences)):
            # Hyphens are written both with spaces and without, so some sentences show each way.
            if all(words) and (lesson := Lesson.of(guess_writing(words, len(words) % 2 == 1), words)):
                lessons.append(lesson)
    return sorted(lessons, key=_lot)


def _lot(lesson: Lesson) -> tuple[object, ...]:
    return (
        zlib.crc32(lesson.text.encode("utf-8", "surrogatepass")),
        lesson.text,
        lesson.starts,
        lesson.readings,
    )


def _are_dependencies(sentences: Sequence[Sentence], trees: Sequence[Tree]) -> bool:
    """A few small constituency trees may have the same form by chance. Stored vectors come with no trees."""
    tags = Counter(tag for sentence in sentences for tag in sentence.tags)
    is_universal = 2 * sum(tags[tag] for tag in UNIVERSAL_TAGS) > tags.total()
    if not trees:
        return is_universal
    is_likely = is_universal or tags.total() >= _WORDS_TO_JUDGE or trees[0].labels[-1:] == ["root"]
    return is_likely and all(map(arcs_of, trees))


def _is_foreign(sentences: Sequence[Sentence]) -> bool:
    words = Counter(word.lower() for sentence in sentences for word in sentence.words if word[-1:].isalpha())
    english = sum(words[word] for word in _PLAINLY_ENGLISH.split())
    return words.total() >= _WORDS_TO_JUDGE and english < _ENGLISH_SHARE * words.total()
