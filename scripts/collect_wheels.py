"""Add the wheels that met-plugin needs, except torch, to a folder that has its own wheel."""

import argparse
import os
import re
import subprocess
import sys
from collections.abc import Set
from importlib.metadata import distributions
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parent.parent
# fairseq requires torchaudio, which must match torch, but uses it only for speech.
LEFT_OUT = {"torch", "torchaudio"}


def read_versions(path: Path) -> dict[str, str]:
    """Return the version of each package in the output of `pip list --format=freeze`."""
    text = path.read_text("utf-8-sig", errors="replace")
    found = re.findall(r"(?m)^\s*([\w.-]+)==(\S+)", text)
    if not found:
        sys.exit(f"error: {path} lists no packages; make it with `pip list --format=freeze`")
    return {canonicalize_name(name): version for name, version in found}


def needs_of(wanted: Requirement, folder: Path) -> list[Requirement]:
    """Return what the wheel of `wanted` requires on this Python, with the extras that it names."""
    (wheel,) = distributions(name=wanted.name, path=[str(path) for path in folder.glob("*.whl")])
    if unknown := wanted.extras - set(wheel.metadata.get_all("Provides-Extra", [])):
        sys.exit(f"error: {wanted.name} has no extra named {min(unknown)}")
    needs = map(Requirement, wheel.requires or [])
    extras = [{"extra": extra} for extra in ("", *wanted.extras)]
    return [need for need in needs if not need.marker or any(map(need.marker.evaluate, extras))]


def is_missing(need: Requirement, installed: dict[str, str]) -> bool:
    name = canonicalize_name(need.name)
    is_installed = name in installed and need.specifier.contains(installed[name], prereleases=True)
    return not is_installed and name not in LEFT_OUT


def add_wheels(names: Set[str], folder: Path) -> None:
    """Download or build the pinned version of each package."""
    pip = [sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "--no-build-isolation"]
    pip += ["--wheel-dir", str(folder)]
    if "fairseq-fixed" in names:
        # Not cached, or pip would give this build to the user's other environments.
        fairseq = ["--no-cache-dir", "--require-hashes", "-r", f"{ROOT}/requirements/fairseq.txt"]
        without_torch = os.environ | {"PYTHONPATH": f"{ROOT}/scripts/without_torch"}
        subprocess.run([*pip, *fairseq], env=without_torch, check=True)
    if others := names - {"fairseq-fixed"}:
        subprocess.run([*pip, "-c", f"{ROOT}/requirements/constraints.txt", *others], check=True)


def collect(project: Requirement, folder: Path, installed: dict[str, str]) -> None:
    """Follow the requirements level by level, and stop at those that are installed."""
    level, seen = {project}, {project}
    while level:
        needs = {need for wanted in level for need in needs_of(wanted, folder)}
        level = {need for need in needs - seen if is_missing(need, installed)}
        collected = {canonicalize_name(need.name) for need in seen}
        add_wheels({canonicalize_name(need.name) for need in level} - collected, folder)
        seen |= level


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--extras", default="", help="such as pretrained,prompted")
    parser.add_argument("--have", type=Path, help="the packages of the offline machine")
    given = parser.parse_args()
    have = read_versions(given.have) if given.have else {}
    collect(Requirement(f"met-plugin[{given.extras}]"), given.folder, have)
