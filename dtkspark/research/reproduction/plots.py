"""The plots of the report. No text in them comes from the user."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dtkspark.reports.page import new_figure
from dtkspark.research.reproduction import grid
from dtkspark.research.reproduction.grid import NAMES, PAPER, Results, Target, Trial

_WIDTH = 9.5
# Okabe and Ito's colours, with a marker or dash each, so that no line is told by colour alone.
_STYLES = {
    grid.PAPER: ("#0072B2", "o", "-"),
    grid.LINEAR: ("#009E73", "s", "-"),
    grid.DSP_TAGS: ("#E69F00", "^", "--"),
    grid.DSP_WORDS: ("#D55E00", "v", "-."),
    grid.DSP_OUTSIDE: ("#CC79A7", "D", "--"),
    grid.MEAN: ("#777777", "x", ":"),
}


def cosine_by_ngram(results: Results) -> Figure:
    dim = results.dims[0]
    kinds = [lexical for each, lexical in results.spaces if each == dim]
    figure = new_figure(_WIDTH, 0.8 + 2.6 * len(kinds))
    panels = figure.subplots(len(kinds), len(results.decays), sharex=True, sharey=True, squeeze=False)
    for (row, column), axes in np.ndenumerate(panels):
        target = Target(dim, kinds[row], results.decays[column])
        for system in results.systems:
            if system == PAPER:
                values = [results.get("cosine", Trial(PAPER, target, j)) for j in results.ngrams]
                _line(axes, system, results.ngrams, values)
            else:
                colour, _, dash = _STYLES[system]
                cosine = results.get("cosine", Trial(system, target))
                axes.axhline(cosine, color=colour, linestyle=dash, linewidth=1.3, label=NAMES[system])
        axes.set_title(f"{'Lexical' if target.lexical else 'Non-lexical'}, λ={target.decay:g}", fontsize=10)
        axes.set(xticks=results.ngrams, xlabel="j", ylabel="Mean cosine on test")
        axes.label_outer()
    return _finished(figure, panels[0, 0])


def cosine_by_rank(results: Results) -> Figure:
    figure = new_figure(_WIDTH, 3.4)
    panels = figure.subplots(1, len(results.decays), sharey=True, squeeze=False)[0]
    for axes, decay in zip(panels, results.decays, strict=True):
        for j in results.ngrams:
            row = results.rows[Trial(PAPER, Target(*results.spaces[0], decay), j)]
            (line,) = axes.plot(*zip(*row["dev_scores"], strict=True), linewidth=1.3, label=f"j={j}")
            axes.plot(row["rank"], row["dev_cosine"], "o", color=line.get_color(), markersize=5)
        axes.set_title(f"λ={decay:g}", fontsize=10)
        axes.set(xscale="log", xlabel="k", ylabel="Mean cosine on dev")
        axes.label_outer()
    return _finished(figure, panels[0])


def by_length(metrics: dict[str, Any]) -> Figure:
    figure = new_figure(_WIDTH, 3.9)
    of_time, of_cosine = figure.subplots(1, 2)
    lengths = [each["mean"] for each in metrics["by_length"]["bins"]]
    for system, seconds in metrics["by_length"]["seconds"].items():
        _line(of_time, system, lengths, np.multiply(seconds, 1000))
    for system, cosines in metrics["by_length"]["cosine"].items():
        _line(of_cosine, system, lengths, np.array(cosines, float))
    of_time.set(yscale="log", xlabel="Words", ylabel="CPU milliseconds a sentence")
    of_cosine.set(xlabel="Words", ylabel="Mean cosine on test")
    return _finished(figure, of_cosine)


def _line(axes: Axes, system: str, xs: Any, ys: Any) -> None:
    colour, marker, dash = _STYLES[system]
    axes.plot(
        xs, ys, color=colour, marker=marker, linestyle=dash, markersize=4, linewidth=1.3, label=NAMES[system]
    )


def _finished(figure: Figure, with_all_lines: Axes) -> Figure:
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.25)
    lines, labels = with_all_lines.get_legend_handles_labels()
    figure.legend(lines, labels, loc="outside lower center", ncols=len(labels), frameon=False, fontsize=9)
    return figure
