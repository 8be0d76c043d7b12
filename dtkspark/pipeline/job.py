"""The driver's side of ``encode`` and ``apply``: plan the tasks, run the unfinished ones, and commit."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar

import pyarrow as pa

from dtkspark._version import __version__
from dtkspark.errors import DtkError, MachineFailure, write_failure
from dtkspark.io.digests import digest
from dtkspark.io.folders import vector_folder
from dtkspark.io.folders.commit import Plan, Receipt, Staging
from dtkspark.io.location import locate
from dtkspark.io.readers.sources import Spread
from dtkspark.io.readers.splits import CUTS_VERSION, Split, plan_tasks, work_bytes
from dtkspark.messages.plurals import counted
from dtkspark.messages.progress import note, step
from dtkspark.pipeline.reading import Input, placed_rejects, write_rejects
from dtkspark.pipeline.steps import Step, Tally
from dtkspark.pipeline.task import TOKEN_COLUMNS, Files, Task, TaskSetup

# After a bad record, less work than this is dropped, so that the corrected job needs no flag.
_ROWS_WORTH_KEEPING = 1_000_000
_SMALL_INPUT_BYTES = 2**21
_USUAL_WIDTH = 4096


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
    caution: str = ""


def in_turn(label: str, items: Sequence[Any], work: Callable[[Any], Any]) -> list[Any]:
    """The engine that is this process alone."""
    results: list[Any] = []
    with step(label, len(items), results.__len__):
        results.extend(map(work, items))
    return results


@dataclass(frozen=True)
class Engine:
    parallelism: int = 1
    map: Spread = in_turn
    for_output: Callable[[pa.Schema], pa.Schema] = pa.schema
    """Adds what the engine needs to read the columns back."""


@dataclass(frozen=True)
class Result:
    """What a job commits."""

    files: list[Files]
    """The parts, by task."""
    rows: int
    manifest: dict[str, Any] = field(default_factory=dict)
    """What is to be said besides, or in place of, what is said of vectors."""
    extras: dict[str, str] = field(default_factory=dict)
    """Staged files that are not parts, each with its name in the folder."""


@dataclass(frozen=True)
class VectorJob:
    """A job with another product replaces ``_setup``, and ``_finish`` if it needs a second pass."""

    activity: ClassVar[str] = "Writing vectors"
    input: Input
    output: Output
    vectorizer: Step
    space: str
    settings: dict[str, Any]
    model_checksum: str = ""
    stores_tokens: bool = False
    model_name: str = ""

    @cached_property
    def _identity(self) -> dict[str, str]:
        settings = [self.settings, repr(self.input.options), self.output.writer, __version__, CUTS_VERSION]
        return {
            "input": digest([(s.name, s.size, s.mtime_ns) for s in self.input.listing.sources]),
            "model": self.model_checksum,
            "settings": digest(settings),
        }

    def _earlier_plan(self, staging: Staging) -> Plan | None:
        return staging.check(
            self._identity, self.input.skips_errors, self.output.overwrite, self.output.resume
        )

    def check(self, staging: Staging) -> Summary | None:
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

    @property
    def is_small(self) -> bool:
        """Whether one core is done with it in about the time that Spark and its workers take to start."""
        width = max(getattr(self.vectorizer, "width", 0), _USUAL_WIDTH)
        return work_bytes(self.input.listing.sources) * width <= _SMALL_INPUT_BYTES * _USUAL_WIDTH

    def run_here(self, for_output: Callable[[pa.Schema], pa.Schema] = pa.schema) -> Summary:
        """In this process, with no Spark."""
        staging = Staging(locate(self.output.path))

        def write(setup: TaskSetup, tasks: Sequence[Task]) -> None:
            in_turn(self.activity, tasks, replace(setup, schema=for_output(setup.schema)).write)

        return self.check(staging) or self.run(staging, Engine(for_output=for_output), write)

    def run(
        self, staging: Staging, engine: Engine, write: Callable[[TaskSetup, Sequence[Task]], None]
    ) -> Summary:
        """After ``check``. ``write`` has each task do as ``TaskSetup.write`` does."""
        started, existed = time.perf_counter(), staging.out.exists()
        earlier = self._earlier_plan(staging)
        plan = earlier or Plan(self._identity, self.input.task_bytes(engine.parallelism), False)
        plan = replace(plan, skips_errors=self.input.skips_errors)
        tasks = plan_tasks(self.input.listing.sources, plan.task_bytes)
        self.input.warn_of_idle_cores(engine.parallelism)
        finished = staging.receipts(plan) if earlier else {}
        if earlier:
            staging.clear_unfinished(finished)
            note(f"Resuming: {len(finished):,} of {len(tasks):,} tasks are done")
        try:
            staging.begin(plan, resumed=earlier is not None)
            if unfinished := [task for task in enumerate(tasks) if task[0] not in finished]:
                write(self._setup(staging, plan), unfinished)
            counts, caution = self._commit(staging, plan, tasks, engine)
        except (MachineFailure, OSError) as error:
            cause = write_failure(staging.out, error) if isinstance(error, OSError) else str(error)
            cause = cause.rstrip(".")
            if _drop_if_under(1, staging, plan, existed):
                raise MachineFailure(f"{cause}.") from error
            raise MachineFailure(
                f"{cause}. Finished work is kept: remove the cause, then add --resume."
            ) from error
        except DtkError as error:
            if _drop_if_under(_ROWS_WORTH_KEEPING, staging, plan, existed):
                raise
            raise DtkError(f"{str(error).rstrip('.')}. Finished work is kept for --resume.") from error
        except KeyboardInterrupt:
            note("Interrupted. Finished work is kept for --resume.")
            raise
        resumed = min(_total(list(finished.values()))["rows"], counts["rows"])
        return Summary(
            staging.out.name,
            counts["rows"],
            counts["rejects"],
            time.perf_counter() - started,
            resumed,
            caution,
        )

    def _setup(self, staging: Staging, plan: Plan) -> TaskSetup:
        columns = [*self.input.listing.kept_schema, *(TOKEN_COLUMNS if self.stores_tokens else [])]
        schema = vector_folder.folder_schema(columns, self.space)
        return TaskSetup(
            staging.out.name, plan, self.input.options, schema, lambda: self.vectorizer, self.stores_tokens
        )

    def _finish(self, staging: Staging, files: list[Files], total: Counter[str], engine: Engine) -> Result:
        """From what the tasks staged. If it is cut short, --resume does all of it again."""
        return Result(files, total["rows"])

    def _commit(
        self, staging: Staging, plan: Plan, tasks: list[list[Split]], engine: Engine
    ) -> tuple[dict[str, int], str]:
        found = staging.receipts(plan)
        if len(found) < len(tasks):
            raise MachineFailure(
                f"the files of {counted(len(tasks) - len(found), 'finished task')} are not in "
                f"{staging.folder}. Check that every machine sees the same folder, and that nothing else "
                "writes to it."
            )
        receipts = [found[task] for task in range(len(tasks))]
        total, rejects = _total(receipts), _rejects(staging, tasks, receipts)
        if not total["rows"]:
            raise self.input.no_records(next(rejects, None))
        unknown_tags = sum((Counter(receipt.unknown_tags) for receipt in receipts), Counter[str]())
        caution = self.vectorizer.review(Tally(total, unknown_tags))
        if total["rejects"]:
            with (staging.folder / vector_folder.REJECTS).open_output() as stream:
                write_rejects(rejects, stream)
        result = self._finish(staging, [receipt.files for receipt in receipts], total, engine)
        counts = {
            "records": total["rows"] + total["rejects"],
            "rows": result.rows,
            "rejects": total["rejects"],
        }
        manifest = {
            "format": vector_folder.FORMAT,
            "format_version": vector_folder.FORMAT_VERSION,
            "written_by": __version__,
            "space": self.space,
            "width": getattr(self.vectorizer, "width", 0),
            "settings": self.settings | {"raw_labels": self.input.options.raw_labels},
            "counts": counts,
        }
        if self.model_checksum:
            manifest["model"] = {"name": self.model_name, "checksum": self.model_checksum}
        staging.publish(plan, list(enumerate(result.files)), manifest | result.manifest, result.extras)
        return counts, caution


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
