"""A comparison as Markdown."""

import re
import statistics
from collections.abc import Callable

from results import RIVALS, TITLES, Comparison, Result


def figure(value: float) -> str:
    """Three significant digits, without an exponent."""
    return f"{value:,.0f}" if value >= 99.95 else f"{value:#.3g}"


def literal(name: str) -> str:
    return re.sub(r"[\\`*<>&|\[\]]", r"\\\g<0>", name)


def markdown(header: list[str], rows: list[list[str]]) -> str:
    """Names on the left, and figures on the right, lined up for a terminal too."""
    rows = [[literal(name), *figures] for name, *figures in rows]
    widths = [max(4, *map(len, column)) for column in zip(header, *rows, strict=True)]
    rule = ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])]

    def line(cells: list[str]) -> str:
        return "| " + " | ".join([cells[0].ljust(widths[0]), *map(str.rjust, cells[1:], widths[1:])]) + " |"

    return "\n".join(map(line, [header, rule, *rows]))


def cells(results: dict[str, Result], engines: list[str], measure: Callable[[Result], float]) -> list[str]:
    values = {engine: measure(result) for engine, result in results.items() if not result.failure}
    texts = {e: f"**{figure(v)}**" if v == min(values.values()) else figure(v) for e, v in values.items()}
    return [texts.get(engine, "-") for engine in engines]


def steps(comparison: Comparison) -> str:
    engines = comparison.engines()
    ours = [engine for engine in engines if engine in RIVALS]
    leads = {model: [comparison.lead(model, engine) for engine in ours] for model in comparison.models}
    rows = [
        [model, *cells(results, engines, lambda r: r.step_ms), *(f"{x:.2f}" if x else "-" for x in leads[model])]
        for model, results in comparison.models.items()
    ]
    columns = ([lead for lead in column if lead] for column in zip(*leads.values(), strict=True))
    means = [f"{statistics.geometric_mean(column):.2f}" if column else "-" for column in columns]
    rows.append(["Geometric mean", *[""] * len(engines), *means])
    return markdown(["Warm step, ms", *(TITLES[e] for e in engines), *(f"{TITLES[e]}'s lead" for e in ours)], rows)


def first_calls(comparison: Comparison) -> str:
    engines = comparison.engines()
    rows = [[model, *cells(row, engines, lambda r: r.first_call_ms)] for model, row in comparison.models.items()]
    return markdown(["First call, ms", *(TITLES[engine] for engine in engines)], rows)


def failures(comparison: Comparison) -> str:
    """One line for each engine and reason."""
    models: dict[tuple[str, str], list[str]] = {}
    for engine in comparison.engines():
        for model, results in comparison.models.items():
            if reason := results[engine].failure:
                models.setdefault((engine, reason.replace("`", "'")), []).append(literal(model))
    return "\n".join(f"- {TITLES[e]}, on {', '.join(names)}: `{reason}`" for (e, reason), names in models.items())
