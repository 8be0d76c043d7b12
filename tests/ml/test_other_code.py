"""No stage may run on executors whose dtkspark differs from the driver's."""

import pyarrow as pa
import pytest
from pyspark.errors import PythonException

import dtkspark
from dtkspark import DtkError, ml
from tests.ml.support import TREE, rows_of

COLUMNS = {"inputCol": "tree", "outputCol": "features"}
ACTIONS = {
    "encode": lambda rows: ml.TreeEncoder(dim=64, **COLUMNS).transform(rows).collect(),
    "fit a model": lambda rows: ml.DRP(dim=64, **COLUMNS).fit(rows),
    "choose fragments": lambda rows: ml.FragmentVectorizer(**COLUMNS).fit(rows),
    "count fragments": lambda rows: (
        ml.FragmentVectorizerModel(pa.array(["(NP NN)"]), **COLUMNS).transform(rows).collect()
    ),
}


@pytest.mark.parametrize("action", ACTIONS)
def test_a_stage_names_both_versions_and_the_remedy(spark, monkeypatch, action):
    rows = rows_of(spark, [(TREE,)] * 20, "tree string")
    monkeypatch.setattr(dtkspark, "_stamp", "0.0.1 (0a1b2c3d)", raising=False)
    message = r"an executor has dtkspark .* but the driver has 0\.0\.1 \(0a1b2c3d\)\. .*dtkspark pack"
    with pytest.raises((PythonException, DtkError), match=message):
        ACTIONS[action](rows)
