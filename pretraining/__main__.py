"""python -m pretraining DATA WORK"""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import click
import torch

from dtkspark import DtkError
from dtkspark.drp.neural.predictor import NeuralPredictor
from dtkspark.drp.neural.vocabulary import Vocabulary
from dtkspark.drp.saving import open_shipped, save_model
from dtkspark.io.digests import digest
from dtkspark.io.location import locate
from pretraining.corpora import Treebanks
from pretraining.course import save_arrays
from pretraining.export import exported
from pretraining.raw import chosen_sentences, first_words
from pretraining.roberta import Roberta
from pretraining.student import DISTILLING, FINE_TUNING, grown_from, student_vocabulary, train_student
from pretraining.teacher import context_files, files_of, label, reader, teacher_vocabulary, train_teacher

_FINE_TUNING_SHARE = 0.0175


@click.command(context_settings={"show_default": True})
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("work", type=click.Path(file_okay=False, path_type=Path))
@click.option(
    "--roberta", default="FacebookAI/roberta-base", help="The teacher's encoder: a name or a folder."
)
@click.option("--teacher-epochs", default=5, help="The teacher's passes over the treebanks.")
@click.option("--raw-words", default=2_600_000, help="How many tokens of raw text to choose.")
@click.option("--labelled-words", default=2_600_000, help="How many of those the teacher labels.")
@click.option("--student-words", default=40_000_000, help="How many tokens the student trains on.")
@click.option("--state", default=64, type=click.IntRange(64), help="The width of the student's LSTMs.")
@click.option("--layers", default=3, type=click.IntRange(2), help="The number of their layers.")
def main(
    data: Path, work: Path, roberta: str, teacher_epochs: int, raw_words: int, labelled_words: int,
    student_words: int, state: int, layers: int,
) -> None:  # fmt: skip
    """Build the English model in WORK/model. Run it again to go on where it stopped.

    DATA holds raw, and masc, gum and craft, each of those with train, dev and test.
    """
    torch.set_flush_denormal(True)
    work.mkdir(parents=True, exist_ok=True)
    try:
        treebanks = Treebanks.read(data)
        sentences = first_words(iter(chosen_sentences(data, raw_words, work)), labelled_words)
    except DtkError as error:
        raise click.ClickException(str(error)) from None
    start = open_shipped("en")[0]
    assert isinstance(start.predictor, NeuralPredictor)
    parser, encoder = start.predictor.parser, reader(treebanks, roberta)
    raw = files_of(sentences, work, f"labels-{teacher_epochs}")
    _label(raw, treebanks, teacher_vocabulary(treebanks, parser.vocabulary), encoder, teacher_epochs, work)

    vocabulary = student_vocabulary(treebanks, sentences, encoder, parser.vocabulary)
    sizes = parser.sizes | {"state": state, "layers": layers}
    student = grown_from(parser, vocabulary, encoder.priors(vocabulary), sizes)
    plan, steps = [student_words, [each.name for each in raw]], 0
    for name, labels, n_words, stage in (
        ("student", raw, student_words, DISTILLING),
        ("tuned", {}, round(student_words * _FINE_TUNING_SHARE), FINE_TUNING),
    ):
        checkpoint = work / f"{name}-{layers}x{state}-{digest(plan)[:8]}.npz"
        steps += train_student(student, treebanks, labels, n_words, stage, checkpoint)
    model = exported(student, sizes, treebanks, start, steps)
    save_model(model, locate(work / "model"), overwrite=True)
    click.echo(f"The model is in {work / 'model'}. Its cosine on dev is {model.training['dev_cosine']:.4f}.")


def _label(
    raw: dict[Path, Sequence[list[str]]], treebanks: Treebanks, vocabulary: Vocabulary, encoder: Roberta,
    epochs: int, work: Path,
) -> None:  # fmt: skip
    """Write the files of labels that are missing, for which the teacher must first be trained."""
    missing = {file: sentences for file, sentences in raw.items() if not file.exists()}
    if not missing:
        return
    for file, sentences in context_files(treebanks, work).items():
        if not file.exists():
            save_arrays(file, {"rows": encoder.in_context(sentences)})
            click.echo(f"Wrote {file}")
    teacher = train_teacher(treebanks, vocabulary, epochs, work)
    for file, sentences in missing.items():
        save_arrays(file, label(sentences, encoder.in_context(sentences), teacher, vocabulary))
        click.echo(f"Wrote {file}")


if __name__ == "__main__":
    main()
