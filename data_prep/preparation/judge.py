"""A prepared folder's own metric, which validation and `met score` must count alike."""

from data_prep.base.errors import choose
from data_prep.base.pairs import Sentence
from data_prep.benchmarks import BENCHMARKS, find_target_format
from data_prep.metrics import EXAMPLE_METRICS
from data_prep.metrics.logical_forms import with_marks_apart
from data_prep.preparation.folder import PreparedFolder


class Judge:
    def __init__(self, folder: PreparedFolder) -> None:
        name = folder.manifest.benchmark or ""
        self.target_format = find_target_format(folder.manifest.target_format, name)
        self._metric = choose("metric (a plugin's must be loaded)", folder.metric, EXAMPLE_METRICS)
        has_forms = name in BENCHMARKS and folder.metric not in EXAMPLE_METRICS.origins
        self._logical_form = BENCHMARKS[name].logical_form if has_forms else None

    def score(self, output: Sentence, reference: Sentence, source: Sentence) -> float:
        """Score an output from 0 to 1. Both sides are written as the data was given."""
        sides = [self.target_format.units(side) for side in (output, reference)]
        if self._logical_form:
            sides = [self._logical_form(with_marks_apart(side), source) for side in sides]
        return float(self._metric(*sides))
