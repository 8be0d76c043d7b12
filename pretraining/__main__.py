"""python -m pretraining DATA CORPORA WORK"""

from __future__ import annotations

from collections import Counter
from pathlib import Path

import click
import torch

from dtkspark import DtkError
from dtkspark.drp.neural.design import SIZES
from dtkspark.drp.neural.vocabulary import Vocabulary
from pretraining.corpora import Treebanks, raw_sentences
from pretraining.export import export
from pretraining.roberta import Roberta
from pretraining.student import train_student
from pretraining.teacher import BIOMEDICAL_TREES, label, label_files, read_labels, train_teacher

_MOST_FORMS = 48_000, 16_000, 1_000, 4_000, 6_000, 4_000, 300
_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


@click.command()
@click.argument("data", type=_FOLDER)
@click.argument("corpora", type=_FOLDER)
@click.argument("work", type=click.Path(file_okay=False, path_type=Path))
@click.option("--state", default=SIZES["state"], show_default=True, help="The width of the student's LSTMs.")
@click.option("--epochs", default=21, show_default=True, help="The student's passes over the treebanks.")
@click.option("--raw", default=32_000, show_default=True, help="Raw sentences to label. 0 needs no teacher.")
def main(data: Path, corpora: Path, work: Path, state: int, epochs: int, raw: int) -> None:
    """Build the English model in WORK/model. Run it again to go on where it stopped.

    DATA holds masc, gum and craft, each with train, dev and test. CORPORA holds NLTK's gutenberg,
    state_union and inaugural.
    """
    torch.set_flush_denormal(True)
    work.mkdir(parents=True, exist_ok=True)
    try:
        treebanks = Treebanks.read(data)
        sentences = raw_sentences(corpora, data, treebanks)
    except DtkError as error:
        raise click.ClickException(str(error)) from None
    roberta, all_trees = Roberta(), treebanks.general + treebanks.biomedical
    trees = treebanks.general + treebanks.biomedical[:BIOMEDICAL_TREES]
    tags = sorted({tag for tree in all_trees for _, tag in tree.pos()})

    files = label_files(sentences[:raw], work)
    if unlabelled := {file: own for file, own in files.items() if not file.exists()}:
        known = Vocabulary.learn(Counter(word for tree in trees for word in tree.leaves()), trees, tags)
        teacher = train_teacher(treebanks, known, roberta, work)
        for file, own in unlabelled.items():
            label(own, teacher, known, roberta, file)
            click.echo(f"Wrote {file}")

    words = Counter(word for each in [*(tree.leaves() for tree in all_trees), *sentences] for word in each)
    vocabulary = Vocabulary.learn(words + roberta.whole_words(), trees, tags, _MOST_FORMS)
    labelled, sizes = read_labels(files, vocabulary) if files else None, SIZES | {"state": state}
    checkpoint = work / f"student-{state}-{epochs}-{raw}.npz"
    weights, steps = train_student(
        treebanks, labelled, vocabulary, roberta.priors(vocabulary), sizes, epochs, checkpoint
    )
    export(weights, vocabulary, sizes, treebanks, sentences, steps, work / "model")
    click.echo(f"The model is in {work / 'model'}")


main()
