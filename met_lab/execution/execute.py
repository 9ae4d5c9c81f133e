"""Carrying out one run, from wherever an earlier attempt stopped."""

import math
import re
import shutil
import sys
import threading
import time
from contextlib import suppress
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from data_prep.base import storage
from data_prep.base.errors import InputError
from data_prep.base.matching import LOST_WORDS
from data_prep.metrics import EXACT_MATCH
from data_prep.preparation.folder import PreparedFolder
from met_lab.execution import checkpoints, machine, trials
from met_lab.execution.calls import Caller, RunFailed, Terminated, last_attempt
from met_lab.execution.devices import VISIBLE, Gpu
from met_lab.execution.full_disk import full_disk
from met_lab.execution.inputs import start_with_inputs
from met_lab.execution.prompted import score_replies
from met_lab.execution.training_log import GIVEN_DEVICE, TrainingLog
from met_lab.experiment.plan import with_place
from met_lab.experiment.record import Run, RunSpec
from met_lab.experiment.results import (
    AVERAGED,
    DEV_PREDICTIONS,
    FAILURE,
    RESULT,
    Result,
    facts_of_data,
    read_result,
    write_result,
)
from met_lab.scoring.predictions import write_predictions
from met_lab.scoring.score import score_output

_OUTPUT, _LAST_OUTPUT = "generate-test.txt", "generate-test-last.txt"
_AVERAGE_OUTPUT, _DEV_OUTPUT = "generate-test-average.txt", "generate-valid.txt"


def _stored(run: Run) -> Result | None:
    """A damaged result is made again from the checkpoints."""
    try:
        return read_result(run.folder / RESULT)
    except (InputError, FileNotFoundError):
        return None


def is_finished(run: Run) -> bool:
    """Trained on today's inputs, and scored by today's scorers."""
    if run.is_a_trial:
        score = trials.read_dev_score(run)
        return bool(score and score.inputs == run.inputs and score.scorers in ({}, run.scorers))
    if not (result := _stored(run)):
        return False
    is_same = (result.inputs, result.data, result.setting) == (run.inputs, run.data, run.setting)
    return is_same and run.scorers.items() <= result.scorers.items()


def _finite(curve: dict[int, float]) -> dict[int, float]:
    """JSON has no other numbers."""
    return {update: value for update, value in curve.items() if math.isfinite(value)}


def _cut_outputs(text: str, whose: str = "") -> list[str]:
    """The plugin itself says what it cut, so no guess from the outputs' lengths is needed."""
    batches = re.findall(r"(\d+) outputs were cut at (\d+) tokens", text)
    if not batches:
        return []
    cut, cap = sum(int(count) for count, _ in batches), max(int(cap) for _, cap in batches)
    return [f"{cut:,} outputs{whose} were cut at the cap of {cap} tokens, which --max-len-b sets"]


