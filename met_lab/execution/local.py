"""Runs side by side on this machine's cores or GPUs."""

import threading
from collections import deque
from collections.abc import Sequence
from itertools import cycle
from pathlib import Path

from met_lab.execution.calls import RunFailed, Stopped
from met_lab.execution.devices import Gpu
from met_lab.execution.execute import Execution
from met_lab.execution.view import SweepView
from met_lab.experiment.record import Run


def run_locally(
    runs: Sequence[Run], jobs: int, threads: int, gpus: Sequence[Gpu]
) -> dict[Path, str]:
    """The jobs take `gpus` in turn. Returns the cause of each failure, by the run's folder."""
    stop = threading.Event()
    executions = [Execution(run, threads, stop) for run in runs]
    queue = deque((execution, False) for execution in executions)
    failures: dict[Path, str] = {}

    def work(gpu: Gpu | None) -> None:
        while not stop.is_set():
            try:
                execution, wait = queue.popleft()
            except IndexError:
                return
            try:
                execution.carry_out(gpu, wait)
                execution.stage = "done"
            except BlockingIOError:
                queue.append((execution, True))  # Another sweep has it; do the rest first.
            except Stopped:
                return
            except Exception as error:  # Even a bug of ours must not stop the other runs.
                cause = str(error) if isinstance(error, RunFailed) else repr(error)
                if "out of memory" in cause:
                    cause += "; --jobs lowers the number of runs that share a card"
                failures[execution.run.folder], execution.stage = cause, "failed"

    view = SweepView(runs, jobs)  # Before any run writes to its log.
    devices = cycle(gpus or [None])
    workers = [threading.Thread(target=work, args=(next(devices),)) for _ in range(jobs)]
    try:
        for worker in workers:
            worker.start()
        view.follow(lambda: {each.run.folder: each.stage for each in executions})
    finally:
        stop.set()
        for worker in workers:
            if worker.is_alive():
                worker.join()
    return failures
