import csv
import json
import random
from collections import Counter
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from dtkspark import DtkError, DtkWarning, read_trees, templates
from dtkspark.features.templating import finding
from dtkspark.features.templating.sequences import Sequences
from dtkspark.syntax.brackets import parse_tree

HERE = "--no-spark", "--quiet", "--overwrite"
NAMES = "(NNP Acme)", "(NNP <b>Top</b>) (NNP Choice)", "(DT the) (JJ local) (NN firm)"


def advert(name):
    """Its tags depend on the name, but its shape does not."""
    return parse_tree(
        f"(S (INTJ (UH Wow)) (: :) (VP (VB call) (NP {name}) (PRT (RP up)) (CC and) (VB save) "
        "(NP ($ $) (CD 5)) (PP (IN per) (NP (NN day)))) (. !))"
    )


@pytest.fixture(scope="module")
def documents(demo_data):
    trees = read_trees(demo_data / "train.trees")
    real = [trees[start : start + 5] for start in range(0, 240, 5)]
    return [*real, *([advert(NAMES[number % 3]), trees[240 + number]] for number in range(12)), []]


def runs_in(document, lengths):
    """Each run of tags, with the places of its words in the document."""
    first = 0
    for tags in ([tag for _, tag in tree.pos()] for tree in document):
        for length in lengths:
            for start in range(len(tags) - length + 1):
                yield " ".join(tags[start : start + length]), range(first + start, first + start + length)
        first += len(tags)


def test_the_commonest_runs_and_their_shares_are_those_of_a_literal_count(documents):
    found = templates(documents, n=(3, 5), top=30, commonest=True, min_documents=1)
    runs = [list(runs_in(each, range(3, 6))) for each in documents]
    counts = Counter(name for each in runs for name, _ in each)
    spread = Counter(name for each in runs for name in dict(each))
    rows = [row for row in found.templates.to_pylist() if row["kind"] == "run"]
    assert [row["count"] for row in rows] == [count for _, count in counts.most_common(30)]
    for row in rows:
        assert (row["count"], row["documents"]) == (counts[row["template"]], spread[row["template"]])
    listed, words = {row["template"] for row in rows}, found.documents["words"].to_pylist()
    assert words == [sum(len(tree.leaves()) for tree in each) for each in documents]
    covered = [len({word for name, span in each if name in listed for word in span}) for each in runs]
    shares = found.documents["run_share"].to_pylist()
    assert shares[:-1] == pytest.approx(np.divide(covered[:-1], words[:-1])) and shares[-1] is None


def test_generated_sentences_lead_the_lists_and_the_shares(documents, tmp_path):
    found = templates(documents, top=5)
    run, shape = (
        [row for row in found.templates.to_pylist() if row["kind"] == kind] for kind in ("run", "shape")
    )
    assert (shape[0]["template"], shape[0]["count"]) == ("UH : VB NP RP CC VB NP IN NP .", 12)
    assert run[0]["documents"] == 12 and run[0]["ratio"] > 30 and len(run) <= 5
    assert "«" in run[0]["examples"][0] and sum("CC VB $" in row["template"] for row in run) == 1
    shares = found.documents["template_share"].to_pylist()
    assert min(shares[48:60]) > max(shares[:48])
    assert found.documents["shape_share"][48].as_py() == 12 / found.documents["words"][48].as_py()
    found.save_report(tmp_path / "page.html")
    for page in (tmp_path / "page.html").read_text(), found._repr_html_():
        assert "&lt;b&gt;Top" in page and "<b>" not in page


def test_chance_is_that_of_a_chain_of_tags():
    choose = random.Random(0)
    texts = [" ".join(choose.choices("ABCD", k=choose.randint(1, 6))) for _ in range(200)]
    sequences, padded = Sequences.of(pa.array(texts)), [["^", *text.split(), "$"] for text in texts]
    singles = Counter(tag for each in padded for tag in each)
    pairs = Counter(pair for each in padded for pair in pairwise(each))

    def chance(tags):
        return np.prod([(pairs[a, b] + 1) / (singles[a] + 45) for a, b in pairwise(tags)])

    [runs] = sequences.runs(3, 3)
    literal = [singles[each[i]] * chance(each[i : i + 3]) for each in padded for i in range(1, len(each) - 3)]
    assert np.exp(sequences.log_expected(runs, False)) == pytest.approx(literal)
    wholes = sequences.wholes()
    assert np.exp(sequences.log_expected(wholes, True)) == pytest.approx(
        [200 * chance(each) for each in padded]
    )
    assert len(set(wholes.keys)) == len(set(texts))


