"""What torch.jit.script compiles: the plain networks, in the types of fairseq's beam search."""

import torch
from fairseq.models import FairseqIncrementalDecoder
from torch import Tensor, nn

from met_plugin.models.padding import as_given, at_the_left, attention_as_given
from met_torch.interface import Decoder, Encoder, State

Memory = dict[str, list[Tensor]]
Increments = dict[str, dict[str, Tensor | None]]
Extras = dict[str, list[Tensor | None]]
Output = tuple[Tensor, Extras]


class _Encoder(nn.Module):
    def __init__(self, core: Encoder, pad: int) -> None:
        super().__init__()
        self.core, self.pad = core, pad

    def forward(self, src_tokens: Tensor, src_lengths: Tensor | None = None) -> Memory:
        given = src_tokens != self.pad
        memory = self.core(at_the_left(src_tokens, given), at_the_left(given, given))
        memory["given"] = given
        return {name: [part] for name, part in memory.items()}

    @torch.jit.export
    def forward_torchscript(self, net_input: dict[str, Tensor]) -> Memory:
        return self.forward(net_input["src_tokens"], None)

    @torch.jit.export
    def reorder_encoder_out(self, encoder_out: Memory, new_order: Tensor) -> Memory:
        return {name: [part[0].index_select(0, new_order)] for name, part in encoder_out.items()}


class _Decoder(FairseqIncrementalDecoder):
    def __init__(self, core: Decoder, pad: int) -> None:
        super().__init__(None)
        self.core, self.pad = core, pad

    def forward(
        self,
        prev_output_tokens: Tensor,
        encoder_out: Memory | None = None,
        incremental_state: Increments | None = None,
    ) -> Output:
        assert encoder_out is not None
        state: State = {}
        if incremental_state is not None:
            prev_output_tokens = prev_output_tokens[:, -1:]
            if "state" in incremental_state:
                for name, saved in incremental_state["state"].items():
                    if saved is not None:
                        state[name] = saved
        if len(state) == 0:
            state = self.core.start({name: part[0] for name, part in encoder_out.items()})
        real = prev_output_tokens != self.pad
        logits, weights = self.core(at_the_left(prev_output_tokens, real), state)
        if incremental_state is not None:
            kept: dict[str, Tensor | None] = {}
            for name, tensor in state.items():
                kept[name] = tensor
            incremental_state["state"] = kept
        attention: list[Tensor | None] = []
        attention.append(attention_as_given(as_given(weights, real), encoder_out["given"][0]))
        return as_given(logits, real), {"attn": attention}

    @torch.jit.export
    def reorder_incremental_state_scripting(
        self, incremental_state: Increments, new_order: Tensor
    ) -> None:
        for state in incremental_state.values():
            for name in list(state.keys()):
                part = state[name]
                if part is not None:
                    state[name] = part.index_select(0, new_order)


class ScriptableModel(nn.Module):
    """Shares its weights with the model that it stands for. Its logits are always (B, T, V)."""

    def __init__(self, encoder: Encoder, decoder: Decoder, pad: int) -> None:
        super().__init__()
        self.encoder, self.decoder = _Encoder(encoder, pad), _Decoder(decoder, pad)

    def forward(
        self, src_tokens: Tensor, src_lengths: Tensor | None, prev_output_tokens: Tensor
    ) -> Output:
        return self.decoder(prev_output_tokens, self.encoder(src_tokens, src_lengths))

    @torch.jit.export
    def get_normalized_probs(
        self,
        net_output: tuple[Tensor, Extras | None],
        log_probs: bool,
        sample: dict[str, Tensor] | None = None,
    ) -> Tensor:
        logits = net_output[0].float()
        return logits.log_softmax(-1) if log_probs else logits.softmax(-1)
