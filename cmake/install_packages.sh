#!/usr/bin/env bash
# Installs the packages of the named groups that are missing, saying so first: Debian 12's, or
# conda-forge's where conda/root.sh chooses those.
# With --no-sudo, a user other than root is told what to install instead.
set -euo pipefail

may_sudo=true
if [[ ${1:-} == --no-sudo ]]; then
  may_sudo=false
  shift
fi

declare -A groups=(
  [build]="ccache clang-22 cmake g++ lld-22 llvm-22-dev ninja-build
           libabsl-dev libboost1.81-dev libeigen3-dev libprotobuf-dev libre2-dev
           libsnappy-dev libtbb-dev libzip-dev libzstd-dev nlohmann-json3-dev protobuf-compiler
           libicu-dev libisal-dev libjpeg-dev libpng-dev libsodium-dev
           libunistring-dev libxxhash-dev zlib1g-dev
           libcurl4-openssl-dev libhiredis-dev libmicrohttpd-dev"
  [test]="libbenchmark-dev libgmock-dev libgtest-dev pkgconf"
  [bench]="libdnnl-dev"
  [sanitize]="libclang-rt-22-dev"
  [python]="python3 python3-dev python3-venv"
  [tools]="chromium gdb qemu-user"
  [servers]="curl nginx openssl redis-server"
  [emulators]="qemu-user $([[ $(uname -m) == aarch64 ]] && echo g++-x86-64-linux-gnu || echo g++-aarch64-linux-gnu)"
  [lint]="clang-format-22 clang-tidy-22 clang-tools-22 git make"
)

# Debian 12 has LLVM 22 in its security archive, which every installation lists but a bare
# debootstrap root does not. Mirrors keep it beside the main archive.
add_security_archive() {
  local list=/etc/apt/sources.list.d/bookworm-security.list mirror
  mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Codename: bookworm' | sed -n 1p)
  if [[ -n $mirror && ! -e $list ]]; then
    echo "Adding Debian's security archive, which has LLVM 22, in $list"
    echo "deb ${mirror%/}-security bookworm-security main" | "${as_root[@]}" tee "$list" >/dev/null
    "${as_root[@]}" apt-get update -qq && apt-cache show llvm-22-dev &>/dev/null && return
    "${as_root[@]}" rm "$list"
  fi
  echo "apt offers no LLVM 22. On Debian 12, add the bookworm-security archive to its sources." >&2
  exit 1
}

here=$(dirname "$0")
conda_root=$("$here/conda/root.sh")
if [[ -n $conda_root ]]; then
  for group in "$@"; do
    case $group in
      build | test) "$here/conda/install.sh" "$conda_root" ;;
      *) echo "This also needs what Debian calls" ${groups[$group]} "- install any that you lack." >&2 ;;
    esac
  done
  exit 0
fi

missing=()
for group in "$@"; do
  for package in ${groups[$group]}; do
    status=$(dpkg-query --show --showformat='${db:Status-Status}\n' "$package" 2>/dev/null || true)
    grep -qx installed <<<"$status" || missing+=("$package")
  done
done
((${#missing[@]} > 0)) || exit 0

as_root=()
if ((EUID != 0)); then
  if ! $may_sudo || ! command -v sudo >/dev/null; then
    echo "Frit needs Debian packages that are missing. As root, run:" >&2
    echo "  apt-get update && apt-get install ${missing[*]}" >&2
    [[ $1 != build ]] || echo "Or put micromamba or conda on the PATH, which needs no root." >&2
    exit 1
  fi
  as_root=(sudo)
fi
echo "Installing missing Debian packages${as_root:+ with sudo}: ${missing[*]}"
"${as_root[@]}" apt-get update -qq
if [[ ${missing[*]} == *-22* ]] && ! apt-cache show llvm-22-dev &>/dev/null; then
  add_security_archive
fi
"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
  apt-get install -y -qq --no-install-recommends "${missing[@]}"

# Debian starts a server when it is installed. The tests start their own.
for package in "${missing[@]}"; do
  [[ $package == nginx || $package == redis-server ]] || continue
  "${as_root[@]}" invoke-rc.d "$package" stop || true
  "${as_root[@]}" update-rc.d "$package" disable || true
done
