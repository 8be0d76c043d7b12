"""spaCy's side of the English benchmarks. It runs in an environment of its own, and imports nothing of ours.

Each line in is a JSON list of sentences. Each line out is the processor seconds that they took.
"""

import json
import sys
import time

import spacy

nlp = spacy.load("en_core_web_sm", exclude=["ner", "lemmatizer", "attribute_ruler", "senter"])
assert nlp.pipe_names == ["tok2vec", "tagger", "parser"]
for line in sys.stdin:
    sentences, started = json.loads(line), time.process_time()
    for _ in nlp.pipe(sentences, batch_size=256):
        pass
    print(time.process_time() - started, flush=True)
