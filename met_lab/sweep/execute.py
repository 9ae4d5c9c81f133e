"""Carrying out one run, from wherever an earlier attempt stopped."""

import os
import re
import shlex
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from datetime import datetime, timezone
from pathlib import Path
from typing import IO

from data_prep import processes, storage
from data_prep.errors import InputError
from data_prep.folder import PreparedFolder
from data_prep.full_disk import full_disk
from data_prep.programs import find_program, last_line
from met_lab.results import PREDICTIONS, RESULT, read_result, write_result
from met_lab.scoring.predictions import write_predictions
from met_lab.scoring.score import score_output
from met_lab.sweep import checkpoints, machine
from met_lab.sweep.devices import VISIBLE, Gpu
from met_lab.sweep.plan import Run, digest
from met_lab.sweep.training_log import GIVEN_DEVICE, TrainingLog

_POLL_SECONDS = 0.2


class RunFailed(Exception):
    """The message gives the cause, and the log where there is one."""


class Terminated(RunFailed):
    """Something outside asked the run's process to end."""


class Stopped(Exception):
    """The sweep was interrupted."""


def is_finished(run: Run) -> bool:
    return (run.folder / RESULT).exists() and bool(read_result(run.folder / RESULT))


def _last_attempt(log: Path) -> str:
    return log.read_text(encoding="utf-8", errors="replace").rpartition("\n$ ")[2]


def _cause(log: Path, status: int) -> str:
    output = _last_attempt(log)
    if cause := full_disk(log.parent, output):
        return cause
    if status < 0:
        return f"killed by signal {-status}, perhaps for lack of memory"
    # CUDA follows its own errors with lines of advice on debugging.
    lack_of_memory = "\n".join(line for line in output.splitlines() if "out of memory" in line)
    return last_line(lack_of_memory or output).removeprefix("error: ")


def _cut_outputs(log: Path) -> list[str]:
    batches = re.findall(r"(\d+) outputs were cut at (\d+) tokens", _last_attempt(log))
    if not batches:
        return []
    cut, cap = sum(int(count) for count, _ in batches), max(int(cap) for _, cap in batches)
    return [f"{cut:,} outputs were cut at the cap of {cap} tokens, which --max-len-b sets"]


