"""MET's loss and the three networks, in plain PyTorch. Only the names here are public."""

from met_torch.interface import Decoder, Encoder
from met_torch.losses import unlikelihood
from met_torch.networks import EmbeddingAttentionLstm, EncoderDecoder, Lstm, Transformer

__all__ = [
    "Decoder",
    "EmbeddingAttentionLstm",
    "Encoder",
    "EncoderDecoder",
    "Lstm",
    "Transformer",
    "unlikelihood",
]
