"""Grouping results into rows, and finding each row's baseline."""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

from data_prep.augmenters import find_augmenters
from data_prep.augmenters.base import Augmenter
from data_prep.benchmarks import find_target_format
from data_prep.errors import InputError
from data_prep.options import COLUMN_OPTIONS, SUBSET_FILES
from met_lab.report.published import Published, other_methods, published_figure
from met_lab.report.statistics import Difference, compare
from met_lab.results import RESULT, Result, read_result
from met_lab.sweep.hyperparameters import as_words, canonical

AXES = ("model", "size", "augment", "method")
_NOT_OPTIONS = (*AXES, "benchmark", *SUBSET_FILES, *COLUMN_OPTIONS)
_METHOD_FLAG = re.compile("--(criterion|sentence-avg|(met|meta|maml)-)")
_METHOD_ORDER = ("baseline", "maml", "met", "met_meta", "met_maml")


@dataclass
class Row:
    """Runs that differ in their seed alone."""

    runs: dict[int, tuple[Path, Result]] = field(default_factory=dict)
    values: dict[int, float] = field(default_factory=dict)
    options: dict[str, Any] = field(default_factory=dict)
    number: int = 0
    baseline: "Row | None" = None
    difference: Difference | None = None
    published: Published | None = None

    @property
    def first(self) -> Result:
        return self.runs[min(self.runs)][1]

    @property
    def setting(self) -> dict[str, Any]:
        return self.first["setting"]

    @property
    def options_text(self) -> str:
        return " ".join(as_words(self.options))

    @property
    def name(self) -> str:
        parts = [self.setting[axis] for axis in ("model", "augment", "method")]
        return " ".join(filter(None, [*(p for p in parts if p != "none"), self.options_text]))

    @property
    def mean(self) -> float:
        return fmean(self.values.values())

    @property
    def std(self) -> float | None:
        return stdev(self.values.values()) if len(self.values) > 1 else None


@dataclass
class Section:
    """Rows with one signature and in one track, which alone may be compared."""

    data: str
    # Whether their augmentation may have rebuilt held-out combinations.
    recombining: bool
    signature: str
    rows: list[Row]
    notes: list[str] = field(default_factory=list)


@dataclass
class Report:
    metric: str
    sections: list[Section]


def find_results(folders: Iterable[Path]) -> list[Path]:
    paths = []
    for folder in folders:
        found = [folder] if folder.is_file() else sorted(folder.rglob(RESULT))
        if not found:
            raise InputError(f"{folder} holds no {RESULT}; `met run` writes one for each run")
        paths += found
    return paths


def _metric_value(result: Result, metric: str, path: Path) -> float:
    value: Any = result
    for key in metric.split(".", 2):
        value = value.get(key) if isinstance(value, dict) else None
    if isinstance(value, dict):
        value = value.get("exact_match")
    if not isinstance(value, int | float):
        raise InputError(f"{path} has no number called {metric!r}")
    return value


def _augmenters(result: Result) -> Iterable[Augmenter]:
    return find_augmenters(result["setting"]["augment"]).values()


def _caveats(result: Result) -> list[str]:
    name = result["setting"].get("target_format", "plain")
    target_format = find_target_format(name, result["setting"].get("benchmark"))
    return list(filter(None, [*(a.caveat for a in _augmenters(result)), target_format.caveat]))


def _row_key(result: Result) -> str:
    options = result["options"]
    flags = [canonical(options[stage]) for stage in ("train", "generate")]
    names = [result["setting"][axis] for axis in AXES]
    return json.dumps([names, flags, result["data_hashes"]], sort_keys=True)


def build_report(paths: Sequence[Path], metric: str = "exact_match") -> Report:
    grouped: dict[tuple[str, bool, str], dict[str, Row]] = {}
    for path in paths:
        result = read_result(path)
        try:
            key = _row_key(result)
        except (KeyError, AttributeError) as error:
            raise InputError(f"{path} is damaged: it lacks {error}") from error
        recombining = any(each.recombines for each in _augmenters(result))
        rows = grouped.setdefault((result["data"], recombining, result["signature"]), {})
        row = rows.setdefault(key, Row())
        seed, value = result["seed"], _metric_value(result, metric, path)
        # A copy of a run counts once; a rerun is no new seed either.
        if row.values.setdefault(seed, value) != value:
            raise InputError(
                f"{row.runs[seed][0]} and {path} are the same setting and seed with different "
                "scores; report one of them"
            )
        row.runs.setdefault(seed, (path, result))
    sections = [Section(*key, list(rows.values())) for key, rows in sorted(grouped.items())]
    for section in sections:
        _compare_rows(section.rows, metric)
        section.notes = _notes(section.rows, metric)
        if len({other.signature for other in sections if other.data == section.data}) > 1:
            section.notes.append("Other runs on this data have another signature and stand apart.")
    return Report(metric, sections)


