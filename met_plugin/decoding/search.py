"""A batch's search: where it stops, which loop runs it, and under which rule."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple
from unittest.mock import patch

from fairseq import utils
from fairseq.search import BeamSearch, DiverseBeamSearch
from torch import Tensor

from data_prep.base.matching import FAIRSEQ_LENGTH_CAP, hopeless_length
from data_prep.base.notices import Notice, notify
from met_plugin.decoding.greedy import Constraint, Hypothesis, greedy, is_greedy
from met_plugin.decoding.rules import DecodingRule

Sample = dict[str, Any]
Beams = list[list[Hypothesis]]


class _Subset(NamedTuple):
    name: str
    # How many outputs were cut at each cap.
    cuts: Counter[int]


_subset: ContextVar[_Subset | None] = ContextVar("subset", default=None)


@contextmanager
def decoding_a_subset(name: str) -> Iterator[None]:
    """Tell each search whose references it has, and count the cut outputs of all batches."""
    subset = _Subset(name, Counter())
    token = _subset.set(subset)
    try:
        yield
    finally:
        _subset.reset(token)
    _report(subset.cuts)


def _report(cuts: Counter[int]) -> None:
    if caps := sorted(+cuts):
        size = caps[0] if len(caps) == 1 else f"{caps[0]} to {caps[-1]}"
        text = f"{cuts.total():,} outputs were cut at the cap of {size} tokens"
        notify(Notice("cut_outputs", "detail", f"{text}, which --max-len-b sets"))


class Search:
    """Decodes batches as `generator`, a SequenceGenerator, would."""

    def __init__(self, task: Any, generator: Any) -> None:
        self._generator, self._subset = generator, _subset.get()
        self._rule, self._hopeless = None, None
        if getattr(task.cfg, "met_decoder", ""):
            self._rule = DecodingRule(task, candidates=2 * generator.beam_size)
        if (generator.max_len_a, generator.max_len_b) == (0, FAIRSEQ_LENGTH_CAP):
            longest = min(task.cfg.max_target_positions - 1, 1023)
            generator.max_len_b = getattr(task.cfg, "max_output_length", longest)
            sizes = task.dataset(self._subset.name).tgt_sizes if self._subset else None
            if sizes is not None and len(sizes) and type(generator.search) is BeamSearch:
                self._hopeless = max(hopeless_length(int(sizes.max())), generator.min_len)

    def __call__(self, sample: Sample, **forced: Tensor | None) -> Beams:
        """`forced` are the `prefix_tokens` and the `constraints` of fairseq's search."""
        generator, width = self._generator, sample["net_input"]["src_tokens"].size(1)
        cap = min(int(generator.max_len_a * width + generator.max_len_b), generator.max_len - 1)
        is_free = not generator.match_source_len and all(x is None for x in forced.values())
        if is_free and self._hopeless and self._hopeless <= cap:
            return self._stopping_early(sample, self._hopeless, cap)
        beams = self._search(sample, cap) if is_free else self._by_fairseq(sample, **forced)
        cuts = Counter({cap: sum(len(beam[0]["tokens"]) > cap for beam in beams if beam)})
        if self._subset:
            self._subset.cuts.update(cuts)
        else:
            _report(cuts)
        return beams

    def _stopping_early(self, sample: Sample, hopeless: int, cap: int) -> Beams:
        beams = self._search(sample, hopeless)
        # Where only some hypotheses have ended, the others might yet win, so the search goes on.
        kinds = [{len(each["tokens"]) > hopeless for each in beam} for beam in beams]
        if rows := [row for row, kind in enumerate(kinds) if len(kind) > 1]:
            net_input = utils.apply_to_sample(lambda part: part[rows], sample["net_input"])
            for row, beam in zip(rows, self._search({"net_input": net_input}, cap), strict=True):
                beams[row] = beam
        return beams

    def _search(self, sample: Sample, cap: int) -> Beams:
        generator, source = self._generator, sample["net_input"]["src_tokens"]
        if not is_greedy(generator) or cap < generator.min_len:
            with patch.object(generator, "max_len", cap + 1):
                return self._by_fairseq(sample)
        constraint = self._rule.for_batch(source) if self._rule else None
        found = greedy(generator, sample["net_input"], cap, constraint)
        if align := getattr(generator, "extract_alignment", None):
            for row, best in zip(source.cpu(), found, strict=True):
                attention, tokens = best["attention"].T.cpu(), best["tokens"].cpu()
                best["alignment"] = align(attention, row, tokens, generator.pad, generator.eos)
        return [[best] for best in found]

    def _by_fairseq(self, sample: Sample, **forced: Tensor | None) -> Beams:
        generator, step = self._generator, self._generator.search.step
        if self._rule or isinstance(generator.search, DiverseBeamSearch):
            # Both index the batch by its rows' ids. Without ids, fairseq numbers them from 0.
            sample = {"net_input": sample["net_input"]}
        if self._rule:
            step = _constrained(step, self._rule.for_batch(sample["net_input"]["src_tokens"]))
        with patch.object(generator.search, "step", step):
            return generator.generate(None, sample, **forced)


def _constrained(step: Any, constraint: Constraint) -> Any:
    """Return the `step` of one of fairseq's searches, with the constraint applied first."""

    def constrained(
        at: int, log_probs: Tensor, scores: Tensor, tokens: Tensor, rows: Tensor
    ) -> Any:
        constraint(log_probs.flatten(0, 1), tokens, rows.repeat_interleave(log_probs.size(1)))
        return step(at, log_probs, scores, tokens, rows)

    return constrained
