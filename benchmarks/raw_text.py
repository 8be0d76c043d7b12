"""Raw text to vectors, beside NLTK's tokeniser and tagger trained on the same trees."""

from __future__ import annotations

import numpy as np
from nltk.tokenize import NLTKWordTokenizer

from benchmarks.common import craft, print_table, rate
from benchmarks.detokenize import detokenize
from benchmarks.jobs import default_model
from benchmarks.speed import HEADER, compared
from benchmarks.tagging import tagging_accuracy, train_nltk_tagger
from dtkspark import DRP
from dtkspark.algebra.run import Scaled
from dtkspark.encoders.base import Kernel
from dtkspark.evaluation.measures import cosines
from dtkspark.syntax.sentence import Sentence


def run() -> None:
    trees = craft("test")
    sentences = [Sentence.of(tree) for tree in trees]
    texts = [detokenize(sentence.words) for sentence in sentences]
    tagger, tokenizer = train_nltk_tagger([Sentence.of(tree) for tree in craft("train")]), NLTKWordTokenizer()
    theirs = rate(lambda batch: [tagger.tag(tokenizer.tokenize(text)) for text in batch], texts[::3], 2)
    # A fresh model each time, so that its caches of words start empty.
    ours = max(rate(DRP.load(default_model()).transform, texts, 1) for _ in range(3))
    row = compared("Raw text to vectors, 1 core", ours, "NLTK's tokeniser and tagger alone", theirs)
    print_table("Raw text on CRAFT test", HEADER, [row])

    drp = DRP.load(default_model())
    gold = Kernel(drp.tree_encoder_).encode(trees)
    from_tags, from_text = (
        np.nanmean(cosines(Scaled.of(drp.transform(x)), gold)) for x in (sentences, texts)
    )
    rows = [
        ["Tagging accuracy, dtkspark", f"{tagging_accuracy(drp._model.text.tag, sentences):.2%}"],
        ["Tagging accuracy, NLTK's PerceptronTagger", f"{tagging_accuracy(tagger.tag_sents, sentences):.2%}"],
        ["Cosine from gold tags", f"{from_tags:.4f}"],
        ["Cosine from raw text", f"{from_text:.4f} ({from_text / from_tags:.1%} of it)"],
    ]
    print_table("What tagging costs", ["Measure", "Value"], rows)
