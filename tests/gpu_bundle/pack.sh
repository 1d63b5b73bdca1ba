#!/bin/bash
# pack.sh BUILD ARCHIVE: packs the GPU suite with all that it needs but the C library and the driver.
set -euo pipefail
build=$1
archive=$2
here=$(dirname "$0")
bundle=$build/frit-gpu-bundle

rm -rf "$bundle"
mkdir -p "$bundle/lib" "$(dirname "$archive")"
for program in frit_gpu_suite libfrit_driver_double.so; do
  strip -o "$bundle/$program" "$build/tests/$program"
  ldd "$build/tests/$program" | awk '$2 == "=>" && $1 !~ /^lib(c|m|dl|rt|pthread)\.so/ { print $3 }' |
    xargs cp -L -t "$bundle/lib"
done
cp "$here/run" "$here/peers.py" "$here/../../LICENSE" "$bundle"
cp -r "$here"/../codegen/ops/recorded{,_graphs} "$bundle"
tar -C "$build" -c frit-gpu-bundle | xz -T0 -2 >"$archive"
echo "Wrote $archive ($(du -m "$archive" | cut -f1) MiB). Unpack it, and start frit-gpu-bundle/run."
