"""All the runs of a grid: what is left to do, and where it is done."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from data_prep.base import processes
from data_prep.base.errors import InputError
from met_lab.execution import devices, local, preflight
from met_lab.execution.execute import is_finished
from met_lab.execution.slurm_options import submitit_parameters
from met_lab.experiment.record import Run
from met_lab.experiment.results import RESULT, read_result, update_metrics


class Outcome(NamedTuple):
    run: Run
    # With `reuse`, it may be that of the same run by other code.
    folder: Path
    failure: str | None


def _by_other_code(run: Run) -> Path | None:
    """The newest finished run that differs in nothing but the code of met-plugin or fairseq."""
    found = run.folder.parent.parent.glob(f"{run.stem}*/seed{run.seed}/{RESULT}")
    for path in sorted(found, key=lambda path: -path.stat().st_mtime):
        theirs = read_result(path).identity
        if (theirs.plugins, theirs.files) == (run.identity.plugins, run.identity.files):
            return path.parent
    return None


def carry_out(
    runs: Sequence[Run],
    jobs: int | None = None,
    threads: int | None = None,
    slurm: Sequence[str] | None = None,
    reuse: bool = False,
) -> list[Outcome]:
    """`slurm` holds sbatch's options, or is None for this machine."""
    if any(count is not None and count < 1 for count in (jobs, threads)):
        raise InputError("--jobs and --threads must be 1 or more")
    untrained = {run.folder: run for run in runs if not (run.folder / RESULT).exists()}
    older = {folder: old for folder, run in untrained.items() if (old := _by_other_code(run))}
    reused = older if reuse else {}
    for folder, old in reused.items():
        update_metrics(read_result(old / RESULT), untrained[folder].scorers)
    # All first seeds come first, so that a table fills evenly.
    pending = [r for r in sorted(runs, key=lambda r: r.seed) if r.folder not in reused]
    pending = [run for run in pending if not is_finished(run)]
    rescored = sum(run.folder not in untrained for run in pending)
    counts = f"{len(pending) - rescored} to do, {len(runs) - len(pending)} finished before"
    _tell(f"runs: {counts}" + f", {rescored} to score again" * bool(rescored))
    if older:
        advice = "their results are taken" if reuse else "--reuse takes those results instead"
        _tell(f"note: {len(older)} of them have run before with other code of met-plugin; {advice}")
    failures = _do(pending, len(runs), jobs, threads, slurm) if pending else {}
    return [Outcome(r, reused.get(r.folder, r.folder), failures.get(r.folder)) for r in runs]


def _tell(line: str) -> None:
    print(line, file=sys.stderr)


def _get_ready(pending: Sequence[Run], jobs: int) -> None:
    preflight.prepare_data(pending, jobs)
    untrained = [run for run in pending if not (run.folder / RESULT).exists()]
    # A lone cell's training fails as soon as a trial would, but its decoding comes last.
    own_search = any(run.options.generate.keys() & run.overrides.keys() for run in untrained)
    if len({run.folder.parent for run in untrained}) > 1 or own_search:
        preflight.try_cells(untrained)


def _do(
    pending: Sequence[Run],
    total: int,
    jobs: int | None,
    threads: int | None,
    slurm: Sequence[str] | None,
) -> dict[Path, str]:
    cores = processes.core_count()
    if slurm is not None:
        from met_lab.execution.slurm import check_slurm, run_on_slurm

        parameters = submitit_parameters(slurm, threads or 1)
        check_slurm()
        _get_ready(pending, jobs or 1)
        return run_on_slurm(pending, threads or 1, parameters)
    gpus = [] if all(run.on_cpu for run in pending) else devices.usable_gpus()
    places = devices.places(gpus, (run.setting["size"] for run in pending))
    usable = max(1, cores // (threads or 1))
    jobs = jobs or min(len(places), max(usable, len(gpus))) or usable
    # By all runs, not the pending ones: the thread count changes the last bits of sums.
    threads = threads or max(1, cores // min(jobs, total))
    _get_ready(pending, jobs)
    return local.run_locally(pending, jobs, threads, places)
