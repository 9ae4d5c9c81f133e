"""Stage 3: from checkpoints, or from a prompted model, to outputs."""

import os
import shutil
import sys
import time
from contextlib import nullcontext
from datetime import datetime, timezone
from pathlib import Path

from data_prep.base import storage
from data_prep.base.notices import Notice, read_notices
from data_prep.base.validation import Frozen
from met_lab.execution import machine
from met_lab.execution.stages import folders
from met_lab.execution.stages.train import Training
from met_lab.execution.worker import Worker
from met_lab.experiment.results import Hardware, Time
from met_lab.experiment.run import TRAINING_LOG, Run

# The outputs of the chosen checkpoint, the last one and the averaged weights; and those on dev.
CHOSEN = "generate-test.txt"
LAST = "generate-test-last.txt"
AVERAGE = "generate-test-average.txt"
DEV = "generate-valid.txt"
_OUTPUTS = "outputs.json"
_NOTICES = "notices.jsonl"


class Outputs(Frozen):
    # None for a prompted model.
    training: Training | None
    notices: list[Notice]
    hardware: Hardware
    versions: dict[str, str]
    time: Time


def finished_outputs(run: Run) -> Outputs | None:
    if folders.is_outdated(run.folder, run.inputs):
        return None
    # The outputs of a private test set outlive the run's folder, and must not stand in for it.
    has_started = (run.folder / folders.OPENED).exists()
    return folders.read_stored(Outputs, run.outputs_folder / _OUTPUTS) if has_started else None


def decode(run: Run, training: Training, worker: Worker) -> Outputs:
    """Decode the test set with the chosen checkpoint and the last, and dev with the chosen."""
    start = time.monotonic()
    run.check_unchanged()
    (run.outputs_folder / _OUTPUTS).unlink(missing_ok=True)
    _bring_in_the_model(run)
    notices = _generate(run, worker, run.chosen_checkpoint, CHOSEN)
    others = {}
    if training.last_update != training.chosen_update:
        others["the last update"] = _generate(run, worker, run.last_checkpoint, LAST)
    if run.spec.hyperparameters.get("--store-ema"):
        others["the averaged weights"] = _generate(run, worker, _average(run, worker), AVERAGE)
    for weights, found in others.items():
        new = [each for each in found if each not in notices]
        notices += [each._replace(text=f"with {weights}, {each.text}") for each in new]
    if run.prepare.has_dev_set:
        _generate(run, worker, run.chosen_checkpoint, DEV, subset="valid")
    return _finish(run, training, training.hardware, notices, start)


def prompt(run: Run, worker: Worker) -> Outputs:
    """Ask a prompted model for each output that it has not yet given."""
    start = time.monotonic()
    run.check_unchanged()
    (run.folder / folders.OPENED).touch()
    notices = _call(run, worker, run.prompt_command(worker.threads), "prompt.log")
    hardware = machine.hardware(worker.gpu.name if worker.gpu else None, worker.threads)
    return _finish(run, None, hardware, notices, start)


def _bring_in_the_model(run: Run) -> None:
    """Give the run's folder its own links to the checkpoints, which outlast a new training."""
    for checkpoint in run.checkpoints.iterdir():
        _link(checkpoint, run.folder / "checkpoints" / checkpoint.name)
    _link(run.training_folder / TRAINING_LOG, run.folder / TRAINING_LOG)
    opened = run.training_folder / folders.OPENED
    (run.folder / folders.OPENED).write_bytes(opened.read_bytes() if opened.exists() else b"")


def _link(original: Path, link: Path) -> None:
    link.parent.mkdir(exist_ok=True)
    link.unlink(missing_ok=True)
    try:
        os.link(original, link)
    except OSError:  # Cloud drives and exFAT have no hard links.
        shutil.copyfile(original, link)


def _call(
    run: Run, worker: Worker, command: list[str], log: str, output: str | None = None
) -> list[Notice]:
    """Run a command of this stage, and return its notices."""
    folder = run.outputs_folder
    folder.mkdir(parents=True, exist_ok=True)
    (folder / _NOTICES).unlink(missing_ok=True)
    variables = folders.reporting_to(run.folder, folder / _NOTICES, run)
    with (folder / output).open("wb") if output else nullcontext() as file:
        worker.call(command, run.plugins.decode, folder / log, variables, stdout=file)
    return read_notices(folder / _NOTICES)


def _generate(
    run: Run, worker: Worker, checkpoint: Path, output: str, subset: str = "test"
) -> list[Notice]:
    return _call(run, worker, run.generate_command(checkpoint, subset), "generate.log", output)


def _average(run: Run, worker: Worker) -> Path:
    """Write the average that --store-ema keeps as a checkpoint of its own."""
    average = run.folder / "checkpoints/average.pt"
    module = "met_plugin.processes.averaged"
    command = [sys.executable, "-m", module, str(run.last_checkpoint), str(average)]
    _call(run, worker, command, "generate.log")
    return average


def _finish(
    run: Run, training: Training | None, hardware: Hardware, notices: list[Notice], start: float
) -> Outputs:
    outputs = Outputs(
        training=training,
        notices=notices,
        hardware=hardware,
        versions=machine.versions(),
        time=Time(
            training_seconds=round(training.seconds) if training else 0,
            decoding_seconds=round(time.monotonic() - start),
            finished=datetime.now(timezone.utc).isoformat(timespec="seconds"),
        ),
    )
    storage.write_whole(run.outputs_folder / _OUTPUTS, outputs.model_dump_json())
    return outputs
