"""Notice input that was tagged with another tag set than the model's, or that is unlike its training text."""

from __future__ import annotations

import warnings
from collections import Counter
from collections.abc import Sequence

from dtkspark.errors import DtkError, DtkWarning
from dtkspark.messages.plurals import counted
from dtkspark.pipeline.steps import Tally
from dtkspark.syntax.sentence import Sentence

_WARN_ABOVE = 0.05
_REFUSE_ABOVE = 0.5
_NAMED = 12
_UNFAMILIAR_ABOVE = 0.3
_CHARACTERS_TO_JUDGE = 100


def tag_tally(unknown: Counter[str], n_tokens: int) -> Tally:
    return Tally(Counter(tokens=n_tokens), unknown)


def check_sentences(sentences: Sequence[Sentence], known: Sequence[str]) -> None:
    counts = Counter(tag for sentence in sentences for tag in sentence.tags)
    unknown = Counter({tag: counts[tag] for tag in counts.keys() - set(known)})
    check_tags(tag_tally(unknown, counts.total()), known)


def check_tags(tally: Tally, known: Sequence[str], warn: bool = True) -> None:
    """Warn of a few unknown tags, and refuse many."""
    unknown = tally.unknown_tags
    share = tally.n_unknown_tags / max(tally.counts["tokens"], 1)
    if share <= _WARN_ABOVE:
        return
    commonest = sorted(unknown, key=lambda tag: (-unknown[tag], tag))
    message = (
        f"{share:.0%} of the input's tags are unknown to the model: {_some(commonest)}. "
        f"It knows {_some([tag for tag in known if tag.isalpha()] or known)}. "
        "Retag the input, pass it as raw text, or fit on a treebank with these tags."
    )
    if share > _REFUSE_ABOVE:
        raise DtkError(message)
    if warn:
        warnings.warn(message, DtkWarning, stacklevel=4)


def warn_of_text(tally: Tally) -> str:
    """Warn of text that the model reads poorly, and give the same in short for a job's summary."""
    return "; ".join(filter(None, [_warn_if_unfamiliar(tally), warn_of_pieces(tally)]))


def warn_of_pieces(tally: Tally) -> str:
    if not (count := tally.counts["in_pieces"]):
        return ""
    finding = f"{counted(count, 'long sentence')} had to be read in pieces"
    message = f"{finding}, so no phrase crosses from one piece to the next. Add stops, or split the text."
    warnings.warn(message, DtkWarning, stacklevel=5)
    return finding


def _warn_if_unfamiliar(tally: Tally) -> str:
    total = tally.counts["characters"]
    if (
        total < _CHARACTERS_TO_JUDGE
        or (share := tally.counts["unfamiliar_characters"] / total) <= _UNFAMILIAR_ABOVE
    ):
        return ""
    finding = f"{share:.0%} of the text is unlike the model's training text"
    message = (
        f"{finding}, so its results will be poor. It may be in another language, or be code, numbers or "
        "all capitals; leave that part out, or fit a model on a treebank of such text."
    )
    warnings.warn(message, DtkWarning, stacklevel=5)
    return finding


def _some(tags: Sequence[str]) -> str:
    return " ".join(tag[:30] for tag in tags[:_NAMED]) + (" and more" if len(tags) > _NAMED else "")
