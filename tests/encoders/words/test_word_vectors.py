import gzip
import math
from collections import Counter

import nltk
import numpy as np
import pytest

from dtkspark import DtkError, DtkWarning, SmoothedTreeEncoder, read_trees
from dtkspark.encoders.words import cooccurrence
from dtkspark.encoders.words.word_vectors import WordVectors, from_mapping, read_word_vectors

learn = SmoothedTreeEncoder.learn_word_vectors
GLOVE = "cat 3 4 0\nDog 0 -2.0 0\n1990 1e-3 0 0\n"
MAPPING = {"cat": [3, 4, 0], "Dog": [0, -2, 0], "1990": [1e-3, 0, 0]}


def vectors_from(tmp_path, content):
    path = tmp_path / ("vectors.txt.gz" if content[:2] == b"\x1f\x8b" else "vectors.txt")
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_word_vectors(path)


@pytest.mark.parametrize(
    "content",
    [
        GLOVE,
        "3 3\n" + GLOVE.replace("\n", " \n"),
        "\ufeff3 3\r\n" + GLOVE.replace("\n", "\r\n"),
        "\n" + GLOVE.replace(" ", "\t").replace("\n", "\n\n").rstrip(),
        "".join(reversed(GLOVE.splitlines(keepends=True))),
        GLOVE + "cat 1 1 1\n<pad> 0 0 0\n",
        GLOVE.encode("utf-16"),
        gzip.compress(GLOVE.encode()),
    ],
    ids=["glove", "word2vec", "windows", "tabs", "reordered", "repeat and zero", "utf-16", "gzip"],
)
def test_each_form_of_a_file_gives_the_same_unit_vectors(tmp_path, content):
    vectors = vectors_from(tmp_path, content)
    np.testing.assert_allclose(vectors[["cat", "Dog", "1990"]], [[0.6, 0.8, 0], [0, -1, 0], [1, 0, 0]])
    assert vectors.checksum == from_mapping(MAPPING).checksum


@pytest.mark.parametrize(
    "word", [". . .", "at name@host", "a\xa0b", "\xa0", "\x85", "a\u2028b", " ", "#", "nan"]
)
def test_words_may_hold_odd_spaces(tmp_path, word):
    vectors = vectors_from(tmp_path, f"{GLOVE}{word} 0 0 5\n")
    assert vectors[[word]].tolist() == [[0, 0, 1]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (GLOVE + "\ncow 1 2\n", "line 5: expected a word and 3 numbers, as line 1 sets"),
        (GLOVE + "cow 1 2 3 4\n", "line 4: expected a word and 3 numbers"),
        (GLOVE + "7 1 2\n", "line 4: expected a word and 3 numbers"),
        (GLOVE + "cow 1 x 3\n", "line 4: expected a word and 3 numbers"),
        ("3 4\n" + GLOVE, "line 2: expected a word and 4 numbers"),
        (GLOVE + "cow 1 nan 3\n", "line 4: a number is not finite"),
        ("cat,0.5,0.25\n", "line 1: expected a word and two or more numbers"),
        ("cat 0,5 0,25\n", "write numbers as 0.25"),
        ("3 3\n", "a header and no vectors"),
        ("", "it is empty"),
        ((GLOVE + "café 1 2 3\n").encode("latin-1"), "line 4: this is not a line of UTF-8"),
        (b"2 50\ncat " + np.arange(50, dtype="<f4").tobytes(), "binary or an archive"),
        (gzip.compress(GLOVE.encode())[:-12], "truncated"),
    ],
)
def test_a_bad_file_is_refused_by_name(tmp_path, content, message):
    with pytest.raises(DtkError, match=f"vectors.txt.*{message}"):
        vectors_from(tmp_path, content)


def test_a_missing_file_is_refused(tmp_path):
    with pytest.raises(DtkError, match=r"gone\.txt: no such file"):
        read_word_vectors(tmp_path / "gone.txt")


def test_a_file_shorter_than_its_header_says_is_read_with_a_warning(tmp_path):
    with pytest.warns(DtkWarning, match="promises 9 words and it has 3"):
        assert len(vectors_from(tmp_path, "9 3\n" + GLOVE).rows) == 3


@pytest.mark.parametrize(
    "mapping",
    [
        {},
        {"a": [1, 2], "b": [1]},
        {"a": [1, 2], "b": [1, 2, 3]},
        {"a": "xy"},
        {"a": [1, math.inf]},
        {1: [1, 2]},
    ],
)
def test_a_bad_mapping_is_refused(mapping):
    with pytest.raises(DtkError, match="word_vectors"):
        from_mapping(mapping)


