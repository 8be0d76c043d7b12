import random
import re
import unicodedata
from itertools import groupby

import pytest

from dtkspark.drp.neural.design import FIRST_TAG
from dtkspark.drp.neural.format1 import Format1Vocabulary
from dtkspark.drp.neural.forms import N_FORMS, N_SUBWORDS, FormRows, Forms
from dtkspark.drp.neural.vocabulary import Vocabulary

# Letters whose case is odd, digits of other scripts, accents, syllables, and what breaks an encoder.
CHARACTERS = "aabBCéÉßẞİıΣσǅℂⒶяЯ먹은我٣7²-.' \n\0\u0301\ud800😀"


def literal_forms(word):
    word = re.sub(r"\d", "0", word)
    lower = word.lower()
    marks = ["A" if each.isupper() else "a" if each.isalpha() else each for each in word[:24]]
    shape = "a" if word.isalpha() and word == lower else "".join(mark for mark, _ in groupby(marks))[:5]
    return [
        *(lower, "" if word == lower else word, lower[-2:], lower[-3:], lower[-4:], lower[:3], shape),
        *(lower[-1:], lower[-5:] if len(lower) > 5 else "", lower[:1], lower[:2]),
        lower[:5] if len(lower) > 4 else "",
        "" if lower.isascii() else unicodedata.normalize("NFD", lower[-1])[-1],
        *(lower[-2:-1], lower[-4:-2]),
    ]


def forms_of(words, count):
    forms = Forms.of(words, count)
    return list(map(list, zip(*map(forms.strings, range(count)), strict=True)))


def random_words(seed, n):
    choose = random.Random(seed).choices
    return ["".join(choose(CHARACTERS[: 3 + i % 30], k=i % 9 if i % 11 else 30)) for i in range(n)]


def test_the_forms_that_stored_models_depend_on():
    turkish, korean, code = forms_of(["Evlerinde", "먹은", "IL-12b"], N_SUBWORDS)
    assert turkish[:7] == ["evlerinde", "Evlerinde", "de", "nde", "inde", "evl", "Aa"]
    assert turkish[7:] == ["e", "rinde", "e", "ev", "evler", "", "d", "in"]
    assert korean[7:] == ["은", "", "먹", "먹은", "", "\u11ab", "먹", ""]
    assert code[:7] == ["il-00b", "IL-00b", "0b", "00b", "-00b", "il-", "A-0a"]
    assert list(map(Format1Vocabulary([], [], []).forms_of(["IL-12b"]).strings, range(3))) == [
        ["il-12b"],
        ["12b"],
        ["A-0a"],
    ]


@pytest.mark.parametrize("count", [N_FORMS, N_SUBWORDS])
def test_forms_equal_their_literal_definition(count):
    words = random_words(1, 3000)
    assert forms_of(words, count) == [literal_forms(word)[:count] for word in words]


def test_each_known_value_has_its_row_in_its_own_column():
    known = zip(*map(literal_forms, random_words(2, 1000)), strict=True)
    values = [sorted(set(column) - {""}) for column in known]
    pairs = [(column, value) for column, own in enumerate(values) for value in own]
    rows, words = {pair: row for row, pair in enumerate(pairs, 5)}, random_words(3, 1000)
    expected = [[rows.get(pair, 1) for pair in enumerate(literal_forms(word))] for word in words]
    assert FormRows(values, 5, 1).of(Forms.of(words, N_SUBWORDS)).tolist() == expected


def test_no_words_and_no_known_values():
    table = FormRows([[]] * N_FORMS, 5, 0)
    assert table.of(Forms.of([], N_FORMS)).shape == (0, N_FORMS)
    assert table.of(Forms.of(["a", ""], N_FORMS)).tolist() == [[0] * N_FORMS] * 2


def test_a_stored_form_that_is_no_string_is_refused():
    meta = {"tags": ["A"], "chains": [["S"]], "forms": [["a"]] * N_FORMS}
    assert Vocabulary.from_json(meta).rows_of(["a"])[0, 0] == FIRST_TAG + 1
    with pytest.raises(ValueError, match="inconsistent"):
        Vocabulary.from_json(meta | {"forms": [[7]] * N_FORMS})
