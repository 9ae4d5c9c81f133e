#!/usr/bin/env bash
# Collect the wheels for an offline install, except torch: scripts/make_wheelhouse.sh FOLDER
# PYTHON, EXTRAS and HAVE are explained in docs/install.md.
set -euo pipefail
folder=$1
root=$(cd "$(dirname "$0")/.." && pwd)
python=$("$root/scripts/find_python.sh" "$root/.venv/bin/python")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

"$python" -m venv "$scratch/venv"
python=$scratch/venv/bin/python
"$python" -m pip install --quiet --no-compile -c "$root/requirements/constraints.txt" \
  build cython numpy setuptools wheel
# By way of a source archive, so that nothing left in build/ gets into the wheel.
"$python" -m build --quiet --no-isolation --outdir "$scratch/wheels" "$root" >"$scratch/log" 2>&1 ||
  { cat "$scratch/log" >&2 && exit 1; }
"$python" "$root/scripts/collect_wheels.py" "$scratch/wheels" --extras "${EXTRAS:-}" ${HAVE:+--have "$HAVE"}

# An earlier collection stays until this one is whole.
mkdir -p "$folder"
rm -f "$folder"/*.whl
mv "$scratch"/wheels/*.whl "$folder"
echo "$folder has $(du -sm "$folder" | cut -f1) MB of wheels for $("$python" --version)"
