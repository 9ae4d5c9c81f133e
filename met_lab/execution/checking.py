"""Before any run trains, fairseq builds each row's model, and times a few of its updates."""

import json
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from data_prep.base import storage
from data_prep.base.errors import InputError
from met_lab.execution.worker import CommandFailed, Worker
from met_lab.experiment.run import Run


class Check(NamedTuple):
    # Why fairseq refuses the row, if it does.
    refusal: str | None = None
    warning: str | None = None
    gpu_bytes: int | None = None
    seconds_per_update: float | None = None


def check_rows(
    runs: Sequence[Run], worker: Worker, for_gpus: bool, timed: bool
) -> dict[Path, Check]:
    """Check one run of each row. Returns what was found, by the row's folder."""
    rows = {run.folder.parent: run for run in runs}
    commands = [[run.train_command()[1:], run.generate_command()[1:]] for run in rows.values()]
    plugins = sorted({name for run in rows.values() for name in run.plugins.decode})
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "rows.json")
        storage.write_json(file, {"rows": commands, "for_gpus": for_gpus, "timed": timed})
        command = [sys.executable, "-m", "met_plugin.processes.trial", str(file)]
        try:
            worker.call(command, plugins, Path(folder, "log"))
        except CommandFailed as error:
            raise InputError(error.cause) from None
        findings = json.loads(file.read_bytes())
    return {row: Check(**found) for row, found in zip(rows, findings, strict=True)}
