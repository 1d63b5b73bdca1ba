#!/usr/bin/env bash
# install.sh ROOT: installs all that `make build` and `make test` need from conda-forge, unless it is there.
set -euo pipefail
here=$(dirname "$0")

if [[ $(uname -sm) != "Linux x86_64" ]]; then
  echo "Frit's list of conda-forge's packages is for Linux on x86-64. Elsewhere, use Debian 12, or" >&2
  echo "run CMake yourself, which names each library that it needs." >&2
  exit 1
fi
for name in toolchain protobuf; do
  mapfile -t packages < <(grep '^[^#]' "$here/$name.txt")
  "$here/make_env.sh" "$1/$name" "${packages[@]}"
done
ln -sf clang++ "$1/toolchain/bin/c++"  # The tests of ahead-of-time builds call it by this name.
