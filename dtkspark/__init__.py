"""Syntax as feature vectors: distributed trees, and parsers that predict them.

Nothing imported here starts a JVM. Every module below this one is private.
"""

from dtkspark._version import __version__ as __version__
from dtkspark.analysis.clusters.local import cluster
from dtkspark.analysis.explain import explain
from dtkspark.analysis.neighbors import neighbors
from dtkspark.drp.estimator import DRP
from dtkspark.encoders.custom.scheme import CustomEncoder
from dtkspark.encoders.dimension import choose_dim
from dtkspark.encoders.kernels.partial_tree import PartialTreeEncoder
from dtkspark.encoders.kernels.route import RouteEncoder
from dtkspark.encoders.kernels.sentence import SentenceEncoder
from dtkspark.encoders.kernels.smoothed_tree import SmoothedTreeEncoder
from dtkspark.encoders.kernels.string import StringEncoder
from dtkspark.encoders.kernels.subpath import SubpathEncoder
from dtkspark.encoders.kernels.subset_tree import TreeEncoder
from dtkspark.errors import DtkError, DtkWarning
from dtkspark.features.comparison.local import compare
from dtkspark.features.measuring import measure
from dtkspark.features.searching import search
from dtkspark.features.templating.local import templates
from dtkspark.features.vectorizer import FragmentVectorizer
from dtkspark.io.folders.count_folder import read_counts
from dtkspark.io.folders.vector_folder import read_vectors
from dtkspark.io.readers.reader import read_sentences, read_trees
from dtkspark.io.tree_folder.documents import read_documents
from dtkspark.syntax.dependency import dependency_tree
from dtkspark.tregex.query import Tregex

__all__ = [
    "DRP",
    "CustomEncoder",
    "DtkError",
    "DtkWarning",
    "FragmentVectorizer",
    "PartialTreeEncoder",
    "RouteEncoder",
    "SentenceEncoder",
    "SmoothedTreeEncoder",
    "StringEncoder",
    "SubpathEncoder",
    "TreeEncoder",
    "Tregex",
    "choose_dim",
    "cluster",
    "compare",
    "dependency_tree",
    "explain",
    "measure",
    "neighbors",
    "read_counts",
    "read_documents",
    "read_sentences",
    "read_trees",
    "read_vectors",
    "search",
    "templates",
]
