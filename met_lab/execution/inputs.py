"""A run trains again when what it reads has changed: its prepared data, or its hub model."""

from data_prep.base import storage
from data_prep.base.errors import InputError
from data_prep.base.hub import find_model
from data_prep.preparation.folder import PreparedFolder
from met_lab.experiment.identity import digest
from met_lab.experiment.record import Inputs, Run

_FILE = "inputs.json"


def revision_of(run: Run) -> str:
    """That of its model on the hub. It refuses a model of the wrong kind."""
    flags = run.options.train
    if flags.get("--endpoint") or not (run.is_prompted or flags.get("--arch") == "pretrained"):
        return ""
    model = find_model(name := str(flags.get("--pretrained") or ""))
    if run.is_prompted and model.family != "decoder":
        raise InputError(f"--model prompted needs a decoder-only model, unlike {name}")
    return model.revision


def with_inputs(run: Run) -> Run:
    """Once its data is prepared."""
    manifest = PreparedFolder(run.data_folder).manifest
    opened = sorted(manifest.opened.values())
    inputs = Inputs(
        data=digest(manifest["files"]),
        made_by=digest([run.identity.of_preparing, opened]),
        revision=revision_of(run),
    )
    return run.model_copy(update={"inputs": inputs})


def earlier_inputs(run: Run) -> Inputs | None:
    """Those of the attempt that is in the run's folder, if they would train it differently."""
    if not (run.folder / _FILE).exists():
        return None
    earlier = Inputs.model_validate_json((run.folder / _FILE).read_bytes())
    is_same = (earlier.data, earlier.revision) == (run.inputs.data, run.inputs.revision)
    return None if is_same else earlier


def start_with_inputs(run: Run) -> None:
    """With the run's lock held. An attempt with other inputs moves to a folder of its own."""
    if earlier := earlier_inputs(run):
        cell = run.folder.parent
        aside = cell.with_name(f"earlier-{cell.name}-{digest(dict(earlier))[:6]}") / run.folder.name
        if (aside / _FILE).exists():  # These inputs have been set aside before.
            aside = aside.with_name(f"{aside.name}-{len(list(aside.parent.iterdir()))}")
        aside.mkdir(parents=True, exist_ok=True)
        # The file of inputs goes last, so that after a kill the rest still follows.
        for path in sorted(run.folder.iterdir(), key=lambda path: path.name == _FILE):
            if path.name != "lock":
                path.rename(aside / path.name)
    storage.write_whole(run.folder / _FILE, run.inputs.model_dump_json())
