"""The exact match of greedy decoding in validation, as `met score` would count it.

One teacher-forced pass settles nearly every row. Only where other tokens may spell the same text
is a row decoded.
"""

import math
import re
from functools import lru_cache
from pathlib import Path
from typing import Any

from fairseq import utils
from fairseq.data import Dictionary, LanguagePairDataset
from fairseq.sequence_generator import SequenceGenerator
from torch import Tensor

from data_prep.base.matching import is_match, with_unknowns_copied
from data_prep.formats import TARGET_FORMATS
from data_prep.preparation.folder import TARGET, PreparedFolder
from met_plugin.refusals import refusing_bad_input
from met_torch.copying import CopyingDecoder

Sample = dict[str, Any]
# Spaces, the marks that target formats have for them, and half a character of a tokenizer's.
_NO_LETTERS = re.compile("[\\s\uffed\u2581\ufffd]")
_SPARE_TOKENS = 4


class NamedPairs(LanguagePairDataset):
    """Pairs whose batches say which subset they are from."""

    def __init__(self, pairs: LanguagePairDataset, subset: str) -> None:
        self.__dict__.update(pairs.__dict__)
        self._subset = subset

    def collater(self, samples: list[Sample], pad_to_length: Any = None) -> Sample:
        batch = super().collater(samples, pad_to_length)
        return batch and batch | {"subset": self._subset}


@lru_cache(1)
def folder_of(task: Any) -> PreparedFolder | None:
    """Return the task's first folder, or None if `met prepare` did not make it."""
    with refusing_bad_input():
        return PreparedFolder.if_ours(Path(utils.split_paths(task.cfg.data)[0]))


def copies(model: Any) -> bool:
    return isinstance(getattr(model.decoder, "core", None), CopyingDecoder)


def greedy_tokens(log_probs: Tensor, target: Tensor, dictionary: Dictionary) -> Tensor:
    """Return the likeliest tokens (B, T) of teacher-forced log_probs, which it changes."""
    # fairseq's search never emits padding, nor an empty sentence.
    log_probs[:, :, dictionary.pad()] = -math.inf
    log_probs[:, :, dictionary.eos()].masked_fill_(
        (target != dictionary.pad()).cumsum(1) == 1, -math.inf
    )
    return log_probs.max(2).indices


def mistakes(tokens: Tensor, target: Tensor, dictionary: Dictionary) -> Tensor:
    """Return the wrong tokens (B, T). Greedy decoding gives the target of a row with none."""
    return ((tokens != target) | (target == dictionary.unk())) & (target != dictionary.pad())


def written(
    task: Any, model: Any, hypothesis: dict[str, Tensor], source: tuple[str, ...]
) -> tuple[str, ...]:
    """Return an output's words, with each <unk> of a copying model as the word that it copies."""
    words = task.target_dictionary.string(hypothesis["tokens"]).split()
    if not copies(model):
        return tuple(words)
    attention = hypothesis["attention"]  # By source place, with the padding and the EOS.
    start = len(attention) - len(source) - 1 if task.cfg.left_pad_source else 0
    attended = attention[start : start + len(source)].argmax(0).tolist()
    if (folder := folder_of(task)) and task.cfg.target_lang == TARGET:
        source = folder.manifest.spelling.copies(source)
    return with_unknowns_copied(words, source, dict(enumerate(attended)))


class SubsetText:
    """Finds the rows whose output differs from the target's ids, and yet is the right text."""

    def __init__(self, task: Any, folder: PreparedFolder, subset: str) -> None:
        self._task, sides = task, (task.cfg.source_lang, task.cfg.target_lang)
        self._sources, self._targets = (folder.lines(subset, side) for side in sides)
        name = folder.manifest.target_format if sides[1] == TARGET else "plain"
        # A benchmark's own format has one spelling for each target.
        name = name if name in TARGET_FORMATS else "plain"
        self._decode = TARGET_FORMATS[name].decode
        self._has_other_spellings = name != "plain" or hasattr(task, "subwords")

    def count_right(self, model: Any, sample: Sample, tokens: Tensor, wrong: Tensor) -> int:
        """Count those rows. `tokens` are the likeliest ones, and `wrong` their mistakes."""
        if not (copies(model) or self._has_other_spellings):
            return 0
        ids, firsts = sample["id"].tolist(), wrong.int().argmax(1).tolist()
        real = (sample["target"] != self._task.target_dictionary.pad()).cpu()
        rows = []
        for row in wrong.any(1).nonzero()[:, 0].tolist():
            begun = tokens[row, : firsts[row] + 1].cpu()[real[row, : firsts[row] + 1]]
            if self._may_end_right(model, begun, self._targets[ids[row]]):
                rows.append(row)
        if not rows:
            return 0
        longest = max(len(self._targets[ids[row]].encode()) for row in rows)
        generator = SequenceGenerator(
            [model], self._task.target_dictionary, beam_size=1, max_len_b=longest + _SPARE_TOKENS
        )
        net_input = utils.apply_to_sample(lambda part: part[rows], sample["net_input"])
        found = zip(rows, generator({"net_input": net_input}), strict=True)
        return sum(self._is_right(model, best, ids[row]) for row, (best,) in found)

    def _may_end_right(self, model: Any, begun: Tensor, target: str) -> bool:
        """Return whether an output whose last token so far is its first wrong id may yet match."""
        dictionary = self._task.target_dictionary
        if begun[-1] == dictionary.unk():
            return copies(model)
        if not self._has_other_spellings:
            return False
        ours, theirs = (_NO_LETTERS.sub("", text) for text in (dictionary.string(begun), target))
        return ours == theirs if begun[-1] == dictionary.eos() else theirs.startswith(ours)

    def _is_right(self, model: Any, hypothesis: dict[str, Tensor], row: int) -> bool:
        source, target = (tuple(texts[row].split()) for texts in (self._sources, self._targets))
        output = written(self._task, model, hypothesis, source)
        return is_match(*(" ".join(self._decode(side, source)) for side in (output, target)))
