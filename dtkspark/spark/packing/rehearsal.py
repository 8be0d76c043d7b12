"""Do the usual jobs' work on a few sentences, so that Numba compiles it once, and not in every container."""

from __future__ import annotations

import warnings
from pathlib import Path

from dtkspark.drp.estimator import DRP
from dtkspark.features.vectorizer import FragmentVectorizer
from dtkspark.io.readers.reader import read_trees

_DATA = Path(__file__).resolve().parents[2] / "data"


def rehearse() -> None:
    documents = ["It rained. The otters swam in the river, and we watched them."]
    with warnings.catch_warnings(action="ignore"):  # so small a treebank earns some
        linear = DRP(dim=512).fit(read_trees(_DATA / "dev.trees"), dev=read_trees(_DATA / "test.trees"))
        for model in (linear, DRP.pretrained()):
            model.transform_documents(documents)
        FragmentVectorizer().fit_transform(documents)
