"""`--dry-run`: the runs as a shell script."""

import shlex
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from data_prep.preparation.options import flag
from met_lab.execution.programs import find_program
from met_lab.execution.stages.decode import CHOSEN
from met_lab.execution.worker import as_line
from met_lab.experiment.flags import Flags, as_label
from met_lab.experiment.run import Run
from met_lab.prompting.replies import ANSWERS


def as_comments(lines: Iterable[str]) -> Iterator[str]:
    return ("# " + line.replace("\n", " ") for line in lines)


def _quoted(path: Path) -> str:
    return shlex.quote(str(path))


def _origins(run: Run) -> Iterator[str]:
    spec = run.spec
    by_origin: dict[str, Flags] = defaultdict(dict)
    for name, value in (spec.data.options | spec.decoding.flags | spec.hyperparameters).items():
        if name in run.origins:
            by_origin[run.origins[name]][flag(name)] = value
    yield f"The values of {run.name} come from"
    for origin, values in by_origin.items():
        yield f"  {origin}: {as_label(values)}"


def _commands(run: Run, is_trained: bool) -> Iterator[str]:
    yield f"mkdir -p {_quoted(run.outputs_folder)}"
    if run.spec.is_prompted:
        output = [str(run.outputs_folder / ANSWERS), "--plain"]
        yield as_line(run.prompt_command(threads=1), run.plugins.decode)
    else:
        output = [str(run.outputs_folder / CHOSEN)]
        if not is_trained:
            yield as_line(run.train_command(), run.plugins.train)
        yield f"{as_line(run.generate_command(), run.plugins.decode)} > {shlex.quote(output[0])}"
    yield as_line(["met", "score", *output, "--data", str(run.data_folder)], run.plugins.score)


def script_lines(runs: Sequence[Run], plan: Iterable[str]) -> Iterator[str]:
    yield "#!/usr/bin/env bash"
    yield from as_comments(plan)
    yield "set -euo pipefail"
    yield f'export PATH={_quoted(Path(find_program("met")).parent)}:"$PATH"'
    for data, run in {run.data_folder: run for run in runs}.items():
        yield f"\n[ -d {_quoted(data)} ] || {as_line(run.prepare_command(), run.plugins.prepare)}"
    for run in {run.folder.parent: run for run in runs}.values():
        yield ""
        yield from as_comments(_origins(run))
    trained = set()
    for run in sorted(runs, key=lambda run: run.spec.seed):
        yield ""
        yield from as_comments([run.label])
        yield from _commands(run, run.training_folder in trained)
        trained.add(run.training_folder)
