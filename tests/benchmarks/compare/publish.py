"""Puts measured results into docs/performance.md and the README's headline, and draws docs/speed.svg.

Run it on the machine that measured them, which it names beside each.
"""

import argparse
import functools
import json
import os
import re
import statistics
import sys
from pathlib import Path
from typing import Any

import chart
import tables
from results import Comparison

NANOSECONDS = {"ns": 1, "us": 1e3, "ms": 1e6, "s": 1e9}
FRAMEWORKS = {"programs": "TensorFlow", "jax": "JAX"}


def machine() -> str:
    described = Path("/proc/cpuinfo").read_text()
    name = re.search(r"model name\s*: (.*)", described)
    vectors = " with AVX-512" if " avx512f" in described else " with AVX2" if " avx2" in described else ""
    return f"Machine: {len(os.sched_getaffinity(0))} cores of {name[1] if name else os.uname().machine}{vectors}."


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


def model_headline(comparison: Comparison) -> str:
    def lead(engine: str) -> str:
        leads = [lead for model in comparison.models if (lead := comparison.lead(model, engine))]
        return f"{statistics.geometric_mean(leads):.1f}" if leads else "-"

    return (
        f"On {len(comparison.models)} exported models, TensorFlow with Frit is {lead('frit-plugin')} times as fast as "
        "the best of TensorFlow, oneDNN and XLA, all called from Python.\n"
        f"The `frit` program, which pays for no Python, is {lead('frit')} times as fast as the best of those, "
        "ONNX Runtime and OpenVINO, which do."
    )


def microseconds(run: dict[str, Any]) -> str:
    # Google Benchmark divides the time of a threaded benchmark by its threads.
    return tables.figure(run["real_time"] * run["threads"] * NANOSECONDS[run["time_unit"]] / 1e3)


def kernel_row(run: dict[str, Any]) -> list[str]:
    name = run["name"].partition("/iterations:")[0]
    against_onednn = f"{run['vs_onednn']:.2f}" if "vs_onednn" in run else "-"
    return [name, microseconds(run), f"{run['of_ceiling']:.0%}", against_onednn]


def kernel_parts(path: Path) -> dict[str, str]:
    if not (runs := json.loads(path.read_text()).get("benchmarks")):
        raise ValueError(f"{path} holds no results of Google Benchmark's")
    if failed := [run for run in runs if run.get("error_occurred")]:
        raise ValueError(f"{failed[0]['name']} failed: {failed[0]['error_message']}")
    parts = {}
    header = ["Benchmark", "µs", "Of its ceiling", "Times as fast as oneDNN"]
    for part, prefix in (("products", "Gemm"), ("convolutions", "Conv"), ("math", "Math")):
        if rows := [kernel_row(run) for run in runs if run["name"].startswith(prefix)]:
            parts[part] = tables.markdown(header, rows)
    if peaks := [run["peak_GFLOP/s"] for run in runs if "peak_GFLOP/s" in run]:
        parts["ceiling"] = (
            f"{machine()} The multiply-add ceiling was {statistics.median(peaks):.0f} GFLOP/s at the median, and ran "
            f"from {min(peaks):.0f} to {max(peaks):.0f}."
        )
    if launches := [[run["name"], microseconds(run)] for run in runs if "of_ceiling" not in run]:
        parts["launches"] = tables.markdown(header[:2], launches)
    return parts


def read_programs(path: Path) -> tuple[dict[str, dict[str, float]], dict[str, float]]:
    """The times, and how many times as fast each program became."""
    if not (programs := json.loads(path.read_text())):
        raise ValueError(f"{path} holds no programs")
    return programs, {name: row["off_ms"] / row["on_ms"] for name, row in programs.items()}


def program_headline(path: Path, framework: str) -> str:
    gains = read_programs(path)[1].values()
    return (
        f"With only the flag set, {len(gains)} whole {framework} programs run **{statistics.median(gains):.1f} times "
        f"as fast** at the median, and from {min(gains):.1f} to {max(gains):.1f} times.\n"
        "Both sides pay for all their Python."
    )


def program_table(path: Path) -> str:
    programs, gains = read_programs(path)
    rows = [
        [name, tables.figure(row["off_ms"]), tables.figure(row["on_ms"]), f"{gains[name]:.2f}",
         f"{row['off_first_s']:.2f}", f"{row['on_first_s']:.2f}"]
        for name, row in programs.items()
    ]
    rows.append(["Geometric mean", "", "", f"{statistics.geometric_mean(gains.values()):.2f}", "", ""])
    header = ["Program", "Off, ms", "On, ms", "Times as fast", "First three steps off, s", "On, s"]
    return f"{machine()}\n\n{tables.markdown(header, rows)}"


def filled(page: Path, parts: dict[str, str]) -> str:
    return functools.reduce(lambda text, part: fill(text, *part), parts.items(), page.read_text())


def publish(root: Path, part: str, path: Path) -> None:
    """Changes nothing unless all of it can be written."""
    files, headlines = {}, {}
    if part == "models":
        comparison = Comparison.read(path)
        parts, headlines[part] = model_parts(comparison), model_headline(comparison)
        files[root / "docs/speed.svg"] = chart.draw(comparison)
    elif part == "kernels":
        parts = kernel_parts(path)
    elif part in FRAMEWORKS:
        parts, headlines[part] = {part: program_table(path)}, program_headline(path, FRAMEWORKS[part])
    else:
        parts = {part: f"{machine()}\n\n{path.read_text().strip()}"}
    for page, contents in ((root / "docs/performance.md", parts), (root / "README.md", headlines)):
        files[page] = filled(page, contents)
    for file, text in files.items():
        file.write_text(text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["models", "kernels", *FRAMEWORKS, "quantized", "scale", "soak", "fleet"])
    parser.add_argument("file", type=Path, help="its benchmark's JSON; for the last four, what it printed")
    parser.add_argument("--root", type=Path, default=Path(), metavar="DIR", help="the checkout")
    args = parser.parse_args()
    try:
        publish(args.root, args.part, args.file)
    except (OSError, ValueError) as error:
        sys.exit(f"publish.py: {error}")


if __name__ == "__main__":
    main()
