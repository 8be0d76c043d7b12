"""How well dot products rank pairs of sentences as each exact kernel does: python -m benchmarks.fidelity"""

from __future__ import annotations

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import click
import numpy as np
from numpy.typing import NDArray
from scipy.stats import rankdata, spearmanr
from threadpoolctl import threadpool_limits

from benchmarks.common import craft, data_folder, print_table
from dtkspark import DtkError, DtkWarning, read_trees
from dtkspark.algebra.space import COMPOSITIONS, random_order
from dtkspark.encoders.kernels.smoothed_tree import SmoothedTreeEncoder
from dtkspark.encoders.registry import make_encoder
from dtkspark.syntax.tree import Tree

DIM = 8192
DECAYS = (0.2, 0.4, 0.6, 0.8, 1.0)
SAMPLE_SIZE = 150
MAX_WORDS = 40
CORPORA = ("TREC", "CRAFT")
PLOT = Path("out", "fidelity.png")

# From the talk "Distributed Tree Kernels and Distributed Convolution Kernels on Countable Sets".
PUBLISHED = {
    ("Questions", "product"): (0.993, 0.980, 0.908, 0.644, 0.316),
    ("Questions", "convolution"): (0.994, 0.989, 0.880, 0.377, 0.107),
    ("RTE", "product"): (0.997, 0.990, 0.890, 0.469, 0.169),
    ("RTE", "convolution"): (0.998, 0.961, 0.350, 0.039, 0.000),
}


@dataclass(frozen=True, eq=False)
class Variant:
    encoder: str
    note: str
    settings: Mapping[str, Any] = field(default_factory=dict)
    learns_vectors: bool = False

    def __str__(self) -> str:
        return f"{self.encoder}, {self.note}"


VARIANTS = (
    Variant("tree", "defaults"),
    Variant("tree", "words", {"lexical": True}),
    Variant("tree", "words and leaves", {"lexical": True, "include_leaves": True}),
    Variant("tree", "capped", {"max_height": 2}),
    Variant("tree", "words, capped", {"lexical": True, "max_height": 2}),
    Variant("subpath", "defaults"),
    Variant("route", "defaults"),
    Variant("partial-tree", "defaults"),
    Variant("string", "defaults on text (characters)", {"unit": "characters"}),
    Variant("string", "defaults on trees (words)"),
    Variant("string", "words, lengths 1 to 3", {"include_shorter": True}),
    Variant("string", "tags", {"unit": "tags"}),
    Variant("smoothed-tree", "defaults"),
    Variant("smoothed-tree", "learned", learns_vectors=True),
    Variant("smoothed-tree", "learned, capped", {"max_height": 2}, True),
    Variant("smoothed-tree", "learned, 8192×100 matrix", {"matrix": True}, True),
    Variant("smoothed-tree", "learned, 82×100 matrix", {"matrix": True, "dim": 82}, True),
)


class Corpus(NamedTuple):
    trees: list[Tree]
    texts: list[str]
    word_vectors: Mapping[str, Any]


class Score(NamedTuple):
    raw: float
    normalized: float
    zero_share: float
    tie_limit: float


Scores = dict[tuple[Variant, str, str, float], Score]
"""By variant, corpus, composition and decay."""


def run(plot: Path = PLOT, dev: bool = False) -> None:
    scores: Scores = {}
    with threadpool_limits(1), warnings.catch_warnings():
        warnings.simplefilter("ignore", DtkWarning)  # noisy settings are what is being measured
        for name, corpus in zip(CORPORA, (_trec(dev), _craft(dev)), strict=True):
            for variant, decay in product(VARIANTS, DECAYS):
                for composition, score in _measure(variant, corpus, decay).items():
                    scores[variant, name, composition, decay] = score
            _print_scores(scores, name)
    print_table(
        "Published figures from other data: the subset tree in the talk of Zanzotto and Dell'Arciprete",
        ["Data", "Composition", *(f"λ={decay}" for decay in DECAYS)],
        [[*key, *(f"{value:.3f}" for value in values)] for key, values in PUBLISHED.items()],
    )
    _print_ties(scores)
    _plot(scores, plot)
    print(f"\nWrote {plot}")


def _trec(dev: bool) -> Corpus:
    def trees(split: str) -> list[Tree]:
        return read_trees(data_folder("trec") / f"{split}.tsv", raw_labels=True, column="tree")

    train = trees("train")
    # A leaf is "LEX##lemma::pos". That much boilerplate would make all strings of characters alike.
    return _corpus(train if dev else trees("test"), train, lambda leaf: leaf.split("##")[-1].split("::")[0])


def _craft(dev: bool) -> Corpus:
    return _corpus(craft("dev" if dev else "test"), craft("train"), str)


def _corpus(trees: Sequence[Tree], train: Sequence[Tree], spell: Callable[[str], str]) -> Corpus:
    distinct = list({str(tree): tree for tree in trees if len(tree.leaves()) <= MAX_WORDS}.values())
    sample = [distinct[i] for i in random_order(0, "fidelity", len(distinct))[:SAMPLE_SIZE]]
    texts = [" ".join(map(spell, tree.leaves())) for tree in sample]
    return Corpus(sample, texts, SmoothedTreeEncoder.learn_word_vectors(train))


