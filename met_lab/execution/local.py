"""Runs side by side on this machine's cores or GPUs."""

import math
import threading
from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import NamedTuple

from met_lab.execution import pipeline
from met_lab.execution.checking import Check
from met_lab.execution.devices import Gpu, GpuPool
from met_lab.execution.view import SweepView
from met_lab.execution.worker import OutOfGpuMemory, RunFailed, Stopped, Worker
from met_lab.experiment.run import Run

_WHOLE_CARD = math.inf


class Machine(NamedTuple):
    jobs: int
    # For each job.
    threads: int
    gpus: Sequence[Gpu]
    fork_server: str | None


class _Job(NamedTuple):
    run: Run
    gpu_bytes: float
    # Whether to wait for another process that is working on this run, or on its training.
    waits: bool = False


class _Queue:
    def __init__(self, jobs: Sequence[_Job], machine: Machine) -> None:
        self.stop = threading.Event()
        self.stages = {job.run.folder: "queued" for job in jobs}
        self.failures: dict[Path, str] = {}
        self._jobs = deque(jobs)
        self._machine = machine
        self._gpus = GpuPool(machine.gpus, self.stop)

    def work(self) -> None:
        while not self.stop.is_set():
            try:
                job = self._jobs.popleft()
            except IndexError:
                return
            self._do(job)

    def _do(self, job: _Job) -> None:
        folder = job.run.folder
        machine = self._machine
        on_gpu = machine.gpus and not job.run.on_cpu
        fork_server = None if job.run.spec.is_prompted else machine.fork_server
        try:
            with self._gpus.reserved(job.gpu_bytes) if on_gpu else nullcontext() as gpu:
                self.stages[folder] = "waiting" if job.waits else "queued"
                worker = Worker(machine.threads, gpu, fork_server, self.stop, job.waits)
                pipeline.finish(job.run, worker, lambda stage: self.stages.update({folder: stage}))
            self.stages[folder] = "done"
        except BlockingIOError:
            self._again(job._replace(waits=True))  # Do the rest first.
        except (Stopped, InterruptedError):
            return
        except Exception as error:  # Even a bug of ours must not stop the other runs.
            if isinstance(error, OutOfGpuMemory) and job.gpu_bytes != _WHOLE_CARD:
                self._again(job._replace(gpu_bytes=_WHOLE_CARD))
            else:
                self.failures[folder] = str(error) if isinstance(error, RunFailed) else repr(error)
                self.stages[folder] = "failed"

    def _again(self, job: _Job) -> None:
        self.stages[job.run.folder] = "queued"
        self._jobs.append(job)


def run_locally(
    runs: Sequence[Run], machine: Machine, checks: Mapping[Path, Check]
) -> dict[Path, str]:
    """Finish the runs. Returns the cause of each failure, by the run's folder."""
    jobs = [
        _Job(run, checks.get(run.folder.parent, Check()).gpu_bytes or _WHOLE_CARD) for run in runs
    ]
    queue = _Queue(jobs, machine)
    view = SweepView(runs, machine.jobs)  # Before any run writes to its log.
    threads = [threading.Thread(target=queue.work) for _ in range(machine.jobs)]
    try:
        for thread in threads:
            thread.start()
        view.follow(lambda: dict(queue.stages))
    finally:
        queue.stop.set()
        for thread in threads:
            if thread.is_alive():
                thread.join()
    return queue.failures
