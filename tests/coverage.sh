#!/usr/bin/env bash
# Usage: coverage.sh BUILD
# Prints the share of each floor's lines that ran in a build with FRIT_COVERAGE, and writes every
# line's count to BUILD/coverage/index.html.
set -euo pipefail
cd "$(dirname "$0")/.."
build=$1

llvm-profdata-22 merge --sparse "$build"/profiles/*.profraw -o "$build/coverage.profdata"
inputs=("$build/bin/frit" --instr-profile "$build/coverage.profdata")
for program in "$build"/lib/libfrit.so "$build"/tests/*_test; do inputs+=(--object "$program"); done
floors=(runtime codegen cluster jit)

llvm-cov-22 show "${inputs[@]}" --format html --output-dir "$build/coverage" --sources "${floors[@]}"
llvm-cov-22 report "${inputs[@]}" --show-region-summary=false --show-branch-summary=false \
  --sources "${floors[@]}" | awk '
  $1 ~ /\// || $1 == "TOTAL" { split($1, path, "/"); lines[path[1]] += $5; missed[path[1]] += $6 }
  END {
    for (floor in lines)
      printf "%-8s %6d lines, %.1f%% run\n", floor, lines[floor], 100 - 100 * missed[floor] / lines[floor]
  }' | sort
