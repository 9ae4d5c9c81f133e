"""What our architectures share as fairseq models."""

import inspect
import math
import re
import zlib
from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any

import torch
from fairseq.dataclass import FairseqDataclass
from fairseq.models import FairseqEncoderDecoderModel
from torch import Tensor, nn

from met_plugin.models.adapter import DecoderAdapter, EncoderAdapter, NetOutput
from met_plugin.models.copying import translations
from met_plugin.models.own_network import with_own_network
from met_plugin.models.scripted import ScriptableModel
from met_plugin.refusals import refuse
from met_plugin.settings import elsewhere, flag_of, option
from met_torch.copying import CopyingDecoder, CopyingEncoder
from met_torch.device import has_bf16
from met_torch.networks import EncoderDecoder

_CHECKSUMS = "dictionary_checksums"
_BITS = torch.arange(32)
BF16_HELP = "multiply matrices in bf16 in training, if the hardware can; the rest stays in fp32"


@dataclass
class MetModelConfig(FairseqDataclass):
    padded_logits: bool = option(False, "give a criterion the attention along with the logits")
    met_bf16: bool = option(False, BF16_HELP)
    met_network: str = option("", "the name of a plugin's network, which changes this one")


@dataclass
class CopyingConfig(MetModelConfig):
    lexicon_copy: bool = option(False, "let outputs copy source words, through the lexicon")
    word_dropout: float = option(0.05, "with --lexicon-copy, the share of words shown as unknown")


class CheckedModel(FairseqEncoderDecoderModel):
    """A model that takes only a checkpoint that was trained with the same two `vocabularies`."""

    def __init__(self, encoder: Any, decoder: Any, vocabularies: list[str], bf16: bool) -> None:
        super().__init__(encoder, decoder)
        self._bf16 = bf16
        self._checksums = torch.tensor([zlib.crc32(text.encode()) for text in vocabularies])
        # Zeros and ones as floats come through any averaging of weights, at any precision.
        self.register_buffer(
            _CHECKSUMS, ((self._checksums[:, None] >> _BITS) & 1).flatten().float()
        )

    def forward(self, src_tokens: Tensor, *args: Any, **kwargs: Any) -> NetOutput:
        if not (self._bf16 and self.training and has_bf16(src_tokens.is_cuda)):
            return super().forward(src_tokens, *args, **kwargs)
        with torch.autocast(src_tokens.device.type, torch.bfloat16):
            logits, extra = super().forward(src_tokens, *args, **kwargs)
        return logits.float(), extra

    def upgrade_state_dict_named(self, state_dict: dict[str, Tensor], name: str) -> None:
        # Dictionaries of the same size but another order would load, and decode to nonsense.
        ours = getattr(self, _CHECKSUMS)
        saved = state_dict.get(_CHECKSUMS, ours).double().cpu()
        if len(saved) == 2:  # Format 1 kept the two numbers, which an average rounds.
            same = torch.allclose(saved, self._checksums.double(), rtol=1e-6)
        else:
            same = torch.allclose(saved, ours.double().cpu(), atol=0.1)
        if not same:
            refuse(
                "this checkpoint was trained with other dictionaries, lexicon or pretrained weights"
            )
        state_dict[_CHECKSUMS] = ours.clone()
        super().upgrade_state_dict_named(state_dict, name)


def _check_range(name: str, value: float, lowest: int) -> None:
    if name.endswith("dropout") and not 0 <= value < 1:
        refuse(f"{flag_of(name)} must be at least 0 and below 1, not {value}")
    if name.endswith("_pace") and not 0 < value < math.inf:
        refuse(f"{flag_of(name)} must be finite and above 0, not {value}")
    if not lowest <= value < math.inf:
        refuse(f"{flag_of(name)} must be {lowest} or more, and finite, not {value}")


class MetModel(CheckedModel):
    # What `met run --model` calls it, its module in met_torch, and the dataclass of its flags.
    name: str
    network: Callable[..., EncoderDecoder]
    config: type

    def __init__(
        self, encoder: EncoderAdapter, decoder: DecoderAdapter, bf16: bool = False
    ) -> None:
        texts = ["\n".join(part.dictionary.symbols) for part in (encoder, decoder)]
        if isinstance(encoder.core, CopyingEncoder):
            texts[1] += str(encoder.core.translations.tolist())
        super().__init__(encoder, decoder, texts, bf16)

    @classmethod
    def _build_network(cls, cfg: Any, source_size: int, target_size: int) -> EncoderDecoder:
        """Return the network with the flags' values. An old checkpoint may lack some flags."""
        found = {field.name: getattr(cfg, field.name, None) for field in fields(cls.config)}
        values = {name: value for name, value in found.items() if value is not None}
        for field in fields(cls.config):
            if field.type in (int, float) and field.name in values:
                _check_range(field.name, values[field.name], lowest=int(field.type is int))
        arguments = values.keys() & inspect.signature(cls.network).parameters
        try:
            network = cls.network(source_size, target_size, **{n: values[n] for n in arguments})
        except ValueError as error:
            refuse(re.sub("|".join(arguments), lambda name: flag_of(name[0]), str(error)))
        for side in ("encoder", "decoder"):
            if values.get(f"{side}_freeze_embed"):
                getattr(network, side).embed.requires_grad_(False)
        return network

    @classmethod
    def build_model(cls, cfg: Any, task: Any) -> "MetModel":
        source, target = task.source_dictionary, task.target_dictionary
        copies = getattr(cfg, "lexicon_copy", False)
        sizes = len(source), len(target) + 1 if copies else len(target)
        network = cls._build_network(cfg, *sizes)
        if own := getattr(cfg, "met_network", ""):
            network = with_own_network(own, cls.name, network, sizes)
        encoder, decoder = network.encoder, network.decoder
        if copies:
            encoder = CopyingEncoder(encoder, *translations(task), source.unk(), cfg.word_dropout)
            decoder = CopyingDecoder(decoder)
        attends = getattr(cfg, "padded_logits", False) or elsewhere(cfg, "task.load_alignments")
        sides = EncoderAdapter(source, encoder), DecoderAdapter(target, decoder, bool(attends))
        return cls(*sides, getattr(cfg, "met_bf16", False))

    def prepare_for_inference_(self, cfg: Any) -> None:
        super().prepare_for_inference_(cfg)
        # Attention slows the search. A command has said whether it wants it; the hub cannot.
        self.decoder.need_attn |= not getattr(getattr(cfg, "common_eval", None), "path", None)
        if getattr(cfg.generation, "retain_dropout", False):
            layers = [layer for layer in self.modules() if isinstance(layer, nn.Dropout)]
            if cfg.generation.retain_dropout_modules:
                refuse("--retain-dropout-modules names fairseq's own layers; this model has none")
            if not any(layer.p for layer in layers):
                refuse("--retain-dropout needs a model with dropout")
            for layer in layers:
                layer.train()

    def __prepare_scriptable__(self) -> nn.Module:
        return ScriptableModel(self.encoder.core, self.decoder.core, self.decoder.dictionary.pad())
