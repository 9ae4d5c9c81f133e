"""The networks' teacher-forced pass again: the same weights and results, without padding."""

from collections.abc import Callable
from typing import Any

from torch import Tensor

from met_plugin.core.embedding_attention import EmbeddingAttentionDecoder, EmbeddingAttentionEncoder
from met_plugin.core.fast import embedding_attention, lstm, transformer
from met_plugin.core.fast.packing import Tokens
from met_plugin.core.interface import Decoder, Encoder, State
from met_plugin.core.lstm import LstmDecoder, LstmEncoder
from met_plugin.core.transformer import TransformerDecoder, TransformerEncoder

_PASSES: dict[type, Callable[..., Any]] = {
    TransformerEncoder: transformer.encode,
    TransformerDecoder: transformer.decode,
    LstmEncoder: lstm.encode,
    LstmDecoder: lstm.decode,
    EmbeddingAttentionEncoder: embedding_attention.encode,
    EmbeddingAttentionDecoder: embedding_attention.decode,
}


def encode(encoder: Encoder, source: Tokens) -> State:
    """What `encoder` gives, but with zeros in the padding."""
    return _PASSES[type(encoder)](encoder, source)


def decode(decoder: Decoder, previous: Tokens, memory: State) -> Tensor:
    """The logits (N, V) that `decoder` gives, from its start, at the real tokens."""
    return _PASSES[type(decoder)](decoder, previous, memory)
