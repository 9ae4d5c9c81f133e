"""fairseq's search with a beam of 1, without the bookkeeping of a beam."""

import math
from collections.abc import Callable
from typing import Any

import torch
from fairseq.search import BeamSearch
from torch import Tensor

Hypothesis = dict[str, Any]
# It sets some log-probabilities (R, V) to -inf, given the tokens so far (R, T) and each one's row
# in the batch (R,), which is -1 if it has ended.
Constraint = Callable[[Tensor, Tensor, Tensor], None]
# Taking rows out copies the decoder's whole state, so it waits until this share has ended.
_ENDED_SHARE = 1 / 8


def is_greedy(generator: Any) -> bool:
    """Return whether `greedy` gives what this SequenceGenerator would."""
    suppressed = getattr(generator, "token_indices_to_suppress", None)
    extras = generator.lm_model, generator.repeat_ngram_blocker, suppressed
    is_plain = type(generator.search) is BeamSearch and all(extra is None for extra in extras)
    return is_plain and generator.beam_size == 1


@torch.no_grad()
def greedy(
    generator: Any, net_input: dict[str, Tensor], cap: int, constraint: Constraint | None
) -> list[Hypothesis]:
    """Return each row's hypothesis, which has at most `cap` tokens before its EOS."""
    model, source, eos = generator.model, net_input["src_tokens"], generator.eos
    memory, states = model.forward_encoder(net_input), [dict[str, Any]() for _ in model.models]
    tokens = source.new_full((len(source), cap + 2), eos)
    scores = source.new_zeros(len(source), cap + 1, dtype=torch.float32)
    attention = None
    rows = torch.arange(len(source), device=source.device)
    going = torch.ones_like(rows, dtype=torch.bool)
    for step in range(cap + 1):
        previous = tokens[rows, : step + 1]
        log_probs, weights = model.forward_decoder(previous, memory, states, generator.temperature)
        log_probs[:, generator.pad] = -math.inf
        if generator.unk_penalty:
            log_probs[:, generator.unk] -= generator.unk_penalty
        if step < generator.min_len:
            log_probs[:, eos] = -math.inf
        if step == cap:
            best, chosen = log_probs[:, eos], torch.full_like(rows, eos)
        else:
            if constraint:
                constraint(log_probs, previous, rows.masked_fill(~going, -1))
            best, chosen = log_probs.max(1)
        tokens[rows, step + 1], scores[rows, step] = chosen, best.float()
        if weights is not None:
            if attention is None:
                attention = scores.new_empty(len(source), cap + 1, weights.size(1))
            attention[rows, step] = weights.float()

        going &= chosen != eos
        if not (count := int(going.sum())):
            break
        if count <= (1 - _ENDED_SHARE) * len(rows):
            kept = going.nonzero().squeeze(1)
            model.reorder_incremental_state(states, kept)
            memory, rows, going = model.reorder_encoder_out(memory, kept), rows[kept], going[kept]
    if scores.isnan().any():
        raise FloatingPointError
    lengths = (tokens[:, 1:] == eos).int().argmax(1) + 1
    return [
        _hypothesis(generator, row, length, tokens, scores, attention)
        for row, length in enumerate(lengths.tolist())
    ]


def _hypothesis(
    generator: Any, row: int, length: int, tokens: Tensor, scores: Tensor, attention: Tensor | None
) -> Hypothesis:
    divisor = length**generator.len_penalty if generator.normalize_scores else 1
    return {
        "tokens": tokens[row, 1 : length + 1],
        "score": scores[row, :length].sum() / divisor,
        "positional_scores": scores[row, :length],
        "attention": torch.empty(0) if attention is None else attention[row, :length].T,
        "alignment": torch.empty(0),
    }
