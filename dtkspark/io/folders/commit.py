"""How a job's output becomes a vector folder, whatever fails on the way.

Each attempt at a task writes files of its own under ``_staging``, then a receipt. The driver takes one
receipt a task, so retries and speculation cannot duplicate a row. It records its choice before it
touches the old output, so a commit that is cut short can be finished. A power cut is no different, since
each of these steps is on the disk before the next begins: see ``Location``.
"""

from __future__ import annotations

import re
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from typing import Any

from dtkspark.errors import DtkError
from dtkspark.io.batching import in_threads
from dtkspark.io.folders.checksums import footer_checksum
from dtkspark.io.folders.ownership import (
    COMMIT,
    PLAN,
    STAGING,
    check_only_holds,
    not_ours,
    output_marks,
    staged_names,
)
from dtkspark.io.folders.vector_folder import (
    CONTENTS,
    EXTRAS,
    MANIFEST,
    PART,
    REJECTS,
    SUCCESS,
    check_whole,
    read_manifest,
)
from dtkspark.io.location import Location
from dtkspark.io.stretches import Stretch

_KIND = "a dtkspark vector folder"
_RECEIPT = re.compile(r"task-\d+-[0-9a-f]{8}\.json")
_NAMES = "|".join(map(re.escape, [MANIFEST, SUCCESS, REJECTS, STAGING, *EXTRAS]))
_OURS = re.compile(rf"{PART.pattern}|({_NAMES})(\.[0-9a-f]{{8}}\.tmp)?")
_THREADS = 16
INPUT, LAST_PASS = "input", "settings of the last pass"
"""The parts of a plan's identity that may change while some of its tasks still stand."""


@dataclass(frozen=True)
class Plan:
    identity: dict[str, str]
    """Digests of the input, the model and the settings."""
    task_bytes: int
    skips_errors: bool
    run: str = field(default_factory=lambda: new_id())
    was_refused: bool = False
    """Whether bad input stopped the run. It may then go on with input that has been corrected."""
    needs_flag: bool = True
    """If not, the next job takes up this run's work if it can, and otherwise replaces it, unasked."""


@dataclass(frozen=True)
class Receipt:
    """Proof that one attempt finished one task."""

    run: str
    task: int
    attempt: str
    files: dict[str, int]
    """Staged Parquet files in order, with their sizes."""
    counts: dict[str, int]
    line_counts: list[int]
    unknown_tags: dict[str, int]
    work: str = ""
    """A digest of the files and ranges that the task read."""
    ranges: str = ""
    """The same without the files' sizes and times."""
    seen: list[list[Stretch]] = field(default_factory=list)
    """The bytes that it saw of each range."""

    @property
    def rejects_file(self) -> str:
        return staged_name(self.task, self.attempt, "rejects")


def new_id() -> str:
    return uuid.uuid4().hex[:8]


def staged_name(task: int, attempt: str, suffix: str) -> str:
    return f"task-{task:05d}-{attempt}.{suffix}"


