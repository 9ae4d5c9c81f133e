"""scripts/make_venv.sh, with stand-ins for Python and pip."""

import os

import pytest

from tests.helpers import ROOT, run

PINS = set((ROOT / "requirements/constraints.txt").read_text().splitlines())
(PINNED,) = (pin.removeprefix("torch==") for pin in PINS if pin.startswith("torch=="))
PYTHON = """#!/bin/sh
case $2 in *version_info*) echo 3.12 ;; *get_platform*) echo linux-x86_64 ;; esac
"""
# As pip does, it changes torch where a requirement or a constraint wants another.
PIP = r"""#!/bin/bash
cd "$(dirname "$0")/.."
if [ "$1" = show ]; then
  [ -f torch ] && printf 'Version: %s\nRequires: sympy, typing-extensions\n' "$(cat torch)"
  exit
fi
wanted=$({ echo "$@"; [[ $* =~ -c\ ([^ ]+) ]] && cat "${BASH_REMATCH[1]}"; } | grep -o 'torch==.*')
[[ $* =~ --index-url\ [^\ ]*/([^ ]+) ]] && wanted+=+${BASH_REMATCH[1]}
[[ $* != *--force-reinstall* && -f torch && torch==$(cat torch) == "${wanted%+*}"* ]] && exit
[ -z "$wanted" ] || echo "${wanted#torch==}" >torch
"""
INDEX = "file:///wheels/cu126"


@pytest.mark.parametrize(
    ("before", "choice", "after"),
    [
        (None, {}, PINNED),
        (None, {"TORCH": "2.6.0"}, "2.6.0"),
        (None, {"TORCH": "2.6.0", "TORCH_INDEX": INDEX}, "2.6.0+cu126"),
        (f"{PINNED}+cpu", {"TORCH_INDEX": INDEX}, f"{PINNED}+cu126"),
        ("2.5.1+cu118", {}, "2.5.1+cu118"),
    ],
)
def test_torch_is_the_chosen_one_or_stays_and_is_held_in_place(tmp_path, before, choice, after):
    (tmp_path / "bin").mkdir()
    for name, text in {"python": PYTHON, "pip": PIP}.items():
        (tmp_path / "bin" / name).write_text(text)
        (tmp_path / "bin" / name).chmod(0o755)
    if before:
        (tmp_path / "torch").write_text(before)
    variables = {"PATH": os.environ["PATH"], "PYTHON": str(tmp_path / "bin/python")} | choice
    run(ROOT / "scripts/make_venv.sh", tmp_path, env=variables)
    assert (tmp_path / "torch").read_text().strip() == after

    held = set((tmp_path / "constraints.txt").read_text().splitlines())
    assert held - PINS <= {f"torch=={after}"} <= held
    freed = {pin.partition("==")[0] for pin in PINS - held} - {"torch"}
    tied_to_torch = {"torchaudio", "sympy", "typing_extensions"}
    assert freed == (set() if after.startswith(PINNED) else tied_to_torch)
