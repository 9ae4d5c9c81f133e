"""Carrying out one run, from wherever an earlier attempt stopped."""

import os
import re
import shlex
import shutil
import signal
import subprocess
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from datetime import datetime, timezone
from pathlib import Path
from typing import IO

from data_prep import storage
from data_prep.errors import InputError
from data_prep.folder import PreparedFolder
from data_prep.programs import find_program, last_line
from met_lab.results import PREDICTIONS, RESULT, read_result, write_result
from met_lab.scoring.predictions import write_predictions
from met_lab.scoring.score import score_output
from met_lab.sweep import checkpoints, machine
from met_lab.sweep.plan import Run, digest
from met_lab.sweep.training_log import TrainingLog

_POLL_SECONDS = 0.2


class RunFailed(Exception):
    """The message gives the cause, and the log where there is one."""


class Terminated(RunFailed):
    """Something outside asked the run's process to end."""


class Stopped(Exception):
    """The sweep was interrupted."""


def is_finished(run: Run) -> bool:
    return (run.folder / RESULT).exists() and bool(read_result(run.folder / RESULT))


def _cut_outputs(log: Path) -> list[str]:
    last_attempt = log.read_text(errors="replace").rpartition("\n$ ")[2]
    batches = re.findall(r"(\d+) outputs were cut at (\d+) tokens", last_attempt)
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

    def carry_out(self, gpu: str | None = None, wait: bool = True) -> None:
        """Without `wait`, raises BlockingIOError if another sweep is working on this run."""
        if gpu is not None:
            self._environment["CUDA_VISIBLE_DEVICES"] = gpu
        try:
            self.run.folder.mkdir(parents=True, exist_ok=True)
            with self._holding(self.run.folder / "lock", wait) as lock:
                if not is_finished(self.run):
                    folder = self._prepare()
                    self._train(lock)
                    self._score(folder, lock)
        except BlockingIOError:
            raise
        except (InputError, OSError) as error:
            raise RunFailed(str(error)) from error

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

    def _call(self, command: Sequence[str], log: Path, lock: int, stdout: IO | None = None) -> None:
        """The child shares our lock, so even an orphan keeps a second sweep out of its folder."""
        # Where it can, the child also dies with us.
        tie = ["setpriv", "--pdeathsig", "KILL"] if shutil.which("setpriv") else []
        with log.open("a", encoding="utf-8") as file:
            print(f"\n$ {shlex.join(command)}", file=file, flush=True)
            process = subprocess.Popen(
                [*tie, find_program(command[0]), *command[1:]],
                stdin=subprocess.DEVNULL,
                stdout=stdout or file,
                stderr=file,
                env=self._environment,
                pass_fds=[lock],
            )
        try:
            while process.poll() is None and not self._stop.wait(_POLL_SECONDS):
                pass
        finally:
            process.kill()
            process.wait()
        if process.returncode == 0:
            return
        # Ctrl-C reaches the child and us at about the same time.
        if self._stop.wait(_POLL_SECONDS):
            raise Stopped
        cause = last_line(log.read_text(encoding="utf-8", errors="replace")).removeprefix("error: ")
        if process.returncode == -signal.SIGTERM:
            raise Terminated(f"it was terminated from outside (log: {log})")
        if process.returncode < 0:
            cause = f"killed by signal {-process.returncode}, perhaps for lack of memory"
        raise RunFailed(f"{cause} (log: {log})")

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

    def _train(self, lock: int) -> None:
        self.stage = "training"
        # Resumed at its last update, fairseq would take one more.
        if checkpoints.recover(self.run.checkpoints) < self.run.updates:
            self._call(self.run.train_command(), self.run.folder / "train.log", lock)
        checkpoints.keep_best_and_last(self.run.checkpoints)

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

        log_path = run.folder / "train.log"
        log_text = log_path.read_text(errors="replace") if log_path.exists() else ""
        log, chosen = (
            TrainingLog(log_path).read_on(),
            checkpoints.saved_updates(run.chosen_checkpoint),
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
            "chosen_update": chosen,
            "dev_exact_match": log.dev.get(chosen or 0) if run.has_dev_set else None,
            "curves": {"dev_exact_match": log.dev, "loss": log.loss},
            "versions": machine.versions(),
            "hardware": machine.hardware(log_text, self._threads),
            "time": {
                "training_seconds": round(log.seconds),
                "decoding_seconds": round(decoding_seconds),
                "finished": datetime.now(timezone.utc).isoformat(timespec="seconds"),
            },
        }
        write_result(run.folder, score | facts)
