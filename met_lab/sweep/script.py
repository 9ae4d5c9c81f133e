"""`--dry-run`: the runs as a shell script."""

import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

from data_prep.programs import find_program
from met_lab.sweep.plan import Run


def script_lines(runs: Sequence[Run]) -> Iterator[str]:
    def quoted(path: Path) -> str:
        return shlex.quote(str(path))

    yield "#!/usr/bin/env bash"
    yield "set -euo pipefail"
    yield f'export PATH={quoted(Path(find_program("fairseq-train")).parent)}:"$PATH"'
    for data, run in {run.data: run for run in runs}.items():
        yield f"\n[ -d {quoted(data)} ] || {shlex.join(run.prepare_command())}"
    for run in runs:
        output = quoted(run.folder / "generate-test.txt")
        yield f"\n# {' '.join(run.label.split())}"
        yield shlex.join(run.train_command())
        yield f"{shlex.join(run.generate_command())} > {output}"
        yield f"met score {output} --data {quoted(run.data)}"