def test_a_word_is_looked_up_as_written_and_then_in_lower_case():
    vectors = from_mapping({"Bill": [1, 0], "bill": [0, 1]})
    assert vectors[["Bill", "BILL", "bill"]].tolist() == [[1, 0], [0, 1], [0, 1]]


def test_unknown_words_get_fixed_and_nearly_orthogonal_unit_vectors():
    vectors = WordVectors.none()[[f"word{i}" for i in range(50)]]
    cosines = vectors @ vectors.T
    np.testing.assert_allclose(cosines.diagonal(), 1, rtol=1e-6)
    assert np.abs(cosines - np.eye(50)).max() < 0.4
    assert np.sign(vectors[0, :8]).tolist() == [-1, 1, -1, 1, 1, 1, -1, 1]


def literal_cosines(sentences, words, size, window):
    counts = Counter(
        (a, b)
        for sentence in sentences
        for i, a in enumerate(sentence)
        for j, b in enumerate(sentence)
        if 0 < abs(i - j) <= window and a in words and b in words
    )
    totals = Counter()
    for (word, _), count in counts.items():
        totals[word] += count
    all_contexts = sum(total**0.75 for total in totals.values())
    information = np.zeros((len(words), len(words)))
    for (a, b), count in counts.items():
        ratio = (count / totals[a]) / (totals[b] ** 0.75 / all_contexts)
        information[words.index(a), words.index(b)] = max(0, math.log(ratio))
    left, values, _ = np.linalg.svd(information)
    rows = left[:, :size] * np.sqrt(values[:size])
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    return rows @ rows.T


@pytest.mark.parametrize("dense_words", [0, 10_000], ids=["iterative", "dense"])
def test_learned_vectors_match_a_literal_ppmi_and_svd(demo_data, monkeypatch, dense_words):
    monkeypatch.setattr(cooccurrence, "_DENSE_WORDS", dense_words)
    monkeypatch.setattr(cooccurrence, "_TOKENS_PER_BLOCK", 501)
    trees = read_trees(demo_data / "train.trees")
    sentences = [[word.lower() for word in tree.leaves()] for tree in trees]
    counts = Counter(word for sentence in sentences for word in sentence)
    learned = learn(trees, size=12, window=3, min_count=3)
    assert set(learned) == {word for word, count in counts.items() if count >= 3}
    matrix = np.stack(list(learned.values()))
    np.testing.assert_allclose(matrix @ matrix.T, literal_cosines(sentences, list(learned), 12, 3), atol=1e-5)
    again = learn(reversed(trees), size=12, window=3, min_count=3)
    assert from_mapping(again).checksum == from_mapping(learned).checksum


def test_any_form_of_a_corpus_gives_the_same_vectors():
    animals = ("cat", "dog")
    brackets = [f"(S (DT The) (NN {animal}) (VBZ sleeps) (. .))" for animal in animals]
    forms = [
        brackets,
        map(nltk.Tree.fromstring, brackets),
        [nltk.Tree.fromstring(tree).pos() for tree in brackets],
        [["the", animal, "sleeps", "."] for animal in animals],
        [f"The {animal} sleeps." for animal in animals],
    ]
    learned = [learn(form, size=8, min_count=1) for form in forms]
    assert len({from_mapping(vectors).checksum for vectors in learned}) == 1
    assert learned[0]["cat"] @ learned[0]["dog"] == pytest.approx(1)
    assert learned[0]["cat"].shape == (8,)


@pytest.mark.parametrize(
    ("sentences", "settings", "message"),
    [
        ([], {}, "give more text"),
        (["Each word once"], {}, "lower min_count"),
        ("corpus.txt", {}, "expected a list"),
        ([5], {}, "item 0"),
        (["a a"], {"size": 1}, "size must be"),
    ],
)
def test_learning_refuses_bad_input(sentences, settings, message):
    with pytest.raises(DtkError, match=message):
        learn(sentences, **settings)


@pytest.mark.parametrize("name", ["vectors.txt", "vectors.txt.gz"])
def test_the_command_writes_what_python_learns(cli, demo_data, tmp_path, name):
    corpus, out = demo_data / "train.trees", tmp_path / "new" / name
    assert f"word vectors to {out}" in cli("word-vectors", corpus, "--out", out, "--size", 5).out
    assert read_word_vectors(out).checksum == from_mapping(learn(read_trees(corpus), size=5)).checksum
    assert out.read_bytes().startswith(b"\x1f\x8b") == name.endswith(".gz")
    assert "--overwrite" in cli("word-vectors", corpus, "--out", out, code=1).err
    assert "also an input" in cli("word-vectors", out, "--out", out, "--overwrite", code=1).err
