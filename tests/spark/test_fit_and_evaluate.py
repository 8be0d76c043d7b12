import json

import numpy as np
import pytest

from dtkspark import DRP, read_trees
from dtkspark.drp.file_treebank import sum_products
from dtkspark.drp.statistics import Products
from dtkspark.pipeline.executor import Executor
from dtkspark.spark.executors import SparkExecutor

pytestmark = pytest.mark.usefixtures("spark")


@pytest.fixture(scope="module")
def unseen(demo_data):
    return read_trees(demo_data / "test.trees")


def assert_same_model(folder, expected, sentences):
    fitted = DRP.load(folder)
    assert (fitted.rank_, fitted.ridge_) == (expected.rank_, expected.ridge_)
    sentences = [*sentences, "Did the raw text get the same tags?"]
    np.testing.assert_allclose(fitted.transform(sentences), expected.transform(sentences), atol=1e-3)


@pytest.mark.parametrize("is_on_spark", [True, False])
def test_the_tasks_products_add_up_to_the_whole(spark, is_on_spark):
    def rows(seed):
        random = np.random.default_rng(seed)
        return random.standard_normal((5, 600)), random.standard_normal((5, 1030))

    def work(seed):
        products = Products.zeros(600, 1030)
        products.add(*rows(seed))
        return products

    total = sum_products(SparkExecutor(spark) if is_on_spark else Executor(), [0, 1, 2], work, (600, 1030))
    s, t = (np.vstack(side) for side in zip(*map(rows, range(3)), strict=True))
    np.testing.assert_allclose(total.gram, np.tril(s.T @ s), atol=1e-12)
    np.testing.assert_allclose(total.cross, s.T @ t, atol=1e-12)


@pytest.mark.parametrize(
    ("recipe", "with_dev", "partitions"), [("linear", True, 1), ("linear", False, 3), ("paper", False, 4)]
)
def test_fit_equals_the_in_process_fit(cli, demo_data, unseen, tmp_path, recipe, with_dev, partitions):
    train, dev = demo_data / "train.trees", demo_data / "dev.trees"
    flags = ["--recipe", recipe, "--dim", 96, "--partitions", partitions, *(["--dev", dev] * with_dev)]
    assert "Fitted on 300 rows" in cli("fit", train, "--out", tmp_path, *flags).out
    assert_same_model(
        tmp_path, DRP(recipe, 96).fit(read_trees(train), dev=read_trees(dev) if with_dev else None), unseen
    )
    assert "--overwrite" in cli("fit", train, "--out", tmp_path, code=1).err


def test_fit_aligns_stored_s_and_t_by_record(cli, demo_data, unseen, tmp_path):
    files = [demo_data / "train.trees", demo_data / "dev.trees"]
    s, t, model = tmp_path / "s", tmp_path / "t", tmp_path / "model"
    cli("encode", *files, "--out", s, "--encoder", "sentence", "--dim", 80, "--partitions", 3)
    cli("encode", *files[::-1], "--out", t, "--dim", 64, "--decay", 0.2, "--partitions", 2)
    fit = ["fit", "--sentences", s, "--trees", t, "--out", model, "--overwrite"]
    for recipe, settings in ("paper", {"input_dim": 80}), ("linear", {}):
        cli(*fit, "--recipe", recipe)
        assert_same_model(model, DRP(recipe, 64, 0.2, **settings).fit(read_trees(files)), unseen)

    assert "encoded with decay=0.2, not 0.4" in cli(*fit, "--decay", 0.4, code=1).err
    assert "--sentences" in cli("fit", "--sentences", t, "--trees", s, "--out", tmp_path / "x", code=1).err
    cli("encode", files[0], "--out", t, "--dim", 64, "--overwrite")
    assert f"lacks 40 records that the other folder has, such as {files[1]}" in cli(*fit, code=1).err
    cli("encode", *files, "--out", t, "--dim", 64, "--seed", 1, "--overwrite")
    assert "different spaces" in cli(*fit, code=1).err


