"""`--dry-run`: the runs as a shell script."""

import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from data_prep.preparation.options import flag
from met_lab.execution.calls import as_line
from met_lab.execution.programs import find_program
from met_lab.experiment.flags import as_label
from met_lab.experiment.record import Run
from met_lab.prompting.replies import ANSWERS


def _origins(run: Run) -> Iterator[str]:
    by_origin: dict[str, dict[str, Any]] = {}
    for name, value in (run.options.prepare | run.options.generate | run.options.train).items():
        if name in run.origins:
            by_origin.setdefault(run.origins[name], {})[flag(name)] = value
    return (f"{origin}: {as_label(values)}" for origin, values in by_origin.items())


def script_lines(runs: Sequence[Run]) -> Iterator[str]:
    def quoted(path: Path) -> str:
        return shlex.quote(str(path))

    yield "#!/usr/bin/env bash"
    yield "set -euo pipefail"
    yield f'export PATH={quoted(Path(find_program("fairseq-train")).parent)}:"$PATH"'
    for data, run in {run.data_folder: run for run in runs}.items():
        prepare = as_line(run.prepare_command(), run.environment("prepare"))
        yield f"\n[ -d {quoted(data)} ] || {prepare}"
    for run in {run.folder.parent: run for run in runs}.values():
        yield f"\n# The values of {' '.join(run.cell_label.split())} come from"
        yield from (f"#   {' '.join(line.split())}" for line in _origins(run))
    for run in sorted(runs, key=lambda run: run.seed):
        path = run.folder / "generate-test.txt"
        yield f"\n# {' '.join(run.label.split())}"
        score = ["met", "score", str(path), "--data", str(run.data_folder)]
        if run.is_prompted:
            yield as_line(run.prompt_command(threads=1), run.environment("train"))
            score[2:3] = str(run.folder / ANSWERS), "--plain"
        else:
            yield as_line(run.train_command(), run.environment("train"))
            yield f"{as_line(run.generate_command(), run.environment('train'))} > {quoted(path)}"
        yield as_line(score, run.environment("score"))
