"""spaCy's dependency features for the document benchmark. It runs in its own environment.

A JSON list of documents comes in. Out go the processor seconds, and for each document its tokens, as
[word, tag, relation, the head's tag, the head's relation, whether the head comes later].
"""

import json
import sys
import time

import spacy

nlp = spacy.load("en_core_web_sm", exclude=["ner", "lemmatizer", "attribute_ruler", "senter"])
documents, started = json.load(sys.stdin), time.process_time()
tokens = [
    [[t.lower_, t.tag_, t.dep_, t.head.tag_, t.head.dep_, t.head.i > t.i] for t in document if not t.is_space]
    for document in nlp.pipe(documents, batch_size=16)
]
json.dump({"seconds": time.process_time() - started, "tokens": tokens}, sys.stdout)
