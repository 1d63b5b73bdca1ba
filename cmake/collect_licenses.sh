#!/usr/bin/env bash
# collect_licenses.sh DIRECTORY NANOBIND BINARY...: copies the licences of the code that the binaries
# hold, and of the shared libraries that they load, which `make wheel` packs with them.
# DIRECTORY/libraries.txt says which file covers each library.
set -euo pipefail
directory=$1
nanobind=$2
shift 2

# Linked statically, or headers only.
compiled_in=(libboost1.81-dev libeigen3-dev libhiredis-dev libicu-dev libkissfft-dev libprotozero-dev
             llvm-22-dev nlohmann-json3-dev)

mkdir -p "$directory"
cp "$(find "$nanobind"-*.dist-info -name LICENSE -print -quit)" "$directory/nanobind.txt"
command -v dpkg-query >/dev/null || exit 0

copy_license() {
  local copyright=/usr/share/doc/$1/copyright
  if [[ ! -f $copyright ]]; then
    echo "warning: found no licence for ${2:-$1}" >&2
    return
  fi
  cp "$copyright" "$directory/$1.txt"
  # Debian's files refer to the common licences and do not repeat them.
  for common in /usr/share/common-licenses/*; do
    if grep -qF "$common" "$copyright"; then cp -L "$common" "$directory/"; fi
  done
  echo "${2:-$1} $1.txt" >>"$directory/libraries.txt"
}

: >"$directory/libraries.txt"
for package in "${compiled_in[@]}"; do copy_license "$package"; done

# Every system has its own C and C++ libraries.
mapfile -t libraries < <(ldd "$@" |
  awk '$2 == "=>" && $1 !~ /^lib(c|m|dl|rt|pthread|resolv|gcc_s|stdc\+\+|frit)\.so/ { print $1 }' | sort -u)
owners=$(dpkg-query --search "${libraries[@]/#/*/}" 2>/dev/null || true)
for library in "${libraries[@]}"; do
  copy_license "$(grep -m1 "/$library\$" <<<"$owners" | cut -d: -f1)" "$library"
done
