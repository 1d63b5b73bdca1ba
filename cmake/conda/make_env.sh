#!/usr/bin/env bash
# make_env.sh DIRECTORY PACKAGE...: makes an environment from conda-forge, unless it has these packages.
set -euo pipefail
directory=$1
shift

[[ -f $directory/frit_packages.txt && $(<"$directory/frit_packages.txt") == "$*" ]] && exit 0
if ! conda=$("$(dirname "$0")/find_conda.sh"); then
  echo "Frit takes its compiler and libraries from conda-forge, which needs no root." >&2
  echo "Install micromamba, mamba or conda, put it on the PATH, and try again." >&2
  exit 1
fi
echo "Installing from conda-forge into $directory"
rm -rf "$directory"
if ! log=$("$conda" create --yes --prefix "$directory" --override-channels --channel conda-forge "$@" 2>&1); then
  tail -n 40 <<<"$log" >&2
  exit 1
fi
echo "$*" >"$directory/frit_packages.txt"
