"""Copies into an unpacked wheel the licences of the code that it holds, and of the libraries that it will carry.

licenses/third_party/libraries.txt says which folder covers each library.
"""

import argparse
import importlib.metadata
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

# Linked statically, or headers only.
COMPILED_IN = ["eigen", "icu", "libabseil-static", "libboost-headers", "libstdcxx", "llvmdev", "nlohmann_json"]
# Every system has its own.
NOT_CARRIED = re.compile(r"lib(gcc_s|stdc\+\+|z)\.so")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("conda_root", type=Path)
    parser.add_argument("unpacked", type=Path)
    args = parser.parse_args()
    destination = next(args.unpacked.glob("*.dist-info")) / "licenses" / "third_party"

    records = {path: json.loads(path.read_text()) for path in args.conda_root.glob("*/conda-meta/*.json")}
    owners = {path.parents[1] / file: path for path, record in records.items() for file in record["files"]}
    toolchain = {record["name"]: path for path, record in records.items() if path.parents[1].name == "toolchain"}
    covered = {name: toolchain[name] for name in COMPILED_IN}
    loaded = subprocess.check_output(["ldd", args.unpacked / "frit/lib/libfrit.so.0"], text=True)
    for library, file in re.findall(r"(\S+) => (/.*) \(", loaded):
        path = Path(file).parent.resolve() / library
        if path.is_relative_to(args.conda_root.resolve()) and not NOT_CARRIED.match(library):
            covered[library] = owners[args.conda_root / path.relative_to(args.conda_root.resolve())]

    for record_path in set(covered.values()):
        record = records[record_path]
        folder = destination / record["name"]
        installed = [record_path.parents[1] / file for file in record["files"] if file.startswith("share/licenses/")]
        packed = Path(record["extracted_package_dir"], "info", "licenses")
        if packed.is_dir():
            shutil.copytree(packed, folder, dirs_exist_ok=True)
        elif installed:
            folder.mkdir(parents=True, exist_ok=True)
            for license_file in installed:
                shutil.copy(license_file, folder)
        else:
            sys.exit(f"{packed} is missing. If conda's cache was cleaned, remove {args.conda_root} and try again")

    (destination / "nanobind").mkdir()
    shutil.copy(
        next(str(file.locate()) for file in importlib.metadata.files("nanobind") or [] if file.name == "LICENSE"),
        destination / "nanobind",
    )
    rows = [f"{library} {records[path]['name']} {records[path]['version']}\n" for library, path in covered.items()]
    (destination / "libraries.txt").write_text("".join(sorted(rows)))


if __name__ == "__main__":
    main()
