"""Grouping results into the rows and sections of a report."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean, stdev

from data_prep.augmenters.base import RECOMBINING, STRICT
from data_prep.base.errors import InputError
from data_prep.base.notices import Notice
from data_prep.metrics import EXACT_MATCH
from data_prep.preparation.options import COLUMN_OPTIONS, FILE_OPTIONS, SUBSET_FILES
from met_lab.experiment import names
from met_lab.experiment.changes import provenance
from met_lab.experiment.choices import BUILT_IN_METHODS
from met_lab.experiment.flags import Flags, as_label
from met_lab.experiment.results import RESULT, Result
from met_lab.experiment.spec import EXTERNAL, NONE, RunSpec, digest
from met_lab.reporting.discovery import why_lacking

# They say which examples are scored, and so belong to the section.
_OF_THE_TEST_SET = ("test_sample", "metric", *SUBSET_FILES, *COLUMN_OPTIONS)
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

    # What `values` holds.
    metric: str = EXACT_MATCH
    runs: dict[int, Result] = field(default_factory=dict)
    values: dict[int, float] = field(default_factory=dict)
    # Its seeds that have no result: how many `failed`, and how many are `unfinished`.
    lacking: Counter[str] = field(default_factory=Counter)
    # The seeds that ran twice, with two scores, as may happen on a GPU.
    repeated: set[int] = field(default_factory=set)
    # The rest is set once its section is known.
    number: int = 0
    track: str = STRICT
    name_without_size: str = ""
    # What the user gave, and what else it takes to tell it from the other rows.
    options: Flags = field(default_factory=dict)

    @property
    def first(self) -> Result:
        return self.runs[min(self.runs)]

    @property
    def spec(self) -> RunSpec:
        return self.first.spec

    @property
    def train_size(self) -> int | None:
        return self.spec.data.train_size

    @property
    def name(self) -> str:
        return names.with_size(self.name_without_size, self.train_size)

    @property
    def mean(self) -> float:
        return fmean(self.values.values())

    @property
    def std(self) -> float | None:
        return stdev(self.values.values()) if len(self.values) > 1 else None

    @property
    def is_unaudited(self) -> bool:
        return self.spec.is_external and "train" not in self.spec.given

    @property
    def shares_one_draw(self) -> bool:
        """Whether several seeds train on the same random draw of the data."""
        draws = {run.data_settings.get("seed") for run in self.runs.values()}
        is_drawn = self.spec.data.is_drawn and not self.spec.is_external
        return is_drawn and len(self.runs) > 1 and len(draws) == 1

    @property
    def notices(self) -> dict[int, list[Notice]]:
        """The notices of each seed that has any."""
        return {seed: run.notices for seed, run in self.runs.items() if run.notices}

    def audited(self, key: str) -> int | None:
        """Return the highest count of any seed, since each has its own draw of the data."""
        counts = [run.audit[key] for run in self.runs.values() if run.audit and key in run.audit]
        return max(counts, default=None)

    def long_name(self, without: Iterable[str] = ()) -> str:
        """Return its name in the command line's words, as in `lstm spans baseline copies 5`."""
        spec = self.spec
        parts = [spec.model.name, spec.data.augment, spec.method.name, spec.decoding.decoder]
        options = {name: value for name, value in self.options.items() if name not in without}
        parts.append(as_label(options | {"train_size": self.train_size}))
        return " ".join(part for part in parts if part not in ("", NONE, EXTERNAL))


@dataclass(eq=False)
class Section:
    """The rows that were scored on the same test examples, which alone may be compared."""

    data: str
    # The hash of its test examples, and its metric.
    test: str
    rows: list[Row]


def data_version(result: Result) -> str:
    """Return a digest of the data that is the same for every seed of a row."""
    if result.spec.data.is_drawn and result.inputs.made_by:
        return digest([result.inputs.made_by, result.spec.data.key])
    return digest(result.data_hashes)


