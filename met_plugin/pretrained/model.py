"""`--arch pretrained --pretrained NAME|FOLDER`."""

import logging
from dataclasses import dataclass
from typing import Any

from fairseq.dataclass import FairseqDataclass
from fairseq.models import register_model
from torch import Tensor, nn

from data_prep.base.errors import InputError
from data_prep.base.hub import find_model
from met_plugin.models.base import BF16_HELP, CheckedModel
from met_plugin.pretrained import data, loading
from met_plugin.pretrained.networks import Encoder, PromptedDecoder, SequenceDecoder, caches_rightly
from met_plugin.pretrained.subwords import Subwords
from met_plugin.refusals import refuse, refusing_bad_input
from met_plugin.settings import elsewhere, option

logger = logging.getLogger(__name__)

_NO_FP16 = "T5 overflows in fp16 and then gives NaN; use --met-bf16 in place of --fp16 or --amp"


@dataclass
class PretrainedConfig(FairseqDataclass):
    pretrained: str = option("", "a Hugging Face model's name or folder")
    lora_rank: int = option(0, "train a LoRA adapter of this rank; 0 trains all the weights")
    pretrained_source_lang: str = option("", "for mBART or NLLB, the sources' language, as en_XX")
    pretrained_target_lang: str = option("", "for mBART or NLLB, the targets' language")
    met_bf16: bool = option(False, BF16_HELP)


@register_model("pretrained", dataclass=PretrainedConfig)
class PretrainedModel(CheckedModel):
    is_t5 = False
    # With an adapter, the weights that --pretrained gives. --store-ema freezes its whole copy.
    pretrained_weights: frozenset[str] = frozenset()

    @classmethod
    def build_model(cls, cfg: PretrainedConfig, task: Any) -> "PretrainedModel":
        # A checkpoint of format 2 has none of these.
        rank, bf16 = getattr(cfg, "lora_rank", 0), getattr(cfg, "met_bf16", False)
        languages = [getattr(cfg, f"pretrained_{side}_lang", "") for side in ("source", "target")]
        with refusing_bad_input():
            if rank < 0:
                raise InputError(f"--lora-rank must be 0 or more, not {rank}")
            data.check_task(task)
            family = find_model(cfg.pretrained).family
            if family == "t5" and elsewhere(cfg, "common.amp"):
                raise InputError(_NO_FP16)
            network, tokenizer = loading.load(cfg.pretrained, family == "decoder")
            loading.set_languages(tokenizer, *languages)
            size, words = network.get_input_embeddings().num_embeddings, data.training_words(task)
            subwords = Subwords(tokenizer, size, words, is_decoder_only=family == "decoder")
            lacks_languages = loading.has_languages(tokenizer) and not any(languages)
            data.adapt(task, subwords, loading.position_limit(network), lacks_languages)
            # An adapter is only right on the weights that it was trained with.
            checked = (
                [*subwords.new_words, loading.fingerprint(network)] if rank else subwords.new_words
            )
            if new := subwords.new_words:
                logger.info(f"{len(new):,} words get tokens of their own: {' '.join(new[:10])}")
                loading.add_rows(network, subwords.network_size)
            if rank:
                loading.add_lora(network, rank, len(new))
        encoder = Encoder(task.source_dictionary, subwords, network)
        kind = PromptedDecoder if family == "decoder" else SequenceDecoder
        decoder = kind(task.target_dictionary, subwords, network.eval())
        if not caches_rightly(encoder, decoder):
            refuse(f"--pretrained {cfg.pretrained}: we cannot decode with this model's cache")
        network.train()
        vocabulary = "\n".join(map(str, sorted(tokenizer.get_vocab().items())))
        model = cls(encoder, decoder, [vocabulary, "\n".join(checked)], bf16)
        model.is_t5 = family == "t5"
        if rank:
            weights = model.named_parameters(remove_duplicate=False)
            model.pretrained_weights = frozenset(n for n, w in weights if not w.requires_grad)
        return model

    def _frozen(self) -> dict[str, nn.Parameter]:
        weights = self.named_parameters(remove_duplicate=False)
        return {name: weight for name, weight in weights if name in self.pretrained_weights}

    def state_dict(self, *args: Any, **kwargs: Any) -> Any:
        state = super().state_dict(*args, **kwargs)
        for name in self.pretrained_weights:
            del state[kwargs.get("prefix", "") + name]
        return state

    def load_state_dict(self, state_dict: dict[str, Tensor], *args: Any, **kwargs: Any) -> Any:
        return super().load_state_dict(self._frozen() | state_dict, *args, **kwargs)

    def half(self) -> Any:
        if self.is_t5:
            refuse(_NO_FP16)
        return super().half()

    def prepare_for_inference_(self, cfg: Any) -> None:
        for name in ("print_alignment", "retain_dropout", "match_source_len"):
            if getattr(cfg.generation, name, None):
                refuse(f"--arch pretrained cannot take --{name.replace('_', '-')}")
        super().prepare_for_inference_(cfg)

    def __prepare_scriptable__(self) -> nn.Module:
        refuse("--arch pretrained cannot be scripted: its tokenizer runs inside it")
