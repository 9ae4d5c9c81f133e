"""`--scoring exact_match` for fairseq-generate."""

from dataclasses import dataclass

from fairseq.dataclass import FairseqDataclass
from fairseq.scoring import BaseScorer, register_scorer

from data_prep.base.matching import is_match, percent


@dataclass
class ExactMatchConfig(FairseqDataclass):
    pass


@register_scorer("exact_match", dataclass=ExactMatchConfig)
class ExactMatchScorer(BaseScorer):
    def _correct(self) -> int:
        return sum(map(is_match, self.pred, self.ref))

    def score(self) -> float:
        return percent(self._correct(), len(self.ref))

    def result_string(self) -> str:
        return f"exact_match = {self.score():.2f} ({self._correct()}/{len(self.ref)})"
