import pytest

from dtkspark import FragmentVectorizer, read_trees
from dtkspark.features.glossary import constructions_in, describe


@pytest.mark.parametrize(
    ("fragment", "words"),
    [
        ("(PP IN NP)", "prepositional phrases"),
        ("VBD", "past-tense verbs"),
        ("(NP PRP)", "personal pronouns"),
        ("(IN of)", "“of”"),
        ("(VBD was) VBN", "“was” + past participle"),
        ("(S CC ...)", "clauses that start with coordinator"),
        ("(NP ... (-LRB- -lrb-) ...)", "noun phrases with “(”"),
        ("(root nsubj:pass ... VERB)", "sentences made of passive subject + … + verb"),
        ("(XP YP ZP)", "XP made of YP + ZP"),
    ],
)
def test_a_fragment_is_put_in_words(fragment, words):
    assert describe(fragment) == words


def test_a_construction_is_counted_once_for_each_occurrence():
    tree = "(S (NP (PRP I)) (VP (VBD was) (RB not) (VP (VBN told) (PP (IN of) (NP (DT the) (NN plan))))))"
    vectorizer = FragmentVectorizer().fit([tree])
    named = [each for fragment in vectorizer.get_feature_names_out() for each in constructions_in(fragment)]
    for name in "passives", "negation", "of-phrases", "first-person singular pronouns", "past-tense verbs":
        assert named.count(name) == 1
    assert "progressives" not in named


def test_every_fragment_of_a_treebank_has_a_description_with_no_label_left(demo_data):
    for fragment in (
        FragmentVectorizer(min_df=3).fit(read_trees(demo_data / "train.trees")).get_feature_names_out()
    ):
        assert describe(fragment) == describe(fragment).lower(), fragment
