"""A job: plan the tasks, have an executor run the unfinished ones, finish the step, and commit."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import pyarrow as pa

from dtkspark.caching import cached_property
from dtkspark.errors import DtkError, MachineFailure, write_failure
from dtkspark.io.digests import code_version, digest
from dtkspark.io.folders import vector_folder
from dtkspark.io.folders.commit import INPUT, LAST_PASS, Plan, Receipt, Staging, new_id
from dtkspark.io.location import Location, is_remote, locate
from dtkspark.io.readers.splits import Split, plan_tasks
from dtkspark.messages.plurals import counted
from dtkspark.messages.progress import note
from dtkspark.pipeline.changes import ChangedInput, check_unchanged, renewed, work_digest
from dtkspark.pipeline.executor import Executor, Launch, in_this_process
from dtkspark.pipeline.reading import Input
from dtkspark.pipeline.rejects import TaskReject, placed_rejects, write_rejects
from dtkspark.pipeline.staged import Staged, stage
from dtkspark.pipeline.steps import Step, Tally
from dtkspark.pipeline.task import Task, TaskSetup

# After bad input, the corrected job needs no flag to replace less work than this.
_RECORDS_WORTH_A_FLAG = 1_000_000


@dataclass(frozen=True)
class Output:
    """A folder that the tasks write to directly."""

    writer: ClassVar[str] = "arrow"
    path: str
    overwrite: bool = False
    resume: bool = False
    is_temporary: bool = False
    """Whether the folder goes when the command ends, so that nothing can be resumed."""

    def location(self, launch: Launch, payload_mb: int) -> Location:
        return locate(self.path)

    def check_can_write(self) -> None:
        locate(self.path).check_can_write()

    def check_is_free(self) -> None:
        """What ``Job.run`` would refuse whatever the step, for a step that takes long to make."""
        if not self.resume and (self.writer == Output.writer or not is_remote(self.path)):
            Staging(locate(self.path)).check({}, True, self.overwrite, resume=False)
        self.check_can_write()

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
    """None are counted if the last pass has merged them with this run's."""
    resumed_tasks: int = 0
    tasks: int = 0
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
            return replace(summary := _summary(staging, manifest), resumed_rows=summary.rows)
        self.output.check_can_write()
        executor = launch(self.input.is_small(self.step.width), self.step.payload_mb)
        started, schema = time.perf_counter(), executor.for_output(self._schema)
        earlier, finished = self._earlier_work(staging)
        plan = earlier or Plan(
            self._identity, self.input.task_bytes(executor.parallelism), self.input.skips_errors
        )
        tasks = plan_tasks(self.input.listing.sources, plan.task_bytes)
        self.input.warn_of_idle_cores(executor.parallelism)
        if earlier:
            staging.clear_unfinished(finished)
            note(f"Resuming: {len(finished):,} of {len(tasks):,} tasks are done")
        with _keeping_finished_work(staging, plan, self.output.is_temporary):
            staging.begin(plan, resumed=earlier is not None)
            if unfinished := [task for task in enumerate(tasks) if task[0] not in finished]:
                with executor.share(self.step, self.step.reloader()) as on_worker:
                    setup = TaskSetup(staging.out.name, plan, self.input.options, schema, on_worker)
                    self.output.write(executor, self.step.activity, staging, setup, unfinished)
            receipts = self._all_receipts(staging, plan, tasks)
            manifest = self._commit(
                Staged(staging, executor, schema, [], 0, self._manifest), plan, tasks, receipts
            )
        summary = _summary(staging, manifest)
        are_rows_as_staged = _total(receipts)["rows"] == summary.rows
        return replace(
            summary,
            seconds=time.perf_counter() - started,
            resumed_rows=_total(finished.values())["rows"] if are_rows_as_staged else 0,
            resumed_tasks=len(finished),
            tasks=len(tasks),
        )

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
        of_tasks = dict(manifest["settings"])
        of_last_pass = [of_tasks.pop(name, None) for name in self.step.last_pass_settings]
        settings = [manifest["format"], of_tasks, repr(self.input.options), self.output.writer]
        return {
            INPUT: digest([(s.name, s.size, s.mtime_ns) for s in self.input.listing.sources]),
            "model": manifest.get("model", {}).get("checksum", ""),
            "settings": digest(settings),
            LAST_PASS: digest(of_last_pass),
            "types of the kept columns": digest(list(map(str, self.input.listing.kept_schema.types))),
            "version of dtkspark": code_version(),
        }

    def _earlier_plan(self, staging: Staging) -> Plan | None:
        """That of the run that is to go on. It refuses a folder that may not be written."""
        output = self.output
        return staging.check(self._identity, self.input.skips_errors, output.overwrite, output.resume)

    def _earlier_work(self, staging: Staging) -> tuple[Plan | None, dict[int, Receipt]]:
        """The plan to go on with, if any, and its tasks that stand: all but those of corrected input."""
        if (earlier := self._earlier_plan(staging)) is None:
            return None, {}
        tasks = plan_tasks(self.input.listing.sources, earlier.task_bytes)
        for task, receipt in sorted(staging.receipts(earlier).items()):
            is_outdated = task < len(tasks) and receipt.work != work_digest(tasks[task])
            if is_outdated and (still_good := renewed(receipt, tasks[task])):
                staging.write_receipt(still_good)
        finished = self._receipts(staging, earlier, tasks)
        if earlier.was_refused and not finished:
            return None, {}
        return Plan(self._identity, earlier.task_bytes, self.input.skips_errors, earlier.run), finished

    def _receipts(self, staging: Staging, plan: Plan, tasks: list[list[Split]]) -> dict[int, Receipt]:
        return {
            task: receipt
            for task, receipt in staging.receipts(plan).items()
            if task < len(tasks) and receipt.work == work_digest(tasks[task])
        }

    def _finished_earlier(self, staging: Staging) -> dict[str, Any] | None:
        """The manifest, if --resume finds no task left to run."""
        if self.output.resume and (manifest := staging.finished_manifest(self._identity)):
            staging.discard()  # the run may have stopped just short of this
            return manifest
        return staging.finish_commit() if self._earlier_plan(staging) else None

    def _all_receipts(self, staging: Staging, plan: Plan, tasks: list[list[Split]]) -> list[Receipt]:
        """One for each task, once it is certain that all have read the files that were listed."""
        found = self._receipts(staging, plan, tasks)
        try:
            check_unchanged(self.input.listing.sources)
        except ChangedInput as error:
            spoiled = {task for task in found if any(each.source.name in error.names for each in tasks[task])}
            staging.clear_unfinished({task: found[task] for task in found.keys() - spoiled})
            raise
        if missing := len(tasks) - len(found):
            raise MachineFailure(
                f"the files of {counted(missing, 'finished task')} are not in {staging.folder}. "
                "Check that every machine sees the same folder, and that nothing else writes to it."
            )
        return [found[task] for task in range(len(tasks))]

    def _commit(
        self, staged: Staged, plan: Plan, tasks: list[list[Split]], receipts: list[Receipt]
    ) -> dict[str, Any]:
        """Gives the manifest."""
        staging, kept_names = staged.staging, self.input.listing.kept_schema.names
        total, rejects = _total(receipts), placed_rejects(_rejects(staging, tasks, receipts), kept_names)
        if not total["used_records"]:
            raise self.input.no_records(next(rejects, None))
        unknown_tags = sum((Counter(receipt.unknown_tags) for receipt in receipts), Counter[str]())
        if caution := self.step.review(Tally(total, unknown_tags)):
            staged.cautions.append(caution)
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
        cautions = {"cautions": staged.cautions} if staged.cautions else {}
        return staging.publish(plan, staged.files, manifest | cautions, staged.extras)


