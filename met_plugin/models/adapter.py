"""Fitting a core encoder and decoder to fairseq's model interface."""

import zlib
from collections.abc import Callable
from typing import Any

import torch
from fairseq.data import Dictionary
from fairseq.models import (
    FairseqEncoder,
    FairseqEncoderDecoderModel,
    FairseqIncrementalDecoder,
    register_model,
)
from torch import Tensor

from met_plugin.core.interface import Decoder, Encoder, State, Tokens
from met_plugin.core.packing import padded, unpadded
from met_plugin.refusals import refuse

NetOutput = tuple[Tensor, dict[str, Any] | None]


def _without_padding(tokens: Tensor, real: Tensor) -> Tokens:
    return Tokens(tokens[real], real.sum(1))


def _reordered(state: State, order: Tensor) -> State:
    rows = len(next(iter(state.values())))
    # Greedy search mostly asks for the same order. On a GPU, asking would wait for the device.
    if not order.is_cuda and torch.equal(order, torch.arange(rows)):
        return state
    return {name: part.index_select(0, order) for name, part in state.items()}


class EncoderAdapter(FairseqEncoder):
    def __init__(self, dictionary: Dictionary, core: Encoder) -> None:
        super().__init__(dictionary)
        self.core = core

    def forward(self, src_tokens: Tensor, src_lengths: Tensor | None = None, **_: Any) -> State:
        """src_tokens (B, S) may be padded on either side."""
        given = src_tokens != self.dictionary.pad()
        return self.core(_without_padding(src_tokens, given)) | {"given": given}

    def reorder_encoder_out(self, encoder_out: State, new_order: Tensor) -> State:
        return _reordered(encoder_out, new_order)


class DecoderAdapter(FairseqIncrementalDecoder):
    def __init__(self, dictionary: Dictionary, core: Decoder) -> None:
        super().__init__(dictionary)
        self.core = core
        self.need_attn = False

    def forward(
        self,
        prev_output_tokens: Tensor,
        encoder_out: State,
        incremental_state: dict[str, Any] | None = None,
        **_: Any,
    ) -> NetOutput:
        """Logits (B, T, V); (B, 1, V) when incremental; (N, V), without padding, in training."""
        if incremental_state is not None:
            return self._step(prev_output_tokens[:, -1], encoder_out, incremental_state)
        real = prev_output_tokens != self.dictionary.pad()
        logits = self.core(_without_padding(prev_output_tokens, real), encoder_out)
        return (logits if self.training else padded(logits, real)), None

    def _step(self, tokens: Tensor, memory: State, incremental_state: dict[str, Any]) -> NetOutput:
        state = self.get_incremental_state(incremental_state, "state") or self.core.start(memory)
        logits, weights = self.core.step(tokens, state)
        self.set_incremental_state(incremental_state, "state", state)
        if not self.need_attn:
            return logits[:, None], None
        as_given = padded(unpadded(weights, memory["real"]), memory["given"])
        return logits[:, None], {"attn": [as_given[:, None]]}

    def reorder_incremental_state(
        self, incremental_state: dict[str, Any], new_order: Tensor
    ) -> None:
        if state := self.get_incremental_state(incremental_state, "state"):
            self.set_incremental_state(incremental_state, "state", _reordered(state, new_order))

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

    def make_generation_fast_(self, need_attn: bool = False, **_: Any) -> None:
        self.need_attn = bool(need_attn)


class MetModel(FairseqEncoderDecoderModel):
    """Subclasses give `build_core`. All their randomness goes through core.randomness."""

    def __init__(self, encoder: EncoderAdapter, decoder: DecoderAdapter) -> None:
        super().__init__(encoder, decoder)
        sums = [_checksum(part.dictionary) for part in (encoder, decoder)]
        self.register_buffer("dictionary_checksums", torch.tensor(sums))

    @staticmethod
    def build_core(cfg: Any, source_size: int, target_size: int) -> tuple[Encoder, Decoder]:
        raise NotImplementedError

    @classmethod
    def build_model(cls, cfg: Any, task: Any) -> "MetModel":
        if not 0 <= getattr(cfg, "dropout", 0) < 1:
            refuse(f"--dropout must be at least 0 and below 1, not {cfg.dropout}")
        source, target = task.source_dictionary, task.target_dictionary
        encoder, decoder = cls.build_core(cfg, len(source), len(target))
        return cls(EncoderAdapter(source, encoder), DecoderAdapter(target, decoder))

    def get_targets(self, sample: dict[str, Any], net_output: NetOutput) -> Tensor:
        target = sample["target"]
        return (
            target[target != self.decoder.dictionary.pad()] if net_output[0].dim() == 2 else target
        )

    def upgrade_state_dict_named(self, state_dict: dict[str, Tensor], name: str) -> None:
        # Dictionaries of the same size but another order would load, and decode to nonsense.
        saved = state_dict.get("dictionary_checksums")
        if saved is not None and saved.tolist() != self.dictionary_checksums.tolist():
            refuse("this checkpoint was trained with other dictionaries than the data folder's")
        super().upgrade_state_dict_named(state_dict, name)


def _checksum(dictionary: Dictionary) -> int:
    return zlib.crc32("\n".join(dictionary.symbols).encode())


def register_sizes(name: str, paper: type, small: type) -> Callable[[type], type]:
    """Register `name` and `name_small`, each as a model with its own dataclass.

    Presets made with register_model_architecture would lose to dataclass defaults under hydra.
    """

    def register(model: type) -> type:
        register_model(f"{name}_small", dataclass=small)(
            type(f"Small{model.__name__}", (model,), {})
        )
        return register_model(name, dataclass=paper)(model)

    return register
