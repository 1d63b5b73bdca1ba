#!/usr/bin/env bash
# Prints the user's conda, or fails. Once a shell is set up for one, only its variable names it.
type -P "${MAMBA_EXE:-}" "${CONDA_EXE:-}" micromamba mamba conda | grep -m1 .
