"""One reproduction from end to end."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

from dtkspark._version import __version__
from dtkspark.messages.progress import step
from dtkspark.research.reproduction.corpus import Corpus
from dtkspark.research.reproduction.experiments import run_missing
from dtkspark.research.reproduction.folder import Folder
from dtkspark.research.reproduction.grid import Grid
from dtkspark.research.reproduction.metrics import gather
from dtkspark.research.reproduction.report import report
from dtkspark.research.reproduction.threads import thread_count


def run(corpus: Corpus, grid: Grid, folder: Folder) -> dict[str, Any]:
    """Do the stages that ``folder`` lacks, and write the report. Returns its figures."""
    flags = {f"--{name.replace('_', '-')}": value for name, value in asdict(grid).items()}
    identity = corpus.digests() | flags | {"the version of dtkspark": __version__}
    corpus = corpus.sampled() if grid.quick else corpus
    corpus.check()
    folder.begin(identity, thread_count())
    run_missing(corpus, grid, folder)
    with step("Writing the report"):
        metrics = gather(corpus, grid, folder)
        folder.finish(metrics, report(metrics), corpus.rejects)
    return metrics
