"""Cosine and topology on CRAFT test, from real `fit` and `evaluate` jobs."""

from __future__ import annotations

import shutil

import pyarrow.parquet as pq

from benchmarks.common import data_folder, print_table
from benchmarks.jobs import WORK, default_model, evaluate_on_craft, fit_on_craft, run_job

_RECIPES = {"`linear`": [], "`paper`, convolution": ["--recipe", "paper", "--composition", "convolution"]}
_DECAYS = (0.0, 0.2, 0.4)
_MEASURES = ("cosine", "spearman", "spearman_of_cosines")
_HEADER = ["Cosine", "Topology of dot products", "Topology of cosines"]


def run() -> None:
    rows = []
    for name, flags in _RECIPES.items():
        for decay in _DECAYS:
            submit = decay == 0.2  # so that both ways of starting a job are exercised
            model, _ = fit_on_craft("quality", "--decay", decay, *flags, submit=submit)
            run_job(
                "apply",
                data_folder("craft") / "test",
                "--model",
                model,
                "--out",
                WORK / "vectors",
                submit=submit,
            )
            metrics = evaluate_on_craft(model, submit=submit)
            assert pq.read_table(WORK / "vectors", columns=["offset"]).num_rows == metrics["rows"]
            shutil.rmtree(WORK / "vectors")
            figures = [f"{metrics[measure]:.4f}" for measure in _MEASURES]
            rows.append([name, decay, "spark-submit" if submit else "dtkspark", *figures])
            print(*rows[-1], flush=True)
    print_table("CRAFT test, d=4096, gold tags", ["Recipe", "λ", "Run by", *_HEADER], rows)


def run_components() -> None:
    rows = []
    for count in (64, 256, 1024, None):
        metrics = evaluate_on_craft(default_model(), *(["--components", count] if count else []))
        rows.append(
            [count or "all 4,096", 4 * (count or 4096), *(f"{metrics[each]:.4f}" for each in _MEASURES)]
        )
    print_table("The default model on CRAFT test", ["Components", "Bytes a vector", *_HEADER], rows)


def run_fit() -> None:
    runs = [
        ("The default", fit_on_craft("default")[1]),
        ("`paper`, d=8192", fit_on_craft("large", "--recipe", "paper", "--dim", 8192)[1]),
    ]
    rows = [[name, f"{each.seconds:.0f}", f"{each.peak_bytes / 1e9:.1f}"] for name, each in runs]
    print_table("`fit` on CRAFT, `local[2]`", ["Model", "Seconds", "Peak GB, all processes"], rows)
