"""Stage 2: from a prepared folder to checkpoints. It goes on from wherever it was stopped."""

import shutil

from data_prep.base import storage
from data_prep.base.notices import Notice, read_notices
from data_prep.base.validation import Frozen
from met_lab.execution import checkpoints, machine
from met_lab.execution.stages import folders
from met_lab.execution.training_log import Curve, TrainingLog
from met_lab.execution.worker import CommandFailed, RunFailed, Worker
from met_lab.experiment.results import Hardware
from met_lab.experiment.run import Run

_TRAINING = "training.json"
_NOTICES = "notices.jsonl"


class Training(Frozen):
    curves: dict[str, Curve]
    hardware: Hardware
    # A hopeless trial of `met tune` is stopped, and then has none of the rest.
    was_stopped: bool = False
    notices: list[Notice] = []
    chosen_update: int = 0
    last_update: int = 0
    seconds: float = 0


class _Hopeless(Exception):
    """At half of its updates, the trial is below its floor."""


def until_halfway(dev: Curve, updates: int) -> Curve:
    """Return the dev scores up to the first from halfway on, or none if that is still to come."""
    end = min((update for update in dev if update >= updates / 2), default=0)
    return {update: score for update, score in dev.items() if update <= end}


def is_hopeless(run: Run, curves: dict[str, Curve]) -> bool:
    early = until_halfway(curves.get(f"dev_{run.spec.selection_metric}", {}), run.spec.updates)
    return bool(early) and max(early.values()) < run.floor_at_halfway


def finished_training(run: Run) -> Training | None:
    """Return the run's training, if it has ended on today's inputs."""
    training = folders.read_stored(Training, run.training_folder / _TRAINING)
    if not training or folders.is_outdated(run.training_folder, run.inputs):
        return None
    # An earlier search may have stopped a trial that this one has hope for.
    return None if training.was_stopped and not is_hopeless(run, training.curves) else training


def train(run: Run, worker: Worker) -> Training:
    """Train the run's model, unless another run with the same training has done so."""
    with folders.working_in(run.training_folder, run.inputs, worker):
        training = finished_training(run)
        needed = [] if run.is_a_trial else [run.chosen_checkpoint, run.last_checkpoint]
        if training and all(map(checkpoints.read, needed)):
            return training
        training = _train(run, worker)
        storage.write_whole(run.training_folder / _TRAINING, training.model_dump_json())
        if run.is_a_trial:
            shutil.rmtree(run.checkpoints, ignore_errors=True)
        return training


def _train(run: Run, worker: Worker) -> Training:
    log = TrainingLog(run).read_on()
    try:
        # Resumed at its last update, fairseq would take one more.
        if checkpoints.recover(run.checkpoints, run.prepare.has_dev_set) < run.spec.updates:
            _call_fairseq(run, worker, log)
    except _Hopeless:
        hardware = machine.hardware(log.gpu, worker.threads)
        return Training(curves=log.curves, hardware=hardware, was_stopped=True)
    checkpoints.keep_best_and_last(run.checkpoints)
    chosen = checkpoints.read(run.chosen_checkpoint)
    last = checkpoints.read(run.last_checkpoint)
    if not (chosen and last):
        raise RunFailed(f"a checkpoint in {run.checkpoints} is damaged; start the command again")
    return Training(
        curves=log.curves,
        hardware=machine.hardware(log.gpu, worker.threads),
        notices=read_notices(run.training_folder / _NOTICES),
        chosen_update=chosen.updates,
        last_update=last.updates,
        seconds=last.training_seconds,
    )


def _call_fairseq(run: Run, worker: Worker, log: TrainingLog) -> None:
    earlier_attempts = len(log.devices)

    def watch() -> None:
        if is_hopeless(run, log.read_on().curves):
            raise _Hopeless
        if worker.gpu and None in log.devices[earlier_attempts:]:
            raise CommandFailed(f"it was given {worker.gpu}, but fairseq took the CPU", log.path)

    run.check_unchanged()
    variables = folders.reporting_to(run.training_folder, run.training_folder / _NOTICES, run)
    worker.call(run.train_command(), run.plugins.train, log.path, variables, watch=watch)
