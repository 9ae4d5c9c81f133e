"""Grouping results into the rows and sections of a report."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

from data_prep.augmenters.base import RECOMBINING, STRICT
from data_prep.base.errors import InputError
from data_prep.metrics import EXACT_MATCH
from data_prep.preparation.options import COLUMN_OPTIONS, FILE_OPTIONS, SUBSET_FILES
from met_lab.experiment.choices import METHODS
from met_lab.experiment.flags import as_label, canonical
from met_lab.experiment.recipes import LABELS
from met_lab.experiment.record import AXES
from met_lab.experiment.results import EXTERNAL, RESULT, Result
from met_lab.reporting.finding import why_lacking

_NOT_OPTIONS = (
    *AXES,
    *LABELS,
    "benchmark",
    "test_sample",
    "metric",
    *SUBSET_FILES,
    *COLUMN_OPTIONS,
)
# What came of an augmenter's options, or what the options of `met prepare` already show.
_OUTCOMES = (
    *("primitives", "new_rows", "derived_percent", "rows_of_two_clauses"),
    *("max_frequency", "min_count"),
)
_SHOWN_ELSEWHERE = (*_NOT_OPTIONS, "variants", "copies", "seed")
_OUR_METHODS = [name for name in METHODS if name not in METHODS.origins]
# The track of another system whose training data is not known.
UNAUDITED = "unaudited"
TRACKS = {
    STRICT: "",
    RECOMBINING: "recombining track: training may hold test inputs",
    UNAUDITED: "unaudited: its training data is unknown",
}


@dataclass(eq=False)
class Row:
    """Runs that differ in their seed alone."""

    runs: dict[int, Result] = field(default_factory=dict)
    values: dict[int, float] = field(default_factory=dict)
    # Its seeds that have no result: how many `failed`, and how many are `unfinished`.
    lacking: Counter[str] = field(default_factory=Counter)
    options: dict[str, Any] = field(default_factory=dict)
    # The seeds that ran twice, with two scores, as may happen on a GPU.
    repeated: set[int] = field(default_factory=set)
    number: int = 0
    # What `values` holds.
    metric: str = EXACT_MATCH

    @property
    def first(self) -> Result:
        return self.runs[min(self.runs)]

    @property
    def setting(self) -> dict[str, Any]:
        return self.first.setting

    @property
    def options_text(self) -> str:
        return as_label(self.options)

    @property
    def name(self) -> str:
        parts = [self.setting[axis] for axis in ("model", "augment", "method")]
        kept = (part for part in parts if part not in ("none", EXTERNAL))
        return " ".join(filter(None, [*kept, self.options_text]))

    @property
    def mean(self) -> float:
        return fmean(self.values.values())

    @property
    def std(self) -> float | None:
        return stdev(self.values.values()) if len(self.values) > 1 else None

    @property
    def is_augmented(self) -> bool:
        return self.setting["augment"] != "none" and self.setting["method"] != EXTERNAL

    @property
    def is_unaudited(self) -> bool:
        return self.setting["method"] == EXTERNAL and "train" not in self.setting

    @property
    def tuned(self) -> dict[str, Any]:
        """What `met tune` chose for it."""
        values = self.first.options.generate | self.first.options.train | self.setting
        return {name: values.get(name) for name in self.setting.get("tuned", "").split()}

    @property
    def data_version(self) -> Any:
        return _data_version(self.first)

    def audited(self, key: str) -> int | None:
        """The most of any seed, since each has its own draw of the augmentation."""
        counts = [run.audit[key] for run in self.runs.values() if run.audit and key in run.audit]
        return max(counts, default=None)

    def facts(self) -> dict[str, Any]:
        """All that is known of how its runs were made, by name."""
        result = self.first
        options, conditions = result.options, result.conditions
        augmenters = {
            f"{name}.{option}": value
            for name, settings in options.augmentation.items()
            for option, value in settings.items()
            if option not in _OUTCOMES and value is not False
        }
        given = options.prepare | {k: v for k, v in result.setting.items() if k in FILE_OPTIONS}
        in_both = options.train.keys() & options.generate.keys()
        return {
            **{k: v for k, v in given.items() if v is not False and k not in _SHOWN_ELSEWHERE},
            **augmenters,
            "training pairs": result.data_hashes.get("train", "")[:6],
            "dev examples": result.data_hashes.get("valid", "")[:6],
            **options.train,
            **{
                f"{flag} in decoding" if flag in in_both else flag: value
                for flag, value in options.generate.items()
                if value != options.train.get(flag)
            },
            **{f"contents of {flag}": digest for flag, digest in result.identity.files.items()},
            **{name: conditions[name] for name in ("select", "search") if name in conditions},
            "revision": result.inputs.revision[:7] or None,
            "code": result.identity.code[:6] or "unrecorded",
            **{f"code of {k}": v[:6] for k, v in result.identity.plugins.items() if k != "data"},
        }


@dataclass(eq=False)
class Section:
    """Rows with the same test rows and in one track, which alone may be compared."""

    data: str
    track: str
    # The hash of its test examples, and its metric.
    test: str
    rows: list[Row]


def _metric_value(result: Result, metric: str) -> float:
    value: Any = result.metrics.get(metric)
    if value is None:
        value = result
        for key in metric.split(".", 2):
            value = (value if isinstance(value, dict) else getattr(value, "__dict__", {})).get(key)
        value = getattr(value, "exact_match", value)
    if metric == "seed" or not isinstance(value, int | float):
        hint = "; format 1 did not decode the last update" if metric == "last_exact_match" else ""
        raise InputError(f"{result.folder / RESULT} has no number called {metric!r}{hint}")
    return value


def _data_version(result: Result) -> Any:
    """What the data of a row's seeds has in common."""
    if result.setting["augment"] == "none" or not result.inputs.made_by:
        return result.data_hashes
    return [result.inputs.made_by, {k: v for k, v in result.options.prepare.items() if k != "seed"}]


