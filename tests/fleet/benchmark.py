"""Measures the compile service and the remote cache, and prints their tables of docs/performance.md.

Each MODEL is a directory with saved_model and inputs.npz. The first also gives the load. FRIT names the program.
"""

import argparse
import re
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from clients import ENCODER, PATIENT, Model, make_keys, requests_of, run
from servers import Redis, Service, impostor

REPEATS = 5


def arguments_for(directory: Path) -> Model:
    return [str(directory / "saved_model"), f"--inputs={directory / 'inputs.npz'}"]


def first_results(model: Model, service: Service, sign: str, trust: str) -> list[float]:
    """Median milliseconds: compiling, from the warm service, and from warm Redis."""
    with Redis() as redis:
        alone = run(model, redis.flag, sign, trust, *PATIENT)
        run(model, service.flag, trust, *PATIENT)
        ways: list[list[str]] = [[], [service.flag, trust], [redis.flag, trust]]
        rounds = [[run(model, *flags) for flags in ways] for _ in range(REPEATS)]
    for _, *served in rounds:
        if any(one.stats["kernels_compiled"] > 0 or one.outputs != alone.outputs for one in served):
            raise SystemExit(f"{model[0]}: a client compiled, or got other outputs")
    return [statistics.median(one.first_result_ms for one in way) for way in zip(*rounds, strict=True)]


def print_cost_of_stalls(trust: str) -> None:
    with impostor(b"", b"") as stalled:
        alone, cache, service = (
            min(run(ENCODER, trust, flag).stats["compile_ms"] for _ in range(3))
            for flag in ("--remote_cache=", stalled.as_cache, stalled.as_service)
        )
    print(f"\nA stalled cache adds {cache - alone:.0f} ms, and a stalled service {service - alone:.0f} ms.")


def mebibytes(pid: int, figure: str) -> float:
    return int(re.findall(rf"{figure}:\s+(\d+) kB", Path(f"/proc/{pid}/status").read_text())[0]) / 1024


def print_load(service: Service, request: bytes, clients: int, seconds: float) -> None:
    expected = service.post(request)[1]
    before = mebibytes(service.process.pid, "VmRSS")
    start = time.monotonic()

    def keep_asking(_: int) -> list[float]:
        latencies = []
        while (sent := time.monotonic()) < start + seconds:
            response, body = service.post(request)  # On a new connection, as a client's is.
            latencies.append(1e3 * (time.monotonic() - sent))
            if response.status != 200 or body != expected:
                raise SystemExit(f"a request failed with status {response.status}")
        return latencies

    with ThreadPoolExecutor(clients) as pool:
        latencies = [latency for some in pool.map(keep_asking, range(clients)) for latency in some]
    rate = len(latencies) / (time.monotonic() - start)
    permille = statistics.quantiles(latencies, n=1000, method="inclusive")
    after, peak = (mebibytes(service.process.pid, figure) for figure in ("VmRSS", "VmHWM"))
    print(f"\n| {clients} clients for {seconds:g} s | |\n|---|---|")
    print(f"| Request and response | {len(request) / 1024:.0f} and {len(expected) / 1024:.0f} KiB |")
    print(f"| Requests a second | {rate:.0f} |")
    print(f"| Latency: median, 99%, 99.9% | {permille[499]:.1f}, {permille[989]:.1f}, {permille[998]:.1f} ms |")
    print(f"| The service's resident memory: before, after, peak | {before:.0f}, {after:.0f}, {peak:.0f} MiB |")
    print(f"| A worker's peak | {max(mebibytes(pid, 'VmHWM') for pid in service.workers()):.0f} MiB |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", metavar="MODEL", type=Path, nargs="+")
    parser.add_argument("--clients", type=int, default=8)
    parser.add_argument("--seconds", type=float, default=60)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        sign, trust = make_keys(Path(scratch, "key"))
        with Service(sign) as service:
            print("| Model | Compiling | From the service | From Redis |\n|---|---|---|---|")
            for directory in options.models:
                times = first_results(arguments_for(directory), service, sign, trust)
                print(f"| {directory.name} |", *(f"{ms:.0f} |" for ms in times))
            model = arguments_for(options.models[0])
            print_cost_of_stalls(trust)
            print_load(service, max(requests_of(model, trust), key=len), options.clients, options.seconds)


if __name__ == "__main__":
    main()
