"""result.json: the record of one finished run."""

from pathlib import Path
from typing import Any

from data_prep import storage
from data_prep.errors import InputError

FORMAT = "met-plugin result"
FORMAT_VERSION = 1
RESULT, PREDICTIONS = "result.json", "predictions.jsonl"
_NEEDED = {
    "exact_match": (int, float),
    "signature": str,
    "seed": int,
    "data": str,
    "setting": dict,
    "options": dict,
    "hardware": dict,
    "time": dict,
}

Result = dict[str, Any]


def write_result(folder: Path, facts: Result) -> None:
    storage.write_json(
        folder / RESULT, {"format": FORMAT, "format_version": FORMAT_VERSION} | facts
    )


def read_result(path: Path) -> Result:
    result = storage.read_versioned_json(path, FORMAT, FORMAT_VERSION)
    for key, kind in _NEEDED.items():
        if not isinstance(result.get(key), kind):  # type: ignore[arg-type]
            raise InputError(f"{path} is damaged: it has no proper {key!r}")
    return result
