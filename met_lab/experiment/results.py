"""result.json: a run's spec with its score. docs/stability.md gives its keys."""

import base64
import gzip
import zlib
from collections.abc import Iterable
from pathlib import Path

from pydantic import Field, ValidationError

from data_prep.base import storage
from data_prep.base.errors import InputError
from data_prep.base.notices import Notice
from data_prep.base.validation import Frozen
from data_prep.preparation.corpus import LAST_CHECKPOINT
from data_prep.preparation.folder import PreparedFolder
from met_lab.experiment import formats
from met_lab.experiment.flags import Flags
from met_lab.experiment.formats import FORMAT, FORMAT_VERSION, PromisedKeys
from met_lab.experiment.identity import Fingerprints, Identity, Inputs
from met_lab.experiment.spec import RunSpec, digest
from met_lab.prompting.summary import Prompting
from met_lab.scoring.metrics import METRICS
from met_lab.scoring.predictions import Prediction, read_predictions, write_predictions
from met_lab.scoring.score import Score, in_units

RESULT = "result.json"
PREDICTIONS = "predictions.jsonl"
DEV_PREDICTIONS = "predictions-dev.jsonl"
FAILURE = "failure.txt"
ARCHIVE = "results.jsonl.gz"
# The folder for the runs of `met tune`.
TRIALS = "tuning-runs"
# Among the metrics of a run with --store-ema.
AVERAGED = "averaged_exact_match"


class Hardware(Frozen):
    cpu: str
    threads: int
    gpu: str | None


class Time(Frozen):
    training_seconds: int
    decoding_seconds: int
    finished: str


class Declared(Frozen):
    """What a sweep said, before it ran, that a row is to be compared with."""

    # The sweep's first model, as `RunSpec.model_id` names it.
    first_model: str | None = None
    # The key of the baseline in one of the recipe's main comparisons.
    baseline: str | None = None


class Record(Frozen):
    """How a run went, as far as its spec and its score do not say."""

    identity: Identity = Identity()
    inputs: Inputs = Inputs()
    declared: Declared = Declared()
    # The code behind each metric.
    scorers: dict[str, str] = {}
    notices: list[Notice] = []
    # The score of the last update, which no test data helped to choose.
    last_exact_match: float | None = None
    chosen_update: int | None = None
    dev_exact_match: float | None = None
    curves: dict[str, dict[int, float]] = Field(default={}, repr=False)
    prompting: Prompting | None = Field(default=None, repr=False)
    versions: dict[str, str] = {}
    hardware: Hardware | None = None
    time: Time | None = None
    # For a private test set, the name of the folder in the cache that holds its outputs.
    private_outputs: str | None = None


def private_folder(name: str) -> Path:
    """Return a place outside any sweep, for text that must not be handed on with one."""
    return storage.cache_folder() / "private" / name


class Result(Score, Record, PromisedKeys):
    """One finished run. Its fields are the keys of its result.json."""

    model_config = PromisedKeys.model_config | {"extra": "ignore"}

    spec: RunSpec
    folder: Path = Field(exclude=True)
    # What preparing decided, such as each augmenter's options.
    data_settings: Flags = {}
    data_hashes: dict[str, str]
    # The number of training pairs before augmentation.
    training_pairs: int | None = None
    track: str
    caveats: list[str]
    # Which examples are right, packed.
    rows_correct: str | None = Field(default=None, repr=False)
    # In the project's own archive, that of the code which made it.
    commit: str | None = None

    def __fspath__(self) -> str:
        return str(self.folder)

    def __repr__(self) -> str:
        spec = self.spec
        names = f"{spec.data.name} {spec.model.name} {spec.data.augment} {spec.method.name}"
        return f"<Result {names} seed {spec.seed}: {self.score:.2f}>"

    @property
    def outputs_folder(self) -> Path:
        """The folder that holds its outputs and predictions."""
        return private_folder(self.private_outputs) if self.private_outputs else self.folder

    @property
    def has_dev_set(self) -> bool:
        """Without one, `valid` and the dev curves are of some training pairs."""
        return self.conditions.get("select") not in (LAST_CHECKPOINT, "none")

    def predictions(self) -> list[Prediction]:
        return list(read_predictions(self.outputs_folder / PREDICTIONS))

    def correctness(self) -> bytes | None:
        """Return 1 or 0 for each test example, if that is known."""
        if self.rows_correct:
            return zlib.decompress(base64.b64decode(self.rows_correct))
        if (self.outputs_folder / PREDICTIONS).exists():
            return bytes(row.correct for row in self.predictions())
        return None


