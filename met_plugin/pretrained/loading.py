"""A Hugging Face network and its tokenizer, made ready for our training."""

import zlib
from typing import Any

import torch
from torch import nn

from data_prep.base import hub
from data_prep.base.errors import InputError


def load(name: str, is_decoder_only: bool) -> tuple[Any, Any]:
    network, tokenizer = hub.load(name, is_decoder_only)
    network.float()
    if is_decoder_only and not hub.ignores_left_padding(network):
        raise InputError(f"--pretrained {name}: padding changes its outputs, so it cannot be tuned")
    return network, tokenizer


def has_languages(tokenizer: Any) -> bool:
    return hasattr(type(tokenizer), "src_lang")


def set_languages(tokenizer: Any, source: str, target: str) -> None:
    """Tell a tokenizer like mBART's or NLLB's the language with which to mark each side."""
    if not (source or target):
        return
    if not has_languages(tokenizer):
        raise InputError("--pretrained-source-lang and -target-lang are for a multilingual model")
    known = tokenizer.get_vocab().keys() | getattr(tokenizer, "lang_code_to_id", {})
    for side, code in (("source", source), ("target", target)):
        if code not in known:
            raise InputError(f"--pretrained-{side}-lang {code!r} is no language of this tokenizer")
    tokenizer.src_lang, tokenizer.tgt_lang = source, target


def position_limit(network: Any) -> int:
    config = getattr(network.config, "decoder", None) or network.config.get_text_config()
    return getattr(config, "max_position_embeddings", None) or 1_000_000


def _vocabulary_layers(network: Any) -> list[nn.Module]:
    parts = [network]
    if network.config.is_encoder_decoder:
        parts += network.get_encoder(), network.get_decoder()
    return [*(part.get_input_embeddings() for part in parts), network.get_output_embeddings()]


def add_rows(network: Any, size: int) -> None:
    """Grow the vocabulary to `size`, with new rows that are spread like the old ones.

    transformers' own resizing puts them near the mean, where all look alike. It also ties
    Flan-T5's output layer to its embeddings, which ruins it.
    """
    old, layers = network.get_input_embeddings().num_embeddings, _vocabulary_layers(network)
    # Tied layers have one weight.
    for weight in dict.fromkeys(weight for layer in layers for weight in layer.parameters()):
        rows = weight.detach()
        noise = torch.randn(size - old, *rows.shape[1:])
        weight.data = torch.cat([rows, rows.mean(0) + rows.std(0) * noise])
    network.get_output_embeddings().out_features = size
    if hasattr(network, "final_logits_bias"):
        network.final_logits_bias = nn.functional.pad(network.final_logits_bias, (0, size - old))


def fingerprint(network: Any) -> str:
    """Return a checksum of the first values of every weight."""
    starts = torch.cat([weight.detach().flatten()[:64] for weight in network.parameters()])
    return str(zlib.crc32(starts.numpy().tobytes()))


class _LearntRows(nn.Module):
    """A frozen matrix whose last rows, those of the new words, are learnt."""

    def __init__(self, rows: torch.Tensor) -> None:
        super().__init__()
        self.rows = nn.Parameter(rows.detach().clone())

    def forward(self, weight: torch.Tensor) -> torch.Tensor:
        return torch.cat([weight[: -len(self.rows)], self.rows])


def add_lora(network: Any, rank: int, new_words: int) -> None:
    """Freeze the network, and add a low-rank adapter to each linear layer (Hu et al., 2022)."""
    hub.need_extra("peft", "pretrained")
    import peft

    config = peft.LoraConfig(r=rank, lora_alpha=2 * rank, target_modules="all-linear")
    peft.inject_adapter_in_model(config, network)
    learnt: dict[nn.Parameter, _LearntRows] = {}
    for layer in dict.fromkeys(_vocabulary_layers(network)) if new_words else ():
        weight: Any = layer.weight
        rows = learnt.setdefault(weight, _LearntRows(weight[-new_words:]))
        nn.utils.parametrize.register_parametrization(layer, "weight", rows)
