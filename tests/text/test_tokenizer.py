import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from nltk.tokenize import NLTKWordTokenizer

from benchmarks.detokenize import detokenize
from dtkspark.text import cache
from dtkspark.text.tokenizer import Conventions, Tokenizer


def learned_from(*sentences):
    return Tokenizer(Conventions.learn([sentence.split() for sentence in sentences]))


def nltk_tokens(text):
    return NLTKWordTokenizer().tokenize(text, convert_parentheses=True)


WORDS = [
    *("the", "Mr.", "U.S.", "well-known", "and/or", "don't", "can't", "cannot", "gonna", "they'll", "I'm"),
    *("JOHN'S", "dogs'", "O'Brien", "3.88", "1,000", "3,36", "10:30", "$5", "50%", "AT&T", "a@b", "#1"),
    *("x--y", "so...", "naïve", "a_b", "-5", "pre-", "a=b", "x<y", "1990s", "a,b", "note:this", "C*"),
]
WRAPPINGS = ["{}", "{},", "{};", "{}:", "({})", "[{}],", "{{{}}}", '"{}"', '"{},"', '("{}")', "``{}''"]


@settings(max_examples=300)
@given(
    st.lists(st.builds(str.format, st.sampled_from(WRAPPINGS), st.sampled_from(WORDS)), max_size=8),
    st.sampled_from(["end", "end.", "end?", "end!", '"end."', "(end.)", "end...", "the U.S.", "it's."]),
)
def test_agrees_with_nltk_until_a_treebank_says_otherwise(chunks, ending):
    text = " ".join([*chunks, ending])
    assert learned_from().tokenize(text) == nltk_tokens(text)


def test_agrees_with_nltk_on_the_demo_sentences(demo_sentences):
    tokenizer = learned_from()
    texts = [detokenize(sentence.words) for sentence in demo_sentences]
    assert [tokenizer.tokenize(text) for text in texts] == [nltk_tokens(text) for text in texts]


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("“It’s John’s,” she said.", "`` It 's John 's , '' she said ."),
        ("He said 'no' in the '80s.", "He said ` no ' in the '80s ."),
        ("‘They don’t.’", "` They do n't . '"),
        ("« Oui. »", "`` Oui . ''"),
        ("Wait… no—stop – now", "Wait ... no -- stop -- now"),
        ("pages 3–5 of a well‑known book", "pages 3-5 of a well-known book"),
        ("\ufeffa\u00a0b\u2009c\u200bd\tsoft\u00adly\r\n", "a b c d softly"),
        ("cafe\u0301, please", "café , please"),
        ("See (https://example.org/a?b=1&c).", "See -LRB- https://example.org/a?b=1&c -RRB- ."),
        ("`` It does n't -LRB- yet -RRB- . ''", "`` It does n't -LRB- yet -RRB- . ''"),
        (".", "."),
        (" \u200b\n", ""),
    ],
)
def test_typography_maps_to_penn_tokens(text, tokens):
    assert learned_from().tokenize(text) == tokens.split()


@pytest.mark.parametrize(
    ("treebank", "text", "tokens"),
    [
        (['a " b " ( c )'], '“x” "y" (z) [w]', '" x " " y " ( z ) ( w )'),
        (["“ a ” -LRB- [ b ] -RRB-"], '"x" (y) [z]', "“ x ” -LRB- y -RRB- [ z ]"),
        (["a — b … it ’s"], "x--y... he's", "x — y … he ’s"),
        (["wild - type and / or"], "long-term his/her", "long - term his / her"),
        (["a well-known , long-term plan - really"], "short-lived", "short-lived"),
        (["a - b c - d e - f anti-g anti-h"], "Anti-x y-g", "Anti-x y - g"),
        (["AT&T and AT&T", "a & b", "c & d", "e & f"], "AT&T x&y", "AT&T x & y"),
        (["1 , 2 and 3 , 400"], "5,6 7,800", "5 , 6 7,800"),
        (["up 1\\/2 point"], "down 3/4", "down 3\\/4"),
        (["in the U.S. ."], "Not the U.S.", "Not the U.S. ."),
        (["in the U.S ."], "Not the U.S.", "Not the U.S ."),
    ],
)
def test_follows_the_conventions_of_the_treebank(treebank, text, tokens):
    assert learned_from(*treebank).tokenize(text) == tokens.split()


