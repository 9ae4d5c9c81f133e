"""What may pick a checkpoint in place of exact match. Each is summed over a batch's sentences."""

import math
from typing import Any

from fairseq import utils
from fairseq.sequence_generator import SequenceGenerator

from data_prep.base.matching import hopeless_length
from data_prep.preparation.folder import SOURCE, PreparedFolder
from met_plugin.criterions.batch import Batch, Scorer, unwrapped
from met_plugin.criterions.consistency import check_passes_differ, twice
from met_plugin.tasks.validation import Sample, written
from met_torch.consistency import jensen_shannon


def consistency(model: Any, sample: Sample, pad: int) -> float:
    """Return 1 less the mean Jensen-Shannon divergence, in bits, of two passes with dropout."""
    model, batch = unwrapped(model), Batch.from_sample(sample, pad)
    with utils.set_torch_seed(0):
        log_probs = Scorer(model, model.train()).log_probs(twice(batch))
    model.eval()
    check_passes_differ(log_probs[:, 0])
    bits = jensen_shannon(log_probs[0::2], log_probs[1::2]) / math.log(2)
    return float((1 - bits.masked_fill(~batch.real, 0).sum(1) / batch.real.sum(1)).sum())


class OwnMetric:
    """The folder's metric, on the outputs of greedy decoding."""

    def __init__(self, task: Any, folder: PreparedFolder, subset: str) -> None:
        from data_prep.preparation.judge import Judge

        self._task, self._subset = task, subset
        self._judge = Judge(folder)
        sides = folder.lines(subset, SOURCE), folder.references(subset)
        self._sources, self._references = ([tuple(row.split()) for row in side] for side in sides)

    def __call__(self, model: Any, sample: Sample) -> float:
        model = unwrapped(model)
        longest = hopeless_length(int(self._task.dataset(self._subset).tgt_sizes.max()))
        dictionary = self._task.target_dictionary
        generator = SequenceGenerator([model], dictionary, beam_size=1, max_len_b=longest)
        total = 0.0
        for row, (best,) in zip(sample["id"].tolist(), generator(sample), strict=True):
            source = self._sources[row]
            tokens = written(self._task, model, best, source)
            output = self._judge.target_format.decode(tokens, source)
            total += self._judge.score(output, self._references[row], source)
        return total
