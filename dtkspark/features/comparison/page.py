"""The page of a comparison."""

from __future__ import annotations

import math
from collections.abc import Sequence

from markupsafe import Markup

from dtkspark.features.comparison.findings import TESTED, Findings
from dtkspark.features.comparison.groups import shown
from dtkspark.features.comparison.listing import LEVEL, Listing, Row, by_sure_size
from dtkspark.features.comparison.plot import NARROW, WIDE, panels, plot
from dtkspark.features.patterns import GAP, Pattern
from dtkspark.messages.plurals import counted
from dtkspark.reports.page import Page, table, with_notes
from dtkspark.syntax.drawing import draw
from dtkspark.syntax.tree import WORD, Tree

_CARDS = 12
_FEWEST_CARDS = 2
_STRONGEST = 10
_ROWS_IN_ALL = 3000
_SIMILAR_NAMED = 8
_NAMED_IN_TITLE = 3
_SHORT_NAME = 12
_STYLE = Markup("""<style>
.sides { display: grid; gap: 0 1.25rem;
  grid-template-columns: repeat(auto-fit, minmax(min(22rem, 100%), 1fr)) }
.sides > div { min-width: 0 }
.card { border: 1px solid #d8dde6; border-radius: 6px; padding: .6rem .8rem; margin-bottom: .75rem;
  font-size: .88rem }
.card .top { display: flex; flex-wrap: wrap; gap: .3rem 1rem; align-items: center; overflow-x: auto }
.card .rates { flex: 1 1 11rem } .card svg { flex: none } .card p { margin: .35rem 0 0 }
.both { text-align: right; white-space: nowrap; font-variant-numeric: tabular-nums }
.plot svg { max-width: 100%; height: auto } .narrow { display: none }
@media (max-width: 44rem) {
  .wide { display: none } .narrow { display: block }
  .both { text-align: left } [data-title$="interval"] { grid-column: span 2 }
}
</style>""")


def comparison_page(findings: Findings) -> Page:
    others, reference = [shown(each.name) for each in findings.listings], _reference(findings)
    subject = " and ".join(others) if len(others) <= _NAMED_IN_TITLE else f"{len(others):,} groups"
    page = Page(f"The syntax of {subject} against {reference}")
    page.add(_STYLE)
    page.cautions(findings.cautions)
    _add_overview(page, findings)
    if some := list(panels(findings)):
        are_tested = any(each.contrast.is_tested for each in findings.listings)
        page.heading("The clearest large differences" if are_tested else "The largest differences, untested")
        plots = Markup('<div class="plot wide">{}</div><div class="plot narrow">{}</div>')
        page.add(plots.format(plot(some, WIDE), plot(some, NARROW)))
    for listing in findings.listings:
        _add_group(page, listing, findings)
    _add_diversity(page, findings)
    _add_method(page, findings)
    return page


def _reference(findings: Findings) -> str:
    return shown(findings.groups.names[findings.groups.reference])


def _add_overview(page: Page, findings: Findings) -> None:
    tested = {each.contrast.group: each for each in findings.listings if each.contrast.is_tested}
    outcomes = {group: _outcome(listing, findings) for group, listing in tested.items()}
    titles = list(next(iter(outcomes.values()), ()))
    rows = []
    for group, (name, size) in enumerate(zip(findings.groups.names, findings.sizes, strict=True)):
        title = f"{shown(name)} (reference)" if group == findings.groups.reference else shown(name)
        cells = outcomes[group].values() if group in outcomes else ["–"] * len(titles)
        rows.append([title, f"{size.documents:,}", f"{size.words:,}", *cells])
    caption = f"A difference is a row with q < {LEVEL}." if tested else ""
    page.table(["Group", "Documents", "Words", *titles], rows, caption, stacks=True)


