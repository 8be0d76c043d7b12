"""How many cores to plan a job for. Spark counts only those of the executors that it has at the moment."""

from __future__ import annotations

import time

from pyspark import SparkContext

# Dynamic allocation adds executors only as tasks queue up, often with no limit.
_ELASTIC_CORES = 64
_STARTING_SECONDS = 30  # as long as Spark itself waits for executors
_QUIET_SECONDS = 2


def expected_cores(context: SparkContext) -> int:
    conf = dict(context.getConf().getAll())
    if "spark.default.parallelism" in conf or str(context.master).startswith("local"):
        return context.defaultParallelism
    each = int(conf.get("spark.executor.cores", 1))
    if conf.get("spark.dynamicAllocation.enabled", "").lower() == "true":
        most = int(conf.get("spark.dynamicAllocation.maxExecutors", _ELASTIC_CORES))
        asked = min(most * each, _ELASTIC_CORES)
    elif str(context.master).startswith("spark://"):
        asked = int(conf.get("spark.cores.max", 0))
        if not asked:
            _await_executors(context)
    else:
        asked = int(conf.get("spark.executor.instances", 0)) * each
    return max(asked, context.defaultParallelism)


def _await_executors(context: SparkContext) -> None:
    """A standalone master gives all the cores it has, and Spark, not knowing how many, waits for none."""
    tracker = context._jsc.sc().statusTracker()  # before Spark 4, only Scala's lists executors
    seen, since = 1, 0.0  # the driver is listed too
    while (now := time.time()) < context.startTime / 1000 + _STARTING_SECONDS:
        if (count := len(tracker.getExecutorInfos())) > seen:
            seen, since = count, now
        elif seen > 1 and now > since + _QUIET_SECONDS:
            return
        time.sleep(0.1)
