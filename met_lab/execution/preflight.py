"""Before any run trains: all data is prepared, and fairseq has accepted every cell."""

import json
import sys
import tempfile
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

from data_prep.base import storage
from data_prep.base.errors import InputError
from data_prep.base.plugins import VARIABLE
from data_prep.preparation.folder import PreparedFolder
from met_lab.execution.calls import Caller, RunFailed, cause_in
from met_lab.experiment.plan import with_place
from met_lab.experiment.record import Run


def _refusal(run: Run, cause: str) -> InputError:
    return InputError(f"{run.cell_label}: {with_place(cause, run.places)}")


def _reads_changed_files(data: Path) -> bool:
    opened = PreparedFolder(data).manifest.opened
    return any(
        not Path(name).is_file() or storage.hash_file(Path(name)) != known
        for name, known in opened.items()
    )


def prepare_data(runs: Sequence[Run], jobs: int) -> None:
    """It also repeats what `met prepare` wants the user to check."""
    stop = threading.Event()
    caller = Caller(1, stop)

    def prepare(run: Run) -> list[str]:
        data = run.data_folder
        with caller.holding(data.with_suffix(".lock")) as lock:
            if data.exists() and _reads_changed_files(data):
                data.rename(data.with_name(f"earlier-{data.name}-{time.time_ns()}"))
            if not data.exists():
                print(f"preparing {data}", file=sys.stderr)
                run.check_unchanged()
                try:
                    log = data.with_suffix(".log")
                    caller.call(run.prepare_command(), run.environment("prepare"), log, lock)
                except RunFailed as error:
                    raise _refusal(run, str(error)) from None
        manifest = PreparedFolder(data).manifest
        return [f"{kind}: {text}" for kind in ("note", "warning") for text in manifest[f"{kind}s"]]

    with ThreadPoolExecutor(jobs) as pool:
        try:
            work = [pool.submit(prepare, run) for run in {r.data_folder: r for r in runs}.values()]
            remarks = [remark for each in as_completed(work) for remark in each.result()]
        finally:
            stop.set()
    for remark in dict.fromkeys(remarks):
        print(remark, file=sys.stderr)


def try_cells(runs: Sequence[Run], server: str | None, for_gpus: bool) -> dict[Path, int]:
    """Returns, if it is `for_gpus`, the bytes that a run of each cell will need on one."""
    cells = list({run.folder.parent: run for run in runs}.values())
    commands = [[run.train_command()[1:], run.generate_command()[1:]] for run in cells]
    plugins = {VARIABLE: ":".join({name: "" for run in cells for name in run.plugins.train})}
    caller = Caller(1, server=server)
    with tempfile.TemporaryDirectory() as folder, caller.holding(Path(folder, "lock")) as lock:
        file, log = Path(folder, "cells.json"), Path(folder, "log")
        storage.write_json(file, {"cells": commands, "for_gpus": for_gpus})
        try:
            command = [sys.executable, "-m", "met_plugin.processes.trial", str(file)]
            caller.call(command, plugins, log, lock)
        except RunFailed:
            raise InputError(cause_in(log)) from None
        findings = json.loads(file.read_bytes())
    for run, found in zip(cells, findings, strict=False):
        if "refusal" in found:
            raise _refusal(run, found["refusal"])
        if found["warning"]:
            print(f"warning: {run.cell_label}: {found['warning']}", file=sys.stderr)
    return {run.folder.parent: found["bytes"] for run, found in zip(cells, findings, strict=True)}
