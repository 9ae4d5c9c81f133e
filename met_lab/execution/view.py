"""The one live view of a sweep: a table on a terminal, and plain lines elsewhere."""

import time
from collections.abc import Callable, Mapping, Sequence
from datetime import timedelta
from pathlib import Path

from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from met_lab.execution.stages.train import finished_training
from met_lab.execution.training_log import TrainingLog
from met_lab.experiment.results import RESULT, read_result
from met_lab.experiment.run import Run
from met_lab.prompting.replies import REPLIES

REFRESH_SECONDS = 0.25
_SECONDS_BETWEEN_LINES = 30
ENDED = ("done", "failed")

# Each run's stage, by its folder.
Stages = Mapping[Path, str]


class SweepView:
    def __init__(self, runs: Sequence[Run], jobs: int) -> None:
        self._runs = {run.folder: run for run in runs}
        self._jobs = jobs
        self._logs = {folder: TrainingLog(run).read_on() for folder, run in self._runs.items()}
        self._console = Console(
            stderr=True, highlight=False, markup=False, emoji=False, force_jupyter=False
        )
        self._ended: set[Path] = set()

    def follow(self, poll: Callable[[], Stages]) -> None:
        """Show progress until every run has ended."""
        next_lines = time.monotonic() + _SECONDS_BETWEEN_LINES
        with Live(console=self._console, auto_refresh=False, transient=True) as live:
            while True:
                stages = poll()
                for folder, stage in stages.items():
                    if stage != "queued" and folder not in self._ended:
                        self._announce(folder, stage)
                if len(self._ended) == len(stages):
                    return
                active = [f for f, stage in stages.items() if stage not in ("queued", *ENDED)]
                if self._console.is_terminal:
                    live.update(self._table(stages, active), refresh=True)
                elif time.monotonic() >= next_lines:
                    next_lines = time.monotonic() + _SECONDS_BETWEEN_LINES
                    for folder in active:
                        details = "  ".join(filter(None, self._details(folder, stages[folder])))
                        self._print(f"{self._runs[folder].label}: {details}")
                time.sleep(REFRESH_SECONDS)

    def _print(self, line: str) -> None:
        self._console.print(line, soft_wrap=True)

    def _announce(self, folder: Path, stage: str) -> None:
        """Print the GPU on which a run has begun to train, and how it has ended."""
        run = self._runs[folder]
        log = self._logs[folder]
        known = len(log.devices)
        for gpu in filter(None, log.read_on().devices[known:]):
            self._print(f"{run.label}: on {gpu}")
        if stage in ENDED:
            self._ended.add(folder)
            ending = _ending(run) if stage == "done" else stage
            self._print(f"[{len(self._ended)}/{len(self._runs)}] {run.label}: {ending}")

    def _details(self, folder: Path, stage: str) -> list[str]:
        run = self._runs[folder]
        if run.spec.is_prompted:
            path = run.outputs_folder / REPLIES
            replies = path.read_bytes().count(b"\n") if path.exists() else 0
            return [stage, f"{replies:,} replies"]
        log = self._logs[folder]
        watched = "dev" if run.prepare.has_dev_set else "train"
        score = f"{watched} {log.dev[max(log.dev)]:.1f}" if log.dev else ""
        left = _time_left(run.spec.updates - log.updates, log.updates_per_second)
        updates = f"{log.updates:,}/{run.spec.updates:,}"
        return [stage, updates, score, left if stage == "training" else ""]

    def _table(self, stages: Stages, active: Sequence[Path]) -> Group:
        table = Table.grid(padding=(0, 2))
        for folder in active:
            run = self._runs[folder]
            bar = ProgressBar(run.spec.updates or None, self._logs[folder].updates, width=12)
            table.add_row(Text(run.label), bar, *self._details(folder, stages[folder]))
        pending = [folder for folder, stage in stages.items() if stage not in ENDED]
        updates = sum(self._runs[f].spec.updates - self._logs[f].updates for f in pending)
        rates = [rate for log in self._logs.values() if (rate := log.updates_per_second)]
        pace = min(self._jobs, len(pending)) * sum(rates) / len(rates) if rates else 0
        summary = f"{len(stages) - len(pending)} of {len(stages)} runs ended"
        return Group(table, Text(f"{summary}  {_time_left(updates, pace)}"))


def _ending(run: Run) -> str:
    if not run.ends_with_training:
        subset = "dev" if run.is_a_trial else "test"
        return f"done, {subset} {read_result(run.folder / RESULT).score:.2f}"
    training = finished_training(run)
    assert training
    best = max(training.curves[f"dev_{run.spec.selection_metric}"].values(), default=0)
    return f"{'stopped' if training.was_stopped else 'done'}, dev {best:.2f}"


def _time_left(updates: int, per_second: float) -> str:
    return f"{timedelta(seconds=round(updates / per_second))} left" if per_second else ""
