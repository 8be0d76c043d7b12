"""The built-in sets of measures. Each column is one of a document's sums, or the ratio of two."""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

from dtkspark.measures.pattern_files import NamedPattern, built_in

SETS = ("l2sca", "biber", "depth", "prose")
NEED_PHRASES = ("l2sca", "biber")
_L2SCA_RATIOS = "C/S VP/T C/T DC/C DC/T T/S CT/T CP/T CP/C CN/T CN/C"


class Column(NamedTuple):
    name: str
    above: str
    below: str | None = None
    """None for a count."""
    scale: int = 1


def patterns_of(name: str) -> list[NamedPattern]:
    return [] if name == "depth" else built_in(name)


@cache
def columns_of(name: str) -> list[Column]:
    counted = list(dict.fromkeys(pattern.name for pattern in patterns_of(name)))
    if name == "l2sca":
        lengths = [Column(f"ML{unit}", "W", unit) for unit in "STC"]
        pairs = (ratio.split("/") for ratio in _L2SCA_RATIOS.split())
        ratios = [Column(f"{above}/{below}", above, below) for above, below in pairs]
        return [*(Column(count, count) for count in counted), *lengths, *ratios]
    if name == "biber":
        rates = [Column(feature, feature, "words", 1000) for feature in counted]
        variety = Column("f_43_type_token", "distinct in sample", "sample")
        return sorted([*rates, variety, Column("f_44_mean_word_length", "letters", "words")])
    if name == "depth":
        return [
            Column("height", "height", "trees"),
            Column("yngve", "yngve", "words in phrases"),
            Column("frazier", "frazier", "words in phrases"),
            Column("dependency_distance", "distance", "arcs"),
        ]
    return [
        Column("unfamiliar_share", "unfamiliar characters", "characters"),
        Column("clause_share", "clauses", "trees"),
        Column("confidence", "confidence", "parsed trees"),
    ]
