"""Encoders by the names that flags and stored folders use."""

from __future__ import annotations

import dataclasses
from typing import Any

from dtkspark.encoders.base import Encoder, name_of
from dtkspark.encoders.kernels.partial_tree import PartialTreeEncoder
from dtkspark.encoders.kernels.route import RouteEncoder
from dtkspark.encoders.kernels.sentence import SentenceEncoder
from dtkspark.encoders.kernels.smoothed_tree import SmoothedTreeEncoder
from dtkspark.encoders.kernels.string import StringEncoder
from dtkspark.encoders.kernels.subpath import SubpathEncoder
from dtkspark.encoders.kernels.subset_tree import TreeEncoder
from dtkspark.errors import DtkError
from dtkspark.messages.checks import check_choice

_KINDS = (
    TreeEncoder,
    SentenceEncoder,
    SubpathEncoder,
    RouteEncoder,
    PartialTreeEncoder,
    SmoothedTreeEncoder,
    StringEncoder,
)
ENCODERS: dict[str, Any] = {name_of(kind): kind for kind in _KINDS}
DRP_TARGETS = ("tree", "subpath", "route", "partial-tree")


def make_encoder(encoder: str, **settings: Any) -> Encoder[Any]:
    """The inverse of ``Kernel.settings``. A setting that is None keeps its default."""
    check_choice("encoder", encoder, ENCODERS)
    return configure(ENCODERS[encoder], encoder, settings)


def configure(kind: Any, name: str, settings: dict[str, Any]) -> Encoder[Any]:
    """An encoder of this class, which messages call ``name``."""
    given = {key: value for key, value in settings.items() if value is not None}
    foreign = given.keys() - {field.name for field in dataclasses.fields(kind)}
    if foreign:
        raise DtkError(f"the {name} encoder has no setting {', '.join(sorted(foreign))}; leave it out")
    try:
        made: Encoder[Any] = kind(**given)
    except TypeError as error:
        raise DtkError(f"cannot make the {name} encoder: {error}; give each setting a default") from None
    return made.fit()