def _row_key(result: Result) -> str:
    spec = result.spec
    choices = [spec.data.name, spec.model.name, spec.size, spec.data.augment, spec.method.name]
    # With a training size, each seed has training pairs of its own.
    conditions = {k: v for k, v in result.conditions.items() if k != "unaugmented"}
    # A file counts by the pairs that it gave, and not by its name.
    flags = spec.model_copy(update={"data": spec.data.without(*FILE_OPTIONS)}).key
    return digest(
        [choices, flags, data_version(result), conditions, result.metric, provenance(result)]
    )


def _metric_value(result: Result, metric: str) -> float:
    """Return a metric, or the number at a path such as `by.kind.lexical`."""
    value: object = result.metrics.get(metric)
    if value is None:
        value = result
        for key in metric.split(".", 2):
            value = value.get(key) if isinstance(value, dict) else getattr(value, key, None)
        value = getattr(value, "exact_match", value)
    if metric == "seed" or not isinstance(value, int | float):
        run = f"{result.folder / RESULT}, a run on {result.spec.data.name},"
        raise InputError(f"{run} has no number called {metric!r}")
    return value


def _rows(results: Iterable[Result], lacking: Sequence[Path], metric: str | None) -> list[Row]:
    def age(result: Result) -> tuple[int, str, Path]:
        return result.spec.seed, result.time.finished if result.time else "", result.folder

    rows: dict[str, Row] = {}
    for result in sorted(results, key=age):
        row = rows.setdefault(_row_key(result), Row(metric or result.metric))
        seed = result.spec.seed
        value = _metric_value(result, row.metric)
        # A copy of a run counts once, and a second run of a seed is no new seed.
        row.runs.setdefault(seed, result)
        if row.values.setdefault(seed, value) != value:
            row.repeated.add(seed)
    for row in rows.values():
        own = {result.folder.resolve().parent for result in row.runs.values()}
        row.lacking.update(why_lacking(each) for each in lacking if each.resolve().parent in own)
    return [rows[key] for key in sorted(rows)]


def _track(row: Row, peers: Sequence[Row]) -> str:
    """Return the track that the augmenters declare, unless the audit finds added test inputs."""
    if row.is_unaudited:
        return UNAUDITED
    alike = [peer for peer in peers if peer.train_size == row.train_size]
    given = min(peer.audited("in_unaugmented_training") or 0 for peer in alike)
    leaks = (row.audited("in_training") or 0) > given
    return RECOMBINING if leaks or row.first.track == RECOMBINING else STRICT


def _order(row: Row) -> tuple:
    spec = row.spec
    methods = [*BUILT_IN_METHODS, spec.method.name]
    # Numbers go by their value. Every second part is one.
    parts = re.split(r"(\d+(?:\.\d+)?(?:e-\d+)?)", as_label(row.options))
    return (
        list(TRACKS).index(row.track),
        spec.is_external,
        row.train_size or float("inf"),
        spec.size,
        row.first.declared.first_model not in (None, spec.model_id),
        spec.model.name,
        spec.data.augmenters,
        methods.index(spec.method.name),
        spec.method.name,
        spec.decoding.decoder != NONE,
        spec.decoding.decoder,
        len(row.options),
        [float(part) if at % 2 else part for at, part in enumerate(parts)],
    )


def _twins(rows: Sequence[Row], keys: Iterable[Hashable]) -> list[list[Row]]:
    """Return each group of two or more rows that have the same key."""
    return [[rows[at] for at in group] for group in names.grouped(keys) if len(group) > 1]


def _what_differs(twins: Sequence[Row]) -> list[Flags]:
    """Return what tells rows apart that were asked for in the same way."""
    flags = [row.spec.hyperparameters for row in twins]
    code = [own | provenance(row.first) for row, own in zip(twins, flags, strict=True)]
    for settings in (flags, code):
        details = names.varying(settings)
        if len({as_label(each) for each in details}) == len(twins):
            return details
    return [{"version": _row_key(row.first)[:6]} for row in twins]


