import json
import shlex

import pytest
from numpy.testing import assert_array_equal

import dtkspark
from dtkspark import DRP, read_trees, read_vectors
from dtkspark.encoders.registry import load_encoder_class
from tests.encoders.manual import code_blocks
from tests.encoders.targets import gain_over_the_mean_vector

pytestmark = pytest.mark.usefixtures("spark")


@pytest.mark.parametrize(
    ("flags", "encoder"),
    [
        ("subpath --decay 0.7", dtkspark.SubpathEncoder(512, 0.7)),
        (
            "route --no-lexical --composition convolution",
            dtkspark.RouteEncoder(512, 0.4, False, "convolution"),
        ),
        (
            "partial-tree --node-decay 0.3 --leaf-weight 5 --normalize",
            dtkspark.PartialTreeEncoder(0.4, 0.3, 5, dim=512, normalize=True),
        ),
        (
            "string --unit tags --length 2 --include-shorter",
            dtkspark.StringEncoder(length=2, include_shorter=True, unit="tags", dim=512),
        ),
        ("smoothed-tree --max-height 2", dtkspark.SmoothedTreeEncoder(512, max_height=2)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_encode_equals_transform(cli, demo_data, tmp_path, flags, encoder):
    trees = demo_data / "dev.trees"
    cli("encode", trees, "--out", tmp_path / "out", "--dim", 512, "--encoder", *flags.split())
    assert_array_equal(read_vectors(tmp_path / "out")[1], encoder.transform(read_trees(trees)))


def test_smoothed_trees_take_their_files(cli, demo_data, tmp_path):
    trees, words = demo_data / "dev.trees", tmp_path / "words.txt"
    words.write_text("is 1 0 0\nwas 0.8 0.6 0\n")
    flags = "--encoder", "smoothed-tree", "--word-vectors", words, "--matrix", "--dim", 64
    cli("encode", trees, "--out", tmp_path / "out", *flags)
    expected = dtkspark.SmoothedTreeEncoder(64, word_vectors=words, matrix=True).transform(read_trees(trees))
    assert read_vectors(tmp_path / "out")[1] == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    ("format", "line", "item"),
    [("text", "A cat sat.", "A cat sat."), ("tagged", "A/DT cat/NN sat/VBD", ["A", "cat", "sat"])],
)
def test_strings_come_from_text_and_tagged_files(cli, tmp_path, format, line, item):
    (tmp_path / "in").write_text(f"{line}\n")
    cli("encode", tmp_path / "in", "--format", format, "--encoder", "string", "--out", tmp_path / "out")
    assert_array_equal(read_vectors(tmp_path / "out")[1], dtkspark.StringEncoder().transform([item]))


@pytest.mark.parametrize(
    ("flags", "code", "message"),
    [
        ("--encoder route --length 2", 1, "the route encoder has no setting length"),
        ("--encoder forest", 2, "'partial-tree'"),
        ("--encoder absent.py:Encoder", 1, "no such file"),
    ],
)
def test_wrong_flags_are_explained(cli, demo_data, tmp_path, flags, code, message):
    output = cli("encode", demo_data / "dev.trees", "--out", tmp_path / "out", *flags.split(), code=code)
    assert message in output.err


@pytest.mark.parametrize("command", ["encode", "fit"])
@pytest.mark.parametrize(("flags", "warnings"), [("", 1), ("--max-height 2 --normalize", 0)])
def test_a_noisy_decay_warns_once(cli, demo_data, tmp_path, command, flags, warnings):
    flags = f"--dim 512 --decay 1 --lexical --partitions 3 {flags}".split()
    output = cli(command, demo_data / "train.trees", "--out", tmp_path / "out", *flags)
    assert output.err.count("mostly noise") == warnings


@pytest.mark.parametrize("stored", [False, True], ids=["treebank", "folders"])
@pytest.mark.parametrize(
    "flags", ["subpath --lexical", "route --no-lexical", "partial-tree --lexical --leaf-weight 2"]
)
def test_fit_learns_each_target(cli, demo_data, tmp_path, flags, stored):
    train, (name, lexical, *_) = demo_data / "train.trees", flags.split()
    source = [train, "--dim", 512, "--encoder", *flags.split()]
    if stored:
        cli("encode", *source, "--out", tmp_path / "t")
        cli("encode", train, "--dim", 512, "--encoder", "sentence", lexical, "--out", tmp_path / "s")
        source = ["--sentences", tmp_path / "s", "--trees", tmp_path / "t"]
    cli("fit", *source, "--out", tmp_path / "model")
    drp = DRP.load(tmp_path / "model")
    assert (drp.encoder, drp.lexical, drp.leaf_weight) == (
        name,
        lexical == "--lexical",
        2 if "2" in flags else 1,
    )
    assert gain_over_the_mean_vector(drp, read_trees(train), read_trees(demo_data / "test.trees")) > 0.05


def test_the_custom_kernel_of_the_manual_runs(cli, tmp_path, monkeypatch):
    sources = ["for x in xs:\n    total += x", "def", "(a, b)", "if a:\n\tprint(a)"]
    (tmp_path / "python_kernel.py").write_text(
        code_blocks("kernels.md", "python", "Custom kernels")[0], encoding="utf-8"
    )
    (tmp_path / "snippets.jsonl").write_text("".join(json.dumps({"code": code}) + "\n" for code in sources))
    monkeypatch.chdir(tmp_path)
    command = shlex.split(code_blocks("kernels.md", "sh", "Custom kernels")[0])[1:]
    assert "line 2: not Python" in cli(*command, code=1).err
    assert "3 rows, 1 reject," in cli(*command, "--on-error", "skip").out
    encoder = load_encoder_class("python_kernel.py:PythonEncoder")(decay=0.3)
    assert_array_equal(read_vectors("vectors")[1], encoder.transform([sources[0], *sources[2:]]))
