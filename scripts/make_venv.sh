#!/usr/bin/env bash
# Make a virtual environment with pinned torch and fairseq: scripts/make_venv.sh FOLDER
set -euo pipefail
venv=$1
python=${PYTHON:-python3}
requirements=$(cd "$(dirname "$0")/../requirements" && pwd)

fail() {
  echo "error: $1" >&2
  exit 1
}
ask() { "$python" -c "import platform, sys, sysconfig; print($1)"; }

command -v "$python" >/dev/null || fail "$python is not installed; try: make setup PYTHON=python3.11"
version=$(ask '"%d.%d" % sys.version_info[:2]')
case $version in
  3.11 | 3.12) ;;
  *) fail "Python $version is not supported; try: make setup PYTHON=python3.11 (3.12 also works; for 3.10 see docs/install.md)" ;;
esac
if [ "$version $(ask 'sysconfig.get_platform()')" != "3.12 linux-x86_64" ]; then
  for compiler in "${CC:-cc}" "${CXX:-c++}"; do
    command -v "${compiler%% *}" >/dev/null ||
      fail "fairseq must be compiled, and there is no compiler '$compiler'; install build-essential, or Xcode's command line tools"
  done
  [ -f "$(ask 'sysconfig.get_path("include")')/Python.h" ] ||
    fail "fairseq must be compiled, and Python's headers are missing; install python$version-dev"
fi

"$python" -m venv "$venv" || fail "could not make $venv; on Debian, install python$version-venv"
echo "installing torch"
"$venv/bin/pip" install --quiet -c "$requirements/constraints.txt" torch numpy cython setuptools wheel
echo "installing fairseq"
# An isolated build would fetch torch a second time.
"$venv/bin/pip" install --quiet --no-deps --no-build-isolation --require-hashes -r "$requirements/fairseq.txt"
