import pytest
from numpy.testing import assert_array_equal

from dtkspark import DRP, DtkError, DtkWarning, PartialTreeEncoder, RouteEncoder, SubpathEncoder, read_trees
from tests.encoders.targets import gain_over_the_mean_vector


@pytest.fixture(scope="module")
def train(demo_data):
    return read_trees(demo_data / "train.trees")[::2]


@pytest.mark.slow
@pytest.mark.parametrize(("recipe", "lexical"), [("linear", False), ("linear", True), ("paper", False)])
@pytest.mark.parametrize(
    ("kind", "settings"),
    [(SubpathEncoder, {}), (RouteEncoder, {}), (PartialTreeEncoder, {"node_decay": 0.5, "leaf_weight": 2})],
)
def test_each_target_beats_the_mean_vector_and_is_saved(
    train, demo_data, tmp_path, kind, settings, recipe, lexical
):
    test = read_trees(demo_data / "test.trees")
    drp = DRP(recipe, 512, lexical=lexical, encoder=kind._name, **settings).fit(train)
    assert gain_over_the_mean_vector(drp, train, test) > 0.05
    drp.save(tmp_path / "model")
    loaded, sentences = DRP.load(tmp_path / "model"), [tree.pos() for tree in test]
    assert loaded.tree_encoder_ == kind(dim=512, lexical=lexical, **settings)
    assert_array_equal(loaded.transform(sentences), drp.transform(sentences))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"encoder": "string"}, "encoder must be one of tree, subpath, route, partial-tree"),
        ({"encoder": "route", "max_height": 2}, "the route encoder has no setting max_height"),
        ({"node_decay": 0.2}, "the tree encoder has no setting node_decay"),
    ],
)
def test_a_setting_that_does_not_apply_is_refused(train, settings, message):
    with pytest.raises(DtkError, match=message):
        DRP(**settings).fit(train)


def test_a_noisy_target_warns_once(train):
    with pytest.warns(DtkWarning, match="mostly noise") as caught:
        DRP(dim=512, decay=1, lexical=True).fit(train)
    assert [warning.filename for warning in caught] == [__file__]
