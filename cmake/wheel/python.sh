#!/usr/bin/env bash
# python.sh DIRECTORY VERSION REQUIREMENTS: makes an environment of conda-forge's Python of that version.
set -euo pipefail
cmake=$(dirname "$0")/..
interpreter=$(FRIT_PACKAGES=conda "$cmake/conda/root.sh")/python-$2

"$cmake/conda/make_env.sh" "$interpreter" "python=$2" "python_abi=$2=*_cp${2/./}"
PYTHON=$interpreter/bin/python "$cmake/make_venv.sh" "$1" "$3"
