"""`make gpu-check`: is this machine's GPU right, and how fast? Without one, a rehearsal."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from benchmarks.cases import MLE, OURS
from benchmarks.timing import run_timed, time_updates
from data_prep.base import errors, storage
from met_lab.execution import devices, machine

_ARCHITECTURES = ("met_transformer", "met_lstm", "embedding_attention_lstm")
_CRITERIONS = {
    "cross_entropy": MLE,
    "met": "--criterion met",
    "met, bf16": "--criterion met --met-bf16",
}
# Ten seeds of this recipe scored from 96.67 to 100 on a CPU: `met report results/toy-*`.
_RECIPE, _LOWEST_SCORE = "toy --model transformer --method met --threads 1", 90

Figures = dict[str, Any]


def _tests(work: Path, on_gpu: bool) -> Figures:
    report = work / "tests.xml"
    command = [sys.executable, "-m", "pytest", "-q", "-m", "gpu", f"--junitxml={report}"]
    command += ["-o", "junit_family=xunit1", "--tb=short", "--disable-warnings"]
    variables = os.environ | ({} if on_gpu else {"MET_REHEARSE_GPU": "1"})
    status = subprocess.run(command, cwd=Path(__file__).parent.parent, env=variables).returncode
    cases = {
        case.attrib["name"]: {
            "passed": all(part.tag == "properties" for part in case),
            **{p.attrib["name"]: float(p.attrib["value"]) for p in case.iter("property")},
        }
        for case in ElementTree.parse(report).iter("testcase")
        # A rehearsal skips what only a GPU can tell. On a GPU, a skip is a failure.
        if on_gpu or case.find("skipped") is None
    }
    return {"passed": not status and all(c["passed"] for c in cases.values()), "cases": cases}


def _speed(work: Path, on_gpu: bool) -> Figures:
    """Updates of 128 rows of SCAN: at paper size, or small in a rehearsal."""
    run_timed(["met", "prepare", "scan/jump", "--out", work / "jump"])
    figures: Figures = {"passed": True}
    for arch in (name if on_gpu else f"{name}_small" for name in _ARCHITECTURES):
        for name, criterion in _CRITERIONS.items():
            flags = f"{OURS} --arch {arch} {criterion}"
            timed = time_updates(work / "jump", flags, 30 if on_gpu else 2, work / "unused")
            figures[f"{arch} {name}"] = timed._asdict()
            print(f"{arch} {name}: {timed.seconds_each:.3f} s an update", flush=True)
    return figures


def _recipe(work: Path, on_gpu: bool) -> Figures:
    run_timed(["met", "run", *_RECIPE.split(), "--out", work / "sweep"])
    (path,) = (work / "sweep").rglob("result.json")
    result = json.loads(path.read_bytes())
    score, gpu = result["exact_match"], result["hardware"]["gpu"]
    passed = score >= _LOWEST_SCORE and bool(gpu) == on_gpu
    return {"passed": passed, "command": f"met run {_RECIPE}", "exact_match": score, "gpu": gpu}


def _timed(step: Callable[[Path, bool], Figures], work: Path, on_gpu: bool) -> Figures:
    start = time.monotonic()
    try:
        figures = step(work, on_gpu)
    except SystemExit as error:  # A failed command. The other steps may still tell something.
        figures = {"passed": False, "error": str(error)}
        print(error, file=sys.stderr)
    return figures | {"seconds": round(time.monotonic() - start)}


def main() -> None:
    parser = argparse.ArgumentParser("make gpu-check", description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("runs/gpu-check.json"))
    out = parser.parse_args().out
    gpu = next(iter(devices.usable_gpus()), None)
    os.environ[devices.VISIBLE] = gpu.selector if gpu else ""
    where = f"on {gpu}" if gpu else "as a rehearsal on the CPU, which says nothing of any GPU"
    print(f"checking {where}", flush=True)
    steps = {}
    with tempfile.TemporaryDirectory() as work:
        for name, step in {"tests": _tests, "speed": _speed, "recipe": _recipe}.items():
            steps[name] = _timed(step, Path(work), bool(gpu))
            print(f"{name}: {'passed' if steps[name]['passed'] else 'FAILED'}", flush=True)
    passed = all(step["passed"] for step in steps.values())
    about = {"passed": passed, "rehearsal": not gpu, "gpu": gpu and gpu.name}
    about |= {"cpu": machine.processor_name()}
    storage.write_json(out, about | {"versions": machine.versions()} | steps)
    print(f"{'passed' if passed else 'FAILED'} {where}; see {out}")
    sys.exit(not passed)


if __name__ == "__main__":
    errors.run_command(main)