def _packed(predictions: Iterable[Prediction]) -> str:
    correct = bytes(row.correct for row in predictions)
    return base64.b64encode(zlib.compress(correct, 9)).decode()


def new_result(
    folder: Path, spec: RunSpec, data: PreparedFolder, record: Record, score: Score
) -> Result:
    """Put a result together, and write its predictions."""
    manifest = data.manifest
    keys = formats.promised_keys(spec, manifest)
    notices = record.notices + [Notice("scoring", "detail", text) for text in score.warnings]
    parts = dict(keys) | dict(record) | dict(score)
    parts.update(notices=notices, warnings=[notice.text for notice in notices])
    if spec.data.is_private:
        parts["edits"] = []  # They quote parts of the references.
    hashes = manifest.hashes | {"prepared_files": digest(manifest.files)}
    if spec.data.train_size:  # Its `train` is only this seed's subset.
        hashes["whole_train"] = manifest.whole_train
    result = Result(
        **parts,
        spec=spec,
        folder=folder,
        data_settings=keys.options.data_settings(),
        data_hashes=hashes,
        training_pairs=manifest.counts["unaugmented_train"],
        **formats.track_and_caveats(manifest),
        rows_correct=_packed(score.predictions()),
    )
    write_predictions(result.outputs_folder / PREDICTIONS, score.predictions())
    return result


def write_result(result: Result) -> None:
    header = {"format": FORMAT, "format_version": FORMAT_VERSION}
    storage.write_json(result.folder / RESULT, header | result.model_dump(mode="json"))


def with_plugins_metrics(results: Iterable[Result]) -> list[Result]:
    """Score the kept outputs by each loaded plugin's metric that is new to a result, or edited.

    Nothing is written. A result that has no predictions comes back as it is.
    """
    scorers = Fingerprints().plugins_scorers()
    updated = []
    for result in results:
        stale = [name for name, code in scorers.items() if result.scorers.get(name) != code]
        if stale and (result.outputs_folder / PREDICTIONS).exists():
            sides = in_units(result.predictions(), result.conditions.get("format", ""))
            metrics = result.metrics | {name: METRICS[name](*sides) for name in stale}
            changes = {"metrics": metrics, "scorers": result.scorers | scorers}
            result = result.model_copy(update=changes)
        updated.append(result)
    return updated


def read_result(path: Path) -> Result:
    return _parsed(path.read_bytes(), path)


def read_archive(path: Path) -> list[Result]:
    """Read a compressed file that has a result on each line, and no predictions."""
    try:
        lines = gzip.decompress(path.read_bytes()).splitlines()
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise InputError(f"{path} is damaged: it does not unpack") from None
    return [_parsed(line, path / f"line{at}" / "run" / RESULT) for at, line in enumerate(lines, 1)]


def _parsed(text: bytes, path: Path) -> Result:
    stored = storage.parse_versioned_json(text, path, FORMAT, FORMAT_VERSION)
    try:
        formats.upgrade(stored)
        return Result.model_validate(stored | {"folder": path.parent})
    except ValidationError as error:
        key = error.errors()[0]["loc"][0]
        raise InputError(f"{path} is damaged: it has no proper {key!r}") from None
    except (KeyError, TypeError, AttributeError, ValueError) as error:
        raise InputError(f"{path} is damaged: it lacks {error}") from None
