"""`--arch met_transformer` and `met_transformer_small`."""

from dataclasses import dataclass

from met_plugin.models.base import CopyingConfig, MetModel, register_sizes
from met_plugin.refusals import refuse
from met_plugin.settings import option, with_defaults
from met_torch.interface import Decoder, Encoder
from met_torch.transformer import Shape, TransformerDecoder, TransformerEncoder


@dataclass
class MetTransformerConfig(CopyingConfig):
    encoder_layers: int = option(3, "encoder layers")
    decoder_layers: int = option(3, "decoder layers")
    embed_dim: int = option(256, "width of the embeddings and the layers")
    ffn_dim: int = option(512, "width of the feed-forward blocks")
    attention_heads: int = option(4, "attention heads")
    max_relative_position: int = option(20, "distance at which relative positions are clipped")
    embed_scale: float = option(16.0, "factor on the N(0, 1) embeddings")
    source_embed_pace: float = option(
        1.0, "with Adam, a factor on the source embeddings' learning rate"
    )
    output_pace: float = option(1.0, "with Adam, a factor on the output layer's learning rate")
    output_gain: float = option(1.0, "factor on the output layer's initial weights")
    dropout: float = option(0.1, "dropout on embeddings, attention, activations and residuals")


SmallMetTransformerConfig = with_defaults(
    MetTransformerConfig,
    "SmallMetTransformerConfig",
    encoder_layers=2,
    decoder_layers=2,
    embed_dim=64,
    ffn_dim=128,
    embed_scale=1.0,
)


@register_sizes("met_transformer", MetTransformerConfig, SmallMetTransformerConfig)
class MetTransformerModel(MetModel):
    @staticmethod
    def build_core(
        cfg: MetTransformerConfig, source_size: int, target_size: int
    ) -> tuple[Encoder, Decoder]:
        if cfg.embed_dim % cfg.attention_heads:
            refuse("--embed-dim must be a multiple of --attention-heads")
        shape = Shape(
            width=cfg.embed_dim,
            ffn_width=cfg.ffn_dim,
            heads=cfg.attention_heads,
            clip=cfg.max_relative_position,
            embed_scale=cfg.embed_scale,
            dropout=cfg.dropout,
            source_embed_pace=cfg.source_embed_pace,
            output_pace=cfg.output_pace,
            output_gain=cfg.output_gain,
        )
        return (
            TransformerEncoder(source_size, cfg.encoder_layers, shape),
            TransformerDecoder(target_size, cfg.decoder_layers, shape),
        )
