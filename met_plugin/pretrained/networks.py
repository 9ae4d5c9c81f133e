"""The two kinds of Hugging Face network, each as a fairseq encoder and decoder."""

import inspect
from typing import Any

import torch
from fairseq.models import FairseqEncoder
from torch import Tensor
from torch.nn.functional import pad
from torch.nn.utils.rnn import pad_sequence

from met_plugin.models.adapter import NetOutput, PlainDecoder, reordered
from met_plugin.pretrained.data import OpenWords, TargetSubwords
from met_plugin.pretrained.loading import position_limit
from met_plugin.pretrained.subwords import Subwords
from met_plugin.refusals import refuse
from met_torch.interface import State
from met_torch.losses import LOG_ZERO


class Encoder(FairseqEncoder):
    def __init__(self, dictionary: OpenWords, subwords: Subwords, network: Any) -> None:
        super().__init__(dictionary)
        # The decoder owns all the weights, so that a checkpoint has each once.
        self._subwords, self._borrowed = subwords, [network]

    def forward(self, src_tokens: Tensor, src_lengths: Tensor | None = None, **_: Any) -> State:
        """Return the subwords' `states` (B, S, D) and mask `real` (B, S), for words (B, W).

        A decoder-only network gets the `prompt` (B, S) instead, with its padding on the left.
        """
        words, (network,) = self.dictionary, self._borrowed
        rows = [[words[at] for at in row if at >= words.nspecial] for row in src_tokens.tolist()]
        ids = [torch.tensor(self._subwords.source(row)) for row in rows]
        if (longest := max(map(len, ids))) > (limit := position_limit(network)):
            refuse(f"a source has {longest:,} subwords, and the model takes {limit:,}")
        real = pad_sequence([torch.ones_like(row) for row in ids], True).to(src_tokens.device)
        if not network.config.is_encoder_decoder:
            prompt = pad_sequence([row.flip(0) for row in ids], True).flip(1)
            return {"prompt": prompt.to(src_tokens.device), "real": real.flip(1)}
        padded = pad_sequence(ids, True, self._subwords.pad).to(src_tokens.device)
        return {"states": network.get_encoder()(padded, attention_mask=real)[0], "real": real}

    def reorder_encoder_out(self, encoder_out: State, new_order: Tensor) -> State:
        return reordered(encoder_out, new_order)


class _CachingDecoder(PlainDecoder):
    """A decoder that keeps the network's cache between steps. Subclasses give `_inputs`."""

    def __init__(self, dictionary: TargetSubwords, subwords: Subwords, network: Any) -> None:
        super().__init__(dictionary)
        self.network, self._subwords = network, subwords
        self._arguments = set(inspect.signature(network.forward).parameters)
        # transformers renamed it.
        self._cache = "cache" if "cache" in self._arguments else "past_key_values"

    def _inputs(self, previous: Tensor, source: State, has_cache: bool) -> dict[str, Any]:
        raise NotImplementedError

    def forward(
        self,
        prev_output_tokens: Tensor,
        encoder_out: State,
        incremental_state: dict[str, Any] | None = None,
        **_: Any,
    ) -> NetOutput:
        """Return logits (B, T, V), or (B, 1, V) when incremental."""
        kept = self.get_incremental_state(incremental_state, "state") or {}
        inputs = self._inputs(prev_output_tokens, encoder_out, bool(kept))
        output = self.network(**inputs, **kept, use_cache=incremental_state is not None)
        if incremental_state is not None:
            state = {self._cache: output[self._cache]}
            self.set_incremental_state(incremental_state, "state", state)
        logits = output.logits[:, -prev_output_tokens.size(1) :]
        # The ids that only fairseq has can never be an output.
        if extra := len(self.dictionary) - logits.size(2):
            logits = pad(logits, (0, extra), value=LOG_ZERO)
        return logits, None

    def reorder_incremental_state(
        self, incremental_state: dict[str, Any], new_order: Tensor
    ) -> None:
        if kept := self.get_incremental_state(incremental_state, "state"):
            kept[self._cache].reorder_cache(new_order)

    def max_positions(self) -> int:
        return position_limit(self.network)


class SequenceDecoder(_CachingDecoder):
    """The decoder of an encoder-decoder."""

    def _inputs(self, previous: Tensor, source: State, has_cache: bool) -> dict[str, Any]:
        previous = previous.clone()
        previous[:, 0] = self._start()
        return {
            "encoder_outputs": _encoder_output(source["states"]),
            "attention_mask": source["real"],
            "decoder_input_ids": previous[:, -1:] if has_cache else previous,
        }

    def _start(self) -> int:
        """Return the start token. mBART and T5Gemma name none, but make it from a target."""
        if (start := self.network.generation_config.decoder_start_token_id) is not None:
            return start
        labels = torch.tensor([self._subwords.as_labels(["a"])])
        return int(self.network.prepare_decoder_input_ids_from_labels(labels)[0, 0])


def _encoder_output(states: Tensor) -> Any:
    from transformers.modeling_outputs import BaseModelOutput

    return BaseModelOutput(last_hidden_state=states)


class PromptedDecoder(_CachingDecoder):
    """A decoder-only network. The prompt's last token takes the place of fairseq's start token."""

    def _inputs(self, previous: Tensor, source: State, has_cache: bool) -> dict[str, Any]:
        target = previous[:, 1:]
        real = torch.cat([source["real"], (target != self._subwords.pad).long()], 1)
        target = target.masked_fill(target >= self._subwords.network_size, self._subwords.eos)
        # An output that runs on past the model's last position is wrong already.
        positions = (real.cumsum(1) - 1).clamp(0, self.max_positions() - 1)
        new = slice(-1 if has_cache else 0, None)
        inputs = {
            "input_ids": torch.cat([source["prompt"], target], 1)[:, new],
            "attention_mask": real,
            "position_ids": positions[:, new],
            "logits_to_keep": 1 if has_cache else previous.size(1),
        }
        return {name: value for name, value in inputs.items() if name in self._arguments}


@torch.no_grad()
def caches_rightly(encoder: Encoder, decoder: _CachingDecoder) -> bool:
    """Return whether a cached step, after the beams are reordered, gives a full pass's logits.

    Rounding is told from a fault by how much the logits of two different rows differ.
    """
    words, swapped = encoder.dictionary, torch.tensor([1, 0])
    word = words.nspecial
    source = encoder(torch.tensor([[word, word, word], [word, words.pad(), words.pad()]]))
    previous = torch.tensor([[decoder.dictionary.eos(), token, 12] for token in (10, 11)])
    expected = decoder(previous, source)[0][swapped, -1]
    state: dict[str, Any] = {}
    try:
        for length in (1, 2):
            decoder(previous[:, :length], source, state)
        decoder.reorder_incremental_state(state, swapped)
        found = decoder(previous[swapped], reordered(source, swapped), state)[0][:, -1]
    except (LookupError, AttributeError, TypeError):  # Its cache is of another kind.
        return False
    return bool((found - expected).norm() <= (expected[0] - expected[1]).norm() / 100)
