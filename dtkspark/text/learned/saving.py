"""A learned splitter and tokeniser to and from JSON and plain arrays."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import numpy as np

from dtkspark.text import parts
from dtkspark.text.learned.boundaries import Boundaries
from dtkspark.text.learned.readings import Readings
from dtkspark.text.learned.splitter import LearnedSplitter
from dtkspark.text.learned.tokenizer import LearnedTokenizer

ARRAY_PREFIX = "gaps."


def to_parts(
    splitter: LearnedSplitter, tokenizer: LearnedTokenizer
) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    meta = {
        "stops": splitter.weights,
        "words": splitter.words,
        "replacements": tokenizer.characters,
        "marks": tokenizer.marks,
        "readings": tokenizer.readings.words,
        "doubts": tokenizer.readings.doubts,
    }
    return meta, {ARRAY_PREFIX + name: array for name, array in tokenizer.boundaries.arrays().items()}


def from_parts(
    meta: Mapping[str, Any], arrays: Mapping[str, np.ndarray]
) -> tuple[LearnedSplitter, LearnedTokenizer]:
    """Raises ValueError for parts that are missing or malformed."""
    tokenizer = LearnedTokenizer(
        parts.replacements(meta),
        Boundaries(*(parts.array(arrays, ARRAY_PREFIX + field.name) for field in fields(Boundaries))),
        parts.table_of(meta, "marks", "pairs of marks", lambda pair: _are_words(pair) and len(pair) == 2),
        Readings(
            parts.table_of(meta, "readings", "lists of words", _are_words),
            parts.table_of(meta, "doubts", "tables of weights", _are_weights),
        ),
    )
    stops = parts.table_of(meta, "stops", "weights", _is_weight)
    return LearnedSplitter(stops, parts.strings(meta, "words")), tokenizer


def _are_words(value: Any) -> bool:
    return parts.are_strings(value) and bool(value) and all(value)


def _is_weight(value: Any) -> bool:
    return isinstance(value, float) and math.isfinite(value)


def _are_weights(value: Any) -> bool:
    return isinstance(value, dict) and all(map(_is_weight, value.values()))
