import json
import os

import numpy as np
import pytest

from dtkspark import DRP, read_trees, read_vectors
from dtkspark.algebra.devices import TORCH_ON_CPU, accelerator, using_device
from dtkspark.drp.saving import open_model
from dtkspark.spark.executors import SparkExecutor

torch = pytest.importorskip("torch", reason="needs the neural extra")
pytestmark = [pytest.mark.usefixtures("spark"), pytest.mark.filterwarnings("ignore:the network is barely")]


@pytest.fixture(scope="module")
def files(demo_data):
    return [demo_data / f"{split}.trees" for split in ("train", "dev", "test")]


def test_neural_fit_resumes_then_applies_and_evaluates(cli, files, tmp_path):
    (train, dev, test), model = files, tmp_path / "model"
    fit = ["fit", train, "--dev", dev, "--recipe", "neural", "--dim", 64, "--out", model, "--partitions", 3]
    assert "raise --max-epochs and add --resume" in cli(*fit, "--max-epochs", 2).out
    assert "already holds a model" in cli(*fit, code=1).err
    assert "with dim=64; give the same settings" in cli(*fit, "--resume", "--dim", 32, code=1).err
    saved = (model / "_checkpoint.npz").read_bytes()
    (tmp_path / "bad.trees").write_text("(S (NP (NN rain))")
    cli("fit", tmp_path / "bad.trees", *fit[2:], "--overwrite", code=1)
    assert (model / "_checkpoint.npz").read_bytes() == saved
    (model / "model.json").unlink()  # as if the run had been killed
    assert "finish it with --resume" in cli(*fit, code=1).err
    assert "from other trees, another seed" in cli(*fit, "--resume", "--seed", 1, code=1).err
    assert "Resuming after 2 epochs" in cli(*fit, "--max-epochs", 8, "--resume").err

    expected = DRP("neural", 64, max_epochs=8).fit(read_trees(train), dev=read_trees(dev))
    cli("apply", test, "--model", model, "--out", tmp_path / "vectors", "--partitions", 3)
    vectors = read_vectors(tmp_path / "vectors")[1]
    assert vectors.any()
    np.testing.assert_allclose(vectors, expected.transform(read_trees(test)), atol=1e-3)
    (model / "_checkpoint.npz").unlink()
    assert "nothing to resume" in cli(*fit, "--resume", code=1).err
    cli("evaluate", test, "--model", model, "--out", tmp_path / "scores", "--device", TORCH_ON_CPU)
    metrics = json.loads((tmp_path / "scores" / "metrics.json").read_text())
    assert metrics["cosine"] == pytest.approx(expected.score(read_trees(test)), abs=1e-4)


def test_a_worker_builds_the_network_once(spark, demo_data):
    model, _ = open_model(demo_data.parents[1] / "tests" / "fixtures" / "v1" / "neural")
    executors = SparkExecutor(spark)
    with executors.share(model) as shared:

        def work(_):
            was_built = "_packed" in vars(shared().predictor.parser)
            shared().vectors(["It rained."])
            return os.getpid(), was_built, torch.get_num_threads()

        workers, were_built, threads = zip(*executors.map("Predicting", range(8), work), strict=True)
    assert were_built.count(False) == len(set(workers)) < 8
    assert set(threads) == {1}


def test_tasks_compute_on_the_chosen_device(cli, spark, files, small_model, tmp_path):
    with using_device(TORCH_ON_CPU):
        assert SparkExecutor(spark).map("Asking", [0], lambda _: str(accelerator())) == ["cpu"]
    assert SparkExecutor(spark).map("Asking", [0, 1], lambda _: accelerator()) == [None, None]

    (train, dev, test), flags = files, ["--device", TORCH_ON_CPU, "--out"]
    cli("fit", train, "--dev", dev, "--dim", 512, *flags, tmp_path / "model")
    cli("apply", test, "--model", tmp_path / "model", *flags, tmp_path / "predicted")
    cli("encode", test, "--dim", 512, *flags, tmp_path / "gold")
    default, trees = DRP.load(small_model), read_trees(test)
    np.testing.assert_allclose(read_vectors(tmp_path / "predicted")[1], default.transform(trees), atol=1e-3)
    gold = default.tree_encoder_.transform(trees)
    np.testing.assert_allclose(read_vectors(tmp_path / "gold")[1], gold, atol=1e-4)


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine with no GPU")
@pytest.mark.parametrize("command", ["fit", "encode"])
def test_a_gpu_that_is_absent_leaves_no_output(cli, files, tmp_path, command):
    message = cli(command, files[0], "--device", "cuda", "--out", tmp_path / "out", code=1).err
    assert "device cuda needs a GPU" in message
    assert not (tmp_path / "out").exists()
