"""A network fitted on CoNLL-U, from a treebank's folder to raw text. The sentences are model-labelled."""

import gzip
import json
import random

import numpy as np
import pytest

from dtkspark import DRP, read_trees, read_vectors

pytest.importorskip("torch", reason="needs the neural extra")

NOUNS = ["gato", "vizinho", "carro", "rio", "mercado", "livro"]
VERBS = ["dormiu", "caiu", "saiu", "sumiu"]
# Only the place of "do ..." tells whether it belongs to the noun or to the verb.
SHAPES = {
    "O {a} {verb}.": "O DET 2 det|{a} NOUN 3 nsubj|{verb} VERB 0 root|. PUNCT 3 punct",
    "O {a} do {b} {verb}.": "O DET 2 det|{a} NOUN 6 nsubj|do|de ADP 5 case|o DET 5 det|{b} NOUN 2 nmod"
    "|{verb} VERB 0 root|. PUNCT 6 punct",
    "O {a} {verb} do {b}.": "O DET 2 det|{a} NOUN 3 nsubj|{verb} VERB 0 root|do|de ADP 6 case|o DET 6 det"
    "|{b} NOUN 3 obl:arg|. PUNCT 3 punct",
}


def conllu(count, seed):
    choose, lines = random.Random(seed).choice, []
    for _ in range(count):
        text, rows = choose(list(SHAPES.items()))
        words, number = {"a": choose(NOUNS), "b": choose(NOUNS), "verb": choose(VERBS)}, 1
        lines.append(f"# text = {text.format(**words)}")
        for form, *rest in map(str.split, rows.format(**words).split("|")):
            tag, head, relation = rest or "___"
            place = number if rest else f"{number}-{number + 1}"
            lines.append(f"{place}\t{form}\t_\t{tag}\t{tag.lower()}\t_\t{head}\t{relation}\t_\t_")
            number += bool(rest)
        lines.append("")
    return "\n".join(lines).encode() + b"\n"


def test_a_treebanks_folder_gives_a_model_of_raw_text(spark, cli, tmp_path):
    (folder := tmp_path / "UD_Toy").mkdir()
    (folder / "stats.xml").write_text("<treebank/>")
    for seed, (split, count) in enumerate({"train": 200, "dev": 20, "test": 30}.items()):
        (folder / f"toy-ud-{split}.conllu.gz").write_bytes(gzip.compress(conllu(count, seed)))
    model, gold = tmp_path / "pt", read_trees(folder / "toy-ud-test.conllu.gz")
    cli("fit", folder, "--recipe", "neural", "--dim", 512, "--max-epochs", 30, "--out", model)
    training = json.loads((model / "model.json").read_text())["content"]["training"]
    assert (training["rows"], training["dev_rows"]) == (200, 20)

    texts, drp = [tree.written.text for tree in gold], DRP.load(model)
    assert drp.parse(texts) == gold
    (tmp_path / "raw.txt").write_text(" ".join(texts))
    cli("apply", tmp_path / "raw.txt", "--split-sentences", "--model", model, "--out", tmp_path / "vectors")
    table, vectors = read_vectors(tmp_path / "vectors")
    assert table["text"].to_pylist() == texts
    true = drp.tree_encoder_.transform(gold)
    errors = np.linalg.norm(vectors - true, axis=1) / np.linalg.norm(true, axis=1)
    assert errors.max() < 0.3  # the tree of another of the shapes is over 0.8 away
    np.testing.assert_array_equal(vectors[:3], np.vstack([drp.transform([text]) for text in texts[:3]]))

    cli("evaluate", folder, "--model", model, "--out", tmp_path / "scores")
    metrics = json.loads((tmp_path / "scores" / "metrics.json").read_text())
    assert (metrics["rows"], metrics["cosine"]) == (30, pytest.approx(1, abs=0.01))
