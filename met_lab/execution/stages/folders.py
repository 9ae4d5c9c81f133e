"""A stage's folder is named after its spec and its code. The rest of what it reads is checked here.

That is the prepared data, the revision of a hub model, and the files that a plugin opens.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from data_prep.base import notices, storage, users_files
from met_lab.execution.worker import Worker
from met_lab.experiment.identity import Inputs
from met_lab.experiment.run import Run
from met_lab.experiment.spec import digest

OPENED = "opened.jsonl"
# The name of a folder whose inputs have changed begins with this.
SET_ASIDE = "earlier-"
_INPUTS = "inputs.json"
_LOCK = "lock"

Stored = TypeVar("Stored", bound=BaseModel)


def read_stored(kind: type[Stored], path: Path) -> Stored | None:
    """Return what a stage stored at its end. If that is missing or damaged, it runs again."""
    try:
        return kind.model_validate_json(path.read_bytes())
    except (FileNotFoundError, ValidationError):
        return None


def reporting_to(folder: Path, notices_file: Path, run: Run) -> dict[str, str]:
    """Return the variables that make a process keep its notices, and list the files it opens."""
    ours = (run.data_folder, run.training_folder, run.folder)
    return {
        notices.VARIABLE: str(notices_file),
        users_files.VARIABLE: str(folder / OPENED),
        users_files.IGNORED_VARIABLE: os.pathsep.join(map(str, ours)),
    }


def has_opened_changed(folder: Path) -> bool:
    """Return whether a file has changed since a plugin opened it for the work in this folder."""
    return any(users_files.has_changed(*each) for each in users_files.read_opened(folder / OPENED))


def is_outdated(folder: Path, inputs: Inputs) -> bool:
    """Return whether the folder holds work that was done on other inputs."""
    earlier = read_stored(Inputs, folder / _INPUTS)
    if earlier and (earlier.data, earlier.revision) != (inputs.data, inputs.revision):
        return True
    return has_opened_changed(folder)


def _set_aside(folder: Path) -> None:
    """Move the work in a seed's folder out of the way."""
    inputs = [read_stored(Inputs, folder / _INPUTS), users_files.read_opened(folder / OPENED)]
    row = folder.parent
    aside = row.with_name(f"{SET_ASIDE}{row.name}-{digest(inputs)[:6]}") / folder.name
    if (aside / _INPUTS).exists():  # These inputs have been set aside before.
        aside = aside.with_name(f"{aside.name}-{len(list(aside.parent.iterdir()))}")
    aside.mkdir(parents=True, exist_ok=True)
    # The lists of inputs go last, so that after a kill the rest still follows.
    for path in sorted(folder.iterdir(), key=lambda path: path.name in (_INPUTS, OPENED)):
        if path.name != _LOCK:
            path.rename(aside / path.name)


@contextmanager
def working_in(folder: Path, inputs: Inputs, worker: Worker) -> Iterator[None]:
    """Lock a seed's folder, and clear it of work that was done on other inputs."""
    with worker.holding(folder / _LOCK):
        if is_outdated(folder, inputs):
            _set_aside(folder)
        storage.write_whole(folder / _INPUTS, inputs.model_dump_json())
        yield
