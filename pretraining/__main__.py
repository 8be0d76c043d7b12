"""python -m pretraining DATA WORK"""

from __future__ import annotations

from pathlib import Path

import click
import torch

from dtkspark import DtkError
from dtkspark.drp.saving import open_shipped, save_model
from dtkspark.io.location import locate
from pretraining.corpora import Treebanks
from pretraining.rounds import Distillation, Round


@click.command(context_settings={"show_default": True})
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("work", type=click.Path(file_okay=False, path_type=Path))
@click.option(
    "--roberta", default="FacebookAI/roberta-base", help="The teacher's encoder: a name or a folder."
)
@click.option("--teacher-epochs", default=5, help="The teacher's passes over the treebanks.")
@click.option(
    "--round",
    "rounds",
    type=(int, int),
    multiple=True,
    default=[(2_600_000, 40_000_000), (5_600_000, 48_000_000)],
    metavar="RAW SEEN",
    help="How many tokens the teacher labels, and how many the student trains on. Repeat it for each round.",
)
@click.option("--state", default=64, type=click.IntRange(64), help="The width of the student's LSTMs.")
@click.option("--layers", default=3, type=click.IntRange(2), help="The number of their layers.")
def main(
    data: Path, work: Path, roberta: str, teacher_epochs: int, rounds: list[tuple[int, int]], **sizes: int
) -> None:
    """Build the English model in WORK/model. Run it again to go on where it stopped.

    DATA holds raw, and masc, gum and craft, each of those with train, dev and test.
    """
    torch.set_flush_denormal(True)
    model = open_shipped("en")[0]
    try:
        distillation = Distillation(data, work, Treebanks.read(data), roberta, teacher_epochs, sizes)
        for number, (raw_words, student_words) in enumerate(rounds):
            model = distillation.improved(model, Round(number, raw_words, student_words))
    except DtkError as error:
        raise click.ClickException(str(error)) from None
    save_model(model, locate(work / "model"), overwrite=True)
    click.echo(f"The model is in {work / 'model'}. Its cosine on dev is {model.training['dev_cosine']:.4f}.")


if __name__ == "__main__":
    main()
