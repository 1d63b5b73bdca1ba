"""Times the first result of each shape of graph at two sizes, and fails if it grows too fast."""

import argparse
import json
import os
import struct
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from graphs import SHAPES, graph_def

ALLOWED_OVER_LINEAR = 1.5
GREW_TOO_MUCH = 3  # The table is whole, and is still published.


class Cost(NamedTuple):
    seconds: float  # Of CPU time, which other processes disturb less than the clock.
    mebibytes: float
    clusters: int


def write_input(path: Path) -> None:
    header = b"{'descr': '<f4', 'fortran_order': False, 'shape': (8,), }\n"
    path.write_bytes(b"\x93NUMPY\x01\x00" + struct.pack("<H", len(header)) + header + struct.pack("<8f", *[0.5] * 8))


def measure(frit: str, graph: Path, inputs: Path) -> Cost:
    command = [
        frit,
        "run",
        str(graph),
        "--inputs",
        str(inputs),
        "--fetch",
        "y",
        "--cache_dir=",
        "--threads=1",
        "--json",
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout is not None
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit(f"{graph.name} ended with status {status}: {output.decode()}")
    stats = json.loads(output)["stats"]
    if stats["fallback_runs"] > 0:
        sys.exit(f"{graph.name} ran uncompiled")
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, stats["clusters"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", help=f"Of {', '.join(SHAPES)}; by default all")
    parser.add_argument("--frit", default="build/bin/frit")
    parser.add_argument("--nodes", type=int, nargs=2, default=[10_000, 100_000])
    parser.add_argument("--repeats", type=int, default=3, help="The quickest counts")
    parser.add_argument("--keep", type=Path, help="Leave the graphs in this directory")
    arguments = parser.parse_args()
    few, many = arguments.nodes

    print(
        f"| Graph | {few:,} nodes | {many:,} nodes | Clusters | Growth of time | Of memory |\n|---|---|---|---|---|---|"
    )
    worst = 0.0
    with tempfile.TemporaryDirectory() as scratch:
        directory = arguments.keep or Path(scratch)
        directory.mkdir(exist_ok=True)
        write_input(directory / "x.npy")
        for shape in arguments.shapes or SHAPES:
            costs = []
            for nodes in (few, many):
                graph = directory / f"{shape}_{nodes}.pb"
                graph.write_bytes(graph_def(shape, nodes))
                costs.append(min(measure(arguments.frit, graph, directory / "x.npy") for _ in range(arguments.repeats)))
            small, large = costs
            growth = (large.seconds / small.seconds, large.mebibytes / small.mebibytes)
            worst = max(worst, *growth)
            cells = [shape, *(f"{cost.seconds:.2f} s, {cost.mebibytes:.0f} MiB" for cost in costs)]
            cells += [f"{large.clusters:,}", *(f"{factor:.1f}" for factor in growth)]
            print("|", " | ".join(cells), "|", flush=True)
    if worst > ALLOWED_OVER_LINEAR * many / few:
        print(f"a cost grew {worst:.1f} times", file=sys.stderr)
        sys.exit(GREW_TOO_MUCH)


if __name__ == "__main__":
    main()
