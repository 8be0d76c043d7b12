import json

from dtkspark import DRP, read_trees
from dtkspark.evaluation.brackets import bracket_scores


def test_a_model_that_parses_is_scored_on_brackets_from_the_true_words(cli, demo_data, tmp_path):
    file, out = demo_data / "test.trees", tmp_path / "out"
    printed = cli(
        "evaluate", file, "--model", "en", "--dim", 64, "--no-spark", "--partitions", 3, "--out", out
    ).out
    trees = read_trees(file)
    expected = bracket_scores(trees, DRP.pretrained("en").parse([tree.leaves() for tree in trees]))
    assert json.loads((out / "metrics.json").read_text())["brackets"] == expected
    assert 0.7 < expected["f1"] < 1 and f"{expected['f1']:.4f}" in printed
    assert "Bracket F1" in (out / "report.html").read_text()