def test_fit_names_a_bad_tree_or_sets_it_aside(cli, demo_data, tmp_path):
    source = tmp_path / "in.trees"
    source.write_text((demo_data / "dev.trees").read_text() + "(S (NN rain barrel))\n")
    command = ["fit", source, "--out", tmp_path / "model", "--dim", 16, "--ridge", 1]
    assert f"{source}, line 42" in cli(*command, code=1).err
    assert "40 rows, 1 reject," in cli(*command, "--on-error", "skip").out
    assert json.loads((tmp_path / "model" / "_rejects.jsonl").read_text())["line"] == 42


def test_evaluate_reports_the_mean_cosine_whatever_the_partitioning(
    cli, demo_data, small_model, unseen, tmp_path
):
    command = ["evaluate", demo_data / "test.trees", "--model", small_model, "--out", tmp_path]
    printed = cli(*command, "--partitions", 1).out
    metrics = json.loads((tmp_path / "metrics.json").read_text())
    drp = DRP.load(small_model)
    predicted, gold = drp.transform(unseen), drp.tree_encoder_.transform(unseen)
    each = (predicted * gold).sum(1) / np.linalg.norm(predicted, axis=1) / np.linalg.norm(gold, axis=1)
    assert (metrics["cosine"], metrics["cosine_std"]) == pytest.approx((each.mean(), each.std()), abs=1e-5)
    assert f"{metrics['cosine']:.4f}" in printed
    assert f"{metrics['spearman']:.4f}" in printed

    assert "--overwrite" in cli(*command, code=1).err
    cli(*command, "--partitions", 4, "--overwrite")
    again = json.loads((tmp_path / "metrics.json").read_text())
    assert (again["cosine"], again["spearman"]) == pytest.approx((metrics["cosine"], metrics["spearman"]))
    cli(*command, "--components", 8, "--overwrite")
    assert 0.4 < json.loads((tmp_path / "metrics.json").read_text())["cosine"] < metrics["cosine"]


def test_dev_files_are_not_trained_on(cli, demo_data, tmp_path):
    output = cli(
        "fit", demo_data / "*.trees", "--dev", demo_data / "dev.trees", "--out", tmp_path, "--dim", 16
    )
    assert "Fitted on 360 rows" in output.out
    assert "left out of training" in output.err


def test_trees_are_read_as_they_were_for_the_model(cli, demo_data, tmp_path):
    source, model, scores = tmp_path / "in.trees", tmp_path / "model", tmp_path / "scores"
    source.write_text((demo_data / "dev.trees").read_text().replace("(NP ", "(NP-SBJ "))
    fit = ["fit", source, "--out", model, "--dim", 256, "--ridge", 0.001, "--overwrite"]
    cli(*fit, "--raw-labels")
    cli("evaluate", source, "--model", model, "--out", scores)
    assert json.loads((scores / "metrics.json").read_text())["cosine"] > 0.95
    cli(*fit)
    error = cli("evaluate", source, "--model", model, "--out", tmp_path / "x", "--raw-labels", code=1).err
    assert "leave out --raw-labels" in error


def test_one_config_serves_both_encodings_and_the_fit(cli, demo_data, tmp_path):
    (config := tmp_path / "job.toml").write_text("dim = 16\ndecay = 0.2\n[fit]\ndim = 99\nridge = 1")
    s, t = tmp_path / "s", tmp_path / "t"
    cli("encode", demo_data / "dev.trees", "--encoder", "sentence", "--out", s, "--config", config)
    cli("encode", demo_data / "dev.trees", "--out", t, "--config", config)
    output = cli("fit", "--sentences", s, "--trees", t, "--out", tmp_path / "model", "--config", config)
    assert "dim=16 from the folders" in output.err
    assert DRP.load(tmp_path / "model").decay == 0.2


def test_a_model_fitted_in_python_on_raw_labels_is_scored_on_raw_labels(cli, demo_data, tmp_path):
    text = (demo_data / "dev.trees").read_text().replace("(S (NP ", "(S (NP-SBJ ")
    (tmp_path / "raw.trees").write_text(text)
    trees = read_trees(tmp_path / "raw.trees", raw_labels=True)
    drp = DRP(dim=128, ridge=0.1).fit(trees)
    drp.save(tmp_path / "model")
    cli("evaluate", tmp_path / "raw.trees", "--model", tmp_path / "model", "--out", tmp_path / "scores")
    metrics = json.loads((tmp_path / "scores" / "metrics.json").read_text())
    assert metrics["cosine"] == pytest.approx(drp.score(trees), abs=1e-5)
