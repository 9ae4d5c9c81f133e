#!/usr/bin/env bash
# Make a virtual environment with pinned torch and fairseq: scripts/make_venv.sh FOLDER
# TORCH (a version) and TORCH_INDEX (an address) choose another torch; else one that is there stays.
# Install anything more with `-c FOLDER/constraints.txt`, which holds that torch in place.
set -euo pipefail
venv=$1
python=$("$(dirname "$0")/find_python.sh" "$venv/bin/python")
requirements=$(cd "$(dirname "$0")/../requirements" && pwd)

fail() {
  echo "error: $1" >&2
  exit 1
}

"$python" -m venv "$venv" || fail "could not make $venv with $python; on Debian, install its -venv package"
pip=$venv/bin/pip
pins=$requirements/constraints.txt
pinned=$(sed -n 's/^torch==//p' "$pins")
if [ -n "${TORCH:-}${TORCH_INDEX:-}" ]; then
  echo "installing torch ${TORCH:=$pinned}"
  # Unforced, pip would take another build of the same version for this one.
  "$pip" install --quiet --force-reinstall --no-warn-conflicts \
    ${TORCH_INDEX:+--index-url "$TORCH_INDEX"} "torch==$TORCH" ||
    fail "could not install torch $TORCH from ${TORCH_INDEX:-the usual index}; see docs/install.md"
elif ! "$pip" show torch >/dev/null 2>&1; then
  echo "installing torch"
  "$pip" install --quiet -c "$pins" torch
fi

about=$("$pip" show torch)
torch=$(sed -n 's/^Version: //p' <<<"$about")
unpinned=torch
# Another release needs its own torchaudio, which fairseq requires, and its own sympy and the like.
[ "${torch%+*}" = "$pinned" ] ||
  unpinned="torch|torchaudio|$(sed -n 's/^Requires: //p' <<<"$about" | sed 's/, /|/g; s/[-_]/./g')"
{ grep -viE "^($unpinned)==" "$pins" && echo "torch==$torch"; } >"$venv/constraints.txt"
"$pip" install --quiet -c "$venv/constraints.txt" torch numpy cython "setuptools>=77" wheel
echo "installing fairseq"
# An isolated build would fetch torch a second time.
"$pip" install --quiet --no-deps --no-build-isolation --require-hashes -r "$requirements/fairseq.txt"
