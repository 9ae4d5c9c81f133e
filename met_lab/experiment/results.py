"""result.json: a run's spec with its score. docs/stability.md gives its keys."""

import base64
import gzip
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from pydantic import Field, ValidationError, field_validator

from data_prep.base import storage
from data_prep.base.errors import InputError
from data_prep.base.validation import Frozen
from data_prep.preparation.folder import PreparedFolder
from data_prep.preparation.prepare import standing
from met_lab.experiment.choices import METHODS, draws_negatives, method_of
from met_lab.experiment.identity import digest
from met_lab.experiment.record import AXES, Options, RunSpec
from met_lab.scoring.metrics import METRICS
from met_lab.scoring.predictions import Prediction, read_predictions, write_predictions
from met_lab.scoring.score import Score, in_units

FORMAT = "met-plugin result"
FORMAT_VERSION = 3
RESULT, PREDICTIONS, FAILURE = "result.json", "predictions.jsonl", "failure.txt"
ARCHIVE = "results.jsonl.gz"
DEV_PREDICTIONS = "predictions-dev.jsonl"
# The folder for the runs of `met tune`, and what each leaves in place of a result.
TRIALS, TRIAL = "tuning-runs", "trial.json"
# The method of another system's outputs.
EXTERNAL = "external"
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


class Prompting(Frozen):
    template: str
    # None if the server does not say.
    prompt_tokens: int | None
    reply_tokens: int | None
    replies_cut: int


class Result(Score, RunSpec):
    """One finished run. Its fields are the keys of its result.json."""

    folder: Path = Field(exclude=True)
    # The score of the last update, which no test data helped to choose.
    last_exact_match: float | None = None
    # Which rows are right, packed.
    rows_correct: str | None = Field(None, repr=False)
    track: str
    caveats: list[str]
    data_hashes: dict[str, str]
    scorers: dict[str, str] = {}
    chosen_update: int | None = None
    dev_exact_match: float | None = None
    curves: dict[str, dict[int, float]] = Field({}, repr=False)
    prompting: Prompting | None = Field(None, repr=False)
    versions: dict[str, str] = {}
    hardware: Hardware | None = None
    time: Time | None = None
    # In the project's own archive, that of the code which made it.
    commit: str | None = None

    @field_validator("setting")
    @classmethod
    def _has_its_names(cls, setting: dict[str, Any]) -> dict[str, Any]:
        if not all(isinstance(setting.get(axis), str) for axis in AXES):
            raise ValueError
        return setting

    def __fspath__(self) -> str:
        return str(self.folder)

    def __repr__(self) -> str:
        names = " ".join(self.setting[axis] for axis in ("model", "augment", "method"))
        return f"<Result {self.data} {names} seed {self.seed}: {self.score:.2f}>"

    def predictions(self) -> list[Prediction]:
        return list(read_predictions(self.folder / PREDICTIONS))

    def correctness(self) -> bytes | None:
        """1 or 0 for each test row, if that is known."""
        if self.rows_correct:
            return zlib.decompress(base64.b64decode(self.rows_correct))
        if (self.folder / PREDICTIONS).exists():
            return bytes(row.correct for row in read_predictions(self.folder / PREDICTIONS))
        return None


def packed(predictions: Iterable[Prediction]) -> str:
    return base64.b64encode(zlib.compress(bytes(row.correct for row in predictions), 9)).decode()


def facts_of_data(folder: PreparedFolder, options: Options) -> dict[str, Any]:
    """What a result takes from its prepared folder."""
    manifest = folder.manifest.model_dump(mode="json", exclude_none=True)
    given = manifest["options"]
    if "track" not in manifest:
        manifest |= standing(given["augment"], manifest["target_format"], given.get("benchmark"))
    rule = {"lexicon_rule": manifest["lexicon_rule"]} if "lexicon_rule" in manifest else {}
    prepared = {"prepare": given | rule, "augmentation": manifest["augmentation"]}
    return {
        "options": options.model_copy(update=prepared),
        "data_hashes": manifest["hashes"] | {"prepared_files": digest(manifest["files"])},
        "track": manifest["track"],
        "caveats": manifest["caveats"],
    }


def write_result(folder: Path, score: Score, facts: dict[str, Any]) -> Result:
    predictions = score.predictions()
    result = Result.model_validate(
        facts | dict(score) | {"rows_correct": packed(predictions), "folder": folder}
    )
    write_predictions(folder / PREDICTIONS, predictions)
    _store(result)
    return result


def _store(result: Result) -> None:
    header = {"format": FORMAT, "format_version": FORMAT_VERSION}
    storage.write_json(result.folder / RESULT, header | result.model_dump(mode="json"))


def update_metrics(result: Result, scorers: dict[str, str]) -> None:
    """Bring the plugins' metrics up to date from the kept predictions, and change nothing else."""
    stale = {k: v for k, v in scorers.items() if k in METRICS and result.scorers.get(k) != v}
    if stale:
        sides = in_units(result.predictions(), result.conditions.get("format", ""))
        metrics = result.metrics | {name: METRICS[name](*sides) for name in stale}
        _store(result.model_copy(update={"metrics": metrics, "scorers": result.scorers | stale}))


def _from_format_1(old: dict[str, Any]) -> dict[str, Any]:
    setting, options = old["setting"], old["options"]
    target_format = options["prepare"].get("target_format", "plain")
    ran_to_its_end = str(old.get("chosen_update")) == str(options["train"].get("--max-update"))
    is_ours = setting["method"] in METHODS and setting["method"] not in METHODS.origins
    method = method_of(options["train"]) if is_ours else setting["method"]
    return old | {
        **standing(setting["augment"], target_format, setting.get("benchmark")),
        "setting": setting | {"method": method},
        "conditions": dict(part.split(":", 1) for part in old["signature"].split("|")),
        "last_exact_match": old["exact_match"] if ran_to_its_end else None,
    }


def _from_format_2(old: dict[str, Any]) -> dict[str, Any]:
    """It left two settings unsaid."""
    train, prepare = (dict(old["options"].get(stage, {})) for stage in ("train", "prepare"))
    if draws_negatives(train):
        train.setdefault("--met-negatives", "classes")
    if "lexsym" in old["setting"]["augment"] and not prepare.keys() & {"benchmark", "lexicon"}:
        prepare.setdefault("lexicon_rule", "alignment")
    return old | {"options": old["options"] | {"train": train, "prepare": prepare}}


def read_result(path: Path) -> Result:
    return _opened(path.read_bytes(), path)


def read_archive(path: Path) -> list[Result]:
    """Many results in one compressed file, one a line. It has no predictions."""
    try:
        lines = gzip.decompress(path.read_bytes()).splitlines()
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise InputError(f"{path} is damaged: it does not unpack") from None
    return [_opened(line, path / f"line{at}" / "run" / RESULT) for at, line in enumerate(lines, 1)]


def _opened(text: bytes, path: Path) -> Result:
    stored = storage.parse_versioned_json(text, path, FORMAT, FORMAT_VERSION)
    try:
        facts = _from_format_1(stored) if stored["format_version"] == 1 else stored
        facts = _from_format_2(facts) if stored["format_version"] <= 2 else facts
        return Result.model_validate(facts | {"folder": path.parent})
    except ValidationError as error:
        key = error.errors()[0]["loc"][0]
        raise InputError(f"{path} is damaged: it has no proper {key!r}") from None
    except (KeyError, TypeError, AttributeError, ValueError) as error:
        raise InputError(f"{path} is damaged: it lacks {error}") from None
