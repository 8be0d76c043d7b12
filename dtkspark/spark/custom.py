"""Send a user's own encoder class to the workers, which lack it."""

from __future__ import annotations

import pickle
from typing import Any

from dtkspark.encoders.base import Kernel


class CustomKernel(Kernel[Any]):
    def __reduce__(self) -> tuple[Any, ...]:
        from pyspark import cloudpickle

        # A broadcast uses plain pickle, which names a class and does not send it.
        return pickle.loads, (cloudpickle.dumps(Kernel(self.encoder)),)
