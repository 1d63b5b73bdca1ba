"""Runs clang-tidy on each source file in a build's compilation database, unless it has passed before.

A pass is remembered under a hash of all that it depends on: the tool, its configuration, the
compiler's arguments, and every file that the compiler read.
"""

import argparse
import functools
import hashlib
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

TIDY = "clang-tidy-22"
SCANNER = "clang-scan-deps-22"
ROOT = Path(__file__).resolve().parent.parent


def output_of(*command: str | Path, check: bool = True) -> str:
    return subprocess.run(command, check=check, capture_output=True, text=True).stdout


@functools.cache
def digest(path: Path) -> bytes:
    return hashlib.sha256(path.read_bytes()).digest()


def files_read(build: Path) -> dict[Path, list[Path]]:
    """For each source file, itself and the headers that it includes."""
    rules = output_of(SCANNER, "-compilation-database", build / "compile_commands.json", check=False)
    lists = (
        [Path(os.path.normpath(build / name)) for name in shlex.split(rule)[1:]]
        for rule in rules.replace("\\\n", " ").splitlines()
    )
    return {files[0]: files for files in lists if files}


def check(source: Path, build: Path, stamp: Path | None) -> bool:
    done = subprocess.run([TIDY, "-p", build, "--quiet", source], capture_output=True, text=True)
    if done.returncode != 0:
        print(done.stdout, done.stderr, sep="", end="", flush=True)
    elif stamp:
        stamp.touch()
    return done.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("cache", type=Path)
    parser.add_argument("prefixes", nargs="*", help="check only the files under these directories")
    args = parser.parse_args()
    build = args.build.resolve()
    args.cache.mkdir(parents=True, exist_ok=True)

    common = output_of(TIDY, "--version").split("Host CPU")[0].encode() + digest(ROOT / ".clang-tidy")
    dependencies = files_read(build)
    stamps: dict[Path, Path | None] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        source = Path(entry["file"])
        if source.is_relative_to(build) or not any(source.is_relative_to(ROOT / p) for p in args.prefixes or [""]):
            continue
        key = hashlib.sha256(common + entry["command"].replace(str(ROOT), "").encode())
        for file in dependencies.get(source, []):
            key.update(digest(file))
        stamps[source] = args.cache / key.hexdigest() if source in dependencies else None

    unchecked = [source for source, stamp in stamps.items() if not (stamp and stamp.exists())]
    print(f"Checking {len(unchecked)} of {len(stamps)} files", flush=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        passed = list(pool.map(lambda source: check(source, build, stamps[source]), unchecked))
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
