"""Syntax as feature vectors: distributed trees, and parsers that predict them.

Nothing imported here starts a JVM. Every module below this one is private.
"""

from dtkspark._version import __version__ as __version__
from dtkspark.analysis.explain import explain
from dtkspark.analysis.local import cluster
from dtkspark.analysis.neighbors import neighbors
from dtkspark.corpus.reader import read_sentences, read_trees
from dtkspark.drp.estimator import DRP
from dtkspark.encoders.custom import CustomEncoder
from dtkspark.encoders.dimension import choose_dim
from dtkspark.encoders.partial_tree import PartialTreeEncoder
from dtkspark.encoders.route import RouteEncoder
from dtkspark.encoders.sentence import SentenceEncoder
from dtkspark.encoders.smoothed_tree import SmoothedTreeEncoder
from dtkspark.encoders.string import StringEncoder
from dtkspark.encoders.subpath import SubpathEncoder
from dtkspark.encoders.subset_tree import TreeEncoder
from dtkspark.errors import DtkError, DtkWarning
from dtkspark.storage.vector_folder import read_vectors

__all__ = [
    "DRP",
    "CustomEncoder",
    "DtkError",
    "DtkWarning",
    "PartialTreeEncoder",
    "RouteEncoder",
    "SentenceEncoder",
    "SmoothedTreeEncoder",
    "StringEncoder",
    "SubpathEncoder",
    "TreeEncoder",
    "choose_dim",
    "cluster",
    "explain",
    "neighbors",
    "read_sentences",
    "read_trees",
    "read_vectors",
]
