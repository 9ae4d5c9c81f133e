"""The plan that is printed before a sweep: its rows, its runs, and how long they will take."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from met_lab.execution.checking import Check
from met_lab.execution.pipeline import Stage
from met_lab.experiment.run import Run
from met_lab.experiment.spec import RunSpec

# Gives the published score of a setting as text, or nothing.
Published = Callable[[RunSpec], str]


def row_lines(runs: Sequence[Run], published: Published) -> Iterator[str]:
    rows = {run.folder.parent: run for run in runs}
    seeds = len(runs) // len(rows)
    width = max(len(run.name) for run in rows.values())
    for run in rows.values():
        parts = [f"{seeds} {'run' if seeds == 1 else 'runs'}"]
        if not run.spec.is_prompted:
            parts[0] += f" of {run.spec.updates:,} updates"
        parts.append(published(run.spec))
        yield f"{run.name:{width}}  {'; '.join(filter(None, parts))}"


def count_line(stages: Sequence[Stage], total: int) -> str:
    """Say how many runs are left, given the first stage that each of those lacks."""
    counts = Counter(stages)
    new = counts["training"] + counts["prompting"]
    line = f"runs: {new} to do, {total - len(stages)} finished before"
    if counts["decoding"]:
        line += f", {counts['decoding']} to decode"
    if counts["scoring"]:
        line += f", {counts['scoring']} to score again"
    return line


def time_line(runs: Sequence[Run], checks: Mapping[Path, Check], jobs: int) -> str | None:
    """Estimate how long these runs will train, if each of their rows was timed."""
    seconds = []
    for run in {run.training_folder: run for run in runs}.values():
        per_update = checks[run.folder.parent].seconds_per_update
        if per_update is None:
            return None
        seconds.append(per_update * run.spec.updates)
    busy = [0.0] * jobs
    for each in seconds:
        busy[busy.index(min(busy))] += each
    minutes = max(busy) / 60
    if minutes < 1.5:
        duration = f"{max(10, round(60 * minutes, -1)):.0f} seconds"
    else:
        duration = f"{minutes:.0f} minutes" if minutes < 120 else f"{minutes / 60:.1f} hours"
    return f"training will take about {duration}, not counting validation and decoding"