@pytest.mark.parametrize("copies", [3, 300])
def test_a_corpus_of_one_sentence_is_all_template(copies):
    found = templates(["The cat  sat on the mat."] * copies, model="en")
    assert set(found.documents["template_share"].to_pylist()) == {1}
    assert found.templates.select(["template", "count", "examples"]).to_pylist() == [
        {"template": "DT NN VBD IN DT NN .", "count": copies, "examples": ["«The cat  sat on the mat.»"]},
        {"template": "NP VBD IN NP .", "count": copies, "examples": ["The cat  sat on the mat."]},
    ]


def test_a_dependency_tree_has_a_shape_too():
    tree = parse_tree(
        "(root (nsubj (det (DET The)) (NOUN cat)) (VERB saw) (obj (PRON us)) (punct (PUNCT .)))"
    )
    assert templates([tree] * 4).templates["template"].to_pylist()[-1] == "nsubj VERB obj PUNCT"


def test_a_sample_finds_the_common_templates_with_exact_counts_and_says_so(documents, monkeypatch):
    monkeypatch.setattr(finding, "WORDS_SAMPLED", 2000)
    with pytest.warns(DtkWarning, match="chosen in a sample of 2,000 of the"):
        found = templates(documents + documents[48:60] * 2)
    assert found.templates["count"][0].as_py() == 36 and found.cautions[0] in found._repr_html_()


def table_file(documents, folder):
    rows = [
        {"tree": str(tree), "id": number, "run_share": "advert" if number >= 48 else "<i>real"}
        for place in range(5)
        for number, document in enumerate(documents)
        for tree in document[place : place + 1]
    ]
    (folder / "in.jsonl").write_text(
        "".join(json.dumps(row) + "\n" for row in sorted(rows, key=lambda row: row["id"]))
    )
    return folder / "in.jsonl", "--column", "tree", "--group-by", "id", "--keep", "run_share"


def assert_agrees(out, expected):
    assert pq.read_table(out).select(expected.documents.column_names) == expected.documents.slice(0, 60)
    with (out / "_templates.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = [
            (row["template"], int(row["count"]), json.loads(row["examples"])) for row in csv.DictReader(file)
        ]
    assert rows == [
        (row["template"], row["count"], row["examples"]) for row in expected.templates.to_pylist()
    ]


def test_the_command_agrees_with_python_however_the_work_is_cut(cli, documents, tmp_path, monkeypatch):
    monkeypatch.setattr(finding, "WORDS_SAMPLED", 2000)
    out = tmp_path / "out"
    said = cli(
        "templates", *table_file(documents, tmp_path), "--n", "4-6", "--partitions", 5, "--out", out, *HERE
    )
    with pytest.warns(DtkWarning):
        assert_agrees(out, templates(documents, n=(4, 6)))
    assert "chosen in a sample" in said.out and "input_run_share" in pq.read_table(out).column_names
    assert "&lt;i&gt;real" in (out / "_report.html").read_text()


def test_the_command_on_spark_agrees_with_python(spark, cli, documents, tmp_path):
    cli(
        "templates", *table_file(documents, tmp_path), "--partitions", 2, "--out", tmp_path / "out", "--quiet"
    )
    assert_agrees(tmp_path / "out", templates(documents))


@pytest.mark.parametrize(
    ("items", "settings", "message"),
    [
        ([], {}, "every document is empty"),
        (["", None], {}, "every document is empty"),
        (["It rained."], {"n": (8, 4)}, "shortest length first"),
        (["It rained."], {"n": range(4, 9)}, "a pair such as"),
        (["It rained."], {"n": (4, 5, 6)}, "n must be a length"),
        (["It rained."], {"top": 0}, "top must be"),
    ],
)
def test_bad_input_is_refused(items, settings, message):
    with pytest.raises(DtkError, match=message):
        templates(items, **settings)
