"""scripts/make_venv.sh and find_python.sh, with stand-ins for Python and pip."""

import os
import shutil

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
FIND_PYTHON = ROOT / "scripts/find_python.sh"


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


def pythons(folder, **versions):
    """A PATH on which these are the only Pythons."""
    (folder / "bash").symlink_to(shutil.which("bash"))
    for name, version in versions.items():
        path = folder / name.replace("_", ".")
        path.write_text(PYTHON.replace("3.12", version))
        path.chmod(0o755)
    return {"PATH": str(folder)}


def test_an_older_python_is_found_behind_one_that_fairseq_cannot_use(tmp_path):
    variables = pythons(tmp_path, python3="3.14", python3_12="3.12")
    assert run(FIND_PYTHON, env=variables).stdout == "python3.12\n"
    chosen = run(FIND_PYTHON, env=variables | {"PYTHON": "python3"}, check=False)
    assert chosen.returncode and not chosen.stdout


def test_the_python_of_an_existing_environment_stays(tmp_path):
    variables = pythons(tmp_path, python3="3.12", mine="3.12")
    assert run(FIND_PYTHON, "absent mine", env=variables).stdout == "mine\n"


def test_without_a_usable_python_one_line_says_how_to_get_one(tmp_path):
    done = run(FIND_PYTHON, env=pythons(tmp_path, python3="3.14"), check=False)
    (line,) = done.stderr.splitlines()
    assert done.returncode and "conda create" in line and "PYTHON=" in line
