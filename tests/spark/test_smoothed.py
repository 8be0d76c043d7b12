import json

import numpy as np
import pytest

from dtkspark import SmoothedTreeEncoder, read_trees, read_vectors
from dtkspark.encoders.base import Kernel
from dtkspark.io.readers.options import ReadOptions
from dtkspark.pipeline.job import Job, Output
from dtkspark.pipeline.reading import Input
from dtkspark.spark.executors import SparkExecutor

pytestmark = pytest.mark.usefixtures("spark")


@pytest.fixture
def files(cli, demo_data, tmp_path):
    vectors, rules = tmp_path / "vectors.txt.gz", tmp_path / "heads.txt"
    cli("word-vectors", demo_data / "train.trees", "--out", vectors, "--size", 6)
    rules.write_text("* right\n")
    return vectors, rules


def test_encode_writes_the_encoders_vectors_and_no_paths(cli, demo_data, files, tmp_path):
    corpus, out = demo_data / "dev.trees", tmp_path / "out"
    flags = ["--word-vectors", files[0], "--head-rules", files[1], "--dim", 512, "--matrix"]
    cli("encode", corpus, "--out", out, "--encoder", "smoothed-tree", *flags)
    encoder = SmoothedTreeEncoder(dim=512, word_vectors=files[0], head_rules=files[1], matrix=True)
    np.testing.assert_allclose(read_vectors(out)[1], encoder.transform(read_trees(corpus)), atol=1e-5)
    manifest = json.loads((out / "_manifest.json").read_text())
    assert (manifest["space"], manifest["width"]) == (Kernel(encoder).fingerprint(), 512 * 6)
    assert str(tmp_path) not in json.dumps(manifest["settings"])


def test_executors_need_not_see_the_files(spark, demo_data, files, tmp_path):
    corpus, out = demo_data / "dev.trees", tmp_path / "out"
    encoder = SmoothedTreeEncoder(dim=512, word_vectors=files[0], head_rules=files[1], normalize=True)
    expected = encoder.transform(read_trees(corpus))
    for file in files:
        file.unlink()
    source = Input.find([str(corpus)], ReadOptions(), False, 2)
    Job(source, Kernel(encoder), Output(str(out))).run(lambda *_: SparkExecutor(spark))
    np.testing.assert_array_equal(read_vectors(out)[1], expected)
