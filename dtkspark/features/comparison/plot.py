"""Ratios with their intervals, as SVG. Its text stays text, so it can be searched and edited."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from markupsafe import Markup

from dtkspark.features.comparison.findings import Findings
from dtkspark.features.comparison.groups import shown
from dtkspark.features.comparison.listing import LEVEL, Row, by_sure_size
from dtkspark.io.batching import in_batches

COLOURS = "#2a6fbb", "#c8611a", "#2e8b57", "#8e4ab8"
_FEATURES_EACH_WAY = 10
_WIDEST_RATIO, _MARGIN = 7, 0.3  # in doublings
_CHARACTER = 7.3  # pixels, in a monospace font of 12
_LINE = 16
_MARK = 9
_SVG = Markup(
    '<svg xmlns="http://www.w3.org/2000/svg" role="img" aria-label="{label}" width="{width}" '
    'height="{height}" viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="12" '
    'fill="#1c2330"><rect width="100%" height="100%" fill="#fff"/>{body}</svg>'
)
_TEXT = Markup('<text x="{:.1f}" y="{:.1f}" text-anchor="{}" {}>{}</text>')
_LINE_TO = Markup('<path d="M{:.1f} {:.1f}L{:.1f} {:.1f}" stroke="{}" stroke-width="{}"/>')
_DOT = Markup('<circle cx="{:.1f}" cy="{:.1f}" r="3.2" stroke="{}" fill="{}"/>')


class Panel(NamedTuple):
    title: str
    reference: str
    groups: list[str]
    lines: list[list[Row | None]]
    """For each feature, its row in each group."""


class Layout(NamedTuple):
    width: int
    label_width: int
    """0 puts each label above its marks, for a narrow screen."""


WIDE, NARROW = Layout(860, 390), Layout(340, 0)


def panels(findings: Findings) -> Iterator[Panel]:
    """The features whose ratios are surely largest, for a few groups at a time."""
    reference = findings.groups.names[findings.groups.reference]
    for title, is_asked in (findings.features.title, True), ("Fragments", False):
        for listings in in_batches(findings.listings, len(COLOURS)):
            rows = [row for each in listings for row in (each.asked if is_asked else each.leading)]
            lines = [[each.row_like(row) for each in listings] for row in _plotted(rows)]
            lines.sort(key=lambda line: -sum(row.log_ratio or 0 for row in line if row))
            if lines:
                yield Panel(title, reference, [each.name for each in listings], lines)


def _plotted(rows: Sequence[Row]) -> list[Row]:
    """As many on each side, and each construction once, though groups may fold it under different names."""
    chosen, covered = list[Row](), set[tuple[str, str]]()
    for row in by_sure_size(rows):
        occurs = row.log_ratio is not None and (row.rate_a or row.rate_b)
        has_room = occurs and sum(each.side == row.side for each in chosen) < _FEATURES_EACH_WAY
        if has_room and (row.kind, row.fragment) not in covered:
            chosen.append(row)
            covered.update((row.kind, name) for name in (row.fragment, *row.similar))
    return chosen


def plot(some: Sequence[Panel], layout: Layout) -> Markup:
    """The panels, one below the other."""
    canvas = _Canvas(layout)
    for panel in some:
        canvas.add(panel)
    if not some:
        canvas.write("Nothing differs by more than chance would explain.")
    label = "Ratios of rates, with 95% intervals"
    return _SVG.format(
        label=label, width=layout.width, height=round(canvas.y + 6), body=Markup("\n").join(canvas.parts)
    )


def plot_file(findings: Findings) -> bytes:
    return plot(list(panels(findings)), WIDE).encode()


@dataclass(frozen=True)
class _Axis:
    """Of log ratios in base 2."""

    left: float
    right: float
    low: float
    high: float

    def x(self, log_ratio: float) -> float:
        share = (min(max(log_ratio, self.low), self.high) - self.low) / (self.high - self.low)
        return self.left + share * (self.right - self.left)

    def ticks(self) -> list[tuple[float, str]]:
        room = max(int((self.right - self.left) / 44), 2)
        stride = math.ceil((self.high - self.low) / room)
        powers = [power for power in range(int(self.low), int(self.high) + 1) if power % stride == 0]
        return [(self.x(power), f"{2**power}" if power >= 0 else f"1/{2**-power}") for power in powers]


class _Canvas:
    def __init__(self, layout: Layout) -> None:
        self.layout, self.y = layout, 0.0
        self.parts: list[Markup] = []

    def write(self, text: str, style: str = "", x: float = 4) -> None:
        """A new line of text."""
        self.y += _LINE + 2
        self._text(x, self.y, _cut(text, self.layout.width - x), "start", style)

    def add(self, panel: Panel) -> None:
        self.write(panel.title, 'font-weight="bold" font-size="14"')
        for name, colour in zip(panel.groups, COLOURS, strict=False):
            self.write(name, x=18)
            self.parts.append(_DOT.format(9, self.y - 4, colour, colour))
        axis, top = self._axis(panel), self.y + 6
        self.y, behind = top, len(self.parts)
        for line in panel.lines:
            self._add_line(line, axis)
        for x, label in axis.ticks():
            self.parts.insert(
                behind, _LINE_TO.format(x, top, x, self.y, "#8892a3" if label == "1" else "#e6e9ef", 1)
            )
            self._text(x, self.y + 14, label, "middle")
        self.y += _LINE
        self.write(f"Times the rate in {panel.reference}", x=axis.left)
        if any(row and row.q is not None for line in panel.lines for row in line):
            self.write(f"Lines: 95% intervals. Filled: q < {LEVEL}.", 'fill="#505a6b"', axis.left)
        self.y += _LINE / 2

    def _axis(self, panel: Panel) -> _Axis:
        rows = [row for line in panel.lines for row in line if row and row.log_ratio is not None]
        ratios = [row.log_ratio for row in rows]
        low = min(max(math.floor(min(ratios) - _MARGIN), -_WIDEST_RATIO), -1)
        high = max(min(math.ceil(max(ratios) + _MARGIN), _WIDEST_RATIO), 1)
        return _Axis(self.layout.label_width + 18, self.layout.width - 18, low, high)

    def _add_line(self, line: list[Row | None], axis: _Axis) -> None:
        first, width = next(filter(None, line)), self.layout.label_width
        name = first.fragment
        if " " not in name and first.description not in (None, name):  # a bare label says little
            name = f"{first.description} ({name})"
        height, style = max(_MARK * len(line) + 6, _LINE + 2), 'font-family="monospace"'
        self.parts.append(_LINE_TO.format(4, self.y, axis.right, self.y, "#f1f4f9", 1))
        if width:
            self._text(width, self.y + height / 2 + 4, _cut(name, width), "end", style)
        else:
            self._text(4, self.y + 13, _cut(name, self.layout.width), "start", style)
            self.y += 13
        for place, (row, colour) in enumerate(zip(line, COLOURS, strict=False)):
            y = self.y + height / 2 + _MARK * (place - (len(line) - 1) / 2)
            if row and row.low is not None:
                self.parts.append(_LINE_TO.format(axis.x(row.low), y, axis.x(row.high), y, colour, 1.6))
            if row and row.log_ratio is not None:
                self.parts.append(
                    _DOT.format(axis.x(row.log_ratio), y, colour, colour if row.is_found else "#fff")
                )
        self.y += height

    def _text(self, x: float, y: float, text: str, anchor: str, style: str = "") -> None:
        self.parts.append(_TEXT.format(x, y, anchor, Markup(style), text))


def _cut(text: str, width: float) -> str:
    """XML has no way to write most control characters."""
    text, room = shown(text), int((width - 8) / _CHARACTER)
    return text if len(text) <= room else text[: room - 1] + "…"
