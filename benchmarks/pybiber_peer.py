"""pybiber's side of benchmarks/measures.py. It runs in spaCy's environment, and imports nothing of ours.

The input is a JSON list of texts. The output is their features, and the processor seconds that those took.
"""

import contextlib
import json
import sys
import time

import polars
import pybiber
import spacy

nlp = spacy.load("en_core_web_sm", disable=["ner"])


def features(texts):
    corpus = polars.DataFrame({"doc_id": [f"{row:08}" for row in range(len(texts))], "text": texts})
    return pybiber.biber(pybiber.CorpusProcessor().process_corpus(corpus, nlp)).sort("doc_id").drop("doc_id")


texts = json.load(sys.stdin)
with contextlib.redirect_stdout(sys.stderr):
    features(texts[:2])
    started = time.process_time()
    table = features(texts)
    seconds = time.process_time() - started
json.dump({"seconds": seconds, "columns": table.to_dict(as_series=False)}, sys.stdout)
