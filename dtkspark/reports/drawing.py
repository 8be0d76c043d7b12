"""Trees as inline SVG, for reports and notebooks."""

from __future__ import annotations

from collections.abc import Iterable
from unicodedata import east_asian_width

from markupsafe import Markup

from dtkspark.syntax.tree import WORD, Tree

_CHARACTER = 7.9  # pixels, in a monospace font of 13
_GAP = 12
_LEVEL = 36
_LINE = 18
_NOTEBOOK_STYLE = (
    "div.dtkspark :is(td, th):not(.number) { text-align: left } div.dtkspark table { margin-left: 0 } "
    "div.dtkspark img { max-width: 100% } div.dtkspark { overflow-wrap: anywhere }"
)


def gallery(trees: Iterable[tuple[Tree, str]]) -> Markup:
    """Trees side by side, each with its caption. It needs no style sheet."""
    card = Markup(
        '<div style="border:1px solid #8884;border-radius:6px;padding:6px 8px;max-width:100%;overflow-x:auto;'
        'box-sizing:border-box;text-align:center"><div style="font-size:12px;opacity:.75">{}</div>{}</div>'
    )
    cards = Markup().join(card.format(caption, draw(tree)) for tree, caption in trees)
    return Markup('<div style="display:flex;flex-wrap:wrap;gap:8px;margin:8px 0">{}</div>').format(cards)


def in_notebook(markup: Markup) -> str:
    """Jupyter would otherwise typeset what stands between two dollar signs."""
    wrapper = Markup('<style>{}</style><div class="dtkspark tex2jax_ignore mathjax_ignore">{}</div>')
    return str(wrapper.format(_NOTEBOOK_STYLE, markup))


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
