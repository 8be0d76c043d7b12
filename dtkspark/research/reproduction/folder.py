"""The output folder. Each finished stage is a small file in it, so a resumed run does only the others."""

from __future__ import annotations

import json
import re
import threading
import time
from collections.abc import Sequence
from typing import Any

from dtkspark.errors import DtkError
from dtkspark.io.digests import digest
from dtkspark.io.folders.ownership import check_only_holds
from dtkspark.io.location import Location, locate
from dtkspark.pipeline.reading import save_rejects

FORMAT, VERSION = "dtkspark-reproduction", 1
METRICS, REPORT = "metrics.json", "report.html"
_KIND = "the output of dtkspark reproduce"
_DRAFT = r"(\.[0-9a-f]{8}\.tmp)?"
_OURS = re.compile(rf"_stages|(metrics\.json|report\.html|_rejects\.jsonl){_DRAFT}")
_OUR_STAGES = re.compile(rf"(run|.+-[0-9a-f]{{16}})\.json{_DRAFT}")


class Folder:
    def __init__(self, name: str, overwrite: bool, resume: bool) -> None:
        """Refuses a folder that the flags do not allow. Nothing is written before ``begin``."""
        self._started = time.perf_counter(), time.process_time()
        out = locate(name)
        self.out, self._stages, self._lock = out, out / "_stages", threading.Lock()
        self._run = self._stages / "run.json"
        names = set(check_only_holds(out, _OURS, _KIND, ["_stages"])) - {"_stages"}
        check_only_holds(self._stages, _OUR_STAGES, _KIND)
        marks = [file for file in (out / METRICS, self._run) if file.exists()]
        if (names and not marks) or not all(FORMAT.encode() in file.read_bytes()[:64] for file in marks):
            raise DtkError(f"{out} holds files that are not {_KIND}; name a new or empty folder")
        self._earlier = self._read(self._run) if resume and self._run.exists() else {}
        if marks and not self._earlier and not overwrite:
            remedy = "--resume to go on with it, or --overwrite" if self._run.exists() else "--overwrite"
            raise DtkError(f"{out} already holds a reproduction; choose another --out, or pass {remedy}")
        out.check_can_write()

    def begin(self, identity: dict[str, Any], threads: int) -> None:
        """``identity`` has all that decides the figures, under the names that the user knows."""
        identity = json.loads(json.dumps(identity))
        self._fingerprint = digest(identity)
        if self._earlier:
            changed = [part for part in identity if self._earlier["identity"].get(part) != identity[part]]
            if changed:
                raise DtkError(
                    f"cannot resume {self.out}: {', '.join(changed)} changed since it was begun; "
                    "restore that, or pass --overwrite in place of --resume"
                )
        else:
            self._stages.make_folder()
            cost = {"seconds": 0.0, "cpu_seconds": 0.0, "threads": threads, "sittings": 0}
            self._earlier = {"format": FORMAT, "version": VERSION, "identity": identity, "cost": cost}
            for name in filter(_OUR_STAGES.fullmatch, self._stages.entries().keys() - {"run.json"}):
                (self._stages / name).delete()
            self._run.write_json(self._earlier)
        self.cost: dict[str, Any] = self._earlier["cost"]
        """The time up to the last finished stage, over all the sittings that finished one."""

    def has(self, stage: str) -> bool:
        return self._file(stage).exists()

    def load(self, stage: str) -> Any:
        return self._read(self._file(stage))

    def save(self, stage: str, value: Any) -> None:
        self._file(stage).write_bytes(json.dumps(value, allow_nan=False).encode())
        with self._lock:
            self.cost = cost = dict(self._earlier["cost"])
            cost["seconds"] += time.perf_counter() - self._started[0]
            cost["cpu_seconds"] += time.process_time() - self._started[1]
            cost["sittings"] += 1
            self._run.write_json(self._earlier | {"cost": cost})

    def finish(self, metrics: dict[str, Any], report: bytes, rejects: Sequence[dict[str, Any]]) -> None:
        (self.out / REPORT).write_bytes(report)
        (self.out / METRICS).write_json({"format": FORMAT, "version": VERSION} | metrics)
        save_rejects(rejects, self.out)

    def _file(self, stage: str) -> Location:
        return self._stages / f"{stage}-{self._fingerprint}.json"

    def _read(self, file: Location) -> Any:
        try:
            return file.read_json()
        except ValueError:
            remedy = "pass --overwrite alone" if file == self._run else "delete it, and pass --resume"
            raise DtkError(f"{file} is damaged; {remedy}") from None
