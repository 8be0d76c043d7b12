"""``evaluate``'s figures as a page. It shows nothing that ``metrics.json`` lacks."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from dtkspark.evaluation.breakdown import MIN_BEST_TOKENS
from dtkspark.evaluation.measures import DRAWS, PAIRS_A_DRAW
from dtkspark.evaluation.verdict import cautions, parser_verdict, verdict
from dtkspark.reports.page import Page, new_figure

Metrics = dict[str, Any]
_MODEL, _PARSER, _MEAN = "#1f5fbf", "#c2571a", "#6b7485"
_PLOT_SIZE = 8.5, 3.3


def report(metrics: Metrics) -> bytes:
    page = Page("Evaluation of a dtkspark model")
    _summary(page, metrics)
    _lengths(page, metrics)
    _spread(page, metrics)
    _topology(page, metrics)
    if metrics["parser"]:
        _parser(page, metrics)
    _sentences(page, metrics)
    _scope(page, metrics)
    return page.to_bytes()


def _summary(page: Page, metrics: Metrics) -> None:
    parser = metrics["parser"]
    tiles = [
        ("Cosine with the gold vectors", metrics["cosine"]),
        ("Cosine of the outside parser", parser and parser["cosine"]),
        ("Cosine of one constant vector", metrics["mean_vector_cosine"]),
        ("Bracket F1, from the true words", metrics["brackets"] and metrics["brackets"]["f1"]),
        ("Topology of cosines", metrics["spearman_of_cosines"]),
    ]
    page.tiles((label, _decimal(value)) for label, value in tiles if value is not None)
    page.text(verdict(metrics))
    if parser:
        page.text(parser_verdict(parser["t_test"]))
    for caution in cautions(metrics):
        page.caution(caution)


def _lengths(page: Page, metrics: Metrics) -> None:
    rows, parser = metrics["by_length"], metrics["parser"]
    columns = [("Model", _MODEL, "o-", [row["cosine"] for row in rows])]
    if parser:
        columns.append(("Outside parser", _PARSER, "s--", [row["cosine"] for row in parser["by_length"]]))
    columns.append(("Constant vector", _MEAN, "^:", [row["mean_vector_cosine"] for row in rows]))
    names = [f"{row['shortest']}" + (f"–{row['longest']}" if row["longest"] else "+") for row in rows]

    figure = new_figure(*_PLOT_SIZE)
    axes = figure.subplots()
    means, spreads = np.array([(row["cosine"], row["cosine_std"]) for row in rows]).T
    axes.fill_between(names, means - spreads, np.minimum(means + spreads, 1), color=_MODEL, alpha=0.12, lw=0)
    for label, color, style, values in columns:
        axes.plot(names, np.array(values, float), style, color=color, label=label)
    axes.set(xlabel="Tokens in the sentence", ylabel="Mean cosine", ylim=(min(0, axes.get_ylim()[0]), 1.03))
    page.heading("Cosine by sentence length")
    page.figure(_finished(figure), "Mean cosine by length. The band is the model's standard deviation.")
    page.table(
        ["Tokens", "Trees", *(label for label, *_ in columns)],
        [
            [names[i], f"{row['rows']:,}", *(_decimal(values[i]) for *_, values in columns)]
            for i, row in enumerate(rows)
        ],
    )


def _spread(page: Page, metrics: Metrics) -> None:
    figure, histogram = new_figure(*_PLOT_SIZE), metrics["cosine_histogram"]
    axes = figure.subplots()
    axes.stairs(histogram["rows"], histogram["edges"], fill=True, color=_MODEL, label="Model")
    if metrics["mean_vector_cosine"] is not None:
        axes.axvline(metrics["mean_vector_cosine"], color=_MEAN, ls=":", label="Mean of the constant vector")
    axes.set(xlabel="Cosine", ylabel="Trees")
    axes.locator_params("y", integer=True)
    page.heading("Spread over sentences")
    page.figure(_finished(figure), "How many trees reach each cosine.")
    percentiles = metrics["cosine_percentiles"]
    page.table(
        ["Percentile", *(f"{percent}th" for percent in percentiles)],
        [["Cosine", *map(_decimal, percentiles.values())]],
    )


def _topology(page: Page, metrics: Metrics) -> None:
    page.heading("Topology")
    page.text(
        "Do pairs of sentences rank the same by predicted and by gold vectors? Dot products largely follow "
        "sentence length, so cosines are the harder test, and the one that matters for search and clustering."
    )
    page.table(
        ["Similarity", "Spearman's ρ", "Standard deviation"],
        [
            [label, _decimal(metrics[key]), _decimal(metrics[f"{key}_std"])]
            for label, key in (("Cosine", "spearman_of_cosines"), ("Dot product", "spearman"))
        ],
        f"{DRAWS} draws of {PAIRS_A_DRAW:,} pairs from {metrics['topology_rows']:,} trees",
    )


def _parser(page: Page, metrics: Metrics) -> None:
    parser = metrics["parser"]
    brackets = parser["brackets"]
    page.heading("The outside parser")
    page.text(
        "Its trees are encoded as the gold trees are. A failed parse has no brackets, and its cosine is that "
        "of a flat tree. The model reads the gold tags, while the parser's trees keep their own."
    )
    shares = [brackets[key] for key in ("f1", "precision", "recall", "exact")] + [parser["tag_accuracy"]]
    page.table(
        ["Bracket F1", "Precision", "Recall", "Exact trees", "Right tags", "Failed parses"],
        [[*("–" if share is None else f"{share:.1%}" for share in shares), f"{brackets['failed']:,}"]],
    )


def _sentences(page: Page, metrics: Metrics) -> None:
    for key, title, caption in (
        ("worst", "Worst sentences", ""),
        ("best", "Best sentences", f"Among those of {MIN_BEST_TOKENS} tokens or more"),
    ):
        if metrics[key]:
            page.heading(title)
            rows = [[_decimal(case["cosine"]), f"{case['tokens']:,}", case["text"]] for case in metrics[key]]
            page.table(["Cosine", "Tokens", "Sentence"], rows, caption)


def _scope(page: Page, metrics: Metrics) -> None:
    more = metrics["treebank_files"] - len(metrics["treebank"])
    settings = ", ".join(
        f"{name}={value}" for name, value in metrics["settings"].items() if value is not None
    )
    rows = [
        ("Treebank", ", ".join(metrics["treebank"]) + f" and {more:,} more" * (more > 0)),
        ("Trees", f"{metrics['rows']:,}"),
        ("Trees without fragments, which have no cosine", f"{metrics['rows_without_fragments']:,}"),
        ("Records set aside", f"{metrics['rejects']:,}"),
        ("Tokens with unknown tags", f"{metrics['unknown_tag_share']:.2%}"),
        *([("Parses", metrics["parser"]["path"])] if metrics["parser"] else []),
        ("Model", metrics["model"]),
        ("Settings", settings),
    ]
    page.heading("What was scored")
    page.table(["Item", "Value"], rows)


def _finished(figure: Figure) -> Figure:
    axes = figure.axes[0]
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", color="#e6e9ef")
    axes.set_axisbelow(True)
    figure.legend(loc="outside upper center", ncols=3, frameon=False)
    return figure


def _decimal(value: float | None) -> str:
    return "–" if value is None else f"{value:.3f}"
