"""The papers' figures, to stand beside ours."""

from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from met_lab.sweep.recipes import Setting, read_yaml

# With another value of one of these, a run is another row of a paper's table.
_DEFINING = {
    "variants": None,
    "primitives": None,
    "target_format": "plain",
    "--met-loss": "sentence",
    "--met-weight": None,
    "--attention-values": "embeddings",
    "--embedding-noise": 1.0,
    "--tie-output-embeddings": False,
}


class Published(NamedTuple):
    mean: float
    std: float
    source: str
    subset: str


@cache
def _figures() -> dict[str, Any]:
    return read_yaml(Path(__file__).with_name("published.yaml"))


def _comparable(value: Any) -> Any:
    try:
        return float(value)
    except (TypeError, ValueError):
        return value


def _defining(options: dict[str, Any]) -> dict[str, Any]:
    return {name: _comparable(options.get(name, usual)) for name, usual in _DEFINING.items()}


def published_figure(setting: Setting, subset: str) -> Published | None:
    """The figure for `subset` (test or dev) if there is one, else for the other."""
    names = [setting.get(axis) for axis in ("benchmark", "model", "augment", "method")]
    found = [
        Published(row[4], row[5], table["source"], table.get("subset", "test"))
        for table in _figures()["tables"]
        for row in table["rows"]
        if row[:4] == names and _defining(dict(*row[6:])) == _defining(setting)
    ]
    return max(found, key=lambda figure: figure.subset == subset, default=None)


def other_methods(benchmark: str | None) -> str | None:
    return _figures()["other_methods"].get(benchmark)