def _order(row: Row) -> tuple:
    model, size, augment, method = (row.setting[axis] for axis in AXES)
    rank = _METHOD_ORDER.index(method) if method in _METHOD_ORDER else len(_METHOD_ORDER)
    return size, model, augment != "none", augment, rank, row.options_text


def _compare_rows(rows: list[Row], metric: str) -> None:
    for row in rows:
        row.values = dict(sorted(row.values.items()))
        row.options = {k: v for k, v in row.setting.items() if k not in _NOT_OPTIONS}
    _tell_twins_apart(rows)
    rows.sort(key=_order)
    for number, row in enumerate(rows, 1):
        row.number, row.baseline = number, _baseline(row, rows)
        if row.baseline:
            row.difference = compare(list(row.values.values()), list(row.baseline.values.values()))
        if metric in ("exact_match", "dev_exact_match"):
            row.published = published_figure(row.setting, "dev" if "dev" in metric else "test")


def _resolved(row: Row) -> dict[str, Any]:
    options = row.first["options"]
    augmenters = options["augmentation"].values()
    sizes = {name: each.get(name) for each in augmenters for name in ("variants", "copies")}
    return options["prepare"] | sizes | options["train"] | options["generate"]


def _tell_twins_apart(rows: Sequence[Row]) -> None:
    """Rows that were asked for alike but ran under other hyperparameters show the difference."""
    by_name: dict[tuple[str, str], list[Row]] = {}
    for row in rows:
        by_name.setdefault((row.name, row.setting["size"]), []).append(row)
    for twins in by_name.values():
        for row in twins:
            for name, value in _resolved(row).items():
                if any(_resolved(other).get(name) != value for other in twins):
                    row.options[name] = value


def _shared_flags(row: Row) -> list[list[str]]:
    flags = row.first["options"]["train"] | row.first["options"]["generate"]
    return canonical({flag: value for flag, value in flags.items() if not _METHOD_FLAG.match(flag)})


def _baseline(row: Row, rows: Sequence[Row]) -> Row | None:
    """For a method, plain training on the same data with the same flags. For a baseline, the
    nearest one with fewer options or without augmentation."""

    def fits(other: Row) -> bool:
        same = {axis for axis in AXES if other.setting[axis] == row.setting[axis]}
        if other is row or other.setting["method"] != "baseline" or not {"model", "size"} <= same:
            return False
        if "method" not in same:
            same_data = other.first["data_hashes"] == row.first["data_hashes"]
            return same_data and _shared_flags(other) == _shared_flags(row)
        if "augment" in same:
            return other.options.items() < row.options.items()
        return other.setting["augment"] == "none" and other.options.items() <= row.options.items()

    return max(
        filter(fits, rows),
        key=lambda other: (other.setting["augment"] != "none", len(other.options)),
        default=None,
    )


def _notes(rows: Sequence[Row], metric: str) -> list[str]:
    def listed(chosen: Iterable[Row]) -> str:
        return ", ".join(f"#{row.number}" for row in chosen)

    notes = []
    if few := listed(row for row in rows if row.difference and row.difference.too_few_seeds):
        notes.append(
            f"{few}: too few seeds to tell; no outcome could reach p < 0.05. Run 4 or more."
        )
    if sampled := listed(row for row in rows if row.difference and not row.difference.exact):
        notes.append(f"{sampled}: p comes from random permutations; there are too many to count.")
    if alone := listed(
        row for row in rows if row.setting["method"] != "baseline" and not row.baseline
    ):
        notes.append(f"{alone}: no baseline ran with the same data and flags.")
    for row in rows:
        if warned := sorted(seed for seed, (_, run) in row.runs.items() if run.get("warnings")):
            more = f" Other seeds with a warning: {', '.join(map(str, warned[1:]))}."
            text = row.runs[warned[0]][1]["warnings"][0]
            notes.append(f"#{row.number}, seed {warned[0]}: {text}.{more * (len(warned) > 1)}")
    for caveat in dict.fromkeys(text for row in rows for text in _caveats(row.first)):
        notes.append(f"{listed(row for row in rows if caveat in _caveats(row.first))}: {caveat}.")
    if sources := dict.fromkeys(row.published.source for row in rows if row.published):
        notes.append(f"Published, at paper size: {'; '.join(sources)}.")
    if metric == "exact_match" and (others := other_methods(rows[0].setting.get("benchmark"))):
        notes.append(f"Other people's methods, as published: {others}.")
    return notes
