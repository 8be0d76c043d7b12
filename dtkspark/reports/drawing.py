"""Drawings of trees, laid out for reports and notebooks."""

from __future__ import annotations

from collections.abc import Iterable

from markupsafe import Markup

from dtkspark.syntax.drawing import draw
from dtkspark.syntax.tree import Tree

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
