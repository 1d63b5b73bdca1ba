"""Puts measured results into the tables of docs/performance.md, and draws docs/speed.svg."""

import argparse
import json
import statistics
import sys
from pathlib import Path
from typing import Any

import chart
import tables
from results import Comparison

NANOSECONDS = {"ns": 1, "us": 1e3, "ms": 1e6, "s": 1e9}


def fill(page: str, name: str, content: str) -> str:
    """Replaces what stands between the comments that open and close a generated part."""
    opening, closing = f"<!-- measured: {name} -->", "<!-- end -->"
    before, _, rest = page.partition(opening)
    _, closed, after = rest.partition(closing)
    if not closed:
        raise ValueError(f"the page has no part from {opening} to {closing}")
    return f"{before}{opening}\n\n{content}\n\n{closing}{after}"


def model_parts(comparison: Comparison) -> dict[str, str]:
    steps = [comparison.setup, tables.steps(comparison), tables.failures(comparison)]
    return {"steps": "\n\n".join(filter(None, steps)), "first calls": tables.first_calls(comparison)}


def microseconds(run: dict[str, Any]) -> str:
    # Google Benchmark divides the time of a threaded benchmark by its threads.
    return tables.figure(run["real_time"] * run["threads"] * NANOSECONDS[run["time_unit"]] / 1e3)


def kernel_row(run: dict[str, Any]) -> list[str]:
    name = run["name"].partition("/iterations:")[0]
    rates = [tables.figure(run[rate]) if rate in run else "-" for rate in ("GFLOP/s", "GB/s")]
    against_onednn = f"{run['vs_onednn']:.2f}" if "vs_onednn" in run else "-"
    return [name, microseconds(run), *rates, f"{run['of_ceiling']:.0%}", against_onednn]


def kernel_parts(path: Path) -> dict[str, str]:
    if not (runs := json.loads(path.read_text()).get("benchmarks")):
        raise ValueError(f"{path} holds no results of Google Benchmark's")
    if failed := [run for run in runs if run.get("error_occurred")]:
        raise ValueError(f"{failed[0]['name']} failed: {failed[0]['error_message']}")
    parts = {}
    header = ["Benchmark", "µs", "GFLOP/s", "GB/s", "Of its ceiling", "Times as fast as oneDNN"]
    for part, prefix in (("products", "Gemm"), ("convolutions", "Conv"), ("math", "Math")):
        if rows := [kernel_row(run) for run in runs if run["name"].startswith(prefix)]:
            kept = [i for i in range(len(header)) if any(row[i] != "-" for row in rows)]
            parts[part] = tables.markdown([header[i] for i in kept], [[row[i] for i in kept] for row in rows])
    if peaks := [run["peak_GFLOP/s"] for run in runs if "peak_GFLOP/s" in run]:
        parts["ceiling"] = (
            f"The multiply-add ceiling was {statistics.median(peaks):.0f} GFLOP/s at the median, and ran from "
            f"{min(peaks):.0f} to {max(peaks):.0f}."
        )
    if launches := [[run["name"], microseconds(run)] for run in runs if "of_ceiling" not in run]:
        parts["launches"] = tables.markdown(header[:2], launches)
    return parts


def program_parts(path: Path) -> dict[str, str]:
    programs = json.loads(path.read_text())
    gains = {name: row["off_ms"] / row["on_ms"] for name, row in programs.items()}
    rows = [
        [name, tables.figure(row["off_ms"]), tables.figure(row["on_ms"]), f"{gains[name]:.2f}",
         f"{row['off_first_s']:.2f}", f"{row['on_first_s']:.2f}"]
        for name, row in programs.items()
    ]
    rows.append(["Geometric mean", "", "", f"{statistics.geometric_mean(gains.values()):.2f}", "", ""])
    header = ["Program", "Off, ms", "On, ms", "Times as fast", "First three steps off, s", "On, s"]
    return {"programs": tables.markdown(header, rows)}


def publish(docs: Path, models: Path | None, kernels: Path | None, programs: Path | None = None) -> None:
    comparison = Comparison.read(models) if models else None
    parts = model_parts(comparison) if comparison else {}
    parts |= kernel_parts(kernels) if kernels else {}
    parts |= program_parts(programs) if programs else {}
    page = (docs / "performance.md").read_text()
    for name, content in parts.items():
        page = fill(page, name, content)
    if comparison:
        (docs / "speed.svg").write_text(chart.draw(comparison))
    (docs / "performance.md").write_text(page)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", type=Path, metavar="FILE", help="from compare.py --json")
    parser.add_argument("--kernels", type=Path, metavar="FILE", help="from frit_benchmarks --benchmark_out")
    parser.add_argument("--programs", type=Path, metavar="FILE", help="from time_programs.py --json")
    parser.add_argument("--docs", type=Path, default=Path("docs"), metavar="DIR", help="default: %(default)s")
    args = parser.parse_args()
    if not (args.models or args.kernels or args.programs):
        parser.error("give --models, --kernels or --programs")
    try:
        publish(args.docs, args.models, args.kernels, args.programs)
    except (OSError, ValueError) as error:
        sys.exit(f"publish.py: {error}")


if __name__ == "__main__":
    main()
