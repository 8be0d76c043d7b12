"""A batch gives the tokens of its sentences, and each token knows its place."""

import pickle
import random
import re
from itertools import chain
from pathlib import Path

import numpy as np
import pytest

from dtkspark import DRP, DtkError
from dtkspark.text import pieces
from dtkspark.text.cleaning import FOR_SPLITTING
from dtkspark.text.pipeline import TextPipeline
from dtkspark.text.sentences import SentenceSplitter
from dtkspark.text.spelling import BRACKETS
from dtkspark.text.tokenizer import Conventions, Tokenizer

WORDS = "the The dog al Q http cannot Dont DONT gonna U.S a é É 5 1,000 3km 7:30 n't 's ’s govern ment well"
MARKS = '..,,;:?!""“”\'’‘()[]>-—–/…$£*_`´&😍ﬁ。\n\n\r\t\xa0\xad\u200b\u200d\u2060\u0301\ufe0f\ufeff\ud800\0'
OTHERS = "**|&amp;|&quot;|&nbsp;|&#10;|<br>|-\n|- |. . .|a.org/b|:)|``|. The "
LAYOUT = ["\n\n", "\n> ", "\n<doc>\n", "\r\n", "我\n我", "--\n"]
PARTS = [*" " * 24, *WORDS.split(), *MARKS, *OTHERS.split("|"), *LAYOUT]
FOLDED = str.maketrans("“”‘’`´–[]", "\"\"''''-()", ".\u200d\ufe0f")


def texts(seed, count, longest):
    choose = random.Random(seed).choices
    return ["".join(choose(PARTS, k=size % longest)) for size in range(count)]


def folded(text):
    """Clean, and without what a token may gain or lose by its neighbours or by the treebank's spelling."""
    for escape, bracket in BRACKETS.items():
        text = text.replace(escape, bracket)
    text = text.replace("``", '"').replace("''", '"').replace("…", "...").translate(FOLDED)
    return re.sub(r"[\s>*_\xad\u0301'\"—-]", "", FOR_SPLITTING.clean(text).text)


@pytest.fixture(scope="module", params=["english", "demo", "penn", "joining"])
def pipeline(request, english_text, demo_sentences):
    treebanks = {
        "demo": [sentence.words for sentence in demo_sentences],
        "penn": [],
        "joining": [
            ["the", "dog!", "dog!", "dog?", "a", ";", "dog;", "dog;", "b", ";", "c", ";", "dog.", "."]
        ],
    }
    if request.param == "english":
        return english_text
    return TextPipeline(
        SentenceSplitter([], []), Tokenizer(Conventions.learn(treebanks[request.param])), None
    )


def test_a_batch_has_the_tokens_of_each_sentence_alone(pipeline):
    batch = texts(0, 4000, 12)
    tokens = pipeline.tokenize_batch(batch)
    assert tokens.sentences() == list(map(pipeline.tokenize, batch))
    assert sorted(tokens.words) == sorted(set(chain.from_iterable(tokens.sentences())))
    assert tokens.numbers.dtype == tokens.lengths.dtype == np.int64


@pytest.mark.parametrize("batch", [[], [""], [" ", "\u200b"], ["a"], ["", ".", ""]])
def test_a_batch_with_few_tokens_or_none(english_text, batch):
    tokens = english_text.tokenize_batch(batch, places=True)
    assert tokens.sentences() == list(map(english_text.tokenize, batch))
    assert len(tokens.starts) == len(tokens.ends) == len(tokens.numbers)
    assert english_text.tokenize_documents(batch).counts.tolist() == [text in ("a", ".") for text in batch]


def test_the_seed_of_the_hash_changes_nothing(english_text, monkeypatch):
    batch = texts(1, 300, 12)
    before = english_text.tokenize_batch(batch)
    monkeypatch.setattr(pieces, "_SEED", 7)
    after = english_text.tokenize_batch(batch)
    assert (after.words, after.numbers.tolist()) == (before.words, before.numbers.tolist())


def test_the_shortcut_for_plain_chunks_agrees_with_the_general_rules(pipeline, monkeypatch):
    choose = random.Random(2).choices
    words = "dog cannot dont goin e mail anti o Q http LRB 1 163 's ’s"
    parts = [*words.split(), *'--—/([)]"“”,;:?!.']
    batch = ["".join(choose(parts, k=1 + size % 5)) + " a" for size in range(30_000)]
    quick = pipeline.tokenize_batch(batch, places=True)
    monkeypatch.setattr("dtkspark.text.tokenizer._PLAIN_CHUNK", re.compile("(?!)"))
    slow = pickle.loads(pickle.dumps(pipeline)).tokenize_batch(batch, places=True)
    assert quick.sentences() == slow.sentences()
    assert quick.ends.tolist() == slow.ends.tolist()


def test_places_are_in_order_and_hold_their_tokens(pipeline):
    for document in texts(3, 600, 40):
        read = pipeline.tokenize_documents(["A first one.\nIt is here.", document])
        first = read.counts[0]
        assert read.sentences[first:] == pipeline.split_sentences(document)
        done = 0
        for sentence, tokens in zip(read.sentences[first:], read.token_lists()[first:], strict=True):
            start, end = sentence.start, sentence.start + len(sentence.written)
            assert done <= start < end <= len(document)
            assert (document[start], document[end - 1]) == (sentence[0], sentence[-1])
            assert [token.word for token in tokens] == pipeline.tokenize(sentence)
            done = start
            for word, token_start, token_end in tokens:
                assert done <= token_start < token_end <= end
                assert folded(document[token_start:token_end]) == folded(word), (document, word)
                done = token_end
            done = end


def test_a_model_gives_each_word_as_the_document_has_it():
    document = "\r\n> The **govern-\r\n> ment** won´t (ﬁnd) it . . .\r\n\r\nJose\u0301 &amp; I left.<br>Hi"
    sentences = DRP.pretrained("en").tokenize(document)
    assert [[(word, document[start:end]) for word, start, end in tokens] for tokens in sentences] == [
        [
            *[
                ("The", "The"),
                ("government", "govern-\r\n> ment"),
                ("wo", "wo"),
                ("n't", "n´t"),
                ("-LRB-", "("),
            ],
            *[("find", "ﬁnd"), ("-RRB-", ")"), ("it", "it"), ("...", ". . .")],
        ],
        [("José", "Jose\u0301"), ("&", "&amp;"), ("I", "I"), ("left", "left"), (".", ".")],
        [("Hi", "Hi")],
    ]
    with pytest.raises(DtkError, match="one document"):
        DRP.pretrained("en").tokenize(["Hi"])


def test_the_manual_shows_what_its_example_prints(capsys):
    page = (Path(__file__).parents[2] / "docs" / "text.md").read_text(encoding="utf-8")
    [(code, shown)] = re.findall(r"```python\n(.*?)```\n\n```\n(.*?)```", page, re.DOTALL)
    exec(code, {})
    assert capsys.readouterr().out == shown
