"""A job's output as one file. The job fills a folder beside it, so it can run on Spark and be resumed."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from dtkspark.errors import DtkError, MachineFailure, write_failure
from dtkspark.io.folders.commit import new_id
from dtkspark.io.folders.ownership import check_new_file, holds_rejects
from dtkspark.io.folders.vector_folder import REJECTS, VectorFolder, read_manifest
from dtkspark.io.location import Location, locate
from dtkspark.messages.progress import step
from dtkspark.pipeline.job import Summary
from dtkspark.pipeline.reading import Input

Writer = Callable[[VectorFolder, Any], None]
"""Writes a finished folder's rows to a binary stream."""


@dataclass(frozen=True)
class OneFile:
    path: str
    write: Writer
    overwrite: bool = False

    @property
    def folder(self) -> str:
        """Where the job works."""
        return f"{self.path}.parts"

    def check(self, source: Input) -> None:
        """Refuse, before any work, to replace an input, or another file without leave."""
        inputs = {_identity(locate(each.name)) for each in source.listing.sources}
        for file in [locate(self.path), self._rejects] if source.skips_errors else [locate(self.path)]:
            if _identity(file) in inputs:
                raise DtkError(f"{file} is also an input; choose an --out outside the corpus")
            check_new_file(file, self.overwrite)

    def made_from(self, summary: Summary) -> Summary:
        """Write the file whole or not at all, and then remove the finished job's folder."""
        file, folder = locate(self.path), locate(summary.out)
        draft = file.parent / f".dtkspark-{new_id()}.tmp"
        try:
            with step(f"Writing {file}"), draft.open_output() as stream:
                self.write(VectorFolder.open(folder, read_manifest(folder)["format"]), stream)
            check_new_file(file, self.overwrite)  # someone may have made it meanwhile
            if summary.rejects:
                self._rejects.write_bytes((folder / REJECTS).read_bytes())
            draft.move_to(file)
            if not summary.rejects and holds_rejects(self._rejects):  # of the file that was replaced
                self._rejects.delete()
        except OSError as error:
            cause = write_failure(file, error).rstrip(".")
            raise MachineFailure(
                f"{cause}. Finished work is kept: remove the cause, then add --resume."
            ) from None
        except DtkError as error:
            error.reason = f"{error.reason.rstrip('.')}. The rows are kept in {folder}."
            raise
        finally:
            with suppress(OSError):
                draft.delete()
        folder.delete()
        return replace(summary, out=file.name, rejects_file=self._rejects.name)

    @property
    def _rejects(self) -> Location:
        return locate(f"{self.path}.rejects.jsonl")


def _identity(file: Location) -> str:
    return os.path.realpath(file.path) if file.is_local else file.name
