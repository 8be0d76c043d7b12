"""Spark's Python daemon, with gates at which a test can hold or fail a task. See ``support.Gates``."""

import os
import resource
import time
from pathlib import Path

import pandas  # noqa: F401 (imported once here, not in each forked worker)
from pyspark import daemon

from dtkspark.io.folders.commit import Staging
from dtkspark.pipeline.task import Attempt

GATES = Path(os.environ["TEST_GATES"])
batches, write_receipt = Attempt.batches, Staging.write_receipt


def pass_gate(place, task):
    if (GATES / f"fail-{place}-{task}").exists():
        raise OSError("the test failed this task")
    held = GATES / f"held-{os.getpid()}"
    try:
        (GATES / f"hold-{place}-{task}").rename(held)  # so only the first attempt is held
    except FileNotFoundError:
        return
    while held.exists():
        time.sleep(0.05)


def gated_batches(attempt, setup):
    pass_gate("start", attempt.task)
    _, ceiling = resource.getrlimit(resource.RLIMIT_FSIZE)
    is_limited = (GATES / f"limit-{attempt.task}").exists()
    resource.setrlimit(resource.RLIMIT_FSIZE, (20_000 if is_limited else ceiling, ceiling))
    return batches(attempt, setup)


def gated_write_receipt(staging, receipt):
    pass_gate("before-receipt", receipt.task)
    write_receipt(staging, receipt)
    pass_gate("after-receipt", receipt.task)


if __name__ == "__main__":
    Attempt.batches, Staging.write_receipt = gated_batches, gated_write_receipt
    daemon.manager()
