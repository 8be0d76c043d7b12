"""Make sure that an executor has the driver's dtkspark, before it unpickles a task.

With other code it would fail obscurely, or give other vectors in silence. The version number does not tell,
since an archive that was packed before the last `git pull` has the same one.
"""

from __future__ import annotations

import pickle
from collections.abc import Callable
from typing import Any

from pyspark import cloudpickle

from dtkspark.io.digests import code_version
from dtkspark.spark.failures import SHIP_REMEDY


def _make_loader() -> Callable[[str, bytes], Any]:
    """Nested functions are pickled whole, so this one runs whatever the executor has."""
    stamp = code_version

    def load(wanted: str, pickled: bytes) -> Any:
        if (found := stamp()) != wanted:
            # A Spark ML stage fails in the user's own action, where the driver cannot add the remedy.
            raise ImportError(f"an executor has dtkspark {found}, but the driver has {wanted}. {SHIP_REMEDY}")
        return pickle.loads(pickled)

    return load


_load = _make_loader()


class _Checked:
    """Unpickles as the function that it holds."""

    def __init__(self, function: Any) -> None:
        self._function = function

    def __reduce__(self) -> tuple[Any, ...]:
        return _load, (code_version(), cloudpickle.dumps(self._function))


def on_same_code(function: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """The function, to be sent to executors."""
    checked: Any = _Checked(function)
    return lambda argument: checked(argument)
