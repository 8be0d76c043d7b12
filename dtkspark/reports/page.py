"""One HTML file with no scripts and nothing to fetch. Every ``str`` is escaped. Only ``Markup`` is not."""

from __future__ import annotations

import base64
import io
import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from markupsafe import Markup

from dtkspark.io.folders.ownership import check_new_file
from dtkspark.io.location import PathLike, locate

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
.small { color: #505a6b; font-size: .8rem } .small + .small { margin-top: .25rem }
.stacks td:first-child { min-width: 8rem; overflow-wrap: anywhere }
mark { background: #fff0b3; border-radius: 2px }
summary { cursor: pointer; margin: .6rem 0; font-weight: 600 }
.caution { padding: .5rem .9rem; border-left: 4px solid #c98a00; background: #fff7e3 }
@media (max-width: 44rem) {
  main { padding: .5rem .8rem 3rem } h1 { font-size: 1.5rem } h2 { font-size: 1.25rem }
  .stacks, .stacks tbody, .stacks caption { display: block } .stacks thead { display: none }
  .stacks tr { display: grid; grid-template-columns: repeat(4, 1fr); gap: .2rem .6rem; align-items: end;
    padding: .5rem 0; border-top: 1px solid #d8dde6 }
  .stacks td { padding: 0; border: 0; text-align: left } .stacks td:first-child { grid-column: 1 / -1 }
  .stacks td + td::before { content: attr(data-title); display: block; white-space: normal;
    color: #505a6b; font-size: .75rem }
}
""")
_CAUTIONS_SHOWN = 4


class Page:
    def __init__(self, title: str) -> None:
        self._title = title
        self._parts = [Markup("<h1>{}</h1>").format(title)]

    def heading(self, text: str, level: int = 2) -> None:
        self._parts.append(Markup("<h{0}>{1}</h{0}>").format(level, text))

    def text(self, text: str) -> None:
        self._parts.append(Markup("<p>{}</p>").format(text))

    def caution(self, text: str) -> None:
        self._parts.append(_caution(text))

    def cautions(self, clauses: Sequence[str]) -> None:
        """Those after the first few open on a click, so that they do not bury the results."""
        boxes = [_caution(f"Take care: {each}.") for each in clauses]
        self._parts += boxes[:_CAUTIONS_SHOWN]
        if rest := boxes[_CAUTIONS_SHOWN:]:
            self.details(f"Further cautions: {len(rest):,}", Markup().join(rest))

    def tiles(self, figures: Iterable[tuple[str, str]]) -> None:
        """Headline figures, each as its label and its value."""
        tiles = Markup().join(Markup("<div><strong>{1}</strong>{0}</div>").format(*each) for each in figures)
        self._parts.append(Markup('<div class="tiles">{}</div>').format(tiles))

    def table(
        self, header: Sequence[str], rows: Iterable[Sequence[object]], caption: str = "", stacks: bool = False
    ) -> None:
        self._parts.append(table(header, rows, caption, stacks))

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

    def save(self, path: PathLike, overwrite: bool) -> None:
        check_new_file(file := locate(path), overwrite)
        file.parent.make_folder()
        file.write_bytes(self.to_bytes())


def table(
    header: Sequence[str], rows: Iterable[Sequence[object]], caption: str = "", stacks: bool = False
) -> Markup:
    """A column that holds only numbers is aligned to the right.

    If it ``stacks``, a narrow screen gives each row's first cell a line, and puts the others below it.
    """
    rows = list(rows)
    kinds = [
        "number" if all(_NUMBER.fullmatch(str(row[i])) for row in rows) else "" for i in range(len(header))
    ]
    attributes = [
        Markup('class="{}" data-title="{}"' if stacks else 'class="{}"').format(kind, title)
        for kind, title in zip(kinds, header, strict=True)
    ]

    def line(tag: str, cells: Sequence[object]) -> Markup:
        cell = Markup("<{0} {1}>{2}</{0}>")
        return Markup("<tr>{}</tr>\n").format(
            Markup().join(cell.format(tag, *each) for each in zip(attributes, cells, strict=True))
        )

    return Markup('<div class="scroll">{}{}<thead>{}</thead><tbody>{}</tbody></table></div>').format(
        Markup('<table class="stacks">' if stacks else "<table>"),
        caption and Markup("<caption>{}</caption>").format(caption),
        line("th", header),
        Markup().join(line("td", row) for row in rows),
    )


def with_notes(code: str, notes: Iterable[object]) -> Markup:
    """A cell with a fragment or a template, and a small line under it for each note or example."""
    lines = Markup().join(Markup('<div class="small">{}</div>').format(each) for each in notes)
    return Markup("<code>{}</code>{}").format(code, lines)


def _caution(text: str) -> Markup:
    return Markup('<p class="caution">{}</p>').format(text)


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
