"""The driver's side of ``encode`` and ``apply``: plan the tasks, run the unfinished ones, and commit."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from dtkspark._version import __version__
from dtkspark.errors import DtkError
from dtkspark.io.digests import digest
from dtkspark.io.folders import vector_folder
from dtkspark.io.folders.commit import Plan, Receipt, Staging
from dtkspark.io.location import is_remote, locate
from dtkspark.io.readers.splits import Split, plan_tasks
from dtkspark.messages.plurals import counted
from dtkspark.messages.progress import note
from dtkspark.pipeline.reading import Input, placed_rejects, write_rejects
from dtkspark.pipeline.task import TaskSetup
from dtkspark.pipeline.vectorizers import Vectorizer
from dtkspark.spark.executors import Cluster
from dtkspark.spark.failures import SparkFailure, explained, write_failure
from dtkspark.spark.hadoop import HadoopLocation
from dtkspark.spark.session import SparkOptions, spark_cluster
from dtkspark.spark.spark_writer import write_through_spark

# After a bad record, less work than this is dropped, so that the corrected job needs no flag.
_ROWS_WORTH_KEEPING = 1_000_000


@dataclass(frozen=True)
class Output:
    path: str
    overwrite: bool = False
    resume: bool = False
    writer: str = "arrow"


@dataclass(frozen=True)
class Summary:
    out: str
    rows: int
    rejects: int
    seconds: float = 0.0
    """From the start of the work to the commit, without Spark's start-up."""
    resumed_rows: int = 0


