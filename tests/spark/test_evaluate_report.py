import json
import re
import shutil
from html.parser import HTMLParser

import numpy as np
import pytest
from scipy.stats import ttest_rel

from dtkspark import DRP, read_trees

pytestmark = pytest.mark.usefixtures("spark")
MARKUP = ["<script>x</script>", "$x^{$", "&amp;", '"><img/src=x>']


class Contents(HTMLParser):
    def __init__(self, file):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(file.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data + "\n"


@pytest.fixture
def evaluate(cli, small_model, tmp_path):
    def run(*arguments, code=0):
        out = tmp_path / "out"
        output = cli("evaluate", *arguments, "--model", small_model, "--out", out, code=code)
        if code:
            return output.err
        return json.loads((out / "metrics.json").read_text()), Contents(out / "report.html"), output

    return run


def cosines(a, b):
    return (a * b).sum(1) / np.linalg.norm(a, axis=1) / np.linalg.norm(b, axis=1)


def test_an_outside_parser_is_scored_beside_the_model(evaluate, demo_data, small_model, tmp_path):
    gold = read_trees(demo_data / "test.trees")
    parses = [str(tree).replace("(PP ", "(ADVP ") for tree in gold]
    written = [f"(ROOT {parse})" for parse in parses]
    for row, mark in (0, "(())"), (7, ""), (len(gold) - 1, ""):
        written[row], parses[row] = mark, f"(S {' '.join(f'({t} {w})' for w, t in gold[row].pos())})"
    (tmp_path / "parses").write_text("\n".join(written) + "\n")
    metrics, page, output = evaluate(demo_data / "test.trees", "--parsed", tmp_path / "parses")

    drp, parser = DRP.load(small_model), metrics["parser"]
    targets = drp.tree_encoder_.transform(gold)
    of_model, of_parser = (
        cosines(v, targets) for v in (drp.transform(gold), drp.tree_encoder_.transform(parses))
    )
    assert parser["cosine"] == pytest.approx(of_parser.mean(), abs=1e-5)
    assert (parser["t_test"]["t"], parser["t_test"]["p"]) == pytest.approx(
        ttest_rel(of_model, of_parser), 1e-3
    )
    assert (parser["brackets"]["failed"], parser["t_test"]["pairs"], parser["tag_accuracy"]) == (
        3,
        len(gold),
        1,
    )
    assert parser["brackets"]["recall"] < parser["brackets"]["precision"] < 1
    assert metrics["worst"][0]["text"] == " ".join(gold[of_model.argmin()].leaves())
    assert 0.2 < metrics["mean_vector_cosine"] < metrics["cosine"]
    assert f"{parser['brackets']['f1']:.4f} (3 failed)" in output.out
    shown = [metrics["cosine"], metrics["mean_vector_cosine"], metrics["spearman"], parser["cosine"]]
    shown += [row["cosine"] for row in metrics["by_length"] + parser["by_length"]]
    assert all(f"{value:.3f}" in page.text for value in shown)


def test_a_better_parser_is_said_to_win_and_rejects_need_no_parse(evaluate, demo_data, tmp_path):
    (source := tmp_path / "gold.trees").write_text("(S (NP (NN a)\n" + (demo_data / "test.trees").read_text())
    metrics, page, output = evaluate(source, "--parsed", demo_data / "test.trees", "--on-error", "skip")
    assert (metrics["parser"]["cosine"], metrics["parser"]["brackets"]["f1"]) == pytest.approx((1, 1))
    assert "The parser beats the model" in page.text
    assert "The parser beats the model" in output.out
    assert "1 set aside" in page.text


def test_parses_of_other_sentences_are_refused_and_nothing_is_written(evaluate, demo_data, tmp_path):
    error = evaluate(demo_data / "test.trees", "--parsed", demo_data / "dev.trees", code=1)
    assert re.search(r"dev\.trees, line 2: from token \d+ the parse has", error)
    assert "both in the treebank and in --parsed" in evaluate(
        demo_data / "test.trees", demo_data / "dev.trees", "--parsed", demo_data / "dev.trees", code=1
    )
    assert not (tmp_path / "out").exists()


def test_the_users_text_stays_text_on_a_page_that_needs_nothing_else(evaluate, tmp_path):
    source = tmp_path / "<b>$.trees"
    source.write_text(f"(NP (<i> a) {' '.join(f'(NN {word})' for word in MARKUP)})\n")
    shutil.copy(source, tmp_path / "parses")
    metrics, page, _ = evaluate(source, "--parsed", tmp_path / "parses")
    assert all(text in page.text for text in [" ".join(MARKUP), "<b>$.trees", "never saw: <i>"])
    assert not page.tags & {"script", "b", "i", "link"}
    assert [link[:11] for link in page.links] == ["data:image/"] * 2
    assert metrics["mean_vector_cosine"] is metrics["parser"]["t_test"]["p"] is None


def test_another_programs_report_is_never_replaced(evaluate, demo_data, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "report.html").write_text("mine")
    assert "choose another --out" in evaluate(demo_data / "test.trees", "--overwrite", code=1)
    assert (tmp_path / "out" / "report.html").read_text() == "mine"