def _row_key(result: Result) -> str:
    flags = [canonical(result.options.train), canonical(result.options.generate)]
    names = [result.data, *(result.setting[axis] for axis in AXES)]
    code = [result.identity.of_training, result.inputs.revision]
    return json.dumps(
        [names, flags, _data_version(result), result.signature, result.metric, code], sort_keys=True
    )


def _rows(results: Iterable[Result], metric: str | None) -> list[Row]:
    def age(result: Result) -> tuple[int, str, Path]:
        return result.seed, result.time.finished if result.time else "", result.folder

    rows: dict[str, Row] = {}
    for result in sorted(results, key=age):
        row = rows.setdefault(_row_key(result), Row(metric=metric or result.metric))
        value = _metric_value(result, row.metric)
        # A copy of a run counts once; a rerun is no new seed either.
        row.runs.setdefault(result.seed, result)
        if row.values.setdefault(result.seed, value) != value:
            row.repeated.add(result.seed)
    return [rows[key] for key in sorted(rows)]


def _track(row: Row, peers: Sequence[Row]) -> str:
    """The audit overrules a claim to be strict: no test input may have been added to training."""
    if row.is_unaudited:
        return UNAUDITED
    given = min(peer.audited("in_unaugmented_training") or 0 for peer in peers)
    leaks = (row.audited("in_training") or 0) > given
    return RECOMBINING if leaks or row.first.track == RECOMBINING else STRICT


def _order(row: Row) -> tuple:
    model, size, augment, method = (row.setting[axis] for axis in AXES)
    rank = _OUR_METHODS.index(method) if method in _OUR_METHODS else len(_OUR_METHODS)
    # Numbers by their value: every second part is one.
    parts = re.split(r"(\d+(?:\.\d+)?(?:e-\d+)?)", row.options_text)
    options = [float(part) if at % 2 else part for at, part in enumerate(parts)]
    return method == EXTERNAL, size, model, augment != "none", augment, rank, method, options


def _name_options(rows: Sequence[Row]) -> None:
    """What was asked for; and what else it takes to tell two rows apart."""
    ours = [row.setting for row in rows if row.setting["method"] != EXTERNAL]
    several_sources = len({(each.get("benchmark"), each.get("train")) for each in ours}) > 1
    twins: dict[tuple[str, str], list[Row]] = {}
    for row in rows:
        given = row.first.overrides | row.setting
        row.options = {k: v for k, v in given.items() if k not in (*_NOT_OPTIONS, *row.tuned)}
        if "train" in given and (several_sources or "benchmark" in given):
            row.options["train"] = given["train"]
        twins.setdefault((row.name, row.setting["size"]), []).append(row)
    for alike in twins.values():
        facts = [row.facts() for row in alike]
        names = [
            n
            for n in dict.fromkeys(n for f in facts for n in f)
            if len({str(f.get(n)) for f in facts}) > 1
        ]
        for row, own in zip(alike, facts, strict=True):
            told = {name: own[name] for name in names if own.get(name) is not None}
            last_resort = {
                "prepared": row.first.data_hashes.get("prepared_files", row.first.signature)
            }
            row.options |= told if names or len(alike) == 1 else last_resort


def _check_one_scorer(results: Sequence[Result], metric: str) -> None:
    versions = {r.scorers.get(metric): r.folder for r in results if metric in r.metrics}
    if len(versions) > 1:
        first, second, *_ = versions.values()
        raise InputError(
            f"{first} and {second} were scored by different code for {metric}; "
            "start their commands again with the plugin, to score them anew"
        )


def sections_of(
    results: Sequence[Result], lacking: Sequence[Path], metric: str | None
) -> list[Section]:
    """Without a `metric`, each data set has its own."""
    for name in {metric or result.metric for result in results}:
        _check_one_scorer(results, name)
    by_test: dict[str, list[Row]] = {}
    for row in _rows(results, metric):
        by_test.setdefault(row.first.conditions.get(row.first.subset, "") + row.metric, []).append(
            row
        )
        own = {result.folder.resolve().parent for result in row.runs.values()}
        row.lacking.update(why_lacking(f) for f in lacking if f.resolve().parent in own)
    grouped: dict[tuple[str, str, str], list[Row]] = {}
    for test, peers in by_test.items():
        # Benchmarks that share a test set stand apart. A user's own files join the first.
        benchmarks = sorted({row.first.data for row in peers if "benchmark" in row.setting})
        ours = [row for row in peers if row.setting["method"] != EXTERNAL] or peers
        shared = benchmarks[0] if benchmarks else ", ".join(sorted({r.first.data for r in ours}))
        for row in peers:
            data = row.first.data if "benchmark" in row.setting else shared
            if "sample" in row.first.conditions:
                data += f" (a sample of {row.first.total:,})"
            grouped.setdefault((data, _track(row, peers), test), []).append(row)
    sections = [Section(*key, rows) for key, rows in grouped.items()]
    for section in sections:
        _name_options(section.rows)
        section.rows.sort(key=_order)
        for number, row in enumerate(section.rows, 1):
            row.number = number
    return sorted(sections, key=lambda each: (each.data, each.test, list(TRACKS).index(each.track)))
