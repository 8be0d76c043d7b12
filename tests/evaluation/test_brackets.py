import random

import nltk
import pytest

from dtkspark.evaluation.brackets import bracket_scores
from dtkspark.syntax.brackets import parse_tree


def random_brackets(tokens, chance):
    if len(tokens) == 1 and chance.random() < 0.7:
        return tokens[0]
    cuts = sorted(chance.sample(range(1, len(tokens)), min(chance.randint(0, 2), len(tokens) - 1)))
    parts = [tokens[a:b] for a, b in zip([0, *cuts], [*cuts, None], strict=True)]
    label = chance.choice(["NP", "PRT", "ADVP"])
    return f"({label} {' '.join(random_brackets(part, chance) for part in parts)})"


def literal_brackets(text):
    """Each word is its own position."""
    found = []
    for phrase in nltk.Tree.fromstring(text).subtrees(lambda each: each.height() > 2):
        if words := [word for word, tag in phrase.pos() if tag not in ",."]:
            found.append((phrase.label().replace("PRT", "ADVP"), words))
    return found


def test_scores_match_a_literal_count():
    chance = random.Random(0)
    sentences = [[f"({chance.choice('AAB,.')} {i})" for i in range(chance.randint(1, 6))] for _ in range(300)]
    gold, parsed = ([random_brackets(tokens, chance) for tokens in sentences] for _ in range(2))
    parsed[::10] = [None] * 30
    right = n_gold = n_parsed = exact = 0
    for ours, theirs in zip(gold, parsed, strict=True):
        wanted, found = literal_brackets(ours), literal_brackets(theirs) if theirs else []
        n_gold, n_parsed = n_gold + len(wanted), n_parsed + len(found)
        exact += theirs is not None and sorted(wanted) == sorted(found)
        for bracket in found:
            if bracket in wanted:
                wanted.remove(bracket)
                right += 1
    precision, recall = right / n_parsed, right / n_gold
    assert 0.1 < recall < 0.9
    scores = bracket_scores(list(map(parse_tree, gold)), [text and parse_tree(text) for text in parsed])
    f1 = 2 * precision * recall / (precision + recall)
    assert scores == pytest.approx(
        {"precision": precision, "recall": recall, "f1": f1, "exact": exact / 300, "failed": 30}
    )


def test_punctuation_is_told_by_the_gold_tags():
    gold = parse_tree("(S (NP (NN a)) (VP (VB b)) (. !))")
    parsed = parse_tree("(S (NP (. a)) (VP (VB b) (NN !)))")
    assert bracket_scores([gold], [parsed])["f1"] == 1


def test_quotes_and_the_phrases_that_treebanks_disagree_on_are_not_scored():
    gold = parse_tree("""(S (NP (" ") (NML (JJ a) (NN b)) (NN c)) (PRN (VP (VB d))))""")
    parsed = parse_tree("""(S (" ") (NP (JJ a) (NN b) (NN c)) (VP (VB d)))""")
    assert bracket_scores([gold], [parsed])["f1"] == 1
    assert bracket_scores([gold], [parsed], unscored=set())["recall"] == 3 / 5
