"""A job: plan the tasks, have an executor run the unfinished ones, finish the step, and commit."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import pyarrow as pa

from dtkspark._version import __version__
from dtkspark.caching import cached_property
from dtkspark.errors import DtkError, MachineFailure, write_failure
from dtkspark.io.digests import digest
from dtkspark.io.folders import vector_folder
from dtkspark.io.folders.commit import Plan, Receipt, Staging, new_id
from dtkspark.io.location import Location, locate
from dtkspark.io.readers.splits import CUTS_VERSION, Split, plan_tasks
from dtkspark.messages.plurals import counted
from dtkspark.messages.progress import note
from dtkspark.pipeline.executor import Executor, Launch, in_this_process
from dtkspark.pipeline.reading import Input, placed_rejects, write_rejects
from dtkspark.pipeline.staged import Staged, stage
from dtkspark.pipeline.steps import Step, Tally
from dtkspark.pipeline.task import Task, TaskSetup

# After a bad record, less work than this is dropped, so that the corrected job needs no flag.
_RECORDS_WORTH_KEEPING = 1_000_000


@dataclass(frozen=True)
class Output:
    """A folder that the tasks write to directly."""

    writer: ClassVar[str] = "arrow"
    path: str
    overwrite: bool = False
    resume: bool = False

    def location(self, launch: Launch, payload_mb: int) -> Location:
        return locate(self.path)

    def check_can_write(self) -> None:
        locate(self.path).check_can_write()

    def write(
        self, executor: Executor, label: str, staging: Staging, setup: TaskSetup, tasks: Sequence[Task]
    ) -> None:
        """Leave each task's files and receipt in ``staging``."""
        executor.map(label, tasks, setup.write)


@dataclass(frozen=True)
class Summary:
    out: str
    rows: int
    rejects: int
    seconds: float = 0.0
    """From the start of the work to the commit, without Spark's start-up."""
    resumed_rows: int = 0
    caution: str = ""
    rejects_file: str = ""
    """Where the rejects are, if not in the folder ``out``."""


