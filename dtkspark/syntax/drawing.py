"""A tree as inline SVG."""

from __future__ import annotations

from unicodedata import east_asian_width

from markupsafe import Markup

from dtkspark.syntax.tree import WORD, Tree

_CHARACTER = 7.9  # pixels, in a monospace font of 13
_GAP = 12
_LEVEL = 36
_LINE = 18
_MOST_NODES_IN_NOTEBOOK = 2000


def for_notebook(tree: Tree) -> str | None:
    """None for a tree that is empty or too large to look at, which a notebook then prints."""
    if not 0 < len(tree.labels) <= _MOST_NODES_IN_NOTEBOOK:
        return None
    # Without the classes, Jupyter would typeset what stands between two dollar signs.
    wrapper = Markup('<div class="tex2jax_ignore mathjax_ignore" style="overflow-x:auto">{}</div>')
    return str(wrapper.format(draw(tree)))


def draw(tree: Tree) -> Markup:
    """Words are in italics."""
    parents = tree.parents()
    xs, depths, width = _layout(tree, parents)
    ys = [depth * _LEVEL + 13 for depth in depths]
    edges = "".join(
        f"M{xs[parent]:.0f} {ys[parent] + 5}L{xs[node]:.0f} {ys[node] - 13}"
        for node, parent in enumerate(parents[:-1])
    )
    labels = Markup().join(
        Markup('<text x="{}" y="{}" font-style="{}">{}</text>').format(
            round(x), y, "italic" if arity == WORD else "normal", label
        )
        for x, y, label, arity in zip(xs, ys, tree.labels, tree.arities, strict=True)
    )
    return Markup(
        '<svg role="img" aria-label="{}" width="{}" height="{}" font-family="monospace" font-size="13" '
        'text-anchor="middle" fill="currentColor"><path d="{}" stroke="#8892a3" fill="none"/>{}</svg>'
    ).format(str(tree), round(width), max(depths) * _LEVEL + _LINE, edges, labels)


def _layout(tree: Tree, parents: list[int]) -> tuple[list[float], list[int], float]:
    """Each node's centre and depth, and the width of all. A subtree has a column to itself."""
    size = len(parents)
    widths, below, starts = [0.0] * size, [0.0] * size, [0.0] * size
    for node, (label, parent) in enumerate(zip(tree.labels, parents, strict=True)):
        characters = sum(2 if east_asian_width(each) in "WF" else 1 for each in label)
        widths[node] = max(characters * _CHARACTER + _GAP, below[node])
        if parent != node:
            starts[node] = below[parent]
            below[parent] += widths[node]
    xs, depths = [widths[-1] / 2] * size, [0] * size
    for node in reversed(range(size - 1)):
        parent = parents[node]
        xs[node] = xs[parent] - below[parent] / 2 + starts[node] + widths[node] / 2
        depths[node] = depths[parent] + 1
    return xs, depths, widths[-1]