ENGLISH = """the " well - known " plan -- and / or ' a - b ' : c"""


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("Really?! Yes!! :) See you;-) <3", "Really ?! Yes !! :-RRB- See you ;--RRB- <3"),
        ("Mail (a.b-c@mail.example.org) by 7:30pm.", "Mail -LRB- a.b-c@mail.example.org -RRB- by 7:30 pm ."),
        ("Call 555-123-4567 on 12/03/2001 re PG&E.", "Call 555-123-4567 on 12/03/2001 re PG&E ."),
        ("I dont think he shouldn’t’ve.", "I do nt think he should n't 've ."),
        ("We was goin' in '76 'cause of 'the cabin'", "We was goin' in '76 'cause of ' the cabin '"),
        ("He waited . . . and left.", "He waited ... and left ."),
        ("It is stone.[4]", "It is stone . -LSB- 4 -RSB-"),
        ("It fell in 1990.[4]", "It fell in 1990 . -LSB- 4 -RSB-"),
        ("It rained. Mr. Lee of Acme Inc. didn't.--", "It rained . Mr. Lee of Acme Inc. did n't . --"),
        ("Could _you_ or _I_ call __init__ or a_b?", "Could you or I call __init__ or a_b ?"),
        ("pre- and post-war, -5 or 3km", "pre- and post - war , -5 or 3 km"),
    ],
)
def test_everyday_english(text, tokens):
    tokenizer = learned_from(ENGLISH)
    assert tokenizer.tokenize(text) == tokens.split()
    assert tokenizer.tokenize(tokens) == tokens.split()


def test_other_languages_do_not_get_the_english_rules():
    assert learned_from("le livre").tokenize("dont im bzw. so") == ["dont", "im", "bzw.", "so"]


def test_respell_changes_marks_and_leaves_its_argument_alone():
    words = ['"', "a-b", '"', "(", "“", "c.", "”", ")", '"']
    given_words = list(words)
    assert learned_from().respell(words) == ["``", "a-b", "''", "-LRB-", "``", "c.", "''", "-RRB-", "''"]
    assert words == given_words
    assert learned_from('( " )').respell(["-LRB-", "``", '"', "-RRB-"]) == ["(", '"', '"', ")"]


@settings(max_examples=300)
@given(st.text() | st.text("ab1 .,'’\"`-/–…\n_:@!"), st.sampled_from(["a - b", ENGLISH]))
def test_no_letter_is_lost_and_no_token_is_blank(text, treebank):
    text = text.translate(dict.fromkeys(map(ord, "()[]{}（）［］｛｝")))  # their spellings add letters
    tokenizer = learned_from(treebank)
    tokens = tokenizer.tokenize(text)
    assert all(token.split() == [token] for token in tokens)
    assert list(filter(str.isalnum, "".join(tokens))) == list(
        filter(str.isalnum, tokenizer.cleaned(text).text)
    )


@pytest.mark.parametrize(
    "unit", ["a", ".", '"', "'", "a-", "a.", "www.-", ") ", "’", "1,", "a@", ":)", "_", "1-"]
)
def test_long_runs_keep_their_letters(unit):
    tokens = learned_from(ENGLISH).tokenize("x" + unit * 20_000 + " y")
    assert tokens[0].startswith("x")
    assert tokens[-1] == "y"


def test_the_cache_is_bounded_in_entries_and_in_key_length(monkeypatch):
    monkeypatch.setattr(cache, "MAX_ENTRIES", 10)
    lengths = cache.BoundedCache(len)
    assert [lengths["x" * size] for size in range(100)] == list(range(100))
    assert 0 < len(lengths) <= 10
    assert max(map(len, lengths)) <= cache.MAX_KEY_LENGTH
