"""`--arch pretrained --pretrained NAME|FOLDER`."""

import inspect
import logging
import os
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

import torch
from fairseq.dataclass import FairseqDataclass
from fairseq.models import FairseqEncoder, register_model
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from data_prep.base.errors import InputError
from met_plugin.core.interface import State
from met_plugin.models.adapter import NetOutput, PlainDecoder, reordered
from met_plugin.models.base import BF16_HELP, CheckedModel
from met_plugin.pretrained import data
from met_plugin.pretrained.subwords import Subwords
from met_plugin.refusals import refuse, refusing_bad_input
from met_plugin.settings import option

logger = logging.getLogger(__name__)


@dataclass
class PretrainedConfig(FairseqDataclass):
    pretrained: str = option("", "a Hugging Face encoder-decoder: its name, or its folder")
    met_bf16: bool = option(False, BF16_HELP)


def _load(name: str) -> tuple[Any, Any]:
    if not name:
        raise InputError("give --pretrained, such as google-t5/t5-small")
    if not find_spec("transformers"):
        raise InputError("a pretrained model needs transformers: pip install -e '.[pretrained]'")
    if not os.path.isdir(name) and (name.startswith(("/", ".")) or name.count("/") > 1):
        raise InputError(f"--pretrained {name} is not a folder")
    import transformers

    transformers.logging.disable_progress_bar()
    for client in ("httpx", "httpx2"):  # Under fairseq's logging, they list every request.
        logging.getLogger(client).setLevel(logging.WARNING)
    try:
        if not transformers.AutoConfig.from_pretrained(name).is_encoder_decoder:
            raise ValueError("it is not an encoder-decoder")
        network = transformers.AutoModelForSeq2SeqLM.from_pretrained(name).float()
        tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    except Exception as error:  # The hub, safetensors and tokenizers each have their own kinds.
        raise InputError(f"--pretrained {name}: {' '.join(str(error).split())[:300]}") from None
    # Without its files, transformers makes a tokenizer of the special tokens alone.
    if len(tokenizer) < network.get_input_embeddings().num_embeddings / 2:
        raise InputError(f"--pretrained {name}: its tokenizer is missing, or is another model's")
    return network, tokenizer


def _add_rows(network: Any, size: int) -> None:
    """New words start spread like the old ones. Near their mean, all would look alike.

    transformers' own resizing ties Flan-T5's output layer to its embeddings, which ruins it.
    """
    old = network.get_input_embeddings().num_embeddings
    layers = [
        part.get_input_embeddings()
        for part in (network, network.get_encoder(), network.get_decoder())
    ]
    layers.append(network.get_output_embeddings())
    # Tied layers have one weight.
    for weight in dict.fromkeys(weight for layer in layers for weight in layer.parameters()):
        rows = weight.detach()
        noise = torch.randn(size - old, *rows.shape[1:])
        weight.data = torch.cat([rows, rows.mean(0) + rows.std(0) * noise])
    if hasattr(network, "final_logits_bias"):
        network.final_logits_bias = nn.functional.pad(network.final_logits_bias, (0, size - old))


def _longest(network: Any) -> int:
    return getattr(network.config, "max_position_embeddings", None) or 1_000_000


class _Encoder(FairseqEncoder):
    def __init__(self, dictionary: data.OpenWords, subwords: Subwords, network: Any) -> None:
        super().__init__(dictionary)
        # The decoder owns all the weights, so that a checkpoint has each once.
        self._subwords, self._borrowed = subwords, [network]

    def forward(self, src_tokens: Tensor, src_lengths: Tensor | None = None, **_: Any) -> State:
        """States (B, S, D) and their mask (B, S) by subword, from the words' ids (B, W)."""
        words, (network,) = self.dictionary, self._borrowed
        rows = [[words[at] for at in row if at >= words.nspecial] for row in src_tokens.tolist()]
        ids = [torch.tensor(self._subwords.source(row)) for row in rows]
        if (longest := max(map(len, ids))) > _longest(network):
            refuse(f"a source has {longest:,} subwords, and the model takes {_longest(network):,}")
        real = pad_sequence([torch.ones_like(row) for row in ids], True).to(src_tokens.device)
        padded = pad_sequence(ids, True, self._subwords.pad).to(src_tokens.device)
        return {"states": network.get_encoder()(padded, attention_mask=real)[0], "real": real}

    def reorder_encoder_out(self, encoder_out: State, new_order: Tensor) -> State:
        return reordered(encoder_out, new_order)


class _Decoder(PlainDecoder):
    def __init__(self, dictionary: data.TargetSubwords, network: Any) -> None:
        super().__init__(dictionary)
        self.network, self._start = network, network.generation_config.decoder_start_token_id
        # transformers renamed it.
        known = inspect.signature(network.forward).parameters
        self._cache = "cache" if "cache" in known else "past_key_values"

    def forward(
        self,
        prev_output_tokens: Tensor,
        encoder_out: State,
        incremental_state: dict[str, Any] | None = None,
        **_: Any,
    ) -> NetOutput:
        """Logits (B, T, V), or (B, 1, V) when incremental."""
        previous = prev_output_tokens.clone()
        previous[:, 0] = self._start
        kept = self.get_incremental_state(incremental_state, "state")
        output = self.network(
            encoder_outputs=(encoder_out["states"],),
            attention_mask=encoder_out["real"],
            decoder_input_ids=previous[:, -1:] if kept else previous,
            use_cache=incremental_state is not None,
            **kept or {},
        )
        if incremental_state is not None:
            self.set_incremental_state(
                incremental_state, "state", {self._cache: output[self._cache]}
            )
        return output.logits, None

    def reorder_incremental_state(
        self, incremental_state: dict[str, Any], new_order: Tensor
    ) -> None:
        if kept := self.get_incremental_state(incremental_state, "state"):
            kept[self._cache].reorder_cache(new_order)

    def max_positions(self) -> int:
        return _longest(self.network)


@register_model("pretrained", dataclass=PretrainedConfig)
class PretrainedModel(CheckedModel):
    @classmethod
    def build_model(cls, cfg: PretrainedConfig, task: Any) -> "PretrainedModel":
        with refusing_bad_input():
            data.check_task(task)
            network, tokenizer = _load(cfg.pretrained)
            size = network.get_input_embeddings().num_embeddings
            subwords = Subwords(tokenizer, size, data.training_words(task))
            data.adapt(task, subwords)
        if new := subwords.new_words:
            logger.info(f"{len(new):,} words get tokens of their own: {' '.join(new[:10])}")
            _add_rows(network, len(subwords))
        encoder = _Encoder(task.source_dictionary, subwords, network)
        vocabulary = "\n".join(map(str, sorted(tokenizer.get_vocab().items())))
        decoder = _Decoder(task.target_dictionary, network.train())
        return cls(encoder, decoder, [vocabulary, "\n".join(new)], getattr(cfg, "met_bf16", False))

    def prepare_for_inference_(self, cfg: Any) -> None:
        for name in ("print_alignment", "retain_dropout", "match_source_len"):
            if getattr(cfg.generation, name, None):
                refuse(f"--arch pretrained cannot take --{name.replace('_', '-')}")
        super().prepare_for_inference_(cfg)

    def __prepare_scriptable__(self) -> nn.Module:
        refuse("--arch pretrained cannot be scripted: its tokenizer runs inside it")