@dataclass(frozen=True)
class Staging:
    out: Location

    @property
    def folder(self) -> Location:
        return self.out / STAGING

    def check(
        self, identity: dict[str, str], skips_errors: bool, overwrite: bool, resume: bool
    ) -> Plan | None:
        """Refuse what the flags do not allow. Gives the earlier run's plan if that is to go on."""
        names, earlier = self._our_names(), self.read_plan()
        has_output = bool(set(names) - {STAGING})
        if earlier:
            changed = [part for part, value in identity.items() if earlier.identity.get(part) != value]
            if not (self.folder / COMMIT).exists():
                harmless = (LAST_PASS, INPUT) if earlier.was_refused else (LAST_PASS,)
                changed = [part for part in changed if part not in harmless]
            # Tasks that finished under --on-error fail had no rejects, so they stand under skip too.
            if earlier.skips_errors and not skips_errors:
                changed.append("--on-error")
            if not changed and (resume or not (earlier.needs_flag or overwrite or has_output)):
                return earlier
            if earlier.needs_flag and resume:
                raise self._changed(changed)
            if earlier.needs_flag and not overwrite:
                raise DtkError(f"{self.out} holds an unfinished run; pass --resume to go on, or --overwrite")
        if has_output and not overwrite:
            if resume and SUCCESS in names:
                manifest = read_manifest(self.out)
                check_whole(self.out, manifest)
                done = manifest.get("identity", {})
                if changed := [part for part, value in identity.items() if done.get(part) != value]:
                    raise self._changed(changed)
            raise DtkError(
                f"{self.out} already holds {_contents(self.out, names)}; "
                "choose another --out, or pass --overwrite"
            )
        return None

    def finished_manifest(self, identity: dict[str, str]) -> dict[str, Any] | None:
        """The manifest, if this very job is already complete and its files are all there."""
        if (
            not self.out.is_folder()
            or self.read_plan()
            or not {SUCCESS, MANIFEST} <= self.out.entries().keys()
        ):
            return None
        manifest = read_manifest(self.out)
        try:
            check_whole(self.out, manifest)
        except DtkError:
            return None  # ``check`` says why, unless --overwrite lets the job run again
        return manifest if manifest.get("identity") == identity else None

    def read_plan(self) -> Plan | None:
        try:
            return Plan(**(self.folder / PLAN).read_json()) if (self.folder / PLAN).exists() else None
        except (ValueError, TypeError):
            return None

    def begin(self, plan: Plan, resumed: bool) -> None:
        if not resumed:
            self.finish_commit()  # else a run that fails now would leave neither old output nor new
            self.discard()
            self.folder.make_folder()
        if not resumed or self.read_plan() != plan:
            (self.folder / PLAN).write_json(asdict(plan))

    def write_receipt(self, receipt: Receipt) -> None:
        (self.folder / staged_name(receipt.task, receipt.attempt, "json")).write_json(asdict(receipt))

    def receipts(self, plan: Plan) -> dict[int, Receipt]:
        """One receipt for each finished task whose files are all there."""
        entries = self.folder.entries()
        with ThreadPoolExecutor(_THREADS) as pool:
            found = pool.map(self._read_receipt, filter(_RECEIPT.fullmatch, entries))
            return {
                receipt.task: receipt
                for receipt in found
                if receipt
                and receipt.run == plan.run
                and all(
                    name in entries and entries[name].size == size for name, size in receipt.files.items()
                )
                and (not receipt.counts["rejects"] or receipt.rejects_file in entries)
            }

    def clear_unfinished(self, receipts: dict[int, Receipt]) -> None:
        """Free the space that cut-off attempts take, since a full disk may be why they stopped."""
        stems = {staged_name(receipt.task, receipt.attempt, "") for receipt in receipts.values()}
        for name in staged_names(self.folder)[0]:
            if name != PLAN and name.partition(".")[0] + "." not in stems:
                (self.folder / name).delete()

    def publish(
        self, plan: Plan, files: list[dict[str, int]], manifest: dict[str, Any], extras: dict[str, str]
    ) -> dict[str, Any]:
        """Each task's files, the extras, and ``REJECTS`` if it is staged. Gives the full manifest."""
        moves, parts = dict(extras), []
        if extras:
            manifest = manifest | {
                "extras": {to: (self.folder / name).info().size for name, to in extras.items()}
            }
        for task, own in enumerate(files):
            for piece, (name, size) in enumerate(own.items()):
                moves[name] = f"part-{task:05d}-{piece}-{plan.run}.parquet"
                parts.append({"name": moves[name], "bytes": size})
        if manifest["counts"]["rejects"]:
            moves[REJECTS] = REJECTS
        tables = {to: self.folder / name for name, to in moves.items() if to.endswith(".parquet")}
        try:
            footers = dict(zip(tables, in_threads(footer_checksum, tables.values()), strict=True))
        except FileNotFoundError:
            raise self._lost_file() from None
        manifest = manifest | {"identity": plan.identity, "parts": parts, "footers": footers}
        (self.folder / COMMIT).write_json({"moves": moves, "manifest": manifest})
        if not self.finish_commit():
            raise self._lost_file()
        return manifest

    def finish_commit(self) -> dict[str, Any] | None:
        """Carry out the recorded commit, if there is one and its files are all there. Safe to repeat."""
        if not (self.folder / COMMIT).exists():
            return None
        record = (self.folder / COMMIT).read_json()
        moves, staged, published = record["moves"], self.folder.entries(), self.out.entries()
        if any(name not in staged and target not in published for name, target in moves.items()):
            (self.folder / COMMIT).delete()  # before the old output is touched; --resume redoes the tasks
            return None
        (self.out / SUCCESS).delete()
        old = filter(_OURS.fullmatch, published.keys() - {STAGING, SUCCESS, *moves.values()})
        with ThreadPoolExecutor(_THREADS) as pool:
            list(pool.map(lambda name: (self.out / name).delete(), old))
            waiting = moves.keys() & staged.keys()
            list(pool.map(lambda name: (self.folder / name).move_to(self.out / moves[name]), waiting))
        (self.out / MANIFEST).write_json(record["manifest"])
        (self.out / SUCCESS).write_bytes(b"")
        self.discard()
        return dict(record["manifest"])

    def finished_records(self, plan: Plan) -> int:
        return sum(receipt.counts["used_records"] for receipt in self.receipts(plan).values())

    def drop_if_under(self, records: int, plan: Plan) -> bool:
        """Remove a failed run that finished fewer records than this. True if nothing is left to resume."""
        current = self.read_plan()
        if current and current.run != plan.run:
            return True  # the folder is another job's by now
        if self.finished_records(plan) >= records or (self.folder / COMMIT).exists():
            return False
        self.discard()
        return True

    def discard(self) -> None:
        """Remove what jobs have staged, and the folder unless someone else has put a file in it."""
        for _ in range(5):
            with suppress(OSError):  # a task that Spark is still stopping may add a file
                ours, foreign = staged_names(self.folder)
                if PLAN in ours:
                    (self.folder / PLAN).delete()  # first, so that tasks that start later write nothing
                if foreign:
                    for name in ours:
                        (self.folder / name).delete()
                elif self.folder.is_folder():
                    self.folder.delete()
                return
            time.sleep(0.5)

    def _our_names(self) -> list[str]:
        names = check_only_holds(self.out, _OURS, _KIND, [STAGING])
        staged, foreign = staged_names(self.folder)
        if foreign:
            raise not_ours(self.out, f"{STAGING}/{foreign[0]}", _KIND)
        has_work = staged or any(map(PART.fullmatch, names))  # whose manifest may be damaged
        if MANIFEST in names and not has_work and not output_marks(self.out, names):
            raise not_ours(self.out, MANIFEST, _KIND)
        if not has_work and MANIFEST not in names and (others := sorted(set(names) & set(EXTRAS))):
            raise not_ours(self.out, others[0], _KIND)
        return names

    def _read_receipt(self, name: str) -> Receipt | None:
        try:
            return Receipt(**(self.folder / name).read_json())
        except (ValueError, TypeError, FileNotFoundError):
            return None

    def _lost_file(self) -> OSError:
        return FileNotFoundError(f"a finished task's file went missing from {self.folder}")

    def _changed(self, parts: list[str]) -> DtkError:
        return DtkError(
            f"cannot resume {self.out}: the {' and the '.join(parts)} changed since that run. "
            "Restore what changed, or pass --overwrite without --resume to start again."
        )


def _contents(folder: Location, names: list[str]) -> str:
    with suppress(DtkError):
        if MANIFEST in names:
            return CONTENTS[read_manifest(folder)["format"]]
    return "vectors"
