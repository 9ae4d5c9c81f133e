"""`--scoring exact_match` for fairseq-generate."""

import logging
from dataclasses import dataclass

from fairseq.dataclass import FairseqDataclass
from fairseq.scoring import BaseScorer, register_scorer

from data_prep.matching import cut_short_warning, is_match, percent
from met_plugin.tasks.met_translation import MetTranslationTask

logger = logging.getLogger(__name__)

_BATCH_SIZE_MULTIPLE = 8  # fairseq's default --required-batch-size-multiple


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
        if warning := cut_short_warning(self.pred, self.ref):
            logger.warning(warning)
        if len(self.ref) % _BATCH_SIZE_MULTIPLE == 0 and not MetTranslationTask.has_made_batches:
            logger.warning(
                "with a stock task, some fairseq builds drop up to 7 rows without a word; check "
                "the count, or add --task met_translation"
            )
        return f"exact_match = {self.score():.2f} ({self._correct()}/{len(self.ref)})"
