#!/usr/bin/env bash
# Print the first of these Pythons, or of the usual ones, that can build and run fairseq:
# scripts/find_python.sh [PYTHON...]. If the variable PYTHON is set, only that one is tried.
set -euo pipefail

fail() {
  echo "error: $1" >&2
  exit 1
}
ask() { "$python" -c "import sys, sysconfig; print($1)" 2>/dev/null; }

candidates=("$@" python3 python3.12 python3.13 python3.11)
[ -z "${PYTHON:-}" ] || candidates=("$PYTHON")
found=
for python in "${candidates[@]}"; do
  version=$(ask '"%d.%d" % sys.version_info[:2]') || continue
  case $version in 3.11 | 3.12 | 3.13) found=yes && break ;; esac
done
[ -n "$found" ] ||
  fail "fairseq needs Python 3.11, 3.12 or 3.13, and ${PYTHON:-python3} is not one of them; install one, as with 'uv python install 3.12' or 'conda create -n py312 python=3.12', and add PYTHON=ITS_PATH to this command (docs/install.md)"

# fairseq has a ready wheel for this one platform.
if [ "$version $(ask 'sysconfig.get_platform()')" != "3.12 linux-x86_64" ]; then
  for compiler in "${CC:-cc}" "${CXX:-c++}"; do
    command -v "${compiler%% *}" >/dev/null ||
      fail "fairseq must be compiled, and there is no compiler '$compiler'; install build-essential, or Xcode's command line tools"
  done
  [ -f "$(ask 'sysconfig.get_path("include")')/Python.h" ] ||
    fail "fairseq must be compiled, and Python's headers are missing; install python$version-dev"
fi
echo "$python"
