"""Taking one run, whose data is prepared, through the stages that it still lacks."""

from collections.abc import Callable
from contextlib import suppress
from typing import Literal

from data_prep.base.errors import InputError
from data_prep.preparation.folder import PreparedFolder
from met_lab.execution.full_disk import full_disk
from met_lab.execution.stages import folders
from met_lab.execution.stages.decode import decode, finished_outputs, prompt
from met_lab.execution.stages.score import finished_result, score
from met_lab.execution.stages.train import finished_training, train
from met_lab.execution.worker import RunFailed, Terminated, Worker
from met_lab.experiment.results import FAILURE
from met_lab.experiment.run import Run

Stage = Literal["training", "prompting", "decoding", "scoring"]


def next_stage(run: Run) -> Stage | None:
    """Return the first stage that the run lacks, or None if it is finished."""
    if run.ends_with_training:
        return None if finished_training(run) else "training"
    if finished_result(run):
        return None
    if finished_outputs(run):
        return "scoring"
    if run.spec.is_prompted:
        return "prompting"
    return "decoding" if finished_training(run) else "training"


def _run_stages(run: Run, worker: Worker, announce: Callable[[Stage], None]) -> None:
    data = PreparedFolder(run.data_folder)
    data.verify()
    outputs = finished_outputs(run)
    if not outputs and run.spec.is_prompted:
        announce("prompting")
        outputs = prompt(run, worker)
    elif not outputs:
        announce("training")
        training = train(run, worker)
        if run.ends_with_training:
            return
        announce("decoding")
        outputs = decode(run, training, worker)
    announce("scoring")
    score(run, data, outputs)


def finish(run: Run, worker: Worker, announce: Callable[[Stage], None] = lambda _: None) -> None:
    """Finish a run. If it fails, its folder keeps the cause, and RunFailed is raised."""
    try:
        with folders.working_in(run.folder, run.inputs, worker):
            (run.folder / FAILURE).unlink(missing_ok=True)
            if next_stage(run):
                _run_stages(run, worker, announce)
    except (BlockingIOError, Terminated):
        raise
    except RunFailed as error:
        _keep_failure(run, str(error))
        raise
    except (InputError, OSError) as error:
        cause = full_disk(run.out, str(error)) or str(error)
        _keep_failure(run, cause)
        raise RunFailed(cause) from error


def _keep_failure(run: Run, cause: str) -> None:
    with suppress(OSError):
        (run.folder / FAILURE).write_text(f"{cause}\n", encoding="utf-8")
