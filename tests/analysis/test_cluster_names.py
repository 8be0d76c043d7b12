import pytest

from dtkspark.analysis.clusters.naming import names_of
from dtkspark.analysis.explain import Explanation
from dtkspark.features.glossary import describe
from dtkspark.syntax.brackets import parse_tree

PHRASE, QUESTION = "(WHNP WDT NN)", "(SBARQ WHADVP SQ .)"


@pytest.mark.parametrize(("weight", "order"), [(0.3, [QUESTION, PHRASE]), (0.05, [PHRASE, QUESTION])])
def test_a_kind_of_sentence_leads_a_name_only_if_it_is_strong(weight, order):
    fragments = Explanation([(parse_tree(PHRASE), 0.4), (parse_tree(QUESTION), weight)])
    assert names_of([[]], [fragments]) == [", ".join(map(describe, order))]
