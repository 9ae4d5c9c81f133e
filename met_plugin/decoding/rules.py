"""`--met-decoder`: a rule on whole tokens, applied to a model's words or to its subwords."""

import math
from functools import lru_cache
from pathlib import Path
from typing import Any

import torch
from fairseq import utils
from torch import Tensor

from data_prep.base.decoders import DECODERS, END
from data_prep.base.errors import choose
from data_prep.base.pairs import Sentence
from data_prep.preparation.folder import TARGET
from met_plugin.decoding.greedy import Constraint
from met_plugin.refusals import refusing_bad_input
from met_plugin.tasks.validation import folder_of

# So many of the likeliest subwords are tried. If the rule forbids them all, it gives way.
_MOST_CANDIDATES = 500


class DecodingRule:
    """The task's rule. `candidates` is how many tokens the search may take from one row."""

    def __init__(self, task: Any, candidates: int) -> None:
        self._task, self._candidates = task, candidates
        self._eos, self._subwords = task.target_dictionary.eos(), getattr(task, "subwords", None)
        # A pretrained model's task has replaced its own dictionary by subwords.
        path = Path(utils.split_paths(task.cfg.data)[0], f"dict.{task.cfg.target_lang}.txt")
        words = task.load_dictionary(str(path))
        self._words, self._ids = words.symbols, words.indices | {END: self._eos}
        folder = folder_of(task) if task.cfg.target_lang == TARGET else None
        with refusing_bad_input():
            make = choose("decoder", task.cfg.met_decoder, DECODERS)
            self._rule = make(folder.syntax if folder else None, self._words)
        if self._subwords:
            self._rule = lru_cache(1_024)(self._rule)

    def for_batch(self, source: Tensor) -> Constraint:
        known = self._task.source_dictionary
        sources = [
            tuple(known[at] for at in row if at not in (known.pad(), known.eos()))
            for row in source.tolist()
        ]

        def constrain(log_probs: Tensor, tokens: Tensor, rows: Tensor) -> None:
            places: list[int] = []
            forbidden: list[int] = []
            for place, (row, ids) in enumerate(zip(rows.tolist(), tokens.tolist(), strict=True)):
                if row >= 0:
                    forbidden += self._forbidden(sources[row], ids[1:], log_probs[place])
                    places += [place] * (len(forbidden) - len(places))
            allowed = log_probs.clone()
            allowed[places, forbidden] = -math.inf
            # A row with nothing left, as at the cap on length, must still go on.
            has_a_token = allowed.amax(1, keepdim=True) > -math.inf
            log_probs.copy_(torch.where(has_a_token, allowed, log_probs))

        return refusing_bad_input()(constrain)

    def _forbidden(self, source: Sentence, ids: list[int], log_probs: Tensor) -> list[int]:
        """Return the ids that must not follow `ids`."""
        if not self._subwords:
            tokens = self._rule(source, tuple(map(self._words.__getitem__, ids)))
            return [self._ids[token] for token in tokens if token in self._ids]
        so_far, forbidden = tuple(self._subwords.words(ids)), []
        likeliest = log_probs.topk(min(_MOST_CANDIDATES, len(log_probs))).indices.tolist()
        for tried, candidate in enumerate(likeliest, 1):
            if not self._allows_subword(source, so_far, [*ids, candidate]):
                forbidden.append(candidate)
            elif tried - len(forbidden) == self._candidates:
                break
        return forbidden

    def _allows_subword(self, source: Sentence, so_far: Sentence, ids: list[int]) -> bool:
        """Return whether the last of `ids` may follow the words `so_far`.

        It must not complete a forbidden word, nor begin one unless an allowed word begins alike.
        """
        words = tuple(self._subwords.words(ids))  # type: ignore[union-attr]
        is_complete = so_far and words[: len(so_far)] == so_far
        if is_complete and so_far[-1] in self._rule(source, so_far[:-1]):
            return False
        if ids[-1] == self._eos:
            return END not in self._rule(source, words)
        if words == so_far:
            return True
        forbidden = set(self._rule(source, words[:-1])) - {END}
        if not any(word.startswith(words[-1]) for word in forbidden):
            return True
        others = set(self._words).union(source) - forbidden
        return any(word.startswith(words[-1]) for word in others)
