"""`--reuse`: finished runs that differ in nothing but the code of met-plugin or fairseq."""

import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from data_prep.base.errors import InputError
from met_lab.execution.stages import folders
from met_lab.experiment.identity import Identity
from met_lab.experiment.results import RESULT, read_result, with_plugins_metrics, write_result
from met_lab.experiment.run import Run
from met_lab.experiment.spec import RunSpec, digest


def _key(spec: RunSpec, identity: Identity) -> str:
    theirs = [identity.plugins, identity.files, identity.decoding]
    return digest([spec.key, spec.model.name, spec.method.name, spec.seed, theirs])


def earlier_runs(runs: Sequence[Run], reuse: bool) -> dict[Path, Path]:
    """Say how many of the runs were done by other code. With `reuse`, return their folders."""
    unfinished = [run for run in runs if not (run.folder / RESULT).exists()]
    planned = {run.folder for run in runs}
    paths = list(runs[0].out.glob(f"runs/*/seed*/{RESULT}")) if unfinished else []
    stored = {}
    for path in sorted(paths, key=lambda path: path.stat().st_mtime):  # The newest counts.
        is_set_aside = path.parent.parent.name.startswith("earlier-")
        if (
            path.parent not in planned
            and not is_set_aside
            and not folders.has_opened_changed(path.parent)
        ):
            with suppress(InputError):
                result = read_result(path)
                stored[_key(result.spec, result.identity)] = result
    found = {
        run.folder: old for run in unfinished if (old := stored.get(_key(run.spec, run.identity)))
    }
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
