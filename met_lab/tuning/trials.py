"""A trial of `met tune`: one set of values, and its dev score for each seed."""

import math
from dataclasses import dataclass, field
from statistics import fmean
from typing import NamedTuple

from met_lab.execution.stages.score import finished_result
from met_lab.execution.stages.train import finished_training, is_hopeless, until_halfway
from met_lab.experiment.flags import Flags
from met_lab.experiment.run import Run


class DevScore(NamedTuple):
    score: float
    # At the checkpoint with that score.
    loss: float
    # The best by half of the updates.
    halfway: float
    was_stopped: bool = False
    warnings: list[str] = []


def dev_score(run: Run) -> DevScore:
    """Return the score of a run that has ended.

    A hopeless run counts only until halfway, however far it got in this search or an earlier one.
    """
    if run.spec.is_prompted:
        result = finished_result(run)
        assert result
        return DevScore(result.score, 0, result.score, warnings=result.warnings)
    training = finished_training(run)
    assert training
    scores = training.curves[f"dev_{run.spec.selection_metric}"]
    early = until_halfway(scores, run.spec.updates) or scores
    was_stopped = is_hopeless(run, training.curves)
    if was_stopped:
        scores = early
    losses = training.curves.get("dev_loss", {})
    best = max(scores, key=lambda update: (scores[update], -losses.get(update, math.inf)))
    return DevScore(scores[best], losses.get(best, math.inf), max(early.values()), was_stopped)


@dataclass
class Trial:
    values: Flags
    runs: list[Run]
    # By seed, as far as it has got.
    scores: list[DevScore] = field(default_factory=list)
    failure: str | None = None

    @property
    def dev(self) -> float:
        return fmean(score.score for score in self.scores) if self.scores else 0.0

    @property
    def dev_loss(self) -> float:
        return fmean(score.loss for score in self.scores) if self.scores else math.inf

    @property
    def goes_on(self) -> bool:
        return not (self.failure or any(score.was_stopped for score in self.scores))

    @property
    def is_whole(self) -> bool:
        return self.goes_on and len(self.scores) == len(self.runs)

    @property
    def state(self) -> str:
        if self.failure:
            return "failed"
        return "finished" if self.is_whole else "stopped early"
