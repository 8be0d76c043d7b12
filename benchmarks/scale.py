"""How `apply` grows with its input, and what `--components` saves. It writes 16 GB."""

from __future__ import annotations

import os
import shutil

from benchmarks.common import print_table
from benchmarks.jobs import WORK, Run, default_model, run_job, tagged_corpus


def _apply(rows: int, *flags: object) -> Run:
    corpus, model, out = tagged_corpus(rows), default_model(), WORK / "vectors"
    os.sync()
    result = run_job("apply", corpus, "--model", model, "--out", out, *flags)
    shutil.rmtree(out)
    return result


def run() -> None:
    # The widest run comes last, since deleting its output keeps the disk busy for a while.
    narrow, small, large = _apply(1_000_000, "--components", 256), _apply(100_000), _apply(1_000_000)
    rows = [
        [
            name,
            f"{r.seconds:.1f}",
            f"{r.net_seconds:.1f}",
            f"{r.peak_bytes / 1e6:,.0f}",
            f"{r.peak_worker_bytes / 1e6:,.0f}",
        ]
        for name, r in [("100,000", small), ("1,000,000", large), ("1,000,000, `--components 256`", narrow)]
    ]
    header = ["Sentences", "Seconds", "Once Spark is up", "Peak MB, all processes", "Peak MB, one worker"]
    print_table("`apply` on `local[2]`", header, rows)
    ratios = [
        ["Time for 10× the input", large.seconds / small.seconds],
        ["The same, once Spark is up", large.net_seconds / small.net_seconds],
        ["Peak memory for 10× the input", large.peak_bytes / small.peak_bytes],
        ["The same, one worker", large.peak_worker_bytes / small.peak_worker_bytes],
        ["Speed with `--components 256`", large.seconds / narrow.seconds],
        ["The same, once Spark is up", large.net_seconds / narrow.net_seconds],
    ]
    print_table("Ratios", ["Measure", "Ratio"], [[name, f"{ratio:.2f}×"] for name, ratio in ratios])
