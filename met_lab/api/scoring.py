"""`met inputs`, `met score`, `met compare` and `met report`."""

import os
import tempfile
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from data_prep.base.errors import InputError
from data_prep.base.plugins import PluginNames, load_plugins
from data_prep.benchmarks import BENCHMARKS
from data_prep.metrics import EXACT_MATCH
from data_prep.preparation import prepare as building
from data_prep.preparation.folder import SOURCE, PreparedFolder
from data_prep.preparation.options import PrepareOptions
from data_prep.readers import Columns
from met_lab.api.preparing import Place
from met_lab.experiment import external
from met_lab.experiment.results import RESULT, Result, read_result, with_plugins_metrics
from met_lab.scoring.loose import LOOSE_MATCH, loose_warning
from met_lab.scoring.predictions import is_generate_output
from met_lab.scoring.score import Score, rejudged, score_output, score_plain

if TYPE_CHECKING:
    from met_lab.reporting.comparison import Comparison
    from met_lab.reporting.report import Report


@contextmanager
def _opened(
    data: Place | None, dev_fraction: float | None, test_sample: int | None
) -> Iterator[PreparedFolder | None]:
    """Open a prepared folder, or prepare the benchmark of that name in a temporary one."""
    if isinstance(data, str) and data in BENCHMARKS and not PreparedFolder.if_ours(Path(data)):
        options = PrepareOptions.of(
            {"benchmark": data, "dev_fraction": dev_fraction, "test_sample": test_sample}
        )
        with tempfile.TemporaryDirectory() as folder:
            yield building.prepare_text(options, Path(folder))
    elif dev_fraction is not None or test_sample is not None:
        raise InputError(
            "--dev-fraction and --test-sample are for a benchmark's name; "
            "for a folder, give them to `met prepare`"
        )
    elif data is not None and not os.path.isdir(data):
        raise InputError(f"{data} is not a folder, nor one of {', '.join(BENCHMARKS)}")
    else:
        yield None if data is None else PreparedFolder(Path(data))


def inputs(
    data: Place,
    *,
    subset: str = "test",
    dev_fraction: float | None = None,
    test_sample: int | None = None,
    plugin: PluginNames = None,
) -> list[str]:
    """Return the sources of a prepared folder or a benchmark, in the order of `plain` outputs."""
    load_plugins(plugin)
    with _opened(data, dev_fraction, test_sample) as folder:
        assert folder
        return folder.lines(subset, SOURCE)


def _is_a_run(path: Path) -> bool:
    return path.is_dir() or path.name == RESULT


def _result(path: Path) -> Result:
    """Return a run's result, with the metrics of the loaded plugins."""
    file = path / RESULT if path.is_dir() else path
    if not file.exists():
        raise InputError(f"{path} has no {RESULT}; give one seed's folder, or use `met report`")
    (result,) = with_plugins_metrics([read_result(file)])
    return result


def _score(
    path: Path, folder: PreparedFolder | None, plain: bool, subset: str | None, brief: bool
) -> Score:
    if not plain:
        return score_output(path, folder, subset, brief)
    if not folder:
        raise InputError("--plain needs --data, a prepared folder or a benchmark's name")
    return score_plain(path, folder, subset or "test", brief)


def score(
    file: Place,
    *,
    data: Place | None = None,
    plain: bool = False,
    subset: str | None = None,
    brief: bool = False,
    dev_fraction: float | None = None,
    test_sample: int | None = None,
    out: Place | None = None,
    name: str | None = None,
    seed: int = 1,
    trained_on: Place | None = None,
    source_column: str | None = None,
    target_column: str | None = None,
    plugin: PluginNames = None,
) -> Score:
    """Score a run's folder, fairseq-generate's output or, with `plain`, one output a line.

    With `out` and `name`, the score is kept there as a run, for reports.
    """
    load_plugins(plugin)
    if _is_a_run(Path(file)):
        if data or plain or subset or out or name or trained_on or test_sample or dev_fraction:
            raise InputError("a run's folder knows its data; give only --json, --brief or --plugin")
        return _result(Path(file))
    if (out or name or trained_on) and not (out and name and data and not brief):
        raise InputError("to keep a score, give --out, --name and --data, and not --brief")
    with _opened(data, dev_fraction, test_sample) as folder:
        found = _score(Path(file), folder, plain, subset, brief)
        if out and name and folder:
            training = Path(trained_on) if trained_on else None
            columns = Columns(source_column, target_column)
            return external.keep(found, folder, Path(out), name, seed, training, columns)
    return found


def compare(
    a: Place | Score,
    b: Place | Score,
    *,
    data: Place | None = None,
    plain: bool = False,
    metric: str | None = None,
    dev_fraction: float | None = None,
    test_sample: int | None = None,
    plugin: PluginNames = None,
) -> "Comparison":
    """Compare B with A by example. Each is an output file, a seed's folder, a result or a score."""
    from met_lab.reporting.comparison import compare_scores

    def scored(side: Place | Score) -> Score:
        if isinstance(side, Score):
            return side
        path = Path(side)
        if _is_a_run(path):
            return _result(path)
        return _score(path, folder, plain and not is_generate_output(path), None, brief=True)

    load_plugins(plugin)
    if metric not in (None, EXACT_MATCH, LOOSE_MATCH):
        raise InputError(f"outputs are compared by exact_match or {LOOSE_MATCH}, not by {metric!r}")
    with _opened(data, dev_fraction, test_sample) as folder:
        sides = {"A": scored(a), "B": scored(b)}
    if not metric and sides["A"].metric != sides["B"].metric:
        raise InputError(
            f"A is judged by {sides['A'].metric} and B by {sides['B'].metric}; give --metric "
            f"{EXACT_MATCH}"
        )
    strict = compare_scores(*sides.values())
    if metric:
        found = compare_scores(*(rejudged(side, metric) for side in sides.values()))
        return found.model_copy(update={"differs": strict.differs, "metric": metric})
    for name, side in sides.items():
        if warning := loose_warning(side.predictions()):
            warnings.warn(f"{name}: {warning}; compare with --metric {LOOSE_MATCH}", stacklevel=2)
    return strict


def report(
    *folders: Place | Sequence[Place],
    metric: str | None = None,
    against: str | None = None,
    paper: bool = False,
    labels: Place | Mapping[str, str] | None = None,
    figure: str | None = None,
    caption: str | None = None,
    latex_label: str | None = None,
    notes: str | None = None,
    last: bool = False,
    average: bool = False,
    plugin: PluginNames = None,
) -> "Report":
    """Compare the runs in these folders, or these results. `labels` rename and order rows."""
    from met_lab.reporting.findings import read_labels
    from met_lab.reporting.report import Report, Style

    load_plugins(plugin)
    paths = []
    for each in folders:
        paths += [Path(each)] if isinstance(each, str | os.PathLike) else list(map(Path, each))
    if not (labels is None or isinstance(labels, Mapping)):
        labels = read_labels(Path(labels))
    style = Style(
        paper=paper,
        labels=labels,
        figure=figure,
        caption=caption,
        latex_label=latex_label or "",
        notes=notes,
        last=last,
        average=average,
    )
    return Report(paths, metric, against, style)
