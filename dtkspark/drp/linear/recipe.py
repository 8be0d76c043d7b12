"""The entries of ``linear`` and ``paper`` in the table of recipes."""

from __future__ import annotations

from functools import partial
from typing import Any

from dtkspark.drp.contract import Recipe
from dtkspark.drp.examples import Treebank
from dtkspark.drp.linear.linear_map import TablePredictor
from dtkspark.drp.linear.regression import CountRegression, PaperRegression, Regression
from dtkspark.drp.linear.solver import Decomposition
from dtkspark.drp.sampling import Sample, Survey
from dtkspark.drp.settings import Settings
from dtkspark.errors import DtkError
from dtkspark.messages.progress import step


def fit_predictor(
    kind: type[Regression], settings: Settings, treebank: Treebank, dev: Treebank | None, _: object = None
) -> tuple[TablePredictor, dict[str, Any], Sample]:
    survey = Survey.of(treebank, dev, settings.seed, kind.needs_dev(settings))
    regression = kind.plan(settings, survey.sample, survey.census.tags)
    work = partial(regression.products, held_out=survey.held_out)
    products = treebank.sum(work, regression.shape, survey.census.rows)
    if not products.gram.any() or not (products.cross.any() or regression.adds_words):
        raise DtkError("the trees have no fragments to learn; give trees with phrases, or set lexical")
    with step("Decomposing"):
        decomposition = Decomposition.of(products)
    del products
    with step("Solving"):
        predictor, record = regression.solve(decomposition, survey.dev)
    return predictor, survey.counts | record, survey.sample


def _describe(record: dict[str, Any]) -> str:
    return f"Rank {record['rank']:,}, ridge {record['ridge']:g}"


LINEAR = Recipe(
    partial(fit_predictor, CountRegression),
    TablePredictor.from_parts,
    ("max_ngram", "rank", "ridge"),
    describe=_describe,
    from_vectors=lambda _: {},  # it counts n-grams in the tokens that are stored beside the vectors
)
PAPER = Recipe(
    partial(fit_predictor, PaperRegression),
    partial(TablePredictor.from_parts, is_projected=True),
    ("max_ngram", "rank", "ridge", "input_dim"),
    describe=_describe,
    from_vectors=lambda stored: {"input_dim": stored["dim"], "max_ngram": stored["max_ngram"]},
)
