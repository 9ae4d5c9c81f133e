"""Runs as Slurm jobs, through submitit."""

import shutil
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import submitit

from data_prep.errors import InputError
from data_prep.programs import last_line
from met_lab.sweep.execute import Execution, Terminated, is_finished
from met_lab.sweep.plan import Run
from met_lab.sweep.view import SweepView

_DEFAULT_MINUTES = 24 * 60
_MAX_REQUEUES_AFTER_TIMEOUT = 100
_SECONDS_UNTIL_SLURM_KILLS = 900
_SECONDS_BETWEEN_QUESTIONS = 20


class RunJob(submitit.helpers.Checkpointable):
    """submitit queues it again when it is preempted or times out; the run then resumes."""

    def __call__(self, run: Run, threads: int) -> None:
        try:
            Execution(run, threads).carry_out()
        except Terminated:
            # Slurm is preempting the job and will end us too; failing now would keep it from
            # being queued again.
            time.sleep(_SECONDS_UNTIL_SLURM_KILLS)
            raise


class _Queue:
    """Which jobs Slurm still holds. submitit would ask sacct, which not every cluster has."""

    def __init__(self, jobs: Sequence[submitit.Job]) -> None:
        self._held = {job.job_id for job in jobs}
        self._asked = time.monotonic()

    def holds(self, job: submitit.Job) -> bool:
        if time.monotonic() - self._asked > _SECONDS_BETWEEN_QUESTIONS:
            command = ["squeue", "--me", "--noheader", "--array", "--all", "--format=%i"]
            done = subprocess.run(command, capture_output=True, text=True)
            self._asked = time.monotonic()
            if done.returncode == 0:
                self._held = set(done.stdout.split())
        return job.job_id in self._held


def _parameters(options: Sequence[str], threads: int) -> dict[str, Any]:
    parameters: dict[str, Any] = {"job_name": "met", "time": _DEFAULT_MINUTES}
    parameters["cpus_per_task"] = threads
    additional = {}
    for option in options:
        name, has_value, value = option.lstrip("-").partition("=")
        if not has_value:
            raise InputError(f"--slurm-option takes NAME=VALUE, as sbatch names them, not {option}")
        additional[name.replace("-", "_")] = value
    return parameters | {"additional_parameters": additional}


def run_on_slurm(runs: Sequence[Run], threads: int, options: Sequence[str]) -> dict[Path, str]:
    """Returns the cause of each failure, by the run's folder. Ctrl-C cancels the jobs."""
    if not shutil.which("sbatch"):
        raise InputError("--slurm needs Slurm's sbatch, which is not on the PATH")
    executor = submitit.SlurmExecutor(runs[0].out / "slurm", _MAX_REQUEUES_AFTER_TIMEOUT)
    executor.update_parameters(**_parameters(options, threads))
    try:
        submitted = executor.map_array(RunJob(), runs, [threads] * len(runs))
    except submitit.core.utils.FailedJobError as error:
        raise InputError(f"Slurm refused the jobs: {last_line(str(error))}") from error
    jobs = list(zip(runs, submitted, strict=True))
    queue = _Queue(submitted)

    def stage(run: Run, job: submitit.Job) -> str:
        ended = not queue.holds(job)
        if is_finished(run):
            return "done"
        return (
            "failed" if ended else "training" if (run.folder / "train.log").exists() else "queued"
        )

    try:
        SweepView(runs, len(runs)).follow(
            lambda: {run.folder: stage(run, job) for run, job in jobs}
        )
    except KeyboardInterrupt:
        for job in submitted:
            job.cancel(check=False)
        raise
    return {run.folder: _cause(job) for run, job in jobs if not is_finished(run)}


def _cause(job: submitit.Job) -> str:
    return f"{last_line(job.stderr() or '')} (Slurm's log: {job.paths.stderr})"
