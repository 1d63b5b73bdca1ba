#!/usr/bin/env bash
# make_venv.sh DIRECTORY REQUIREMENTS: makes a Python environment, unless it has these requirements.
set -euo pipefail
directory=$1
requirements=$2

# The copy records what was installed, because a new checkout's file times say nothing.
cmp -s "$requirements" "$directory/requirements.txt" && "$directory/bin/python" -c '' && exit 0
echo "Installing $requirements into $directory"
"${PYTHON:-python3}" -m venv --clear "$directory"
"$directory/bin/pip" install --quiet --disable-pip-version-check -r "$requirements"
cp "$requirements" "$directory/requirements.txt"
