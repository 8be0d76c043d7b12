"""spark-submit probe.py PATH...: print what an executor sees."""

import json
import os
import sys
from importlib.util import find_spec

from dtkspark.spark.session import SparkOptions, spark_executor


def look(paths):
    from dtkspark.algebra.compiled import cache_folders, njit

    def is_packed(name):
        spec = find_spec(name)
        return spec is not None and (os.__file__ if name == "os" else spec.origin).startswith(sys.prefix)

    def unheard_of(x):
        return x + 1

    njit(cache=True)(unheard_of)(1)
    return {
        "visible": list(filter(os.path.exists, paths)),
        "packed": {name: is_packed(name) for name in ("dtkspark", "numpy", "os", "pyspark", "torch")},
        "compiled": [str(file) for folder in cache_folders() for file in folder.glob("unheard_of-*")],
    }


with spark_executor(SparkOptions()) as executors:
    [found] = executors.map("Looking", [sys.argv[1:]], look)
    print("Found:", json.dumps(found | {"planned cores": executors.parallelism}))
