"""The page of a comparison."""

from __future__ import annotations

import math
import re
from typing import Any

from markupsafe import Markup

from dtkspark.features.comparison.findings import LEVEL, LISTED, Findings
from dtkspark.features.hits import CLOSE, OPEN
from dtkspark.features.patterns import GAP, Pattern
from dtkspark.messages.plurals import counted
from dtkspark.reports.page import Page
from dtkspark.syntax.drawing import draw
from dtkspark.syntax.tree import WORD, Tree

_CARDS = 12
_TINY = 1e-12
_COLOURS = "#2a6fbb", "#c8611a"
_MARKED = re.compile(f"{OPEN}([^{OPEN}{CLOSE}]+){CLOSE}")
_STYLE = Markup("""<style>
.sides { display: grid; grid-template-columns: repeat(auto-fit, minmax(22rem, 1fr)); gap: 0 1.25rem }
.sides > div { min-width: 0 }
.card { border: 1px solid #d8dde6; border-radius: 6px; padding: .6rem .8rem; margin-bottom: .75rem;
  font-size: .88rem }
.card .top { display: flex; flex-wrap: wrap; gap: .3rem 1rem; align-items: center; overflow-x: auto }
.card .rates { flex: 1 1 11rem } .card svg { flex: none }
.card .bar { display: inline-block; height: .7em; margin-right: .4em; border-radius: 2px }
.card p { margin: .35rem 0 0 } .card .small { color: #505a6b; font-size: .8rem }
.card mark { background: #fff0b3; border-radius: 2px }
</style>""")


def comparison_page(findings: Findings) -> Page:
    names, found = findings.names, [row for row in findings.table.to_pylist() if row["q"] < LEVEL]
    # By evidence alone, slight changes in very common fragments would come first.
    found.sort(key=lambda row: abs(row["log_ratio"]) * math.log(max(row["q"], _TINY)))
    page = Page(f"The syntax of {names[0]} and {names[1]}")
    page.add(_STYLE)
    if findings.caution:
        page.caution(f"Take care: {findings.caution}.")
    page.tiles(
        [
            (f"constructions differ, at a false discovery rate of {LEVEL:.0%}", f"{len(found):,}"),
            *(
                (f"documents in {name}, with {each.words:,} words", f"{each.documents:,}")
                for name, each in zip(names, findings.moments, strict=True)
            ),
        ]
    )
    if found:
        sides = (
            _side(side, [row for row in found if (row["log_ratio"] < 0) == side], findings) for side in (0, 1)
        )
        page.add(Markup('<div class="sides">{}</div>').format(Markup().join(sides)))
    else:
        page.text("No construction differs by more than chance would explain.")
    _add_diversity(page, findings)
    page.heading("How to read this")
    page.text(
        "The differences that are both large and certain come first. "
        f"{findings.n_tested:,} fragments were tested, with each document as one observation, and at most "
        f"{LISTED:,} are listed. Rates are per 1,000 words, and punctuation marks count as words. "
        "In a fragment, "
        f"{GAP} stands for any number of other children. Fragments that occur in much the same sentences are "
        "folded into the one with the strongest evidence. Where the trees come from a model, its errors are "
        "in the counts too, so read the examples."
    )
    return page


def _side(side: int, rows: list[dict[str, Any]], findings: Findings) -> Markup:
    heading = Markup('<h2 style="color:{};margin-top:.5rem">Commoner in {}</h2>')
    rest = f"The table has {len(rows) - _CARDS:,} more." if len(rows) > _CARDS else "" if rows else "None."
    cards = Markup().join(_card(row, findings) for row in rows[:_CARDS])
    return Markup("<div>{}{}<p>{}</p></div>").format(
        heading.format(_COLOURS[side], findings.names[side]), cards, rest
    )


def _card(row: dict[str, Any], findings: Findings) -> Markup:
    rates = row["rate_a"], row["rate_b"]
    bar = Markup('<div><span class="bar" style="width:{:.0f}%;background:{}"></span>{} in {}</div>')
    bars = Markup().join(
        bar.format(40 * rate / max(rates), colour, f"{rate:.3g}", name)
        for rate, colour, name in zip(rates, _COLOURS, findings.names, strict=True)
    )
    size = f"{max(rates) / min(rates):.1f} times as common" if min(rates) else "Found only here"
    notes = f"q = {row['q']:.2g}" + f", with {counted(len(row['similar']), 'similar fragment')}" * bool(
        row["similar"]
    )
    examples = Markup().join(Markup("<p>{}</p>").format(_highlighted(each)) for each in row["examples"][:2])
    return Markup(
        '<div class="card"><div class="top">{}<div class="rates"><strong>{}</strong>{}'
        '<div class="small"><code>{}</code><br>{}</div></div></div>{}</div>'
    ).format(draw(_as_drawn(row["fragment"])), size, bars, row["fragment"], notes, examples)


def _as_drawn(fragment: str) -> Tree:
    """Words, which are in lower case, are drawn in italics."""
    (tree,) = Pattern.read(fragment).parts
    above = [tree.arities[parent] for parent in tree.parents()]
    arities = [
        WORD if arity == 0 and siblings == 1 and label.islower() else arity
        for label, arity, siblings in zip(tree.labels, tree.arities, above, strict=True)
    ]
    return Tree(tree.labels, arities)


def _highlighted(example: str) -> Markup:
    pieces = enumerate(_MARKED.split(example))
    return Markup().join(
        Markup("<mark>{}</mark>").format(text) if place % 2 else text for place, text in pieces
    )


def _add_diversity(page: Page, findings: Findings) -> None:
    page.heading("Syntactic diversity")
    if not findings.diversity:
        page.text("The corpora have too few sentences of equal length to compare their diversity.")
        return
    page.table(
        ["Corpus", "Diversity", "95% interval"],
        [
            (name, f"{each.value:.3f}", f"{each.low:.3f} to {each.high:.3f}")
            for name, each in zip(findings.names, findings.diversity, strict=True)
        ],
    )
    page.text(
        "Diversity is 0 if all sentences are built alike, and 1 if no two share a production. "
        "Only sentences of about the same length and from different documents are paired, "
        "and each length has the same weight in both corpora."
    )
