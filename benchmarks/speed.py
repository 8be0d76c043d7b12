"""The main job's rates beside their baselines, on CRAFT at d=4096."""

from __future__ import annotations

import os
import shutil
import time
from collections.abc import Callable

import numpy as np
import pyarrow as pa

from benchmarks.common import craft, print_table, rate
from benchmarks.jobs import WORK, default_model, tagged_corpus
from benchmarks.literal import kermit_encoder, literal_encoder
from dtkspark import DRP, SentenceEncoder, TreeEncoder
from dtkspark.drp.saving import open_model
from dtkspark.io.folders.vector_folder import VECTOR, part_writer, vector_column
from dtkspark.io.readers.options import ReadOptions
from dtkspark.pipeline.job import Output
from dtkspark.pipeline.reading import Input
from dtkspark.spark.jobs.apply import apply
from dtkspark.spark.session import SparkOptions, spark_session

DIM, DECAY = 4096, 0.4
APPLY_ROWS = 307_200
HEADER = ["dtkspark", "Sentences per second", "Baseline", "Sentences per second", "Ratio"]


def compared(ours: str, our_rate: float, theirs: str, their_rate: float) -> list[str]:
    return [ours, f"{our_rate:,.0f}", theirs, f"{their_rate:,.0f}", f"{our_rate / their_rate:.2f}×"]


def run() -> None:
    print_table("Speed on CRAFT at d=4096", HEADER, [*_trees(), _transform(), *_apply()])


def _trees() -> list[list[str]]:
    trees = [str(tree) for tree in craft("test")]
    # The baselines get evenly spaced samples, since they would need minutes for all.
    baselines = [("literal NumPy convolution", rate(literal_encoder(DIM, DECAY), trees[::30], 2))]
    if kermit := kermit_encoder(DIM, DECAY):
        baselines.append(("kerMIT", rate(kermit, trees[::30], 2)))
    else:
        print("kerMIT cannot be imported, so it is left out.")
    rows = []
    for composition, sample in [("product", trees), ("convolution", trees[::3])]:
        ours = rate(TreeEncoder(DIM, DECAY, lexical=True, composition=composition).transform, sample)
        label = f"Lexical trees, {composition}, 1 core"
        rows += [compared(label, ours, name, theirs) for name, theirs in baselines]
    return rows


def _transform() -> list[str]:
    sentences = [tree.pos() for tree in craft("test")]
    inputs = SentenceEncoder(DIM).transform(sentences[:4096])
    projection = np.random.default_rng(0).standard_normal((DIM, DIM), np.float32)
    dense = rate(lambda rows: rows @ projection.T, inputs, 2)
    ours = rate(DRP.load(default_model()).transform, sentences)
    return compared("`DRP.transform`, 1 core", ours, "the dense product S·Pᵀ alone", dense)


def _apply() -> list[list[str]]:
    model, out = str(default_model()), WORK / "vectors"
    vectors = DRP.load(model).transform([tree.pos() for tree in craft("test")[:1024]])
    batch = pa.record_batch([vector_column(vectors)], schema=pa.schema([VECTOR]))

    def best_rate(write: Callable[[int], object], rows: int) -> float:
        rates = []
        for count in (rows // 15, rows, rows):  # the short run starts the workers and compiles
            shutil.rmtree(out, ignore_errors=True)
            os.sync()
            started = time.perf_counter()
            write(count)
            rates.append(count / (time.perf_counter() - started))
        shutil.rmtree(out)
        return max(rates[1:])

    def by_pyarrow(rows: int) -> None:
        out.mkdir()
        with pa.OSFile(str(out / "part.parquet"), "wb") as file, part_writer(file, batch.schema) as writer:
            for _ in range(rows // len(batch)):
                writer.write_batch(batch)

    corpora = {rows: str(tagged_corpus(rows)) for rows in (APPLY_ROWS // 15, APPLY_ROWS)}
    with spark_session(options := SparkOptions("local[2]"), payload_mb=1024) as spark:

        def by_us(rows: int) -> None:
            apply(
                *open_model(model),
                None,
                Input.find([corpora[rows]], ReadOptions()),
                Output(str(out)),
                options,
            )

        def by_spark(rows: int) -> None:
            blocks = spark.range(rows // len(batch), numPartitions=2)
            ready_made = blocks.mapInArrow(
                lambda ids: (batch for each in ids for _ in each["id"]), "vector array<float>"
            )
            ready_made.write.parquet(str(out))

        ours, spark_rate = best_rate(by_us, APPLY_ROWS), best_rate(by_spark, APPLY_ROWS // 10)
    label = f"`apply`, {APPLY_ROWS:,} sentences, `local[2]`"
    return [
        compared(label, ours, "Spark's default writer alone", spark_rate),
        compared(label, ours, "pyarrow's writer alone, 1 core", best_rate(by_pyarrow, APPLY_ROWS)),
    ]
