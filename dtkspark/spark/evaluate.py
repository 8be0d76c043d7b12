"""``evaluate``: a model's figures on a treebank, in ``metrics.json``."""

from __future__ import annotations

import re
import time
from functools import partial
from typing import Any

from dtkspark.drp.files import load_model
from dtkspark.errors import DtkError
from dtkspark.evaluation.scoring import score
from dtkspark.spark.apply import model_by_path, model_megabytes
from dtkspark.spark.cluster import Cluster
from dtkspark.spark.reading import Input, save_rejects
from dtkspark.spark.session import SparkOptions, spark_session
from dtkspark.spark.treebank import FileTreebank
from dtkspark.spark.vector_job import Output, Summary
from dtkspark.storage.location import locate
from dtkspark.storage.ownership import check_only_holds

METRICS = "metrics.json"
_FORMAT = "dtkspark-metrics"
_OURS = re.compile(r"(metrics\.json|_rejects\.jsonl)(\.[0-9a-f]{8}\.tmp)?")


def evaluate(
    model_path: str, components: int | None, source: Input, output: Output, spark_options: SparkOptions
) -> tuple[Summary, dict[str, Any]]:
    source.require(["tree"], "evaluate")
    out, model_location = locate(output.path), locate(model_path)
    if METRICS in check_only_holds(out, _OURS, "a dtkspark evaluation"):
        if _FORMAT.encode() not in (out / METRICS).read_bytes():
            raise DtkError(f"{out} holds a {METRICS} that is not dtkspark's; choose another --out")
        if not output.overwrite:
            raise DtkError(f"{out} already holds an evaluation; choose another --out, or pass --overwrite")
    out.check_can_write()
    model, checksum = load_model(model_location)
    model = model.reduced(components)
    source = source.labelled_like(model.training.get("raw_labels"), "the model")
    with spark_session(spark_options, model_megabytes(model_path)) as spark:
        started, cluster = time.perf_counter(), Cluster(spark)
        treebank = FileTreebank(cluster, source)
        with cluster.share(
            model, partial(model_by_path, model_location.name, checksum, components)
        ) as on_worker:
            metrics = score(model, on_worker, treebank, components)
    metrics = {"format": _FORMAT, **metrics, "rejects": len(treebank.rejects), "model": model_location.name}
    out.make_folder()
    save_rejects(treebank.rejects, out)
    (out / METRICS).write_json(metrics)
    return Summary(out.name, metrics["rows"], len(treebank.rejects), time.perf_counter() - started), metrics
