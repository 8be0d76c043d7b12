"""Encoders by the names that flags and stored folders use."""

from __future__ import annotations

import dataclasses
import inspect
import runpy
from pathlib import Path
from typing import Any

from dtkspark.encoders.base import Encoder, Kernel
from dtkspark.encoders.custom.scheme import CustomEncoder
from dtkspark.encoders.kernels.partial_tree import PartialTreeEncoder
from dtkspark.encoders.kernels.route import RouteEncoder
from dtkspark.encoders.kernels.sentence import SentenceEncoder
from dtkspark.encoders.kernels.smoothed_tree import SmoothedTreeEncoder
from dtkspark.encoders.kernels.string import StringEncoder
from dtkspark.encoders.kernels.subpath import SubpathEncoder
from dtkspark.encoders.kernels.subset_tree import TreeEncoder
from dtkspark.errors import DtkError
from dtkspark.io.digests import digest
from dtkspark.messages.checks import check_choice

_KINDS: tuple[Any, ...] = (
    TreeEncoder,
    SentenceEncoder,
    SubpathEncoder,
    RouteEncoder,
    PartialTreeEncoder,
    SmoothedTreeEncoder,
    StringEncoder,
)
ENCODERS: dict[str, Any] = {Kernel(kind()).name: kind for kind in _KINDS}
DRP_TARGETS = ("tree", "subpath", "route", "partial-tree")
# No worker can import this name, so Spark sends the class itself and not a reference to it.
_MODULE_NAME = "<custom encoder>"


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


def load_encoder_class(reference: str) -> type[CustomEncoder]:
    """The one that ``--encoder FILE.py:CLASS`` names. Stored folders never lead here."""
    name, _, class_name = reference.rpartition(":")
    file = Path(name).expanduser()
    if not file.is_file():
        raise DtkError(f"--encoder {reference}: no such file; give a local path, as in kernel.py:MyEncoder")
    kind = runpy.run_path(str(file), run_name=_MODULE_NAME).get(class_name)
    if not isinstance(kind, type) or not issubclass(kind, CustomEncoder) or inspect.isabstract(kind):
        raise DtkError(
            f"{file} has no encoder {class_name}; name a subclass of CustomEncoder with a decompose method"
        )
    # Edited code may be another kernel, whose vectors must not be mixed with the earlier ones.
    name = f"custom-{digest(file.read_bytes().hex())}"
    return type(class_name, (kind,), {"_name": name, "__module__": _MODULE_NAME})
