import numpy as np
import pandas as pd

TREE = "(S (NP (NNS Otters)) (VP (VBP eat) (NP (NN fish))))"
PAIRS = [("Otters", "NNS"), ("eat", "VBP"), ("fish", "NN")]


def rows_of(spark, rows, schema):
    """One partition, made by Arrow, so that reading it takes no Python worker."""
    return spark.createDataFrame(pd.DataFrame(rows, dtype=object), schema).coalesce(1)


def matrix(rows, column):
    """A column of ML vectors or of arrays, from collected rows."""
    return np.array([list(row[column]) for row in rows], np.float32)


def assert_close(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=1e-5)


def output(stage, frame):
    """A job for each stage is quicker than one job for several, which starts a Python worker for each."""
    return matrix(stage.transform(frame).collect(), stage.getOutputCol())
