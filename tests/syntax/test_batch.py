import pickle

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dtkspark.errors import RecordError
from dtkspark.io.readers.formats.tagged import from_tokens, sentence_parser
from dtkspark.syntax.batch import SentenceBatch
from dtkspark.syntax.sentence import Sentence, TaggedLine

LINES = st.lists(
    st.sampled_from(["a/B", "é\u00a0x/C", "//D", "1/2/E", "a_F", *"/_a \t\0[", "</s>"]), max_size=5
)


def outcome(function, *arguments):
    try:
        return function(*arguments).pairs()
    except RecordError as error:
        return str(error)


@given(LINES, st.sampled_from(["", " "]), st.sampled_from("/_"))
def test_the_quick_check_of_a_line_agrees_with_reading_each_token(pieces, glue, separator):
    line = glue.join(pieces)
    tokens = [token for token in line.replace("\t", " ").split(" ") if token]
    assert outcome(sentence_parser(separator), line) == outcome(from_tokens, tokens, separator)


@pytest.mark.parametrize(
    "other",
    [
        TaggedLine("and/or/CC //SYM é/NN", "/"),
        TaggedLine("a/b_X c_d_Y", "_"),
        TaggedLine("a_X/Y", "_"),
        Sentence(["plain"], ["JJ"]),
        Sentence(["ice cream"], ["NN"]),
        Sentence([], []),
    ],
)
def test_a_batch_has_the_tokens_and_texts_of_its_sentences(other):
    batch = SentenceBatch([TaggedLine("It/PRP is/VBZ it/PRP is/VBZ", "/"), other])
    tokens, texts = batch.tokens, batch.texts()
    assert [(tokens.words[i], tokens.tags[i]) for i in tokens.indices] == batch[0].pairs() + other.pairs()
    assert tokens.lengths.tolist() == [4, len(other.words)]
    assert texts == ["It is it is", " ".join(other.words)]


def test_the_tokens_of_conll_may_hold_spaces():
    batch = SentenceBatch([TaggedLine("10 000\tNUM\n/\tSYM", "\t"), Sentence(["a b"], ["X"])])
    assert (batch.tokens.words, batch.tokens.tags) == (["10 000", "/", "a b"], ["NUM", "SYM", "X"])
    assert batch.texts() == ["10 000 /", "a b"]
    assert batch[0].pairs() == [("10 000", "NUM"), ("/", "SYM")]


def test_a_line_survives_pickling_and_equals_its_sentence():
    assert pickle.loads(pickle.dumps(TaggedLine("1/2/CD", "/"))) == Sentence(["1/2"], ["CD"])
