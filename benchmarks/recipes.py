"""The recipes beside each other and beside the parsers, on CRAFT test at d=4096 with gold tags."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from benchmarks.common import craft, print_table, rates_in_turn
from benchmarks.jobs import WORK, default_model, fit_on_craft
from dtkspark import DRP
from dtkspark.algebra.run import Scaled
from dtkspark.encoders.base import Kernel
from dtkspark.evaluation.measures import cosines, draw_pairs, pair_similarities, topology
from dtkspark.reports.page import new_figure
from dtkspark.research.baseline.parser import Parser
from dtkspark.syntax.sentence import Sentence
from dtkspark.syntax.tree import Tree

_FEW_TREES = 3000
_PARSED_SHARE = 8  # the parsers get every eighth sentence
_TURNS = 8
_MEASURES = ["Cosine", "Topology of dot products", "Topology of cosines", "Length, of gold's"]


def fitted(name: str, trees: Sequence[Tree] | None = None, dev: bool = True, **settings: object) -> DRP:
    """Fitted once, and kept between runs."""
    if not (WORK / name / "model.json").exists():
        DRP(**settings).fit(trees or craft("train"), dev=craft("dev") if dev else None).save(WORK / name)
    return DRP.load(WORK / name)


def linear(decay: float, lexical: bool = False) -> DRP:
    if (decay, lexical) == (0.4, False):
        return DRP.load(default_model())
    return fitted(f"linear-{decay:g}{'-lexical' * lexical}", decay=decay, lexical=lexical)


def neural(decay: float = 0.4, lexical: bool = False) -> DRP:
    """The network does not depend on the encoder's settings, so one training serves them all."""
    if not (WORK / "neural" / "model.json").exists():
        fit_on_craft("neural", "--recipe", "neural")
    drp = DRP.load(WORK / "neural").set_params(decay=decay, lexical=lexical)
    settings = copy.copy(drp._model.settings)
    settings.decay, settings.lexical = decay, lexical
    drp._model = replace(
        drp._model, settings=settings, predictor=replace(drp._model.predictor, settings=settings)
    )
    return drp


def measures(drp: DRP) -> list[str]:
    trees = craft("test")
    predicted, gold = Scaled.of(drp.transform(trees)), Kernel(drp.tree_encoder_).encode(trees)
    pairs = draw_pairs(len(trees), seed=0)
    topologies = map(topology, pair_similarities(predicted, pairs), pair_similarities(gold, pairs))
    with np.errstate(divide="ignore", invalid="ignore"):
        length = np.nanmedian(gold.directions()[1] / predicted.directions()[1])
    figures = [np.nanmean(cosines(predicted, gold)), *(each.mean for each in topologies)]
    return [*(f"{figure:.4f}" for figure in figures), f"{length:.2f}"]


def run_lexical() -> None:
    sentences, rows = [tree.pos() for tree in craft("test")], []
    for decay in (0.0, 0.2, 0.4):
        drp = linear(decay, lexical=True)
        works = {"ours": drp, "plain": linear(0.4)}
        rates = rates_in_turn({name: (each.transform, [sentences] * _TURNS) for name, each in works.items()})
        ours, plain = rates.values()
        rows.append([decay, f"{drp.score(craft('test')):.4f}", f"{ours:,.0f}", f"{ours / plain:.2f}×"])
    header = ["λ", "Cosine", "Sentences a second", "Of the non-lexical speed"]
    print_table("Lexical `linear`", header, rows)


def run_neural() -> None:
    rows = [
        [f"{'lexical' if lexical else 'non-lexical'}, λ={decay:g}", name, *measures(recipe(decay, lexical))]
        for decay, lexical in [(0.0, False), (0.4, False), (0.0, True), (0.2, True), (0.4, True)]
        for name, recipe in [("`linear`", linear), ("`neural`", neural)]
    ]
    few = craft("train")[:: len(craft("train")) // _FEW_TREES][:_FEW_TREES]
    for recipe in ("linear", "neural"):
        drp = fitted(f"{recipe}-few", few, dev=False, recipe=recipe)
        rows.append([f"{_FEW_TREES:,} trees and no dev, λ=0.4", f"`{recipe}`", *measures(drp)])
    print_table("`neural` beside `linear`", ["Trees", "Recipe", *_MEASURES], rows)
    for name in ("neural", "neural-few"):
        record = DRP.load(WORK / name)._model.training
        print(
            f"{name}: {record['epochs']} epochs, {record['seconds']:.0f} s, stopped by {record['stopped_by']}"
        )


def run() -> None:
    import torch

    torch.set_num_threads(1)  # its own copy of MKL escapes the usual limit
    trees, encoder = craft("test")[::_PARSED_SHARE], linear(0.4).tree_encoder_
    sentences, shares = [tree.pos() for tree in trees], [trees[turn::_TURNS] for turn in range(_TURNS)]
    systems = {"paper": fitted("paper", recipe="paper"), "linear": linear(0.4), "neural": neural()}
    parsed: dict[str, dict[int, np.ndarray]] = {"DSP, tags only": {}, "DSP, with words": {}}

    def parse_and_encode(parser: Parser, vectors: dict[int, np.ndarray], share: Sequence[Tree]) -> None:
        parses = [parser.parse(each) or parser.fallback(each) for each in map(Sentence.of, share)]
        vectors.update(zip(map(id, share), Kernel(encoder).encode(parses).vectors, strict=True))

    works = {name: (drp.transform, [sentences] * _TURNS) for name, drp in systems.items()}
    for (name, vectors), words in zip(parsed.items(), (False, True), strict=True):
        works[name] = partial(parse_and_encode, Parser.train(craft("train"), words=words), vectors), shares
    rates, gold = rates_in_turn(works), Kernel(encoder).encode(trees)
    points = {name: (rates[name], drp.score(trees)) for name, drp in systems.items()}
    for name, vectors in parsed.items():
        predicted = Scaled.of(np.stack([vectors[id(tree)] for tree in trees]))
        points[name] = rates[name], np.nanmean(cosines(predicted, gold))
    fastest_parser = max(speed for name, (speed, _) in points.items() if name not in systems)
    rows = [[name, f"{y:.4f}", f"{x:,.0f}", f"{x / fastest_parser:,.1f}×"] for name, (x, y) in points.items()]
    header = ["System", "Cosine", "Sentences a second", "Against the faster DSP"]
    print_table(f"Default settings, {len(trees):,} sentences, one core", header, rows)
    _plot(points)


def _plot(points: dict[str, tuple[float, float]]) -> None:
    figure = new_figure()
    axes = figure.subplots()
    for name, point in points.items():
        axes.plot(*point, "s" if name.startswith("DSP") else "o", markersize=9)
        axes.annotate(name, point, xytext=(9, 0), textcoords="offset points", va="center")
    axes.set(xscale="log", xlabel="Sentences a second on one core", ylabel="Mean cosine with the gold tree")
    axes.margins(0.15)
    axes.grid(alpha=0.3)
    figure.savefig(WORK / "recipes.png", dpi=110)
    print(f"\nThe plot is in {WORK / 'recipes.png'}")
