"""Stage vectors through Spark's own Parquet writer, which reaches every Hadoop file system.

The workers may have no other way to the output, so they cannot leave receipts there. Each wave of tasks
therefore runs twice: once to report counts and rejects to the driver, and once to write.
"""

from __future__ import annotations

import re
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from pyspark.sql import SparkSession

from dtkspark.errors import MachineFailure
from dtkspark.io.batching import in_batches
from dtkspark.io.folders.commit import Staging, new_id, staged_name
from dtkspark.io.folders.ownership import PLAN
from dtkspark.io.location import Location, is_remote, locate
from dtkspark.pipeline.executor import Executor, Launch
from dtkspark.pipeline.job import Output
from dtkspark.pipeline.task import Attempt, Task, TaskSetup
from dtkspark.spark.executors import SparkExecutor
from dtkspark.spark.hadoop import HadoopLocation
from dtkspark.spark.release import spark_release
from dtkspark.spark.sql_types import Handover

_TASKS_PER_CORE_PER_WAVE = 8
_SPARK_PART = re.compile(r"part-(\d+)-.*\.parquet")
_WRITE_OPTIONS = {
    "compression": "none",
    "parquet.enable.dictionary": "false",
    "parquet.block.size": str(2**24),
    "spark.sql.parquet.outputTimestampType": "TIMESTAMP_MICROS",  # the default, INT96, drops the time zone
}
# Spark 3.5 takes these only from the session, and by default refuses dates before 1582.
_OLDER_SETTINGS = {
    "spark.sql.parquet.outputTimestampType": "TIMESTAMP_MICROS",
    "spark.sql.parquet.datetimeRebaseModeInWrite": "CORRECTED",
}


@contextmanager
def _writing_times_whole(spark: SparkSession) -> Iterator[None]:
    """The session may be the caller's, so it gets its own settings back."""
    wanted = _OLDER_SETTINGS if spark_release() < (4, 0) else {}
    before = {key: spark.conf.get(key, None) for key in wanted}
    for key, value in wanted.items():
        spark.conf.set(key, value)
    try:
        yield
    finally:
        for key, earlier in before.items():
            if earlier is None:
                spark.conf.unset(key)
            else:
                spark.conf.set(key, earlier)


class SparkOutput(Output):
    """A folder that Spark writes to. Tasks hand it their rows."""

    writer = "spark"

    def location(self, launch: Launch, payload_mb: int) -> Location:
        """Only Spark's JVM may be able to reach a remote one."""
        executor = launch(False, payload_mb) if is_remote(self.path) else None
        if isinstance(executor, SparkExecutor) and not executor.is_connect:
            return HadoopLocation.of(executor.spark, self.path)
        return locate(self.path)

    def check_can_write(self) -> None:
        if not is_remote(self.path):
            super().check_can_write()

    def write(
        self, executor: Executor, label: str, staging: Staging, setup: TaskSetup, tasks: Sequence[Task]
    ) -> None:
        assert isinstance(executor, SparkExecutor)
        _write_in_waves(executor, label, staging, setup, tasks)


def _write_in_waves(
    executor: SparkExecutor, label: str, staging: Staging, setup: TaskSetup, tasks: Sequence[Task]
) -> None:
    is_local = staging.out.is_local
    handover = Handover(setup.schema)
    arrow_schema = handover.arrow_schema

    def rehearse(task: Task) -> Attempt:
        if is_local:
            setup.staging()
        attempt = Attempt(setup, task)
        deque(attempt.batches(setup), maxlen=0)
        return attempt

    for wave in in_batches(tasks, _TASKS_PER_CORE_PER_WAVE * executor.parallelism):
        attempts = executor.map("Checking records", wave, rehearse)
        folder = staging.folder / f"wave-{new_id()}"
        uri = f"file://{folder.path}" if is_local else folder.name
        frame = executor.frame(
            wave,
            lambda task: (batch.cast(arrow_schema) for batch in Attempt(setup, task).batches(setup)),
            handover.spark_schema,
        )
        with executor.running(label, len(wave)), _writing_times_whole(executor.spark):
            handover.restore(frame).write.options(**_WRITE_OPTIONS).parquet(uri)
            written = executor.spark.read.parquet(re.sub(r"[][{}*?\\]", r"\\\g<0>", uri)).count()
        if written != sum(attempt.rows for attempt in attempts):
            raise MachineFailure(
                f"Spark wrote {written:,} rows to {folder}, which is not what the tasks counted."
            )
        files: dict[int, dict[str, int]] = defaultdict(dict)
        for name, info in folder.entries().items():
            part = _SPARK_PART.fullmatch(name)
            if part and (attempt := attempts[int(part[1])]).rows:
                staged = staged_name(attempt.task, attempt.id, f"{len(files[attempt.task])}.part")
                (folder / name).move_to(staging.folder / staged)
                # Hadoop's local file system neither syncs, nor heeds the umask of the process.
                (staging.folder / staged).adopt(like=staging.folder / PLAN)
                files[attempt.task][staged] = info.size
        for attempt in attempts:
            attempt.finish(staging, files[attempt.task])
        folder.delete()
