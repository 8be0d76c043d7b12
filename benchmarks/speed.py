"""The main job's rates beside their baselines, on CRAFT at d=4096."""

from __future__ import annotations

import numpy as np
import pyarrow as pa

from benchmarks.common import craft, print_table, rate
from benchmarks.jobs import default_model
from benchmarks.literal import kermit_encoder, literal_encoder
from benchmarks.throughput import FEW, MANY, OUT, TWO_CORES, corpus, cost_of_job, cost_of_writing
from dtkspark import DRP, SentenceEncoder, TreeEncoder
from dtkspark.drp.saving import open_model
from dtkspark.io.folders.vector_folder import VECTOR, vector_column
from dtkspark.spark.session import spark_session

DIM, DECAY = 4096, 0.4
HEADER = ["dtkspark", "Sentences per second", "Baseline", "Sentences per second", "Ratio"]


def compared(ours: str, our_rate: float, theirs: str, their_rate: float) -> list[str]:
    return [ours, f"{our_rate:,.0f}", theirs, f"{their_rate:,.0f}", f"{our_rate / their_rate:.2f}×"]


def run() -> None:
    print_table("Speed on CRAFT at d=4096", HEADER, [*_trees(), _transform(), _apply()])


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


def _apply() -> list[str]:
    model = open_model(default_model())
    vectors = model[0].vectors(craft("test")[:1024])[0]
    batch = pa.record_batch([vector_column(vectors)], schema=pa.schema([VECTOR]))
    with spark_session(TWO_CORES, payload_mb=1024) as spark:

        def by_us(rows: int) -> float:
            return rows / cost_of_job(model, corpus("word/TAG lines", rows)).seconds

        def by_spark(rows: int) -> float:
            blocks = spark.range(rows // len(batch), numPartitions=2)
            ready_made = blocks.mapInArrow(
                lambda ids: (batch for each in ids for _ in each["id"]), "vector array<float>"
            )
            return rows / cost_of_writing(lambda: ready_made.write.parquet(str(OUT))).seconds

        by_us(FEW), by_spark(2 * len(batch))  # these start the workers, and compile
        ours, theirs = by_us(MANY), by_spark(MANY // 10)
    return compared(f"`apply`, {MANY:,} sentences, `local[2]`", ours, "Spark's default writer alone", theirs)