class Execution:
    """One run. Another thread may read `stage` and set `stop`."""

    def __init__(self, run: Run, threads: int, stop: threading.Event | None = None) -> None:
        self.run, self.stage = run, "queued"
        self._threads, self._stop = threads, stop or threading.Event()
        self._environment = os.environ | {"OMP_NUM_THREADS": str(threads), "PYTHONUNBUFFERED": "1"}
        self._environment |= {"LOGLEVEL": "INFO", "PYTHONIOENCODING": "utf-8"}

    def carry_out(self, gpu: Gpu | None = None, wait: bool = True) -> None:
        """Without `wait`, raises BlockingIOError if another sweep is working on this run."""
        gpu = None if self.run.on_cpu else gpu
        self._environment[VISIBLE] = gpu.selector if gpu else ""
        try:
            self.run.folder.mkdir(parents=True, exist_ok=True)
            with self._holding(self.run.folder / "lock", wait) as lock:
                if not is_finished(self.run):
                    folder = self._prepare()
                    self._train(gpu, lock)
                    self._score(folder, lock)
        except BlockingIOError:
            raise
        except (InputError, OSError) as error:
            raise RunFailed(full_disk(self.run.out, str(error)) or str(error)) from error

    @contextmanager
    def _holding(self, path: Path, wait: bool = True) -> Iterator[int]:
        with ExitStack() as stack:
            while True:
                if self._stop.is_set():
                    raise Stopped
                try:
                    lock = stack.enter_context(storage.locked(path, wait=False))
                    break
                except BlockingIOError:
                    if not wait:
                        raise
                    self.stage = "waiting"
                    self._stop.wait(_POLL_SECONDS)
            yield lock

    def _call(
        self,
        command: Sequence[str],
        log: Path,
        lock: int,
        stdout: IO | None = None,
        watch: Callable[[], None] = lambda: None,
    ) -> None:
        """The child shares our lock, so a second sweep stays out until the child is gone."""
        with log.open("a", encoding="utf-8") as file:
            print(f"\n$ {shlex.join(command)}", file=file, flush=True)
            with processes.started(
                [find_program(command[0]), *command[1:]],
                stdout=stdout or file,
                stderr=file,
                env=self._environment,
                pass_fds=[lock],
            ) as process:
                while process.poll() is None:
                    if self._stop.wait(_POLL_SECONDS):
                        raise Stopped
                    watch()
        watch()
        if process.returncode == -signal.SIGTERM:
            raise Terminated(f"it was terminated from outside (log: {log})")
        if process.returncode:
            raise RunFailed(f"{_cause(log, process.returncode)} (log: {log})")

    def _prepare(self) -> PreparedFolder:
        data = self.run.data
        data.parent.mkdir(exist_ok=True)
        with self._holding(data.with_suffix(".lock")) as lock:
            if not data.exists():
                self.stage = "preparing"
                self.run.check_files_unchanged()
                self._call(self.run.prepare_command(), data.with_suffix(".log"), lock)
        folder = PreparedFolder(data)
        folder.verify()
        return folder

    def _train(self, gpu: Gpu | None, lock: int) -> None:
        self.stage = "training"
        run, path = self.run, self.run.folder / "train.log"
        updates = checkpoints.recover(run.checkpoints, needs_best=run.has_dev_set)
        with path.open("a", encoding="utf-8") as file:
            print(f"\n{GIVEN_DEVICE}{gpu or 'the CPU'}", file=file)
        log = TrainingLog(path)

        def check_device() -> None:
            if gpu and log.read_on().attempt_trains_on_cpu:
                raise RunFailed(f"it was given {gpu}, but fairseq took the CPU (log: {path})")

        # Resumed at its last update, fairseq would take one more.
        if updates < run.updates:
            self._call(run.train_command(), path, lock, watch=check_device)
        checkpoints.keep_best_and_last(run.checkpoints)

    def _score(self, folder: PreparedFolder, lock: int) -> None:
        self.stage = "decoding"
        run, start = self.run, time.monotonic()
        output = run.folder / "generate-test.txt"
        with output.open("wb") as file:
            self._call(run.generate_command(), run.folder / "generate.log", lock, stdout=file)
        decoding_seconds = time.monotonic() - start
        self.stage = "scoring"
        score, predictions = score_output(output, run.data)
        # The task itself says what it cut, so no guess from the outputs' lengths is needed.
        score["warnings"] = _cut_outputs(run.folder / "generate.log")
        write_predictions(run.folder / PREDICTIONS, predictions)

        log = TrainingLog(run.folder / "train.log").read_on()
        chosen = checkpoints.read(run.chosen_checkpoint)
        last = checkpoints.read(run.checkpoints / "checkpoint_last.pt")
        if not (chosen and last):
            raise RunFailed(
                f"a checkpoint in {run.checkpoints} is damaged; start the command again"
            )
        manifest = folder.manifest
        facts = {
            "data": run.data_name,
            "setting": run.setting,
            "seed": run.seed,
            "options": {
                "prepare": manifest["options"],
                "augmentation": manifest["augmentation"],
                "train": run.train_flags,
                "generate": run.generate_flags,
            },
            "data_hashes": manifest["hashes"] | {"prepared_files": digest(manifest["files"])},
            "chosen_update": chosen.updates,
            "dev_exact_match": log.dev.get(chosen.updates) if run.has_dev_set else None,
            "curves": {"dev_exact_match": log.dev, "loss": log.loss},
            "versions": machine.versions(),
            "hardware": machine.hardware(log.gpu, self._threads),
            "time": {
                "training_seconds": round(last.training_seconds),
                "decoding_seconds": round(decoding_seconds),
                "finished": datetime.now(timezone.utc).isoformat(timespec="seconds"),
            },
        }
        write_result(run.folder, score | facts)