class Execution:
    """One run, whose data is prepared. Another thread may read `stage` and set `stop`."""

    def __init__(
        self, run: Run, threads: int, stop: threading.Event | None = None, server: str | None = None
    ) -> None:
        self.run, self.stage = run, "queued"
        self._threads, self._caller = (
            threads,
            Caller(threads, stop, None if run.is_prompted else server),
        )

    def carry_out(self, gpu: Gpu | None = None, wait: bool = True) -> None:
        """Without `wait`, raises BlockingIOError if another sweep is working on this run."""
        run, gpu = self.run, None if self.run.on_cpu else gpu
        self._caller.environment[VISIBLE] = gpu.selector if gpu else ""
        self.stage = "waiting" if wait else self.stage
        try:
            with self._caller.holding(run.folder / "lock", wait) as lock:
                (run.folder / FAILURE).unlink(missing_ok=True)
                if not is_finished(run):
                    self._finish(gpu, lock)
        except (BlockingIOError, Terminated):
            raise
        except (InputError, OSError, RunFailed) as error:
            cause = str(error)
            if isinstance(error, RunFailed):
                cause = with_place(cause, run.places)
            else:
                cause = full_disk(run.out, cause) or cause
            with suppress(OSError):
                (run.folder / FAILURE).write_text(f"{cause}\n", encoding="utf-8")
            raise RunFailed(cause) from error

    def _finish(self, gpu: Gpu | None, lock: int) -> None:
        run = self.run
        folder = PreparedFolder(run.data_folder)
        folder.verify()
        start_with_inputs(run)
        spec = {name: getattr(run, name) for name in RunSpec.model_fields}
        spec |= facts_of_data(folder, run.options)
        if run.is_prompted:
            self._prompt(folder, spec, gpu, lock)
        elif run.is_a_trial:
            with suppress(trials.Hopeless):
                self._train(gpu, lock)
            trials.write_dev_score(run, TrainingLog(run).read_on())
            shutil.rmtree(run.checkpoints, ignore_errors=True)
        elif result := _stored(run):
            self._score(folder, dict(result) | spec)
        else:
            self._train(gpu, lock)
            self._score(folder, spec | self._decode(lock))

    def _prompt(
        self, folder: PreparedFolder, spec: dict[str, Any], gpu: Gpu | None, lock: int
    ) -> None:
        self.stage = "prompting"
        run, start, earlier = self.run, time.monotonic(), _stored(self.run)
        run.check_unchanged()
        self._caller.call(
            run.prompt_command(self._threads), run.environment("train"), run.log, lock
        )
        score, facts = score_replies(run, folder)
        if run.is_a_trial:
            trials.write_final_score(run, score)
            return
        where = self._where_and_when(gpu.name if gpu else None, 0, start)
        write_result(run.folder, score, (dict(earlier) if earlier else where) | spec | facts)

    def _where_and_when(self, gpu: str | None, training: float, start: float) -> dict[str, Any]:
        return {
            "versions": machine.versions(),
            "hardware": machine.hardware(gpu, self._threads),
            "time": {
                "training_seconds": round(training),
                "decoding_seconds": round(time.monotonic() - start),
                "finished": datetime.now(timezone.utc).isoformat(timespec="seconds"),
            },
        }

    def _train(self, gpu: Gpu | None, lock: int) -> None:
        self.stage = "training"
        run, path = self.run, self.run.log
        updates = checkpoints.recover(run.checkpoints, needs_best=run.has_dev_set)
        with path.open("a", encoding="utf-8") as file:
            print(f"\n{GIVEN_DEVICE}{gpu or 'the CPU'}", file=file)
        log = TrainingLog(run)

        def watch() -> None:
            trials.check_hope(run, log.read_on())
            if gpu and log.attempt_trains_on_cpu:
                raise RunFailed(f"it was given {gpu}, but fairseq took the CPU (log: {path})")

        # Resumed at its last update, fairseq would take one more.
        # So it would where --patience or another limit has ended training.
        ended = run.folder / "trained.txt"
        if updates < min(run.updates, int(ended.read_text()) if ended.exists() else run.updates):
            run.check_unchanged()
            plugins = run.environment("train")
            self._caller.call(run.train_command(), plugins, path, lock, watch=watch)
            if last := checkpoints.read(run.checkpoints / "checkpoint_last.pt"):
                storage.write_whole(ended, str(last.updates))
        checkpoints.keep_best_and_last(run.checkpoints)

    def _generate(self, checkpoint: Path, output: str, lock: int, subset: str = "test") -> str:
        """Returns the log, which is in the output or beside it, by which packages are installed."""
        run = self.run
        with (run.folder / output).open("wb") as file:
            command, log = run.generate_command(checkpoint, subset), run.folder / "generate.log"
            self._caller.call(command, run.environment("train"), log, lock, stdout=file)
        return last_attempt(log) + last_attempt(run.folder / output)

    def _decode(self, lock: int) -> dict[str, Any]:
        """Decode with the chosen checkpoint and the last. Returns the facts of the training."""
        self.stage = "decoding"
        run, start = self.run, time.monotonic()
        last_path = run.checkpoints / "checkpoint_last.pt"
        chosen, last = checkpoints.read(run.chosen_checkpoint), checkpoints.read(last_path)
        if not (chosen and last):
            raise RunFailed(
                f"a checkpoint in {run.checkpoints} is damaged; start the command again"
            )
        run.check_unchanged()
        (run.folder / _LAST_OUTPUT).unlink(missing_ok=True)
        others_cut = []
        if last.updates != chosen.updates:
            said = self._generate(last_path, _LAST_OUTPUT, lock)
            others_cut += _cut_outputs(said, " of the last update")
        if run.options.train.get("--store-ema"):
            average = run.checkpoints / "average.pt"
            command = [
                sys.executable,
                "-m",
                "met_plugin.processes.averaged",
                str(last_path),
                str(average),
            ]
            self._caller.call(command, run.environment("train"), run.folder / "generate.log", lock)
            said = self._generate(average, _AVERAGE_OUTPUT, lock)
            others_cut += _cut_outputs(said, " of the averaged weights")
        if run.has_dev_set:
            self._generate(run.chosen_checkpoint, _DEV_OUTPUT, lock, "valid")
        said = self._generate(run.chosen_checkpoint, _OUTPUT, lock)
        log = TrainingLog(run).read_on()
        on_dev = log.curves.get("dev_exact_match", {})
        return {
            "warnings": [
                *re.findall("^warning: (.*)", last_attempt(run.log), re.MULTILINE),
                *re.findall(rf"[\d,]+ \w+ \w+ {LOST_WORDS}.*", said),
                *_cut_outputs(said),
                *others_cut,
            ],
            "chosen_update": chosen.updates,
            "dev_exact_match": on_dev.get(chosen.updates) if run.has_dev_set else None,
            "curves": {name: _finite(curve) for name, curve in log.curves.items()},
            **self._where_and_when(log.gpu, last.training_seconds, start),
        }

    def _score(self, folder: PreparedFolder, facts: dict[str, Any]) -> None:
        """Score the kept outputs. `facts` may be a result, whose other metrics then stay."""
        self.stage = "scoring"
        run = self.run
        last = score = score_output(run.folder / _OUTPUT, folder)
        if (run.folder / _LAST_OUTPUT).exists():
            last = score_output(run.folder / _LAST_OUTPUT, folder, brief=True)
        metrics = facts.get("metrics", {}) | score.metrics
        if score.metric != EXACT_MATCH:
            metrics[f"last_{score.metric}"] = last.score
        if (path := run.folder / _AVERAGE_OUTPUT).exists():
            metrics[AVERAGED] = score_output(path, folder, brief=True).exact_match
        score = score.model_copy(update={"warnings": facts["warnings"], "metrics": metrics})
        scorers = facts.get("scorers", {}) | run.scorers
        facts |= {"last_exact_match": last.exact_match, "scorers": scorers}
        if (path := run.folder / _DEV_OUTPUT).exists():
            on_dev = score_output(path, folder, "valid", brief=True)
            write_predictions(run.folder / DEV_PREDICTIONS, on_dev.predictions())
        write_result(run.folder, score, facts)
