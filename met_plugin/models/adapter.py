"""A core encoder and decoder as fairseq's, running their fast paths where those apply."""

from typing import Any

import torch
from fairseq.data import Dictionary
from fairseq.models import FairseqEncoder, FairseqIncrementalDecoder
from torch import Tensor

from met_plugin.models.padding import as_given, at_the_left, attention_as_given
from met_plugin.refusals import refuse
from met_torch import fast
from met_torch.device import takes_gpu_path
from met_torch.fast.mirror import mirrors
from met_torch.fast.packing import Tokens, padded
from met_torch.interface import Decoder, Encoder, State

NetOutput = tuple[Tensor, dict[str, Any] | None]


class _NoAttention(dict[str, Any]):
    def __missing__(self, key: str) -> None:
        if key == "attn":
            refuse("this criterion reads the attention, which --padded-logits makes the model keep")
        raise KeyError(key)


def reordered(state: State, order: Tensor) -> State:
    rows = len(next(iter(state.values())))
    # Greedy search mostly asks for the same order. On a GPU, asking would wait for the device.
    if order.is_cpu and torch.equal(order, torch.arange(rows)):
        return state
    return {name: part.index_select(0, order) for name, part in state.items()}


class EncoderAdapter(FairseqEncoder):
    def __init__(self, dictionary: Dictionary, core: Encoder) -> None:
        super().__init__(dictionary)
        self.core = core

    def forward(self, src_tokens: Tensor, src_lengths: Tensor | None = None, **_: Any) -> State:
        """src_tokens (B, S) may be padded on either side."""
        given = src_tokens != self.dictionary.pad()
        source = at_the_left(src_tokens, given)
        real = source != self.dictionary.pad()
        if mirrors(self.core):
            return fast.encode(self.core, source, real) | {"given": given}
        return self.core(source, real) | {"given": given}

    def reorder_encoder_out(self, encoder_out: State, new_order: Tensor) -> State:
        return reordered(encoder_out, new_order)


class PlainDecoder(FairseqIncrementalDecoder):
    """One with no fairseq layer inside."""

    def reorder_incremental_state_scripting(
        self, incremental_state: dict[str, Any], new_order: Tensor
    ) -> None:
        # fairseq's version visits every submodule at every step.
        self.reorder_incremental_state(incremental_state, new_order)

    def get_normalized_probs(
        self, net_output: NetOutput, log_probs: bool, sample: Any = None
    ) -> Tensor:
        logits = net_output[0]
        precision = torch.promote_types(logits.dtype, torch.float32)
        return (torch.log_softmax if log_probs else torch.softmax)(logits, -1, dtype=precision)


class DecoderAdapter(PlainDecoder):
    def __init__(self, dictionary: Dictionary, core: Decoder, keeps_attention: bool) -> None:
        super().__init__(dictionary)
        self.core, self.keeps_attention = core, keeps_attention
        self.need_attn = True

    def forward(
        self,
        prev_output_tokens: Tensor,
        encoder_out: State,
        incremental_state: dict[str, Any] | None = None,
        **_options: Any,
    ) -> NetOutput:
        """Logits (B, T, V), or (B, 1, V) when incremental, and perhaps attention (B, T, S)."""
        if incremental_state is not None:
            return self._step(prev_output_tokens[:, -1:], encoder_out, incremental_state)
        real = prev_output_tokens != self.dictionary.pad()
        if not self.takes_fast_path():
            previous = at_the_left(prev_output_tokens, real)
            logits, weights = self.core(previous, self.core.start(encoder_out))
            weights = attention_as_given(as_given(weights, real), encoder_out["given"])
            return as_given(logits, real), {"attn": [weights]}
        # fairseq's scorer takes only a plain dict.
        extra = _NoAttention() if self.training else {}
        if takes_gpu_path(real):
            previous = at_the_left(prev_output_tokens, real)
            logits, _ = fast.decode_padded(self.core, previous, encoder_out)
            return as_given(logits, real), extra
        logits = fast.decode(self.core, Tokens.of(prev_output_tokens, real), encoder_out)
        return padded(logits, real), extra

    def takes_fast_path(self) -> bool:
        return not self.keeps_attention and mirrors(self.core)

    def _step(self, tokens: Tensor, memory: State, incremental_state: dict[str, Any]) -> NetOutput:
        state = self.get_incremental_state(incremental_state, "state") or self.core.start(memory)
        logits, weights = self.core(tokens, state)
        self.set_incremental_state(incremental_state, "state", state)
        if not self.need_attn:
            return logits, None
        return logits, {"attn": [attention_as_given(weights, memory["given"])]}

    def reorder_incremental_state(
        self, incremental_state: dict[str, Any], new_order: Tensor
    ) -> None:
        if state := self.get_incremental_state(incremental_state, "state"):
            self.set_incremental_state(incremental_state, "state", reordered(state, new_order))

    def max_positions(self) -> int:
        return 1_000_000  # fairseq's own is a float, which its scripted search cannot take.

    def make_generation_fast_(self, need_attn: bool = False, **_: Any) -> None:
        self.need_attn = bool(need_attn)
        self.keeps_attention |= self.need_attn