def _outcome(listing: Listing, findings: Findings) -> dict[str, str]:
    """The overview's cells for a group that was tested, by their titles."""
    features, cells = findings.features, {}
    if findings.groups.are_paired:
        cells["Pairs"] = f"{listing.contrast.n_observations[0]:,}"
    if features.n_asked:
        n_found = sum(row.is_found for row in listing.asked)
        cells[f"{features.title} that differ"] = f"{n_found:,} of {features.n_asked:,}"
    if len(features.fragments):
        cells["Fragments that differ"] = f"{listing.n_fragments_found:,} of {listing.n_tested:,}"
        cells["Rows after folding"] = f"{len(listing.leading):,}"
    return cells


def _add_group(page: Page, listing: Listing, findings: Findings) -> None:
    names, n_groups = (shown(listing.name), _reference(findings)), len(findings.listings)
    page.heading(f"{names[0]} against {names[1]}")
    if listing.asked:
        _add_rows(page, findings.features.title, listing.asked, len(listing.asked), names)
    if not listing.n_tested:
        return
    if not listing.leading:
        page.text("No fragment differs by more than chance would explain.")
    else:
        most, ordered = max(_CARDS // n_groups, _FEWEST_CARDS), by_sure_size(listing.leading)
        sides = ([row for row in ordered if row.side == side][:most] for side in (0, 1))
        columns = Markup().join(_cards(rows, name, names) for rows, name in zip(sides, names, strict=True))
        page.add(Markup('<div class="sides">{}</div>').format(columns))
        _add_rows(page, "Fragments", listing.leading, max(_ROWS_IN_ALL // n_groups, _STRONGEST), names)
    page.details("Every tag and phrase, folded or not", _table(listing.labels, names))


def _add_rows(page: Page, title: str, rows: Sequence[Row], most: int, names: Sequence[str]) -> None:
    page.heading(f"{title}, the strongest first", 3)
    page.add(_table(rows[:_STRONGEST], names))
    if rest := rows[_STRONGEST:most]:
        page.details(f"The next {len(rest):,} of the {len(rows):,} rows", _table(rest, names))


def _table(rows: Sequence[Row], names: Sequence[str]) -> Markup:
    """Each row has two lines, the group's above the reference's."""
    both = Markup('<div class="both">{}<br>{}</div>').format
    # Long names are not cut, since they may differ only in their ends.
    short = names if max(map(len, names)) <= _SHORT_NAME else ("group", "reference")
    cells = (
        [
            _named(row),
            _ratio(row),
            _interval(row),
            "–" if row.q is None else f"{row.q:.2g}",
            both(*short),
            both(_rate(row.rate_a), _rate(row.rate_b)),
            both(_count(row.count_a), _count(row.count_b)),
            both(_count(row.documents_a), _count(row.documents_b)),
        ]
        for row in rows
    )
    return table(["", "Ratio", "95% interval", "q", "", "Rate", "Count", "Documents"], cells, stacks=True)


def _named(row: Row) -> Markup:
    notes: list[object] = [row.description] if row.description else [*row.examples[:1]]
    if row.similar:
        more = len(row.similar) - _SIMILAR_NAMED
        others = f" and {more:,} more" if more > 0 else ""
        notes.append(f"With {'; '.join(row.similar[:_SIMILAR_NAMED])}{others}")
    return with_notes(row.fragment, notes)


def _cards(rows: Sequence[Row], name: str, names: Sequence[str]) -> Markup:
    cards = Markup().join(_card(row, names) for row in rows) or Markup("<p>None.</p>")
    return Markup("<div><h3>Commoner in {}</h3>{}</div>").format(name, cards)


def _card(row: Row, names: Sequence[str]) -> Markup:
    in_group = _occurrences(row.rate_a, row.count_a, row.documents_a)
    in_reference = _occurrences(row.rate_b, row.count_b, row.documents_b)
    rates = Markup("<div>{}: {}</div><div>{}: {}</div>").format(names[0], in_group, names[1], in_reference)
    size = f"At least {_number(2**row.sure_size)} times as common" if row.sure_size else ""
    notes = [] if row.q is None else [f"ratio {_ratio(row)} ({_interval(row)})", f"q = {row.q:.2g}"]
    notes += [counted(len(row.similar), "similar fragment")] if row.similar else []
    examples = Markup().join(Markup("<p>{}</p>").format(each) for each in row.examples[:2])
    return Markup(
        '<div class="card"><div class="top">{}<div class="rates"><strong>{}</strong><div>{}</div>'
        '</div></div><div class="small">{}<code>{}</code><br>{}</div>{}</div>'
    ).format(
        draw(_as_drawn(row.fragment)), size, row.description, rates, row.fragment, ", ".join(notes), examples
    )


def _occurrences(rate: float | None, count: int | None, documents: int) -> str:
    if not count:
        return "none"
    return f"{_rate(rate)} per 1,000 words, {count:,} in {counted(documents, 'document')}"


def _as_drawn(fragment: str) -> Tree:
    """Words, which are in lower case, are drawn in italics."""
    (tree,) = Pattern.read(fragment).parts
    above = [tree.arities[parent] for parent in tree.parents()]
    arities = [
        WORD if arity == 0 and siblings == 1 and label.islower() else arity
        for label, arity, siblings in zip(tree.labels, tree.arities, above, strict=True)
    ]
    return Tree(tree.labels, arities)


def _number(value: float) -> str:
    if math.isinf(value):
        return "∞"
    if value >= 99.95 or not value:
        return f"{value:,.0f}"
    return f"{value:#.3g}" if value >= 0.1 else f"{value:.2g}"


def _rate(rate: float | None) -> str:
    return "–" if rate is None else _number(rate)


def _count(count: int | None) -> str:
    return "–" if count is None else f"{count:,}"


def _ratio(row: Row) -> str:
    if row.log_ratio is None or not (row.rate_a or row.rate_b):
        return "–"
    return _number(row.rate_a / row.rate_b if row.rate_b else math.inf)


def _interval(row: Row) -> str:
    if row.low is None:
        return "–"
    return " to ".join(_number(2.0**end if end < 60 else math.inf) for end in (row.low, row.high))


def _add_diversity(page: Page, findings: Findings) -> None:
    page.heading("Syntactic diversity")
    if not findings.diversity:
        page.text("The groups have too few sentences of equal length to compare their diversity.")
        return
    rows = [
        (
            shown(name),
            f"{own.value:.3f}",
            "–" if group in findings.groups.doubts else f"{own.low:.3f} to {own.high:.3f}",
        )
        for group, (name, own) in enumerate(zip(findings.groups.names, findings.diversity, strict=True))
    ]
    page.table(["Group", "Diversity", "95% interval"], rows, stacks=True)
    page.text(
        "Diversity is 0 if all sentences are built alike, and 1 if no two share a production. "
        "Only sentences of about the same length and from different documents are paired, "
        "and each length has the same weight in all groups."
    )


def _add_method(page: Page, findings: Findings) -> None:
    unit = "pair of documents" if findings.groups.are_paired else "document"
    page.heading("How to read this")
    page.text(
        f"A ratio is the group's rate over the reference's. Each {unit} is one observation. q is Benjamini "
        "and Hochberg's false discovery rate, among the measures, patterns and fragments that were named, or "
        "among the other fragments before they are folded. Plots and cards lead with the rows whose interval "
        "keeps furthest from 1. An interval is for one row alone, and does not allow for that choice."
    )
    page.text(
        "Rates of fragments and patterns are per 1,000 words, and punctuation marks count as words. A "
        "measure keeps its own unit, and is taken over all of a group's text. Count is the number of "
        "occurrences, and Documents the number that have any. Where the trees come from a model, its errors "
        "are in the counts too, so read the examples."
    )
    if len(findings.features.fragments):
        sampled = sum(len(each.trees) for each in findings.samples)
        page.text(
            f"In a fragment, {GAP} stands for any number of other children. A fragment is tested if it is in "
            f"{TESTED.min_df} documents of the two groups. Those that occur in much the same sentences are "
            "folded into the one with the strongest evidence. Counts and tests use all the text, but "
            f"folding, examples and diversity use a sample of {sampled:,} sentences."
        )
