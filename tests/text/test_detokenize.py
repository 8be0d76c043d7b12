import pytest

from benchmarks.detokenize import detokenize


@pytest.mark.parametrize(
    ("tokens", "text"),
    [
        ("`` I do n't know , '' she said .", '"I don\'t know," she said.'),
        ("John 's dogs ' bowls cost $ 5 -LRB- 10 % -RRB- !", "John's dogs' bowls cost $5 (10%)!"),
        ("wild - type and / or mutant mice [ 3 ] ;", "wild-type and/or mutant mice [3];"),
        ("a ' so - called ' 5 ' end", "a 'so-called' 5' end"),
        ('a " b " c', 'a "b" c'),
        ("We can not leave the U.S. .", "We cannot leave the U.S."),
        ("up 1\\/2 -- or so", "up 1/2 -- or so"),
        ("", ""),
    ],
)
def test_writes_natural_text(tokens, text):
    assert detokenize(tokens.split()) == text
