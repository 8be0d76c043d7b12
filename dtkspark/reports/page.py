"""One HTML file with no scripts and nothing to fetch. Every ``str`` is escaped. Only ``Markup`` is not."""

from __future__ import annotations

import base64
import io
import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from markupsafe import Markup

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_FIGURE = r"(∞|[\d.,]+(e[-+]?\d+)?)"
_NUMBER = re.compile(rf"[-+−<≥≤ ]*{_FIGURE}\s*(%|×|s|ms|± [\d.]+|(to|of) {_FIGURE})?|–|")
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_STYLE = Markup("""
body { font: 16px/1.5 system-ui, sans-serif; color: #1c2330; background: #fff; margin: 0 }
main { max-width: 62rem; margin: 0 auto; padding: 1rem 1.5rem 4rem; overflow-wrap: anywhere }
h2 { margin-top: 2.5rem; border-bottom: 1px solid #d8dde6 }
.scroll { overflow-x: auto; margin: 1rem 0 }
table { border-collapse: collapse; font-size: .92rem }
caption, figcaption { text-align: left; color: #505a6b; font-size: .92rem; padding: .3rem 0 }
th, td { text-align: left; vertical-align: top; padding: .3rem .7rem; border-bottom: 1px solid #e6e9ef }
th { border-bottom-color: #8892a3; overflow-wrap: normal }
td { overflow-wrap: break-word; max-width: 44rem }
.number { text-align: right; font-variant-numeric: tabular-nums }
td.number { white-space: nowrap }
figure { margin: 1rem 0 }
img { max-width: 100% }
.tiles { display: flex; flex-wrap: wrap; gap: .75rem; margin: 1rem 0 }
.tiles div { flex: 1 1 9rem; padding: .6rem .9rem; border-radius: 6px; background: #f1f4f9 }
.tiles strong { display: block; font-size: 1.9rem; line-height: 1.2 }
.small { color: #505a6b; font-size: .8rem }
.subject { min-width: 14rem; overflow-wrap: anywhere }
mark { background: #fff0b3; border-radius: 2px }
summary { cursor: pointer; margin: .6rem 0; font-weight: 600 }
@media (max-width: 44rem) { main { padding: .5rem .8rem 3rem } h1 { font-size: 1.5rem } }
.caution { padding: .5rem .9rem; border-left: 4px solid #c98a00; background: #fff7e3 }
""")


class Page:
    def __init__(self, title: str) -> None:
        self._title = title
        self._parts = [Markup("<h1>{}</h1>").format(title)]

    def heading(self, text: str, level: int = 2) -> None:
        self._parts.append(Markup("<h{0}>{1}</h{0}>").format(level, text))

    def text(self, text: str) -> None:
        self._parts.append(Markup("<p>{}</p>").format(text))

    def caution(self, text: str) -> None:
        self._parts.append(Markup('<p class="caution">{}</p>').format(text))

    def tiles(self, figures: Iterable[tuple[str, str]]) -> None:
        """Headline figures, each as its label and its value."""
        tiles = Markup().join(Markup("<div><strong>{1}</strong>{0}</div>").format(*each) for each in figures)
        self._parts.append(Markup('<div class="tiles">{}</div>').format(tiles))

    def table(self, header: Sequence[str], rows: Iterable[Sequence[object]], caption: str = "") -> None:
        self._parts.append(table(header, rows, caption))

    def long_table(self, header: Sequence[str], rows: Sequence[Sequence[object]], shown: int) -> None:
        """The rows after the first few open on a click."""
        self.add(table(header, rows[:shown]) if rows else Markup("<p>None.</p>"))
        if rows[shown:]:
            self.details(f"The next {len(rows) - shown:,}", table(header, rows[shown:]))

    def details(self, title: str, content: Markup) -> None:
        """A part that a click opens or shuts."""
        self._parts.append(Markup("<details><summary>{}</summary>{}</details>").format(title, content))

    def figure(self, figure: Figure, caption: str, *, raster: bool = False) -> None:
        """``raster`` keeps a plot of many points small."""
        self._parts.append(
            Markup('<figure><img alt="{0}" src="{1}"><figcaption>{0}</figcaption></figure>').format(
                caption, _data_uri(figure, raster)
            )
        )

    def add(self, markup: Markup) -> None:
        self._parts.append(markup)

    def body(self) -> Markup:
        """The page without its head and style sheet, for a notebook."""
        return Markup("\n").join(self._parts)

    def to_bytes(self) -> bytes:
        page = Markup(
            '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">\n'
            '<meta http-equiv="Content-Security-Policy" content="{}">\n'
            '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
            "<title>{}</title><style>{}</style></head>\n<body><main>\n{}\n</main></body></html>\n"
        ).format(_POLICY, self._title, _STYLE, self.body())
        return page.encode("utf-8", "replace")


def table(header: Sequence[str], rows: Iterable[Sequence[object]], caption: str = "") -> Markup:
    """A column that holds only numbers is aligned to the right."""
    rows = list(rows)
    kinds = [
        "number" if all(_NUMBER.fullmatch(str(row[i])) for row in rows) else "" for i in range(len(header))
    ]

    def line(tag: str, cells: Sequence[object]) -> Markup:
        cell = Markup('<{0} class="{1}">{2}</{0}>')
        return Markup("<tr>{}</tr>\n").format(
            Markup().join(cell.format(tag, *each) for each in zip(kinds, cells, strict=True))
        )

    return Markup('<div class="scroll"><table>{}<thead>{}</thead><tbody>{}</tbody></table></div>').format(
        caption and Markup("<caption>{}</caption>").format(caption),
        line("th", header),
        Markup().join(line("td", row) for row in rows),
    )


def new_figure(width: float = 7.0, height: float = 3.6) -> Figure:
    """It bypasses pyplot, so it needs no screen and leaves a notebook's state alone."""
    from matplotlib.figure import Figure

    return Figure((width, height), layout="constrained")


def _data_uri(figure: Figure, raster: bool) -> str:
    from matplotlib import rc_context

    buffer = io.BytesIO()
    # A fixed salt and no date give the same page for the same figures.
    with rc_context({"svg.hashsalt": "dtkspark"}):
        if raster:
            figure.savefig(buffer, format="png", dpi=130)
        else:
            figure.savefig(buffer, format="svg", metadata={"Date": None})
    return (
        f"data:image/{'png' if raster else 'svg+xml'};base64,{base64.b64encode(buffer.getvalue()).decode()}"
    )
