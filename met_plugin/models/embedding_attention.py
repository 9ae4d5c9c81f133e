"""`--arch embedding_attention_lstm` and `embedding_attention_lstm_small`."""

from dataclasses import dataclass

from fairseq.dataclass import ChoiceEnum

from met_plugin.models.base import MetModel, MetModelConfig, register_sizes
from met_plugin.refusals import refuse
from met_plugin.settings import option, with_defaults
from met_torch.embedding_attention import EmbeddingAttentionDecoder, EmbeddingAttentionEncoder
from met_torch.interface import Decoder, Encoder

AttentionValues = ChoiceEnum(["embeddings", "states"])


@dataclass
class EmbeddingAttentionConfig(MetModelConfig):
    embed_dim: int = option(256, "width of the embeddings")
    hidden_dim: int = option(256, "width of the decoder and of each direction of the encoder")
    attention_values: AttentionValues = option(  # type: ignore[valid-type]
        "embeddings", "what attention averages: the input embeddings or the encoder's states"
    )
    embedding_noise: float = option(1.0, "standard deviation of the training noise; 0 for none")
    tie_output_embeddings: bool = option(
        False, "take logits as dot products with the decoder's embeddings"
    )
    decoder_freeze_embed: bool = option(False, "do not train the decoder's embeddings")


SmallEmbeddingAttentionConfig = with_defaults(
    EmbeddingAttentionConfig, "SmallEmbeddingAttentionConfig", embed_dim=64, hidden_dim=128
)


@register_sizes("embedding_attention_lstm", EmbeddingAttentionConfig, SmallEmbeddingAttentionConfig)
class EmbeddingAttentionModel(MetModel):
    @staticmethod
    def build_core(
        cfg: EmbeddingAttentionConfig, source_size: int, target_size: int
    ) -> tuple[Encoder, Decoder]:
        widths = cfg.embed_dim, cfg.hidden_dim
        encoder = EmbeddingAttentionEncoder(
            source_size, *widths, cfg.embedding_noise, str(cfg.attention_values) == "states"
        )
        if cfg.tie_output_embeddings and encoder.value_dim != cfg.embed_dim:
            refuse("tying with states as values needs --embed-dim to be twice --hidden-dim")
        decoder = EmbeddingAttentionDecoder(
            target_size, *widths, encoder.value_dim, cfg.tie_output_embeddings
        )
        decoder.embed.requires_grad_(not cfg.decoder_freeze_embed)
        return encoder, decoder