def _summary(staging: Staging, manifest: dict[str, Any]) -> Summary:
    counts, caution = manifest["counts"], "; ".join(manifest.get("cautions", ()))
    return Summary(staging.out.name, counts["rows"], counts["rejects"], caution=caution)


@contextmanager
def _keeping_finished_work(staging: Staging, plan: Plan, is_temporary: bool) -> Iterator[None]:
    """After a failure, keep the finished tasks and say so. If there are none, leave nothing behind."""
    existed = staging.out.exists()

    def is_kept() -> bool:
        with suppress(OSError):  # the run's own failure says more
            if staging.drop_if_under(1, plan):
                if not existed and not staging.out.entries():
                    staging.out.delete()
                return False
        return not is_temporary

    try:
        yield
    except (MachineFailure, OSError) as error:
        cause = write_failure(staging.out, error) if isinstance(error, OSError) else str(error)
        kept = " Finished work is kept: remove the cause, then add --resume." if is_kept() else ""
        raise MachineFailure(f"{cause.rstrip('.')}.{kept}") from error
    except DtkError as error:
        if is_kept():
            error.reason = f"{error.reason.rstrip('.')}. Finished work is kept for --resume."
            with suppress(OSError):
                is_much = staging.finished_records(plan) >= _RECORDS_WORTH_A_FLAG
                staging.begin(replace(plan, was_refused=True, needs_flag=is_much), resumed=True)
        raise
    except KeyboardInterrupt:
        note("Interrupted." if is_temporary else "Interrupted. Finished work is kept for --resume.")
        raise


def _total(receipts: Iterable[Receipt]) -> Counter[str]:
    return sum((Counter(receipt.counts) for receipt in receipts), Counter[str]())


def _rejects(
    staging: Staging, tasks: list[list[Split]], receipts: list[Receipt]
) -> Iterator[tuple[list[Split], list[int], Iterable[TaskReject]]]:
    for splits, each in zip(tasks, receipts, strict=True):
        stored = (staging.folder / each.rejects_file).read_json() if each.counts["rejects"] else []
        yield splits, each.line_counts, map(TaskReject._make, stored)
