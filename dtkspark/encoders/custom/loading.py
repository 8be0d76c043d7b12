"""Load the encoder that ``--encoder FILE.py:CLASS`` names. Stored folders never lead here."""

from __future__ import annotations

import inspect
import runpy
from pathlib import Path

from dtkspark.encoders.custom.scheme import CustomEncoder
from dtkspark.errors import DtkError
from dtkspark.io.digests import digest

# No worker can import this name, so Spark sends the class itself and not a reference to it.
_MODULE_NAME = "<custom encoder>"


def load_encoder_class(reference: str) -> type[CustomEncoder]:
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
