"""All the runs of a grid: what is left to do, and where it is done."""

import sys
import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from data_prep.base.errors import InputError
from data_prep.preparation.manifest import Manifest
from met_lab.execution import checking, devices, forking, overview, processes, reusing
from met_lab.execution.checking import Check
from met_lab.execution.local import Machine, run_locally
from met_lab.execution.pipeline import next_stage
from met_lab.execution.programs import need_fairseq
from met_lab.execution.slurm_options import SlurmOptions, check_slurm
from met_lab.execution.stages import prepare
from met_lab.execution.worker import Worker
from met_lab.experiment.run import Run


class Resources(NamedTuple):
    jobs: int | None = None
    threads: int | None = None
    # None is this machine.
    slurm: SlurmOptions | None = None
    # The address of one that outlives the sweep.
    fork_server: str | None = None


class Outcome(NamedTuple):
    run: Run
    # With `reuse`, it may be that of the same run by other code.
    folder: Path
    failure: str | None = None


def _say(line: str) -> None:
    print(line, file=sys.stderr)


def check_programs(runs: Sequence[Run], resources: Resources) -> None:
    """Refuse runs that need a program which is not installed."""
    if resources.slurm:
        check_slurm()
    if not all(run.spec.is_prompted for run in runs):
        need_fairseq()


def carry_out(
    runs: Sequence[Run],
    resources: Resources,
    reuse: bool = False,
    published: overview.Published | None = None,
) -> list[Outcome]:
    """Do what is left of the runs. With `published`, their plan is printed first."""
    reused = reusing.earlier_runs(runs, reuse)
    # All first seeds come first, so that a table fills evenly.
    ours = sorted((run for run in runs if run.folder not in reused), key=lambda r: r.spec.seed)
    with ExitStack() as stack:
        if not (resources.fork_server or all(run.spec.is_prompted for run in ours)):
            # It imports fairseq while the data is prepared.
            server = forking.server(any(run.spec.pretrained for run in ours))
            resources = resources._replace(fork_server=stack.enter_context(server))
        ours = _with_prepared_data(ours, resources)
        plan = list(overview.row_lines(runs, published)) if published else []
        failures = _finish(ours, resources, len(runs), plan)
    outcomes = {run.folder: Outcome(run, run.folder, failures.get(run.folder)) for run in ours}
    return [outcomes.get(run.folder) or Outcome(run, reused[run.folder]) for run in runs]


def _with_prepared_data(runs: Sequence[Run], resources: Resources) -> list[Run]:
    """Prepare all the data side by side, and return the runs with their inputs."""
    revisions = [prepare.pinned_revision(run) for run in runs]
    by_folder = {run.data_folder: run for run in runs}
    new = [folder for folder in by_folder if not folder.exists()]
    stop = threading.Event()
    manifests: dict[Path, Manifest] = {}
    # A cluster's login node is shared.
    jobs = resources.jobs or (1 if resources.slurm else processes.core_count())
    with ThreadPoolExecutor(jobs) as pool:
        try:
            work = {
                pool.submit(prepare.prepare, run, Worker(stop=stop)): folder
                for folder, run in by_folder.items()
            }
            for done in as_completed(work):
                manifests[work[done]] = done.result()
        finally:
            stop.set()
    notes = [f"note: {text}" for folder in new for text in manifests[folder].notes]
    warnings = [f"warning: {each.text}" for folder in new for each in manifests[folder].notices]
    for line in dict.fromkeys(notes + warnings):
        _say(line)
    pairs = zip(runs, revisions, strict=True)
    return [prepare.with_inputs(run, manifests[run.data_folder], pin) for run, pin in pairs]


def _machine(pending: Sequence[Run], resources: Resources, total: int) -> Machine:
    is_for_cpus = resources.slurm or all(run.on_cpu for run in pending)
    gpus = [] if is_for_cpus else devices.usable_gpus()
    cores = 1 if resources.slurm else processes.core_count()
    threads = resources.threads or processes.users_thread_count()
    jobs = resources.jobs or max(1, cores // (threads or 1), len(gpus))
    # By all runs, and not the pending ones: the number of threads changes the last bits of sums.
    return Machine(jobs, threads or max(1, cores // min(jobs, total)), gpus, resources.fork_server)


def _refusals(runs: Sequence[Run], checks: Mapping[Path, Check]) -> dict[Path, str]:
    """Return the trials of `met tune` that fairseq refuses. Any other such run ends the sweep."""
    refusals = {}
    for run in runs:
        if refusal := checks[run.folder.parent].refusal:
            if not run.is_a_trial:
                flags = [word for word in refusal.split() if word.startswith("--")]
                named = [run.places[flag] for flag in flags if flag in run.places]
                raise InputError(": ".join([run.name, *named[:1], refusal]))
            refusals[run.folder] = refusal
    warnings = ((run.name, checks[run.folder.parent].warning) for run in runs)
    for name, warning in dict.fromkeys(warnings):
        if warning:
            _say(f"warning: {name}: {warning}")
    return refusals


def _finish(
    runs: Sequence[Run], resources: Resources, total: int, plan: Sequence[str]
) -> dict[Path, str]:
    """Check and finish the runs. Returns the cause of each failure, by the run's folder."""
    left = [(run, stage) for run in runs if (stage := next_stage(run))]
    counts = overview.count_line([stage for _, stage in left], total)
    if not left:
        _say(counts)
        return {}
    machine = _machine([run for run, _ in left], resources, total)
    unchecked = [run for run, stage in left if stage in ("training", "decoding")]
    untrained = [run for run, stage in left if stage == "training"]
    # The check runs on the CPU, whose speed says nothing of a GPU or of a cluster's nodes.
    timed = bool(plan and untrained) and not (machine.gpus or resources.slurm)
    checks = {}
    if unchecked:
        worker = Worker(machine.threads, fork_server=machine.fork_server)
        checks = checking.check_rows(unchecked, worker, bool(machine.gpus), timed)
    refusals = _refusals(unchecked, checks)
    _say("\n".join([*plan, counts]))
    if timed and (estimate := overview.time_line(untrained, checks, machine.jobs)):
        _say(estimate)
    pending = [run for run, _ in left if run.folder not in refusals]
    if resources.slurm and pending:
        from met_lab.execution.slurm import run_on_slurm

        return refusals | run_on_slurm(pending, resources.slurm)
    return refusals | run_locally(pending, machine, checks)
