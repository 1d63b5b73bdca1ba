#!/bin/bash
# pack.sh BUILD ARCHIVE: packs the GPU suite and the PjRt plugin, with all but the C library and the driver.
set -euo pipefail
build=$1
archive=$2
here=$(dirname "$0")
bundle=$build/frit-gpu-bundle

rm -rf "$bundle"
mkdir -p "$bundle/lib" "$bundle/jax_plugins/frit" "$(dirname "$archive")"
for program in tests/frit_gpu_suite tests/libfrit_driver_double.so lib/jax_plugins/frit/libfrit_jax.so; do
  strip -o "$bundle/${program#*/}" "$build/$program"
  ldd "$build/$program" | awk '$2 == "=>" && $1 !~ /^lib(c|m|dl|rt|pthread)\.so/ { print $3 }' |
    xargs cp -L -t "$bundle/lib"
done
strip "$bundle"/lib/libfrit.so.*
cp -L "$build"/lib/jax_plugins/frit/*.py "$bundle/jax_plugins/frit"
cp "$here"/{run,peers.py,gpu_programs.py,../benchmarks/programs/time_programs.py,../../LICENSE} "$bundle"
cp -r "$here"/../codegen/ops/recorded{,_graphs} "$bundle"
tar -C "$build" -c frit-gpu-bundle | xz -T0 -2 >"$archive"
echo "Wrote $archive ($(du -m "$archive" | cut -f1) MiB). Unpack it, and start frit-gpu-bundle/run."
