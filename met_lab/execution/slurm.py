"""Runs as Slurm jobs, through submitit."""

import os
import shlex
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from unittest import mock

import submitit
from submitit.core import utils
from submitit.slurm.slurm import _make_sbatch_string

from data_prep.base.errors import InputError, last_line
from data_prep.base.plugins import load_plugins
from met_lab.execution import pipeline
from met_lab.execution.devices import usable_gpus
from met_lab.execution.full_disk import full_disk
from met_lab.execution.script import as_comments
from met_lab.execution.slurm_options import SlurmOptions
from met_lab.execution.view import SweepView
from met_lab.execution.worker import Terminated, Worker
from met_lab.experiment.run import Run

_MAX_REQUEUES_AFTER_TIMEOUT = 100
_SECONDS_UNTIL_SLURM_KILLS = 900
SECONDS_BETWEEN_QUESTIONS = 20
# NFS may remember for a minute that a file was missing.
SECONDS_FOR_FILES_TO_APPEAR = 90
_NAMING_THE_CLUSTER = ("SLURM_CONF", "SLURM_CLUSTERS", "SLURM_JWT")


class RunJob(submitit.helpers.Checkpointable):
    """submitit queues it again when it is preempted or times out; the run then resumes."""

    def __call__(self, run: Run, threads: int) -> None:
        load_plugins(run.plugins.all)
        gpus = [] if run.on_cpu else usable_gpus()  # Here, since the login node has other cards.
        try:
            pipeline.finish(run, Worker(threads, gpus[0] if gpus else None))
        except Terminated:
            # Slurm is preempting the job and will end us too; failing now would keep it from
            # being queued again.
            time.sleep(_SECONDS_UNTIL_SLURM_KILLS)
            raise


class _Queue:
    """The submitted jobs, on the cluster that took them.

    submitit would ask sacct, which not every cluster has, and only about the local cluster.
    """

    def __init__(self, jobs: Sequence[submitit.Job], cluster: object) -> None:
        self._submitted = [job.job_id for job in jobs]
        self._on_cluster = [f"--clusters={cluster}"] if cluster else []
        self._held = set(self._submitted)
        self._asked = time.monotonic()

    def holds(self, job: submitit.Job) -> bool:
        if time.monotonic() - self._asked > SECONDS_BETWEEN_QUESTIONS:
            command = ["squeue", "--me", "--noheader", "--array", "--all", "--format=%i"]
            done = subprocess.run(command + self._on_cluster, capture_output=True, text=True)
            self._asked = time.monotonic()
            if done.returncode == 0:
                self._held = set(done.stdout.split())
        return job.job_id in self._held

    def cancel(self) -> None:
        subprocess.run(["scancel", *self._on_cluster, *self._submitted], check=False)


def _outside_the_allocation() -> dict[str, str]:
    """Return the environment without the submitting job's own tasks and cores."""
    if "SLURM_JOB_ID" not in os.environ:
        return dict(os.environ)
    return {
        name: value
        for name, value in os.environ.items()
        if name.startswith(_NAMING_THE_CLUSTER) or not name.startswith(("SLURM", "SRUN_"))
    }


def submission_lines(
    runs: Sequence[Run], options: SlurmOptions, plan: Iterable[str]
) -> Iterator[str]:
    """Yield the file that would go to sbatch, and then the run of each of its tasks."""
    folder = runs[0].out / "slurm"
    command = shlex.join([sys.executable, "-u", "-m", "submitit.core._submit", str(folder)])
    parameters: dict = options.for_submitit()
    yield _make_sbatch_string(command, folder, map_count=len(runs), **parameters)
    yield from as_comments(plan)
    tasks = enumerate(sorted(runs, key=lambda run: run.spec.seed))
    yield from as_comments(f"task {number}: {run.label}" for number, run in tasks)


def run_on_slurm(runs: Sequence[Run], options: SlurmOptions) -> dict[Path, str]:
    """Submit the runs, and return the cause of each failure. Ctrl-C cancels the jobs."""
    view = SweepView(runs, len(runs))  # Before any job writes to its log.
    executor = submitit.SlurmExecutor(runs[0].out / "slurm", _MAX_REQUEUES_AFTER_TIMEOUT)
    executor.update_parameters(**options.for_submitit())
    try:
        with mock.patch.dict(os.environ, _outside_the_allocation(), clear=True):
            submitted = executor.map_array(RunJob(), runs, [options.threads] * len(runs))
    except (utils.FailedJobError, utils.FailedSubmissionError) as error:
        raise InputError(f"Slurm refused the jobs: {last_line(str(error))}") from error
    jobs = list(zip(runs, submitted, strict=True))
    queue = _Queue(submitted, options.sbatch.get("clusters"))
    ended_at: dict[Path, float] = {}

    def stage(run: Run, job: submitit.Job) -> str:
        if not pipeline.next_stage(run):
            return "done"
        if not queue.holds(job):
            waited = time.monotonic() - ended_at.setdefault(run.folder, time.monotonic())
            return "failed" if _raised(job) or waited > SECONDS_FOR_FILES_TO_APPEAR else "ending"
        return "training" if run.folder.exists() else "queued"

    try:
        view.follow(lambda: {run.folder: stage(run, job) for run, job in jobs})
    except KeyboardInterrupt:
        queue.cancel()
        raise
    return {run.folder: _cause(job) for run, job in jobs if pipeline.next_stage(run)}


def _raised(job: submitit.Job) -> str | None:
    """Return the message of the job's exception. In its log, srun has the last word."""
    if not job.paths.result_pickle.exists():
        return None
    outcome, trace = utils.pickle_load(job.paths.result_pickle)
    return last_line(trace).split(": ", 1)[-1] if outcome == "error" else None


def _cause(job: submitit.Job) -> str:
    log = job.stderr() or ""
    cause = _raised(job) or full_disk(job.paths.folder, log) or last_line(log)
    return f"{cause} (Slurm's log: {job.paths.stderr})"
