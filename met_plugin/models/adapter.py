"""An encoder and a decoder of met_torch as fairseq's."""

from typing import Any

import torch
from fairseq.data import Dictionary
from fairseq.models import FairseqEncoder, FairseqIncrementalDecoder
from torch import Tensor

from met_plugin.models.padding import as_given, at_the_left, attention_as_given
from met_plugin.refusals import refuse
from met_torch.device import takes_gpu_path
from met_torch.interface import Decoder, Encoder, State
from met_torch.losses import log_probabilities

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
        """Return the memory of src_tokens (B, S), which may be padded on either side."""
        given = src_tokens != self.dictionary.pad()
        source = at_the_left(src_tokens, given)
        return self.core(source, source != self.dictionary.pad()) | {"given": given}

    def reorder_encoder_out(self, encoder_out: State, new_order: Tensor) -> State:
        return reordered(encoder_out, new_order)


class PlainDecoder(FairseqIncrementalDecoder):
    """A decoder with no fairseq layer inside."""

    def reorder_incremental_state_scripting(
        self, incremental_state: dict[str, Any], new_order: Tensor
    ) -> None:
        # fairseq's version visits every submodule at every step.
        self.reorder_incremental_state(incremental_state, new_order)

    def get_normalized_probs(
        self, net_output: NetOutput, log_probs: bool, sample: Any = None
    ) -> Tensor:
        log_p = log_probabilities(net_output[0])
        return log_p if log_probs else log_p.exp()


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
        """Return logits (B, T, V), and perhaps attention (B, T, S). T is 1 when incremental."""
        if incremental_state is not None:
            return self._step(prev_output_tokens[:, -1:], encoder_out, incremental_state)
        given = prev_output_tokens != self.dictionary.pad()
        state = self.core.start(encoder_out)
        # On a GPU, asking where the padding stands would wait for the device.
        if takes_gpu_path(given) or (given[:, 1:] > given[:, :-1]).any():
            previous = at_the_left(prev_output_tokens, given)
            logits, weights = self.core(previous, state, previous != self.dictionary.pad())
            logits = as_given(logits, given)
        else:
            logits, weights = self.core(prev_output_tokens, state, given)
        if self.keeps_attention:
            weights = attention_as_given(as_given(weights, given), encoder_out["given"])
            return logits, {"attn": [weights]}
        # fairseq's scorer takes only a plain dict.
        return logits, _NoAttention() if self.training else {}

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
