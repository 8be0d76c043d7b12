"""Each feature in a sentence that has it, and in one that only looks so. The trees are those of ``en``."""

import itertools
from statistics import mean

import pytest

from dtkspark import measure
from dtkspark.measures import words
from dtkspark.measures.measuring import Measures

CASES = {
    1: ("It fell.", "It has fallen."),
    2: ("She has never left.", "She has a car."),
    3: ("It falls.", "It will fall."),
    4: ("They went upstairs.", "They won the West."),
    5: ("They left yesterday.", "They took the early train."),
    6: ("We left.", "They left the US."),
    7: ("You left.", "We left."),
    8: ("She left.", "It left."),
    9: ("It fell.", "Its roof fell."),
    10: ("I like this.", "I like this book."),
    11: ("Nobody left.", "No man left."),
    12: ("She did the work.", "She did not work."),
    13: ("Why did she leave?", "I know why she left."),
    14: ("The decision needs an explanation.", "They will mention it."),
    15: ("She is good at making bread.", "She is making bread."),
    16: ("The river rose.", "Their kindness grew."),
    17: ("The road was closed.", "The road was closed by police."),
    18: ("The road was closed by police.", "They have walked by the river."),
    19: ("She is a doctor.", "She is leaving."),
    20: ("There is a way.", "We went there."),
    21: ("She said that it fell.", "She is sure that it fell."),
    22: ("She is sure that it fell.", "She said that it fell."),
    23: ("I know what she wants.", "What does she want?"),
    24: ("She wants to leave.", "She went to town."),
    25: ("Seeing the storm, she left.", "She is seeing the storm."),
    26: ("Built in a week, the house stood for years.", "The house was built in a week."),
    27: ("The house built by the council fell.", "The house was built by the council."),
    28: ("The man sitting on the bench smiled.", "The man is sitting on the bench."),
    29: ("I saw the dog that bit me.", "I saw the dog that she bought."),
    30: ("I saw the dog that she bought.", "I saw the dog that bit me."),
    31: ("I saw the man who bit me.", "I saw the man whom she met."),
    32: ("I saw the man whom she met.", "I saw the man who bit me."),
    33: ("I saw the house in which she lives.", "I saw the house which she likes."),
    34: ("She left early, which surprised me.", "I saw the house which she likes."),
    35: ("We left because it rained.", "We left because of the rain."),
    36: ("We left although it rained.", "We left when it rained."),
    37: ("We leave unless it rains.", "We leave when it rains."),
    38: ("We left while it rained.", "We stayed for a while."),
    39: ("She went to town.", "She wants to leave."),
    40: ("The old bridge fell.", "The bridge is old."),
    41: ("The bridge is old.", "The old bridge fell."),
    42: ("She left quickly.", "She did not leave again."),
    45: ("On the other hand, it fell.", "She hurt the other hand."),
    46: ("It nearly fell.", "It really fell."),
    47: ("It is sort of odd.", "It is a sort of bird."),
    48: ("It is very odd.", "It is odd."),
    49: ("It is so odd.", "So we left."),
    50: ("Well, we left.", "We slept well."),
    51: ("I like this book.", "I like this."),
    52: ("We can go.", "We opened the can."),
    53: ("We must go.", "We may go."),
    54: ("We won't go.", "She signed her will."),
    55: ("They claimed it.", "They made a claim."),
    56: ("They doubt it.", "They have no doubt."),
    57: ("They demand it.", "They met the demand."),
    58: ("It seems odd.", "It is odd."),
    59: ("She's here.", "Ann's dog barked."),
    60: ("I think she left.", "I think that she left."),
    61: ("That is the man I spoke to.", "I spoke to the man."),
    62: ("We want to really know.", "We really want to know."),
    63: ("It was quickly sold.", "It was not sold."),
    64: ("We had tea and cake.", "We had tea, and they left."),
    65: ("We had tea, and they left.", "We had tea and cake."),
    66: ("We have no money.", "No, we left."),
    67: ("We didn't go.", "We never go."),
}
NAMES = Measures("biber").names


def test_there_are_67_features_in_order():
    assert [int(name.split("_")[1]) for name in NAMES] == list(range(1, 68))
    assert set(range(1, 68)) - set(CASES) == {43, 44}


@pytest.fixture(scope="module")
def rows():
    found = measure([each for pair in CASES.values() for each in pair], "biber", "en").to_pylist()
    return dict(zip(CASES, zip(found[::2], found[1::2], strict=True), strict=True))


@pytest.mark.parametrize("number", CASES, ids=lambda number: NAMES[number - 1])
def test_a_feature_is_found_once_and_its_look_alike_is_not(rows, number):
    name, (having, lacking) = NAMES[number - 1], rows[number]
    n_words = len(CASES[number][0].split()) + CASES[number][0].count("'")
    assert (having[name], lacking[name]) == (pytest.approx(1000 / n_words), 0)


def test_the_type_token_ratio_is_the_mean_over_all_samples(monkeypatch):
    monkeypatch.setattr(words, "SAMPLE", 4)
    sentences = ["The dog saw the cat", "the cat ran"]
    trees = ["(X " + " ".join(f"(NN {word})" for word in each.split()) + " (. .))" for each in sentences]
    long, short = measure([trees, "(X (NN a) (NN A) (NN bcde))"], "biber", "en", read_as="trees").to_pylist()
    samples = itertools.combinations(" ".join(sentences).lower().split(), 4)
    assert long["f_43_type_token"] == pytest.approx(mean(len(set(each)) / 4 for each in samples))
    assert (short["f_43_type_token"], short["f_44_mean_word_length"]) == (pytest.approx(2 / 3), 2)