@dataclass(frozen=True)
class Job:
    input: Input
    step: Step[Any]
    output: Output

    def run(self, launch: Launch = in_this_process) -> Summary:
        self.step.check(self.input)
        staging = Staging(self.output.location(launch, self.step.payload_mb))
        if manifest := self._finished_earlier(staging):
            counts = manifest["counts"]
            return Summary(staging.out.name, counts["rows"], counts["rejects"], resumed_rows=counts["rows"])
        self.output.check_can_write()
        executor = launch(self.input.is_small(self.step.width), self.step.payload_mb)
        started, earlier = time.perf_counter(), self._earlier_plan(staging)
        plan = earlier or Plan(self._identity, self.input.task_bytes(executor.parallelism), False)
        plan = replace(plan, skips_errors=self.input.skips_errors)
        tasks = plan_tasks(self.input.listing.sources, plan.task_bytes)
        self.input.warn_of_idle_cores(executor.parallelism)
        finished = staging.receipts(plan) if earlier else {}
        if earlier:
            staging.clear_unfinished(finished)
            note(f"Resuming: {len(finished):,} of {len(tasks):,} tasks are done")
        schema = executor.for_output(self._schema)
        with _keeping_finished_work(staging, plan):
            staging.begin(plan, resumed=earlier is not None)
            if unfinished := [task for task in enumerate(tasks) if task[0] not in finished]:
                with executor.share(self.step, self.step.reloader()) as on_worker:
                    setup = TaskSetup(staging.out.name, plan, self.input.options, schema, on_worker)
                    self.output.write(executor, self.step.activity, staging, setup, unfinished)
            summary = self._commit(Staged(staging, executor, schema, [], 0, self._manifest), plan, tasks)
        resumed = min(_total(finished.values())["rows"], summary.rows)
        return replace(summary, seconds=time.perf_counter() - started, resumed_rows=resumed)

    @property
    def _schema(self) -> pa.Schema:
        own, kept = self.step.fields, self.input.listing.kept_schema
        names = vector_folder.names_apart_from(self.step.own_names, kept.names)
        renamed = [field.with_name(name) for field, name in zip(kept, names, strict=True)]
        return vector_folder.folder_schema(renamed, self.step.fingerprint(), own)

    @property
    def _manifest(self) -> dict[str, Any]:
        own = self.step.manifest()
        own["settings"] |= {"raw_labels": self.input.options.raw_labels}
        return vector_folder.header(own["format"]) | own

    @cached_property
    def _identity(self) -> dict[str, str]:
        manifest = self._manifest
        settings = [manifest["format"], manifest["settings"], repr(self.input.options), self.output.writer]
        return {
            "input": digest([(s.name, s.size, s.mtime_ns) for s in self.input.listing.sources]),
            "model": manifest.get("model", {}).get("checksum", ""),
            "settings": digest([*settings, __version__, CUTS_VERSION]),
        }

    def _earlier_plan(self, staging: Staging) -> Plan | None:
        """That of the run that is to go on. It refuses a folder that may not be written."""
        output = self.output
        return staging.check(self._identity, self.input.skips_errors, output.overwrite, output.resume)

    def _finished_earlier(self, staging: Staging) -> dict[str, Any] | None:
        """The manifest, if --resume finds no task left to run."""
        if self.output.resume and (manifest := staging.finished_manifest(self._identity)):
            staging.discard()  # the run may have stopped just short of this
            return manifest
        return staging.finish_commit() if self._earlier_plan(staging) else None

    def _commit(self, staged: Staged, plan: Plan, tasks: list[list[Split]]) -> Summary:
        staging = staged.staging
        receipts = _all_receipts(staging, plan, len(tasks))
        total, rejects = _total(receipts), _rejects(staging, tasks, receipts)
        if not total["used_records"]:
            raise self.input.no_records(next(rejects, None))
        unknown_tags = sum((Counter(receipt.unknown_tags) for receipt in receipts), Counter[str]())
        caution = self.step.review(Tally(total, unknown_tags))
        if total["rejects"]:
            with (staging.folder / vector_folder.REJECTS).open_output() as stream:
                write_rejects(rejects, stream)
        staged.files, staged.rows = [receipt.files for receipt in receipts], total["rows"]
        if not staged.rows:  # as when a search finds nothing: the folder must still have its columns
            empty = pa.RecordBatch.from_pylist([], staged.schema)
            staged.files = [stage(staging, 0, new_id(), iter([empty]), dict)]
        self.step.finish(staged)
        records = total["used_records"] + total["rejects"]
        counts = {"records": records, "rows": staged.rows, "rejects": total["rejects"]}
        manifest = staged.manifest | {"counts": counts, "skipped": dict(self.input.listing.skipped)}
        staging.publish(plan, staged.files, manifest, staged.extras)
        return Summary(staging.out.name, staged.rows, total["rejects"], caution=caution)


@contextmanager
def _keeping_finished_work(staging: Staging, plan: Plan) -> Iterator[None]:
    """After a failure, keep what is worth resuming and say so, or else leave nothing behind."""
    existed = staging.out.exists()

    def is_dropped(fewest_records: int) -> bool:
        with suppress(OSError):  # the run's own failure says more
            if staging.drop_if_under(fewest_records, plan):
                if not existed and not staging.out.entries():
                    staging.out.delete()
                return True
        return False

    try:
        yield
    except (MachineFailure, OSError) as error:
        cause = write_failure(staging.out, error) if isinstance(error, OSError) else str(error)
        kept = "" if is_dropped(1) else " Finished work is kept: remove the cause, then add --resume."
        raise MachineFailure(f"{cause.rstrip('.')}.{kept}") from error
    except DtkError as error:
        if not is_dropped(_RECORDS_WORTH_KEEPING):
            error.reason = f"{error.reason.rstrip('.')}. Finished work is kept for --resume."
        raise
    except KeyboardInterrupt:
        note("Interrupted. Finished work is kept for --resume.")
        raise


def _all_receipts(staging: Staging, plan: Plan, n_tasks: int) -> list[Receipt]:
    found = staging.receipts(plan)
    if len(found) < n_tasks:
        raise MachineFailure(
            f"the files of {counted(n_tasks - len(found), 'finished task')} are not in {staging.folder}. "
            "Check that every machine sees the same folder, and that nothing else writes to it."
        )
    return [found[task] for task in range(n_tasks)]


def _total(receipts: Iterable[Receipt]) -> Counter[str]:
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
