"""`met gpu-check`."""

import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from data_prep.base import storage
from data_prep.base.errors import cuda_error, last_line
from met_lab import api
from met_lab.execution import devices, machine, programs
from met_lab.prompting.replies import read_replies

# A check's figures by their names, with `passed` among them.
Figures = dict[str, float | str]

# On a CPU, MET scores above 95 on the toy task.
_LOWEST_SCORE = 90


def _made_up_data(work: Path) -> Path:
    """Prepare sentences of SCAN's lengths, so that nothing is downloaded."""
    rng = random.Random(0)
    sources = [rng.choices("abcdefghijkl", k=rng.randint(1, 9)) for _ in range(300)]
    lines = (f"{' '.join(words)}\t{' '.join(words * 3).upper()}" for words in sources)
    (pairs := work / "pairs.tsv").write_text("\n".join(["source\ttarget", *lines]))
    return api.prepare(out=work / "data", train=pairs, test=pairs, dev_fraction=0).path


def _of_models(work: Path) -> dict[str, Figures]:
    program = "from met_plugin.processes.gpu_check import main; main()"
    command = [sys.executable, "-c", program, str(_made_up_data(work)), str(work / "found.json")]
    if subprocess.run(command).returncode:
        return {"models": {"passed": False, "error": "the checks could not start"}}
    return json.loads((work / "found.json").read_bytes())


def _of_prompting(work: Path) -> Figures:
    """Compare the replies on the GPU with those on the CPU. Rounding may change a few."""
    flags = [f"--pretrained={work / 'llama'}", "--shots=1", "--max-new-tokens=4"]
    replies = []
    for name, environment in (("gpu", os.environ), ("cpu", os.environ | {devices.VISIBLE: ""})):
        places = [str(work / "data"), str(work / name), "1", "1"]
        command = [sys.executable, "-m", "met_lab.prompting", *places, *flags]
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        if done.returncode:
            error = cuda_error(done.stderr)
            return {"passed": False, "error": error.cause if error else last_line(done.stderr)}
        replies.append(read_replies(work / name))
    on_gpu, on_cpu = replies
    share = statistics.mean(on_gpu[prompt] == reply for prompt, reply in on_cpu.items())
    return {"passed": share > 0.95, "share_of_same_replies": share}


def _of_a_whole_run(work: Path, on_gpu: bool) -> Figures:
    try:
        (result,) = api.run("toy", model="transformer", method="met", threads=1, out=work / "toy")
    except api.RunsFailed as error:
        return {"passed": False, "error": str(error)}
    used_a_gpu = bool(result.hardware and result.hardware.gpu)
    passed = result.exact_match >= _LOWEST_SCORE and used_a_gpu == on_gpu
    return {"passed": passed, "exact_match": result.exact_match}


def gpu_check(
    out: Annotated[Path, typer.Option(help="Where the figures go.")] = Path("runs/gpu-check.json"),
) -> None:
    """Check that this machine's GPU trains as a CPU does. Without one, rehearse on the CPU."""
    programs.need_fairseq()
    gpu = next(iter(devices.usable_gpus()), None)
    os.environ[devices.VISIBLE] = gpu.selector if gpu else ""
    where = f"on {gpu}" if gpu else "as a rehearsal on the CPU, which says nothing of any GPU"
    print(f"checking {where}", flush=True)
    with tempfile.TemporaryDirectory() as work:
        checks = _of_models(Path(work))
        if Path(work, "llama").exists():  # The checks of models leave it, if they can.
            checks["prompting"] = _of_prompting(Path(work))
        checks["met run toy"] = _of_a_whole_run(Path(work), bool(gpu))
    failed = [name for name, figures in checks.items() if not figures["passed"]]
    about: dict[str, object] = {"passed": not failed, "rehearsal": not gpu, "gpu": gpu and gpu.name}
    about |= {"cpu": machine.processor_name(), "versions": machine.versions()}
    storage.write_json(out, about | {"checks": checks})
    print(f"{len(checks) - len(failed)} of {len(checks)} checks passed {where}; see {out}")
    raise typer.Exit(bool(failed))