def _measure(variant: Variant, corpus: Corpus, decay: float) -> dict[str, Score]:
    """Always against the kernel without a cap, and over pairs of two different sentences."""
    settings = {"dim": DIM, "decay": decay, **variant.settings}
    if variant.learns_vectors:
        settings["word_vectors"] = corpus.word_vectors
    items = corpus.texts if settings.get("unit") == "characters" else corpus.trees
    kernel = make_encoder(variant.encoder, **settings | {"max_height": None}).exact(items)
    pairs = np.triu_indices(len(items), 1)
    lengths = np.sqrt(np.where(kernel.diagonal() > 0, kernel.diagonal(), np.inf))
    exact, divisors = kernel[pairs], np.outer(lengths, lengths)[pairs]
    # What an estimate would score if it erred only in breaking the exact kernel's ties.
    tie_limit = _spearman(exact, rankdata(_rounded(exact), "ordinal"))
    scores = {}
    for composition in COMPOSITIONS:
        estimate = _gram(make_encoder(variant.encoder, composition=composition, **settings).transform(items))
        scores[composition] = Score(
            _spearman(exact, estimate[pairs]),
            _spearman(exact / divisors, estimate[pairs] / divisors),
            float(np.mean(exact == 0)),
            tie_limit,
        )
    return scores


def _gram(vectors: NDArray[np.float32]) -> NDArray[np.float64]:
    """In float64, since products overflow float32 at a high decay."""
    blocks = (vectors[:, start : start + DIM].astype(np.float64) for start in range(0, vectors.shape[1], DIM))
    return np.sum([block @ block.T for block in blocks], axis=0)


def _spearman(exact: NDArray[np.float64], estimate: NDArray[Any]) -> float:
    return float(spearmanr(_rounded(exact), _rounded(estimate)).statistic)


def _rounded(values: NDArray[Any]) -> NDArray[np.float64]:
    """Equal values must tie, in whichever order their terms were added."""
    fractions, exponents = np.frexp(values)
    return np.ldexp(fractions.round(10), exponents)


def _print_scores(scores: Scores, corpus: str) -> None:
    rows = []
    for variant, composition in product(VARIANTS, COMPOSITIONS):
        by_decay = (scores[variant, corpus, composition, decay] for decay in DECAYS)
        rows.append([variant, composition, *(f"{s.raw:.3f} / {s.normalized:.3f}" for s in by_decay)])
    print_table(
        f"{corpus}: Spearman with the exact kernel, raw / normalised, {SAMPLE_SIZE} trees, d={DIM}",
        ["Encoder", "Composition", *(f"λ={decay}" for decay in DECAYS)],
        rows,
    )


def _print_ties(scores: Scores) -> None:
    rows = []
    for variant in VARIANTS:
        by_corpus = (scores[variant, corpus, "product", 0.4] for corpus in CORPORA)
        rows.append([variant, *(f"{score.zero_share:.0%}, {score.tie_limit:.3f}" for score in by_corpus)])
    title = "At λ=0.4: pairs whose exact kernel is 0, and the best score of an estimate that breaks every tie"
    print_table(title, ["Encoder", *CORPORA], rows)


def _plot(scores: Scores, path: Path) -> None:
    from matplotlib.figure import Figure

    encoders = list(dict.fromkeys(variant.encoder for variant in VARIANTS))
    panels = list(product(CORPORA, ("raw", "normalized")))
    styles = dict(zip(COMPOSITIONS, ("-", "--"), strict=True))
    figure = Figure(figsize=(16, 11), layout="constrained")
    figure.suptitle(f"Spearman with the exact kernel at d={DIM}. Solid: product. Dashed: convolution.")
    grid = figure.subplots(len(panels), len(encoders), sharex=True, sharey=True)
    for (corpus, measure), row in zip(panels, grid, strict=True):
        row[0].set_ylabel(f"{corpus}, {measure.replace('ized', 'ised')}")
        for encoder, axes in zip(encoders, row, strict=True):
            variants = [variant for variant in VARIANTS if variant.encoder == encoder]
            for (number, variant), composition in product(enumerate(variants), COMPOSITIONS):
                values = [getattr(scores[variant, corpus, composition, decay], measure) for decay in DECAYS]
                label = variant.note if composition == "product" else None
                axes.plot(DECAYS, values, styles[composition], color=f"C{number}", marker=".", label=label)
            axes.set(ylim=(-0.1, 1.03), xticks=DECAYS)
            axes.grid(alpha=0.3)
    for (data, composition), published in PUBLISHED.items():
        label = "published, other data" if composition == "product" else None
        axes = grid[panels.index(("TREC" if data == "Questions" else "CRAFT", "raw")), 0]
        axes.plot(DECAYS, published, styles[composition], color="silver", label=label, zorder=1)
    for encoder, top, bottom in zip(encoders, grid[0], grid[-1], strict=True):
        top.set_title(encoder)
        bottom.set_xlabel("λ")
        bottom.legend(*top.get_legend_handles_labels(), loc="upper center", bbox_to_anchor=(0.5, -0.2))
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=90)


@click.command()
@click.option("--plot", type=click.Path(path_type=Path), default=PLOT, show_default=True)
@click.option("--dev", is_flag=True, help="Use CRAFT dev and TREC train, to explore without seeing the test.")
def main(plot: Path, dev: bool) -> None:
    try:
        run(plot, dev)
    except DtkError as error:
        raise click.ClickException(str(error)) from None


if __name__ == "__main__":
    main()