def _name(rows: Sequence[Row], models: Sequence[str]) -> None:
    ours = [row.spec for row in rows if not row.spec.is_external]
    has_several_sources = len({(spec.data.benchmark, spec.given.get("train")) for spec in ours}) > 1
    for row, name in zip(rows, names.plain_names([row.spec for row in rows], models), strict=True):
        spec = row.spec
        given = spec.by_rules | spec.given
        row.name_without_size = name
        row.options = {k: v for k, v in given.items() if k not in (*_OF_THE_TEST_SET, *spec.tuned)}
        if "train" in given and (has_several_sources or spec.data.benchmark):
            row.options["train"] = given["train"]
    for twins in _twins(rows, [(row.long_name(), row.spec.size) for row in rows]):
        for row, details in zip(twins, _what_differs(twins), strict=True):
            row.options |= details
    for twins in _twins(rows, [row.name for row in rows]):
        for row, details in zip(twins, _what_differs(twins), strict=True):
            row.name_without_size = names.with_details(row.name_without_size, details)


def _check_one_scorer(results: Sequence[Result], metric: str) -> None:
    versions = {r.scorers.get(metric): r.folder for r in results if metric in r.metrics}
    if len(versions) > 1:
        first, second, *_ = versions.values()
        raise InputError(
            f"{first} and {second} were scored by different code for {metric}; "
            "give the plugin, to score them anew"
        )


def _data_name(row: Row, peers: Sequence[Row]) -> str:
    """Return a row's section. Benchmarks stand apart, and a user's own files join the first."""
    benchmarks = sorted({peer.spec.data.name for peer in peers if peer.spec.data.benchmark})
    if row.spec.data.benchmark:
        name = row.spec.data.name
    elif benchmarks:
        name = benchmarks[0]
    else:
        ours = [peer for peer in peers if not peer.spec.is_external] or peers
        name = ", ".join(sorted({peer.spec.data.name for peer in ours}))
    is_a_sample = "sample" in row.first.conditions
    return f"{name} (a sample of {row.first.total:,})" if is_a_sample else name


def sections_of(
    results: Sequence[Result], lacking: Sequence[Path], metric: str | None
) -> list[Section]:
    """Return a section for each test set. Without a `metric`, each data set has its own."""
    for name in {metric or result.metric for result in results}:
        _check_one_scorer(results, name)
    by_test = defaultdict(list)
    for row in _rows(results, lacking, metric):
        by_test[row.first.conditions.get(row.first.subset, "") + row.metric].append(row)
    grouped = defaultdict(list)
    for test, peers in by_test.items():
        for row in peers:
            row.track = _track(row, peers)
            grouped[_data_name(row, peers), test].append(row)
    models = [result.spec.model.name for result in results]
    for rows in grouped.values():
        _name(rows, models)
        rows.sort(key=_order)
        for number, row in enumerate(rows, 1):
            row.number = number
    return [Section(data, test, grouped[data, test]) for data, test in sorted(grouped)]


def find_rows(sections: Sequence[Section], name: str) -> list[Row]:
    """Return the rows, on any test set, that a file of labels or --against means by this name.

    That is a row's plain name or its long one, which may lack the options that all rows share.
    """
    rows = [row for section in sections for row in section.rows]
    ours = [row.options for row in rows if not row.spec.is_external]
    varied = {option for each in names.varying(ours) for option in each}
    shared = {option for each in ours for option in each} - varied

    def spellings(row: Row) -> list[str]:
        long = row.long_name(without=shared)
        copying = f"Copying {row.name}" if row.spec.model.name.endswith("_copy") else long
        return [row.long_name(), long, f"{long} {row.spec.size}", copying]

    by_plain_name = [row for row in rows if row.name == name]
    return by_plain_name or [row for row in rows if name in spellings(row)]
