"""Spark ML stages. They use the session of the DataFrame that they are given, and never start one."""

from dtkspark.ml.documents import Measurer, Parser, SentenceSplitter
from dtkspark.ml.drp import DRP, DRPModel
from dtkspark.ml.encoders import (
    PartialTreeEncoder,
    RouteEncoder,
    SentenceEncoder,
    SmoothedTreeEncoder,
    StringEncoder,
    SubpathEncoder,
    TreeEncoder,
)
from dtkspark.ml.fragments import FragmentVectorizer, FragmentVectorizerModel

__all__ = [
    "DRP",
    "DRPModel",
    "FragmentVectorizer",
    "FragmentVectorizerModel",
    "Measurer",
    "Parser",
    "PartialTreeEncoder",
    "RouteEncoder",
    "SentenceEncoder",
    "SentenceSplitter",
    "SmoothedTreeEncoder",
    "StringEncoder",
    "SubpathEncoder",
    "TreeEncoder",
]

# A saved pipeline names each stage's class by its module, so that name must be the public one.
for _name in __all__:
    globals()[_name].__module__ = __name__
