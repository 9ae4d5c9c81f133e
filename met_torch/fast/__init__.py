"""The networks' teacher-forced pass again: the same weights and results, in less time.

A CPU is bound by arithmetic, so it gets batches without padding. A GPU is bound by launching
operations and by waiting for the host, so it gets padded ones, whose shapes need no lengths.
"""

from collections.abc import Callable
from typing import Any

from torch import Tensor

from met_torch.copying import CopyingDecoder, CopyingEncoder, with_copies
from met_torch.device import full_precision, takes_gpu_path
from met_torch.embedding_attention import EmbeddingAttentionDecoder, EmbeddingAttentionEncoder
from met_torch.fast import embedding_attention, lstm, transformer
from met_torch.fast.packing import Tokens
from met_torch.fast.randomness import dropout
from met_torch.interface import Decoder, Encoder, State
from met_torch.lstm import LstmDecoder, LstmEncoder
from met_torch.transformer import TransformerDecoder, TransformerEncoder

_ENCODERS: dict[type, Callable[..., Any]] = {
    TransformerEncoder: transformer.encode,
    LstmEncoder: lstm.encode,
    EmbeddingAttentionEncoder: embedding_attention.encode,
}
_DECODERS: dict[type, Callable[..., Any]] = {
    TransformerDecoder: transformer.decode,
    LstmDecoder: lstm.decode,
    EmbeddingAttentionDecoder: embedding_attention.decode,
}


def encode(encoder: Encoder, source: Tensor, real: Tensor) -> State:
    """What `encoder` gives, at the real tokens."""
    if isinstance(encoder, CopyingEncoder):
        shown = encoder.shown(source, dropout(encoder.dropout, real.float()))
        return encode(encoder.inner, shown, real) | {"translations": encoder.translations[source]}
    if isinstance(encoder, TransformerEncoder) and takes_gpu_path(source):
        return encoder(source, real)
    return _ENCODERS[type(encoder)](encoder, source, real)


def decode(decoder: Decoder, previous: Tokens, memory: State) -> Tensor:
    """The logits (N, V) that `decoder` gives, from its start, at the real tokens."""
    if isinstance(decoder, CopyingDecoder):
        logits, weights = _DECODERS[type(decoder.inner)](decoder.inner, previous, memory)
        translations = memory["translations"].repeat_interleave(previous.lengths, 0)
        return with_copies(logits, weights, translations)
    return _DECODERS[type(decoder)](decoder, previous, memory)[0]


def decode_padded(decoder: Decoder, previous: Tensor, memory: State) -> tuple[Tensor, Tensor]:
    """Its logits (B, T, V) and attention (B, T, S), for previous (B, T), padded on the right."""
    if isinstance(decoder, CopyingDecoder):
        logits, weights = decode_padded(decoder.inner, previous, memory)
        translations = memory["translations"][:, None].expand_as(weights)
        return with_copies(logits, weights, translations), weights
    if isinstance(decoder, LstmDecoder):
        return lstm.decode_padded(decoder, previous, memory)
    if isinstance(decoder, EmbeddingAttentionDecoder):
        with full_precision(previous):
            return decoder(previous, decoder.start(memory))
    return decoder(previous, decoder.start(memory))