@dataclass(frozen=True)
class VectorJob:
    input: Input
    output: Output
    vectorizer: Vectorizer
    space: str
    settings: dict[str, Any]
    model_checksum: str = ""
    reload: Callable[[], Vectorizer] | None = None
    check_tags: Callable[[Counter[str], int, int], None] | None = None
    payload_mb: int = 0

    def run(self, spark_options: SparkOptions) -> Summary:
        through_hadoop = self.output.writer == "spark" and is_remote(self.output.path)
        if not through_hadoop:  # what can be settled without starting Spark
            out = locate(self.output.path)
            if done := self._check(Staging(out)):
                return done
            out.check_can_write()
        with spark_cluster(spark_options, self.payload_mb) as cluster, explained():
            path = self.output.path
            staging = Staging(
                HadoopLocation.of(cluster.spark, path)
                if through_hadoop and not cluster.is_connect
                else locate(path)
            )
            return self._check(staging) or self._run(cluster, staging)

    @property
    def _identity(self) -> dict[str, str]:
        return {
            "input": digest([(s.name, s.size, s.mtime_ns) for s in self.input.listing.sources]),
            "model": self.model_checksum,
            "settings": digest([self.settings, repr(self.input.options), self.output.writer, __version__]),
        }

    def _earlier_plan(self, staging: Staging) -> Plan | None:
        return staging.check(
            self._identity, self.input.skips_errors, self.output.overwrite, self.output.resume
        )

    def _check(self, staging: Staging) -> Summary | None:
        """Refuse a folder that may not be written. Gives a summary if --resume finds all tasks done."""
        manifest = staging.finished_manifest(self._identity) if self.output.resume else None
        if manifest:
            staging.discard()  # the run may have stopped just short of this
        elif self._earlier_plan(staging):
            manifest = staging.finish_commit()
        if not manifest:
            return None
        counts = manifest["counts"]
        return Summary(staging.out.name, counts["rows"], counts["rejects"], resumed_rows=counts["rows"])

    def _run(self, cluster: Cluster, staging: Staging) -> Summary:
        started, existed = time.perf_counter(), staging.out.exists()
        earlier = self._earlier_plan(staging)
        plan = earlier or Plan(self._identity, self.input.task_bytes(cluster.parallelism), False)
        plan = replace(plan, skips_errors=self.input.skips_errors)
        tasks = plan_tasks(self.input.listing.sources, plan.task_bytes)
        finished = staging.receipts(plan) if earlier else {}
        if earlier:
            staging.clear_unfinished(finished)
            note(f"Resuming: {len(finished):,} of {len(tasks):,} tasks are done")
        try:
            staging.begin(plan, resumed=earlier is not None)
            self._stage(
                cluster, staging, plan, [task for task in enumerate(tasks) if task[0] not in finished]
            )
            counts = self._commit(staging, plan, tasks)
        except (SparkFailure, OSError) as error:
            cause = (write_failure(staging.out, error) if isinstance(error, OSError) else str(error)).rstrip(
                "."
            )
            if _drop_if_under(1, staging, plan, existed):
                raise SparkFailure(f"{cause}.") from error
            raise SparkFailure(
                f"{cause}. Finished work is kept: remove the cause, then add --resume."
            ) from error
        except DtkError as error:
            if _drop_if_under(_ROWS_WORTH_KEEPING, staging, plan, existed):
                raise
            raise DtkError(f"{str(error).rstrip('.')}. Finished work is kept for --resume.") from error
        except KeyboardInterrupt:
            note("Interrupted. Finished work is kept for --resume.")
            raise
        resumed = _total(list(finished.values()))["rows"]
        return Summary(
            staging.out.name, counts["rows"], counts["rejects"], time.perf_counter() - started, resumed
        )

    def _stage(
        self, cluster: Cluster, staging: Staging, plan: Plan, tasks: list[tuple[int, list[Split]]]
    ) -> None:
        if not tasks:
            return
        schema = vector_folder.folder_schema(
            [*self.input.listing.kept_schema, *self.vectorizer.columns], self.space
        )
        with cluster.share(self.vectorizer, self.reload) as vectorizer:
            setup = TaskSetup(staging.out.name, plan, self.input.options, schema, vectorizer)
            if self.output.writer == "spark":
                write_through_spark(cluster, staging, setup, tasks)
            else:
                cluster.map("Writing vectors", tasks, setup.write)

    def _commit(self, staging: Staging, plan: Plan, tasks: list[list[Split]]) -> dict[str, int]:
        found = staging.receipts(plan)
        if len(found) < len(tasks):
            raise SparkFailure(
                f"the files of {counted(len(tasks) - len(found), 'finished task')} are not in "
                f"{staging.folder}. Check that every machine sees the same folder, and that nothing else "
                "writes to it."
            )
        receipts = [found[task] for task in range(len(tasks))]
        total, rejects = _total(receipts), _rejects(staging, tasks, receipts)
        if not total["rows"]:
            raise self.input.no_records(next(rejects, None))
        if self.check_tags:
            unknown = sum((Counter(receipt.unknown_tags) for receipt in receipts), Counter[str]())
            self.check_tags(unknown, total["unknown_tokens"], total["tokens"])
        if total["rejects"]:
            with (staging.folder / vector_folder.REJECTS).open_output() as stream:
                write_rejects(rejects, stream)
        counts = {
            "records": total["rows"] + total["rejects"],
            "rows": total["rows"],
            "rejects": total["rejects"],
        }
        manifest = {
            "format": vector_folder.FORMAT,
            "format_version": vector_folder.FORMAT_VERSION,
            "written_by": __version__,
            "space": self.space,
            "width": self.vectorizer.width,
            "settings": self.settings | {"raw_labels": self.input.options.raw_labels},
            "counts": counts,
        }
        staging.commit(plan, receipts, manifest)
        return counts


def _drop_if_under(rows: int, staging: Staging, plan: Plan, existed: bool) -> bool:
    """Also removes the output folder, if this run made it."""
    with suppress(OSError):  # the run's own failure says more
        if staging.drop_if_under(rows, plan):
            if not existed and not staging.out.entries():
                staging.out.delete()
            return True
    return False


def _total(receipts: Sequence[Receipt]) -> Counter[str]:
    return sum((Counter(receipt.counts) for receipt in receipts), Counter[str]())


def _rejects(staging: Staging, tasks: list[list[Split]], receipts: list[Receipt]) -> Iterator[dict[str, Any]]:
    return placed_rejects(
        (
            splits,
            each.line_counts,
            (staging.folder / each.rejects_file).read_json() if each.counts["rejects"] else [],
        )
        for splits, each in zip(tasks, receipts, strict=True)
    )
