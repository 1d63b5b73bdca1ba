#!/usr/bin/env bash
# Decides where the compiler and libraries come from. Prints the directory of conda-forge's, or
# nothing if they are Debian's. FRIT_PACKAGES=debian or conda overrides the choice.
set -euo pipefail

is_debian_12() { grep -qsx ID=debian /etc/os-release && grep -qx 'VERSION_ID="12"' /etc/os-release; }
needs_no_sudo() { ((EUID == 0)) || [[ -d /usr/lib/llvm-22/lib/cmake ]]; }
has_conda() { "$(dirname "$0")/find_conda.sh" >/dev/null; }

source=conda
if is_debian_12 && { needs_no_sudo || ! has_conda; }; then source=debian; fi

case ${FRIT_PACKAGES:-$source} in
  debian) ;;
  # Not a cache, since what `pip install` builds goes on loading its libraries.
  conda) echo "${XDG_DATA_HOME:-$HOME/.local/share}/frit/conda" ;;
  *) echo "FRIT_PACKAGES=$FRIT_PACKAGES: expected debian or conda" >&2 && exit 1 ;;
esac
