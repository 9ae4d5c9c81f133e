"""Finding the runs in the folders that a report is given."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from data_prep.base.errors import InputError
from met_lab.experiment.results import (
    ARCHIVE,
    FAILURE,
    RESULT,
    TRIALS,
    Result,
    read_archive,
    read_result,
    with_plugins_metrics,
)


def _run_folders(folder: Path) -> Iterator[Path]:
    """Yield the folders of runs, finished or not, also behind links."""
    seen = set()
    for place, folders, files in os.walk(folder, followlinks=True):
        real = Path(place).resolve()
        if real in seen:
            folders.clear()
            continue
        seen.add(real)
        folders.sort()
        has_started = "lock" in files and real.parent.parent.name == "runs"
        is_a_trial = real.parent.parent.parent.name == TRIALS
        if (RESULT in files or FAILURE in files or has_started) and not is_a_trial:
            yield Path(place)


def find_runs(paths: Iterable[Path]) -> tuple[list[Result], list[Path]]:
    """Return the results, and the folders of runs that have none.

    The results are scored by the metrics of the loaded plugins too.
    """
    results = []
    runs: dict[Path, Path] = {}
    for path in paths:
        archive = path if path.suffix == ".gz" else path / ARCHIVE
        found = list(_run_folders(path))
        if archive.is_file():
            results += read_archive(archive)
        elif path.is_file():
            results.append(read_result(path))
        elif not found:
            raise InputError(f"{path} holds no {RESULT}; `met run` writes one for each run")
        runs |= {run.resolve(): run for run in found}
    results += [read_result(run / RESULT) for run in runs.values() if (run / RESULT).exists()]
    if not results:
        raise InputError(f"no run has finished, so there is no {RESULT} yet")
    lacking = [run for run in runs.values() if not (run / RESULT).exists()]
    return with_plugins_metrics(results), lacking


def why_lacking(folder: Path) -> str:
    return "failed" if (folder / FAILURE).exists() else "unfinished"
