"""The three networks as whole modules. Their defaults are the sizes of the papers."""

from torch import Tensor, nn

from met_torch.embedding_attention import EmbeddingAttentionDecoder, EmbeddingAttentionEncoder
from met_torch.interface import Decoder, Encoder
from met_torch.lstm import LstmDecoder, LstmEncoder
from met_torch.transformer import Shape, TransformerDecoder, TransformerEncoder


class EncoderDecoder(nn.Module):
    """An encoder and a decoder, for batches that are padded on the right with the id `pad`."""

    def __init__(self, encoder: Encoder, decoder: Decoder, pad: int = 0) -> None:
        super().__init__()
        self.encoder, self.decoder, self.pad = encoder, decoder, pad

    def forward(self, source: Tensor, previous: Tensor) -> Tensor:
        """Return the logits (B, T, V) of the token after each of `previous` (B, T).

        `source` is (B, S). A row of `previous` is a start token, and then the target without its
        last token.
        """
        state = self.decoder.start(self.encoder(source, source != self.pad))
        real = previous != self.pad
        real[:, 0] = True
        return self.decoder(previous, state, real)[0]


class Transformer(EncoderDecoder):
    """The pre-norm Transformer with relative positions of Jiang et al."""

    def __init__(
        self,
        source_vocabulary: int,
        target_vocabulary: int,
        *,
        pad: int = 0,
        encoder_layers: int = 3,
        decoder_layers: int = 3,
        embed_dim: int = 256,
        ffn_dim: int = 512,
        attention_heads: int = 4,
        max_relative_position: int = 20,
        embed_scale: float = 16.0,
        source_embed_pace: float = 1.0,
        output_pace: float = 1.0,
        output_gain: float = 1.0,
        dropout: float = 0.1,
    ) -> None:
        if embed_dim % attention_heads:
            raise ValueError("embed_dim must be a multiple of attention_heads")
        shape = Shape(
            width=embed_dim,
            ffn_width=ffn_dim,
            heads=attention_heads,
            clip=max_relative_position,
            embed_scale=embed_scale,
            dropout=dropout,
            source_embed_pace=source_embed_pace,
            output_pace=output_pace,
            output_gain=output_gain,
        )
        encoder = TransformerEncoder(source_vocabulary, encoder_layers, shape)
        decoder = TransformerDecoder(target_vocabulary, decoder_layers, shape)
        super().__init__(encoder, decoder, pad)


class Lstm(EncoderDecoder):
    """The attentional LSTM with input feeding of Jiang et al."""

    def __init__(
        self,
        source_vocabulary: int,
        target_vocabulary: int,
        *,
        pad: int = 0,
        layers: int = 2,
        embed_dim: int = 512,
        hidden_dim: int = 512,
        dropout: float = 0.4,
        bidirectional: bool = False,
    ) -> None:
        if bidirectional and hidden_dim % 2:
            raise ValueError("bidirectional needs an even hidden_dim")
        sizes = layers, embed_dim, hidden_dim, dropout
        encoder = LstmEncoder(source_vocabulary, *sizes, bidirectional)
        decoder = LstmDecoder(target_vocabulary, *sizes)
        super().__init__(encoder, decoder, pad)


class EmbeddingAttentionLstm(EncoderDecoder):
    """The LSTM of Auersperger and Pecina, which attends over the input embeddings."""

    def __init__(
        self,
        source_vocabulary: int,
        target_vocabulary: int,
        *,
        pad: int = 0,
        embed_dim: int = 256,
        hidden_dim: int = 256,
        attention_values: str = "embeddings",
        embedding_noise: float = 1.0,
        tie_output_embeddings: bool = False,
    ) -> None:
        if attention_values not in ("embeddings", "states"):
            raise ValueError("attention_values must be embeddings or states")
        widths = embed_dim, hidden_dim
        encoder = EmbeddingAttentionEncoder(
            source_vocabulary, *widths, embedding_noise, attention_values == "states"
        )
        if tie_output_embeddings and encoder.value_dim != embed_dim:
            raise ValueError("tying with states as values needs embed_dim to be twice hidden_dim")
        decoder = EmbeddingAttentionDecoder(
            target_vocabulary, *widths, encoder.value_dim, tie_output_embeddings
        )
        super().__init__(encoder, decoder, pad)
