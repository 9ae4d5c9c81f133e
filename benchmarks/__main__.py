"""Measure everything in one run, on one core of the CPU, and print Markdown."""

import argparse
import shlex
from pathlib import Path

from benchmarks import commands, updates
from benchmarks.cases import make_ready
from benchmarks.timing import NOW, cpu_seconds, quoted, use_one_core
from met_lab.execution import machine

PARTS = {
    "updates": updates.over_the_earlier_release,
    "methods": updates.methods,
    "operations": updates.operations,
    "gpu": updates.on_a_gpu,
    "decoding": commands.decoding,
    "start-up": commands.start_up,
    "sweep": commands.sweep,
}


def _release(name: str, work: Path) -> Path:
    """Return the folder of a release, after taking it from git if `name` is a commit."""
    if Path(name).is_dir():
        return Path(name).resolve()
    folder = work / f"release-{name}"
    folder.mkdir(parents=True, exist_ok=True)
    archive = f"git -C {quoted(NOW)} archive {shlex.quote(name)}"
    cpu_seconds((NOW, f"set -o pipefail; {archive} | tar -x -C {quoted(folder)}"))
    return folder


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("--earlier", default="272aae7", help="a release, as a commit or a folder")
    parser.add_argument("--work", type=Path, default=Path("runs/benchmarks"), help="kept for reuse")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    arguments = parser.parse_args()
    work = arguments.work.resolve()
    earlier = _release(arguments.earlier, work)
    if set(arguments.only) - {"start-up", "sweep"}:
        make_ready(work, earlier)
    use_one_core()
    print(f"{machine.processor_name()}; {machine.versions()}")
    for name in arguments.only:
        print()
        for line in PARTS[name](work, earlier):
            print(line, flush=True)


if __name__ == "__main__":
    main()
