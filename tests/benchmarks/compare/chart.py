"""A comparison as an SVG: a row for each model, and a mark for each engine's speed against TensorFlow's."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from html import escape

from results import REFERENCE, RIVALS, Comparison

WIDTH, LEFT, RIGHT, TOP, ROW = 860, 185, 735, 100, 30

# The chart paints its own background, so it is legible even where the page's theme is not the system's.
STYLE = """
svg { font: 13px system-ui, "Segoe UI", Helvetica, Arial, sans-serif }
.page { fill: #ffffff } text { fill: #1f2328 } .note { fill: #59636e } .strong { font-weight: 600 }
.grid { stroke: #e4e8ec } .base { stroke: #59636e }
.frit { fill: #0969da } .plugin { fill: none; stroke: #0969da; stroke-width: 2 }
.peer { fill: #818b98 } .runtime { fill: #d97706 }
@media (prefers-color-scheme: dark) {
.page { fill: #0d1117 } text { fill: #f0f6fc } .note { fill: #9198a1 }
.grid { stroke: #262c36 } .base { stroke: #9198a1 }
.frit { fill: #58a6ff } .plugin { stroke: #58a6ff } .peer { fill: #9198a1 } .runtime { fill: #f0a339 }
}
"""


@dataclass(frozen=True)
class Series:
    label: str
    engines: tuple[str, ...]  # The fastest of these gets the mark.
    shape: str  # Centred on the origin. Shapes differ, so that nobody has to rely on the colours.

    @property
    def is_frit(self) -> bool:
        return self.engines[0] in RIVALS

    def mark(self, x: float, y: float) -> str:
        return f'<g transform="translate({x:.1f} {y:.1f})">{self.shape}</g>'


SERIES = (
    Series("Frit", ("frit",), '<circle class="frit" r="5.5"/>'),
    Series("Frit plugin", ("frit-plugin",), '<circle class="plugin" r="7.5"/>'),
    Series("XLA", ("xla-auto", "xla-jit"), '<path class="peer" d="M-4.5-4.5h9v9h-9z"/>'),
    Series("oneDNN", ("tf-onednn",), '<path class="peer" d="M-1.5-7h3v14h-3z"/>'),
    Series("ONNX Runtime", ("onnxruntime",), '<path class="runtime" d="M0-6 6 5H-6z"/>'),
    Series("OpenVINO", ("openvino",), '<path class="runtime" d="M0-6.5 5 0 0 6.5-5 0z"/>'),
)


def text(x: float, y: float, content: str, anchor: str = "start", style: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y + 4.5:.1f}" text-anchor="{anchor}" class="{style}">{escape(content)}</text>'


def line(x1: float, y1: float, x2: float, y2: float, style: str) -> str:
    return f'<path class="{style}" d="M{x1:.1f} {y1:.1f}L{x2:.1f} {y2:.1f}"/>'


def speedups(times: dict[str, float]) -> dict[Series, float]:
    fastest = {series: min(times.get(engine, math.inf) for engine in series.engines) for series in SERIES}
    return {series: times[REFERENCE] / time for series, time in fastest.items() if time < math.inf}


def legend(shown: list[Series]) -> list[str]:
    parts, x = [], 28.0
    for series in shown:
        parts += [series.mark(x, 58), text(x + 14, 58, series.label)]
        x += 44 + 7.5 * len(series.label)
    return parts


def axis(powers: range, position: Callable[[float], float], bottom: float) -> list[str]:
    parts = []
    for power in powers:
        x = position(2.0**power)
        label = f"{2**power}×" if power > 0 else f"1/{2**-power}" if power < 0 else "TensorFlow"
        parts += [line(x, TOP - 16, x, bottom, "grid" if power else "base")]
        parts += [text(x, bottom + 14, label, "middle", "note")]
    return parts


def draw(comparison: Comparison) -> str:
    times = {model: comparison.step_ms(model) for model in comparison.models}
    rows = {model: speedups(row) for model, row in times.items() if REFERENCE in row}
    logs = [0.0, 1.0, *(math.log2(speedup) for row in rows.values() for speedup in row.values())]
    # A very slow rival stops at the edge, so as not to squeeze the rest. Frit's marks are always in place.
    ours = [math.log2(speedup) for row in rows.values() for series, speedup in row.items() if series.is_frit]
    low, high = max(min(logs), min([-1.5, *ours])) - 0.2, max(logs) + 0.2

    def position(speedup: float) -> float:
        return LEFT + (RIGHT - LEFT) * max(math.log2(speedup) - low, 0) / (high - low)

    bottom = TOP + ROW * (len(rows) - 0.5)
    title = "Speed of a warm step against plain TensorFlow; further right is faster"
    parts = [text(20, 26, title, style="strong")]
    parts += legend([series for series in SERIES if any(series in row for row in rows.values())])
    parts += [text(WIDTH - 20, 58, "Frit against the", "end", "note")]
    parts += [text(WIDTH - 20, 74, "fastest rival", "end", "note")]
    parts += axis(range(math.ceil(low), math.floor(high) + 1), position, bottom)
    parts += [text(LEFT, bottom + 14, "← slower", "middle", "note")] if min(logs) < low else []
    for index, model in enumerate(sorted(rows, key=lambda model: -(comparison.lead(model, "frit") or 0))):
        y, lead = TOP + ROW * index, comparison.lead(model, "frit")
        parts += [text(20, y, model), line(LEFT, y, RIGHT, y, "grid")]
        parts += [series.mark(position(speedup), y) for series, speedup in reversed(rows[model].items())]
        parts += [text(WIDTH - 20, y, f"{lead:.2f}×" if lead else "-", "end", "strong")]
    height = bottom + 38
    head = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" viewBox="0 0 {WIDTH} {height:g}" role="img">',
        f"<title>{title}</title>",
        f"<desc>{escape(comparison.setup)}</desc>",
        f"<style>{STYLE}</style>",
        f'<rect class="page" width="{WIDTH}" height="{height:g}" rx="8"/>',
    ]
    return "\n".join([*head, *parts, "</svg>\n"])
