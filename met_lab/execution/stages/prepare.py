"""Stage 1: from the options of the data to a prepared folder."""

import sys
import threading
import time
from pathlib import Path

from data_prep.base import hub, storage, users_files
from data_prep.base.errors import InputError
from data_prep.preparation.folder import PreparedFolder
from data_prep.preparation.manifest import Manifest
from met_lab.execution.stages.folders import SET_ASIDE
from met_lab.execution.worker import RunFailed, Worker
from met_lab.experiment.identity import Inputs
from met_lab.experiment.run import Run
from met_lab.experiment.spec import digest

_QUIET_SECONDS = 1.0


def prepare(run: Run, worker: Worker) -> Manifest:
    """Make the run's prepared folder, unless it is there already."""
    folder = run.data_folder
    with worker.holding(folder.with_suffix(".lock")):
        if folder.exists() and has_read_changed_files(folder):
            folder.rename(folder.with_name(f"{SET_ASIDE}{folder.name}-{time.time_ns()}"))
        if not folder.exists():
            run.check_unchanged()
            _call(run, worker)
    return PreparedFolder(folder).manifest


def has_read_changed_files(folder: Path) -> bool:
    opened = PreparedFolder(folder).manifest.opened
    return any(users_files.has_changed(*each) for each in opened.items())


def _call(run: Run, worker: Worker) -> None:
    message = f"preparing {run.data_folder.name}"
    timer = threading.Timer(_QUIET_SECONDS, print, [message], {"file": sys.stderr})
    timer.start()
    try:
        worker.call(run.prepare_command(), run.plugins.prepare, run.data_folder.with_suffix(".log"))
    except RunFailed as error:
        raise InputError(f"{run.name}: {error}") from None
    finally:
        timer.cancel()


def pinned_revision(run: Run) -> str:
    """Return the revision of its hub model that the sweep's folder saw first.

    Later commits of the model, such as an edit of its card, then change no run.
    """
    spec = run.spec
    loads_a_model = spec.is_prompted or spec.hyperparameters.get("--arch") == "pretrained"
    if not loads_a_model or spec.hyperparameters.get("--endpoint"):
        return ""
    pin = run.out / "revisions" / f"{digest(spec.pretrained)}.txt"
    known = pin.read_text().strip() if pin.exists() else ""
    model = hub.find_model(hub.pinned(spec.pretrained, known))
    if spec.is_prompted and model.family != "decoder":
        raise InputError(f"--model prompted needs a decoder-only model, unlike {spec.pretrained}")
    if model.revision and not known:
        storage.write_whole(pin, model.revision)
    return known or model.revision


def with_inputs(run: Run, manifest: Manifest, revision: str) -> Run:
    """Return the run with the digests of what it will read."""
    made_by = digest([run.identity.of_preparing, sorted(manifest.opened.values())])
    inputs = Inputs(data=digest(manifest.files), made_by=made_by, revision=revision)
    return run.model_copy(update={"inputs": inputs})
