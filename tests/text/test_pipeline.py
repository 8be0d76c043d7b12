import hashlib
import json
import pickle
import subprocess
import sys

import numpy as np
import pytest

from benchmarks.detokenize import detokenize
from benchmarks.tagging import tagging_accuracy, train_nltk_tagger
from dtkspark.errors import DtkError
from dtkspark.syntax.sentence import Sentence
from dtkspark.text.pipeline import TextPipeline

DOCUMENT = "Dr. Lee didn’t sell the “old” well-known house (for $5). Why not?"


def analyse(pipeline):
    tokens = [pipeline.tokenize(sentence) for sentence in pipeline.split_sentences(DOCUMENT)]
    return tokens, pipeline.tag(tokens)


def digest(pipeline):
    meta, arrays = pipeline.to_parts()
    numbers = {name: array.tolist() for name, array in arrays.items()}
    return hashlib.sha256(json.dumps([meta, numbers]).encode()).hexdigest()[:16]


def test_a_document_becomes_tagged_sentences(demo_pipeline):
    sentences = demo_pipeline.split_sentences("The company didn’t close. Why did it stop?")
    tokens = [demo_pipeline.tokenize(sentence) for sentence in sentences]
    assert tokens == [["The", "company", "did", "n't", "close", "."], ["Why", "did", "it", "stop", "?"]]
    assert demo_pipeline.tag(tokens) == [
        ["DT", "NN", "VBD", "RB", "VB", "."],
        ["WRB", "VBD", "PRP", "VB", "."],
    ]


def test_training_gives_the_same_model_everywhere():
    """If this changes on purpose with the features, FORMAT_VERSION must change too."""
    treebank = [
        Sentence(["Wild", "-", "type", "mice", "ran", "."], ["JJ", "HYPH", "NN", "NNS", "VBD", "."]),
        Sentence(["We", "type", "5", "μg", "/", "ml"], ["PRP", "VBP", "CD", "NN", "SYM", "NN"]),
        Sentence(["See", "Fig.", "2A", "."], ["VB", "NN", "NN", "."]),
    ]
    assert digest(TextPipeline.train(treebank, seed=0)) == "06d1dd182fc00f05"
    assert digest(TextPipeline.train(treebank, seed=1)) != "06d1dd182fc00f05"


def test_survives_storage_as_json_and_plain_arrays(demo_pipeline, tmp_path):
    meta, arrays = demo_pipeline.to_parts()
    for name, array in arrays.items():
        np.save(tmp_path / name, array, allow_pickle=False)
    mapped = {name: np.load(tmp_path / f"{name}.npy", mmap_mode="r") for name in arrays}
    loaded = TextPipeline.from_parts(json.loads(json.dumps(meta)), mapped)
    assert analyse(loaded) == analyse(demo_pipeline)
    assert digest(loaded) == digest(demo_pipeline)


def test_a_pipeline_stored_without_everyday_rules_keeps_its_tokens(demo_pipeline):
    meta, arrays = demo_pipeline.to_parts()
    del meta["everyday_tokens"]
    assert TextPipeline.from_parts(meta, arrays).tokenize("I dont!!") == ["I", "dont", "!", "!"]
    assert demo_pipeline.tokenize("I dont!!") == ["I", "do", "nt", "!!"]


@pytest.mark.slow
def test_a_worker_unpickles_and_tags_without_importing_nltk(demo_pipeline):
    tokens, tags = analyse(demo_pipeline)
    worker = (
        "import pickle, sys; pipeline, text = pickle.load(sys.stdin.buffer);"
        "print(pipeline.tag([pipeline.tokenize(text)])[0], 'nltk' in sys.modules)"
    )
    sent = pickle.dumps((demo_pipeline, detokenize(tokens[0])))
    done = subprocess.run([sys.executable, "-c", worker], input=sent, capture_output=True, check=True)
    assert done.stdout.decode().strip() == f"{tags[0]} False"


def test_each_missing_or_mistyped_part_is_refused(demo_pipeline):
    meta, arrays = demo_pipeline.to_parts()
    for name in meta:
        for wrong in (None, 7, "text", [7], {"key": 7}):
            with pytest.raises(ValueError, match="text pipeline"):
                TextPipeline.from_parts(meta | {name: wrong}, arrays)
    for name, array in arrays.items():
        for wrong in (None, array[:-1], array[:0], array[..., :-1], array[None], array.astype(np.float32)):
            with pytest.raises(ValueError, match=r"tagger|text pipeline"):
                TextPipeline.from_parts(meta, arrays | {name: wrong})
    with pytest.raises(ValueError, match="weights"):
        TextPipeline.from_parts(meta | {"tags": meta["tags"][:-1]}, arrays)


def test_any_values_of_the_right_shape_give_known_tags(demo_pipeline):
    meta, arrays = demo_pipeline.to_parts()
    random = np.random.default_rng(0)
    for name in ("weights", "transitions"):
        arrays[name] = random.choice(np.array([-(2**15), 2**15 - 1], np.int16), arrays[name].shape)
    arrays["keys"][::2] = 5
    tokens, tags = analyse(TextPipeline.from_parts(meta, arrays))
    assert len(tags[0]) == len(tokens[0])
    assert set(tags[0]) <= set(meta["tags"])


def test_a_treebank_without_words_is_refused():
    with pytest.raises(DtkError, match="no words"):
        TextPipeline.train([Sentence([], [])], seed=0)


def test_is_as_accurate_as_nltk_on_part_of_craft(craft_sentences):
    train, dev = craft_sentences["train"][::40], craft_sentences["dev"][::4]
    baseline = tagging_accuracy(train_nltk_tagger(train).tag_sents, dev)
    assert tagging_accuracy(TextPipeline.train(train, seed=0).tag, dev) >= baseline > 0.85


def test_raw_craft_text_gets_its_gold_tokens_and_tags(craft_sentences):
    pipeline = TextPipeline.train(craft_sentences["train"][::3], seed=0)
    dev = craft_sentences["dev"]
    restored = [
        sentence for sentence in dev if pipeline.tokenize(detokenize(sentence.words)) == sentence.words
    ]
    assert len(restored) >= 0.97 * len(dev)
    assert tagging_accuracy(pipeline.tag, restored) >= 0.97
