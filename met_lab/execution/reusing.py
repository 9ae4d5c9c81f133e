"""`--reuse`: finished runs that differ in nothing but the code of met-plugin or fairseq."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from data_prep.base.errors import InputError
from data_prep.preparation.folder import PreparedFolder
from met_lab.execution.stages import folders
from met_lab.execution.stages.prepare import has_read_changed_files
from met_lab.experiment.identity import Identity
from met_lab.experiment.results import (
    RESULT,
    Result,
    read_result,
    with_plugins_metrics,
    write_result,
)
from met_lab.experiment.run import Run
from met_lab.experiment.spec import RunSpec, digest


def _key(spec: RunSpec, identity: Identity) -> str:
    theirs = [identity.plugins, identity.files, identity.decoding]
    return digest([spec.key, spec.data.key, spec.model.name, spec.method.name, spec.seed, theirs])


def _outdated_data(out: Path) -> Iterator[str]:
    """Yield the digest of each prepared folder for which a plugin read a file that has changed."""
    for path in out.glob("data/*/"):
        with suppress(InputError, OSError):
            if has_read_changed_files(path):
                yield digest(PreparedFolder(path).manifest.files)


def _other_results(runs: Sequence[Run]) -> dict[str, Result]:
    """Return the newest result with each key, among those in the sweep that are not planned."""
    planned = {run.folder for run in runs}
    outdated = set(_outdated_data(runs[0].out))
    found = {}
    for path in sorted(runs[0].out.glob(f"runs/*/seed*/{RESULT}"), key=os.path.getmtime):
        is_set_aside = path.parent.parent.name.startswith(folders.SET_ASIDE)
        if path.parent in planned or is_set_aside or folders.has_opened_changed(path.parent):
            continue
        with suppress(InputError):
            result = read_result(path)
            if result.inputs.data not in outdated:
                found[_key(result.spec, result.identity)] = result
    return found


def earlier_runs(runs: Sequence[Run], reuse: bool) -> dict[Path, Path]:
    """Say how many of the runs were done by other code. With `reuse`, return their folders."""
    unfinished = [run for run in runs if not (run.folder / RESULT).exists()]
    stored = _other_results(runs) if unfinished else {}
    keys = {run.folder: _key(run.spec, run.identity) for run in unfinished}
    found = {folder: stored[key] for folder, key in keys.items() if key in stored}
    if found:
        advice = "their results are taken" if reuse else "--reuse takes those results instead"
        note = f"{len(found)} of the runs have run before with other code of met-plugin; {advice}"
        print(f"note: {note}", file=sys.stderr)
    if not reuse:
        return {}
    for old, new in zip(found.values(), with_plugins_metrics(found.values()), strict=True):
        if new is not old:
            write_result(new)
    return {folder: old.folder for folder, old in found.items()}
