import numpy as np
import pytest
from scipy.stats import spearmanr

from dtkspark import DtkWarning, PartialTreeEncoder, SmoothedTreeEncoder, TreeEncoder, read_trees
from dtkspark.encoders.noise import warn_if_noisy, weight_ratios
from dtkspark.syntax.items import as_tree
from tests.encoders.definitions import SUBSET_TREE
from tests.encoders.properties import estimate

pytestmark = pytest.mark.filterwarnings("error")

GIANT = f"(S {'(NP (DT a) (NN b)) ' * 30})"
SMALL = "(S (NP (PRP It)) (VP (VBD rained)))"


@pytest.fixture(scope="module")
def craft(shared):
    return read_trees(shared / "data/craft/dev")


def rank_correlation(encoder, trees):
    pairs = np.triu_indices(len(trees), 1)
    full = TreeEncoder(decay=encoder.decay, lexical=encoder.lexical, normalize=encoder.normalize)
    return spearmanr(estimate(encoder, trees)[pairs], full.exact(trees)[pairs]).statistic


@pytest.mark.parametrize("lexical", [False, True])
def test_the_ratio_is_the_weight_of_all_fragments_over_that_of_productions(lexical):
    for text in SUBSET_TREE.sample(20):
        arities = np.array(as_tree(text).arities)
        total, productions = (
            sum(weight**2 for _, weight in SUBSET_TREE.features(TreeEncoder(2, decay, lexical), text))
            for decay in (0.7, 0)
        )
        ratio = weight_ratios(arities, np.array([len(arities)]), 0.7, lexical)[0]
        assert ratio * productions == pytest.approx(total)


@pytest.mark.parametrize("kind", [TreeEncoder, SmoothedTreeEncoder])
def test_it_warns_once_at_the_caller_with_the_remedy(kind):
    with pytest.warns(
        DtkWarning, match="decay=0.6.*mostly noise; set max_height=2, with normalize"
    ) as caught:
        kind(decay=0.6, lexical=True).transform([GIANT] * 3)
    assert [warning.filename for warning in caught] == [__file__]


@pytest.mark.parametrize(
    ("encoder", "trees"),
    [
        (TreeEncoder(decay=1, lexical=True, max_height=2), [GIANT]),
        (TreeEncoder(decay=1, lexical=True), [SMALL]),
        (TreeEncoder(decay=0.6, lexical=True), [GIANT] + [SMALL] * 9),
        (TreeEncoder(lexical=True), [GIANT] * 3),
        (TreeEncoder(dim=8, lexical=True), [SMALL] * 200),
        (PartialTreeEncoder(1, 0.5), [GIANT]),
    ],
)
def test_it_is_silent_otherwise(encoder, trees):
    assert len(encoder.transform(trees)) == len(trees)


def test_a_corpus_of_giants_warns_at_the_default_decay():
    with pytest.warns(DtkWarning, match="mostly noise"):
        TreeEncoder(dim=512, lexical=True).transform([GIANT] * 200)


@pytest.mark.parametrize("size", [1, 16, 128, 1024])
def test_no_run_of_a_real_treebank_warns_at_the_default_decay(craft, size, recwarn):
    for start in range(0, len(craft), max(1, size // 8)):
        warn_if_noisy("tree", TreeEncoder(dim=512, lexical=True), craft[start : start + size])
    assert not recwarn


@pytest.mark.parametrize(("decay", "lexical"), [(0.6, True), (0.8, True), (1, True), (1, False)])
def test_it_warns_where_real_rankings_collapse_and_the_remedy_works(craft, decay, lexical):
    trees = [tree for tree in craft if len(tree.leaves()) <= 40][::25]
    with pytest.warns(DtkWarning, match="mostly noise"):
        assert rank_correlation(TreeEncoder(8192, decay, lexical), trees) < 0.65
    assert rank_correlation(TreeEncoder(8192, decay, lexical, max_height=2), trees) > 0.9
