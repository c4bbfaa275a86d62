"""Draws the main table as bars on a logarithmic scale."""

from __future__ import annotations

import math
from xml.sax.saxutils import escape

COLOURS = {"memcpy": "#999999", "shim": "#0072b2", "direct": "#e69f00", "ParallelIO": "#cc79a7"}
WIDTH, LEFT, RIGHT, TOP, BAR, GAP = 720, 90, 70, 64, 13, 12


def text(x: float, y: float, words: str, anchor: str = "start") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{escape(words)}</text>'


def box(x: float, y: float, width: float, height: float, colour: str) -> str:
    return f'<rect x="{x:.0f}" y="{y}" width="{width:.0f}" height="{height}" fill="{colour}"/>'


def draw(cases: dict[str, dict[str, float]]) -> str:
    """`cases` gives, for each case, the median milliseconds of each series in COLOURS."""
    times = [time for series in cases.values() for time in series.values()]
    low, high = math.floor(math.log10(min(times))), math.ceil(math.log10(max(times)) + 1e-9)
    bottom = TOP + len(times) * BAR + len(cases) * GAP

    def position(time: float) -> float:
        return LEFT + (math.log10(time) - low) / (high - low) * (WIDTH - LEFT - RIGHT)

    parts = [box(0, 0, WIDTH, bottom + 28, "white")]
    parts.append(text(LEFT, 20, "Time in output calls for one step, create to close (log scale)"))
    for index, (name, colour) in enumerate(COLOURS.items()):
        x = LEFT + 110.0 * index
        parts += [box(x, 34, 11, 11, colour), text(x + 16, 44, name)]
    for power in range(low, high + 1):
        x = position(10**power)
        parts.append(box(x, TOP - 6, 1, bottom - TOP, "#dddddd"))
        parts.append(text(x, bottom + 12, f"{10**power:g} ms", "middle"))
    y = TOP
    for case, series in cases.items():
        parts.append(text(LEFT - 8, y + len(series) * BAR / 2 + 4, case, "end"))
        for name, time in series.items():
            parts.append(box(LEFT, y, position(time) - LEFT, BAR - 2, COLOURS[name]))
            parts.append(text(position(time) + 5, y + BAR - 3, f"{time:.1f}"))
            y += BAR
        y += GAP
    size = f'viewBox="0 0 {WIDTH} {bottom + 28}" width="{WIDTH}"'
    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">'
    )
    return "\n".join([head, *parts, "</svg>", ""])
