"""The command that builds the English model, on the bundled trees and a tiny, random RoBERTa."""

import lzma
import random

import numpy as np
import pytest
from click.testing import CliRunner

from dtkspark import DRP, read_trees
from dtkspark.drp.neural.batches import Numbered
from dtkspark.drp.neural.engine.run import run_network
from dtkspark.drp.neural.engine.weights import pack
from dtkspark.drp.neural.vocabulary import Vocabulary
from dtkspark.drp.saving import open_shipped
from dtkspark.evaluation.brackets import bracket_scores
from dtkspark.syntax.brackets import parse_tree

transformers = pytest.importorskip("transformers", reason="needs the pretraining extra")

import torch  # noqa: E402
from tokenizers.pre_tokenizers import ByteLevel  # noqa: E402

from pretraining.__main__ import main  # noqa: E402
from pretraining.networks import Student  # noqa: E402
from pretraining.noise import misspelled, tree_without_stop  # noqa: E402
from pretraining.scaling import scaled_for_bytes, scaled_for_training  # noqa: E402
from pretraining.teacher import shard_of  # noqa: E402

pytestmark = pytest.mark.slow
HELD_OUT = "(S (NP (DT The) (NN zebra)) (VP (VBD sang)) (. .))"


@pytest.fixture
def data(demo_data, tmp_path):
    trees = list(map(str, read_trees(demo_data / "train.trees")))
    for number, corpus in enumerate(["masc", "gum", "craft"]):
        for split, own in ("train", trees[number:120:3]), ("dev", trees[200:210]), ("test", [HELD_OUT]):
            (folder := tmp_path / "data" / corpus / split).mkdir(parents=True)
            (folder / "a.trees").write_text("\n".join(own))
    (raw := tmp_path / "data" / "raw").mkdir()
    story = " ".join((demo_data / "story.txt").read_text().split())
    (raw / "fiction__story.txt.xz").write_bytes(lzma.compress(story.encode()))
    (raw / "news__zoo.txt.xz").write_bytes(lzma.compress(b"THE ZEBRA SANG!\nThe okapi hid.\nThe okapi hid."))
    return tmp_path / "data"


@pytest.fixture
def roberta(tmp_path):
    pieces = ["<s>", "<pad>", "</s>", "<unk>", "<mask>", *sorted(ByteLevel.alphabet())]
    tokenizer = transformers.RobertaTokenizer(vocab={piece: i for i, piece in enumerate(pieces)}, merges=[])
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 1, "num_hidden_layers": 3}
    torch.manual_seed(0)
    for part in (
        tokenizer,
        transformers.RobertaModel(transformers.RobertaConfig(vocab_size=len(pieces), **sizes)),
    ):
        part.save_pretrained(tmp_path / "roberta")
    return tmp_path / "roberta"


def test_one_command_builds_a_model_and_goes_on_where_it_stopped(data, roberta, tmp_path, demo_data):
    work = tmp_path / "work"
    sizes = ["--teacher-epochs", 1, "--round", 2000, 4000, "--round", 500, 2000]

    def build():
        result = CliRunner().invoke(main, list(map(str, [data, work, "--roberta", roberta, *sizes])))
        assert result.exit_code == 0, result.output or result.exception
        return result.output, DRP.load(work / "model")

    said, model = build()
    assert "teacher" in said and "student" in said
    chosen = (work / "round-1" / "sentences-2000.txt").read_text().lower()
    assert chosen.count("okapi") == 1 and "zebra" not in chosen
    assert [layer.n_gates for layer in model.model_.predictor.parser._packed.layers] == [4, 3, 3]
    [first] = map(DRP.load, work.glob("round-1/model-*"))
    assert model.model_.training["steps"] > first.model_.training["steps"]
    trees = read_trees(demo_data / "test.trees")[:50]
    assert bracket_scores(trees, model.parse([tree.leaves() for tree in trees]))["f1"] > 0.7

    said, again = build()
    assert "Wrote" not in said and "step" not in said
    np.testing.assert_array_equal(again.transform(["It rained."]), model.transform(["It rained."]))


def test_a_folder_with_no_raw_text_is_refused(data, tmp_path):
    for file in (data / "raw").iterdir():
        file.unlink()
    result = CliRunner().invoke(main, [str(data), str(tmp_path / "work")])
    assert result.exit_code == 1 and "GENRE__SOURCE.txt.xz" in result.output


def test_scaling_for_bytes_changes_no_result(demo_data):
    known = open_shipped("en")[0].predictor.parser.vocabulary
    vocabulary = Vocabulary(known.tags, [forms[:50] for forms in known.forms], known.chains)
    sizes = {"embedding": 16, "state": 16, "layers": 2, "edge": 16, "n_tags": len(known.tags)}
    torch.manual_seed(0)
    student = Student(vocabulary, torch.randn(vocabulary.size, 4), sizes)
    with torch.no_grad():
        student.length_scores.copy_(torch.linspace(2, -20, len(student.length_scores)))
        student.chains.bias[:2] = 2
    trees = shard_of(read_trees(demo_data / "dev.trees")[:30], vocabulary)
    rows = trees.tokens.values.astype(np.int32)
    batch = Numbered(rows, np.arange(len(rows)), trees.tokens.lengths)
    plain, scaled = student.folded(), scaled_for_bytes(student, trees)
    before, after = (
        run_network(pack(each, sizes, vocabulary.size, len(known.chains), vocabulary.structure), batch)
        for each in (plain, scaled)
    )
    assert not np.allclose(plain["edges.weight"], scaled["edges.weight"]) and len(before.odds) > 100
    np.testing.assert_allclose(after.odds, before.odds, atol=1e-4)
    np.testing.assert_allclose(after.shares, before.shares, atol=1e-4)


def test_a_later_round_starts_from_the_same_predictions(demo_data):
    parser = open_shipped("en2")[0].predictor.parser
    vocabulary, sizes = parser.vocabulary, parser.sizes | {"bytes": 0}
    trees = shard_of(read_trees(demo_data / "dev.trees")[:30], vocabulary)
    rows = trees.tokens.values.astype(np.int32)
    batch = Numbered(rows, np.arange(len(rows)), trees.tokens.lengths)
    stored, scaled = parser.float_weights(), scaled_for_training(parser)
    before, after = (
        run_network(pack(each, sizes, vocabulary.size, len(vocabulary.chains), vocabulary.structure), batch)
        for each in (stored, scaled)
    )
    assert scaled["keys.weight"].std() < stored["keys.weight"].std() / 2
    np.testing.assert_allclose(after.odds, before.odds, atol=1e-3)


def test_noise_keeps_a_word_near_its_spelling_and_a_tree_whole():
    dice = random.Random(0)
    slips = {misspelled("garden", dice) for _ in range(200)}
    assert {"grden", "gaarden", "graden"} <= slips
    assert all(slip[0] == "g" and abs(len(slip) - 6) <= 1 for slip in slips)
    assert [misspelled(word, dice) for word in ("n't", "the", "1999")] == ["nt", "the", "1999"]
    assert str(tree_without_stop(parse_tree(HELD_OUT))) == "(S (NP (DT The) (NN zebra)) (VP (VBD sang)))"
    for kept in "(X (. .))", "(S (NP (PRP It)) (VP (VBD fell) (. .)))":
        assert tree_without_stop(parse_tree(kept)) == parse_tree(kept)
