"""The `met` command as a library. Only the names here are public; see docs/python.md."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from data_prep.base.errors import InputError
    from data_prep.preparation.folder import PreparedFolder
    from met_lab.api import (
        RunsFailed,
        compare,
        export,
        inputs,
        inspect,
        prepare,
        report,
        run,
        score,
        script,
        tune,
    )
    from met_lab.experiment.results import Result
    from met_lab.extension.data import augmenter, benchmark, metric, negatives
    from met_lab.extension.training import method, model
    from met_lab.reporting.comparison import Comparison
    from met_lab.reporting.report import Report
    from met_lab.scoring.score import Score

__all__ = [
    "END",
    "Comparison",
    "InputError",
    "NegativeSampler",
    "PreparedFolder",
    "Report",
    "Result",
    "RunsFailed",
    "Score",
    "augment",
    "augmenter",
    "benchmark",
    "compare",
    "decoder",
    "export",
    "inputs",
    "inspect",
    "method",
    "metric",
    "model",
    "negatives",
    "prepare",
    "report",
    "run",
    "score",
    "script",
    "tune",
    "validator",
]
_HOMES = {
    "InputError": "data_prep.base.errors",
    "PreparedFolder": "data_prep.preparation.folder",
    "Result": "met_lab.experiment.results",
    "Score": "met_lab.scoring.score",
    "Comparison": "met_lab.reporting.comparison",
    "Report": "met_lab.reporting.report",
    **dict.fromkeys(["augment", "NegativeSampler"], "met_lab.api.library"),
    **dict.fromkeys(["method", "model"], "met_lab.extension.training"),
    **dict.fromkeys(["decoder", "END"], "met_lab.extension.decoding"),
    **dict.fromkeys(
        ["augmenter", "benchmark", "metric", "negatives", "validator"], "met_lab.extension.data"
    ),
}


def __getattr__(name: str) -> Any:
    """Import a name when it is first used, so that a command loads only what it needs."""
    if name not in __all__:
        raise AttributeError(f"module 'met_lab' has no attribute {name!r}")
    return getattr(import_module(_HOMES.get(name, "met_lab.api")), name)


def __dir__() -> list[str]:
    return __all__
