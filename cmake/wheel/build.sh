#!/usr/bin/env bash
# build.sh SCRATCH TOOLS: builds dist/frit-*.whl for manylinux_2_28, with conda-forge's toolchain.
# One wheel serves every Python from 3.10 on, so the library is compiled, and downloaded, once.
set -euo pipefail
cd "$(dirname "$0")/../.."
scratch=$(realpath -m "$1")
tools=$2

export FRIT_PACKAGES=conda
root=$(cmake/conda/root.sh)
cmake/conda/install.sh "$root"
for version in 3.10 3.11 3.12; do
  cmake/wheel/python.sh "$tools/wheel-$version" $version cmake/wheel/requirements.txt
done
export PATH=$tools/wheel-3.12/bin:$root/toolchain/bin:$PATH

echo "== The library, and a module for the stable ABI of Python 3.12"
rm -rf "$scratch" dist/frit-*.whl
python -m build --wheel --no-isolation --outdir "$scratch" -Cbuild-dir=build-manylinux
python -m wheel unpack --dest "$scratch" "$scratch"/frit-*.whl
rm "$scratch"/frit-*.whl
unpacked=$(echo "$scratch"/frit-*)

for version in 3.10 3.11; do
  echo "== A module for Python $version"
  cmake -S jit/python -B "$scratch/$version" -G Ninja --log-level=WARNING -DCMAKE_BUILD_TYPE=Release \
    -DFRIT_CONDA_ROOT="$root" -DFRIT_FOR_PYTHON=ON -C cmake/Toolchain.cmake \
    -Dfrit_DIR="$unpacked/frit/lib/cmake/frit" -DPython_EXECUTABLE="$tools/wheel-$version/bin/python"
  cmake --build "$scratch/$version"
  cmake --install "$scratch/$version" --prefix "$unpacked" --strip
done

echo "== The shared libraries, under names that no other package has"
python cmake/wheel/collect_licenses.py "$root" "$unpacked"
python -m wheel pack --dest-dir "$scratch" "$unpacked"
python -m wheel tags --remove --python-tag cp310 "$scratch"/frit-*.whl
auditwheel repair --plat manylinux_2_28_x86_64 --only-plat --wheel-dir dist "$scratch"/frit-*.whl
