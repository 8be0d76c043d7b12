"""The charts of a cluster report. They hold numbers only, so no user's text reaches matplotlib."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from dtkspark.analysis.clusters.kmeans import Floats, Labels, Trial
from dtkspark.reports.page import new_figure

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_NUMBERED = 40


def colour(cluster: int) -> str:
    """Ten strong colours, then their ten pale ones, and round again."""
    from matplotlib import colormaps, colors

    return colors.to_hex(colormaps["tab20"](2 * (cluster % 10) + cluster // 10 % 2))


def draw_map(points: Floats, labels: Labels) -> Figure:
    figure = new_figure(7.0, 4.0)
    axes = figure.add_axes((0, 0, 1, 1))
    figure.set_layout_engine("none")
    present, places = np.unique(labels, return_inverse=True)
    colours = np.array(list(map(colour, present.tolist())))
    size = float(np.clip(12_000 / len(places), 5, 24))
    axes.scatter(points[:, 0], points[:, 1], s=size, c=colours[places], alpha=0.7, linewidths=0)
    for cluster, edge in zip(present[:_MOST_NUMBERED].tolist(), colours, strict=False):
        x, y = np.median(points[labels == cluster], axis=0)
        ring = {"boxstyle": "circle,pad=0.25", "facecolor": "white", "edgecolor": edge, "alpha": 0.9}
        axes.text(x, y, str(cluster), ha="center", va="center", fontsize=9, bbox=ring)
    axes.set_axis_off()
    return figure


def draw_trials(trials: Sequence[Trial], chosen: int) -> Figure:
    figure = new_figure(7.0, 2.4)
    curves = {
        "Mean cosine": {trial.k: trial.mean_cosine for trial in trials},
        "Silhouette": {trial.k: trial.silhouette for trial in trials if trial.k > 1},
    }
    for axes, (name, values) in zip(figure.subplots(1, 2), curves.items(), strict=True):
        axes.plot(list(values), list(values.values()), marker="o", markersize=4)
        axes.axvline(chosen, color="grey", linestyle=":")
        axes.set(xlabel="k", ylabel=name)
        axes.locator_params(axis="x", integer=True)
        axes.spines[["top", "right"]].set_visible(False)
    return figure
