"""manifest.json: every fact that was decided while a folder was prepared."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, JsonValue, ValidationError, computed_field

from data_prep.analysis.spelling import Spelling
from data_prep.analysis.syntax import Syntax
from data_prep.base import storage
from data_prep.base.errors import InputError
from data_prep.base.notices import Notice
from data_prep.metrics import EXACT_MATCH

FORMAT = "met-plugin prepared folder"
FORMAT_VERSION = 2


class Augmentation(BaseModel):
    """What one augmenter did. Any further key is one of its options."""

    model_config = ConfigDict(frozen=True, extra="allow")

    new_rows: int | None = None
    # The share of those that hold a structure which training never shows.
    guessed_percent: float | None = None
    # The words that it renamed.
    primitives: list[str] | str | None = None
    derived_percent: float | None = None
    rows_of_two_clauses: int | None = None
    rows_left_out: int | None = None

    @property
    def settings(self) -> dict[str, JsonValue]:
        return self.model_extra or {}


class Manifest(BaseModel):
    """A field with a default is one that an earlier release did not store."""

    model_config = ConfigDict(frozen=True)

    format: str = FORMAT
    format_version: int = FORMAT_VERSION
    version: str
    # As they were given, with each file as its name.
    options: dict[str, JsonValue]
    track: str | None = None
    # What a report must say beside a score.
    caveats: list[str] = []
    augmentation: dict[str, Augmentation]
    # The files that a plugin's augmenter read, with their hashes.
    opened: dict[str, str] = {}

    # Of the targets as the model sees them.
    target_format: str
    syntax: Syntax | None = None
    # If they are trees, the numbers of arguments that training gives each function.
    arities: dict[str, list[int]] | None = None
    spelling: Spelling = Spelling()
    lexicon_rule: str | None = None
    fresh_target_tokens: list[str]
    # The lexicon's tokens that stand for no content word.
    no_primitives: list[str] = []

    # The rule that picks the checkpoint, and the share of the test set that it uses.
    selection: str
    dev_fraction: float = 0.0
    metric: str = EXACT_MATCH
    # The size of the test set before --test-sample.
    sampled_from: int | None = None
    # The number and the hash of each subset's pairs.
    counts: dict[str, int]
    hashes: dict[str, str]
    # The hash of the training pairs before --train-size.
    whole_train: str
    audit: dict[str, int]

    # What the readers and augmenters decided, and options that might help.
    notes: list[str]
    notices: list[Notice]
    files: dict[str, str] = {}

    @computed_field  # type: ignore[prop-decorator]
    @property
    def warnings(self) -> list[str]:
        return [notice.text for notice in self.notices]

    @property
    def benchmark(self) -> str | None:
        return self._text("benchmark")

    @property
    def augment(self) -> str:
        return self._text("augment") or "none"

    @property
    def validator(self) -> str | None:
        return self._text("validator")

    @property
    def seed(self) -> int:
        value = self.options.get("seed")
        return value if isinstance(value, int) else 1

    def _text(self, option: str) -> str | None:
        value = self.options.get(option)
        return value if isinstance(value, str) else None

    def __getitem__(self, key: str) -> Any:
        """Return what manifest.json holds under a key."""
        return self.model_dump(mode="json", include={key}, exclude_none=True).get(key)


def read_manifest(path: Path) -> Manifest:
    stored = storage.parse_versioned_json(path.read_bytes(), path, FORMAT, FORMAT_VERSION)
    try:
        if stored["format_version"] == 1:
            stored["notices"] = [("old_warning", "detail", text) for text in stored["warnings"]]
            stored["whole_train"] = stored["hashes"]["train"]
            share = stored["selection"].removeprefix("best-on-").removesuffix("%-of-test")
            stored["dev_fraction"] = float(share) / 100 if share[:1].isdecimal() else 0.0
        return Manifest.model_validate({**stored, "files": stored["files"]})
    except ValidationError as error:
        key = error.errors()[0]["loc"][0]
        raise InputError(f"{path} is damaged: {key!r} is missing or wrong") from None
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise InputError(f"{path} is damaged: {error} is missing or wrong") from None
