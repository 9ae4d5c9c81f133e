"""`--arch met_lstm` and `met_lstm_small`."""

from dataclasses import dataclass

from met_plugin.models.base import CopyingConfig, MetModel, register_sizes
from met_plugin.refusals import refuse
from met_plugin.settings import option, with_defaults
from met_torch.interface import Decoder, Encoder
from met_torch.lstm import LstmDecoder, LstmEncoder


@dataclass
class MetLstmConfig(CopyingConfig):
    layers: int = option(2, "layers of the encoder, and of the decoder")
    embed_dim: int = option(512, "width of the embeddings")
    hidden_dim: int = option(512, "width of the states")
    dropout: float = option(0.4, "dropout on embeddings, between layers and before the output")
    bidirectional: bool = option(False, "read the source both ways, each with half the width")
    encoder_freeze_embed: bool = option(False, "do not train the encoder's embeddings")
    decoder_freeze_embed: bool = option(False, "do not train the decoder's embeddings")


SmallMetLstmConfig = with_defaults(
    MetLstmConfig, "SmallMetLstmConfig", layers=1, embed_dim=64, hidden_dim=128, dropout=0.2
)


@register_sizes("met_lstm", MetLstmConfig, SmallMetLstmConfig)
class MetLstmModel(MetModel):
    @staticmethod
    def build_core(
        cfg: MetLstmConfig, source_size: int, target_size: int
    ) -> tuple[Encoder, Decoder]:
        shape = cfg.layers, cfg.embed_dim, cfg.hidden_dim, cfg.dropout
        both_ways = getattr(cfg, "bidirectional", False)
        if both_ways and cfg.hidden_dim % 2:
            refuse("--bidirectional needs an even --hidden-dim")
        encoder = LstmEncoder(source_size, *shape, both_ways)
        decoder = LstmDecoder(target_size, *shape)
        encoder.embed.requires_grad_(not getattr(cfg, "encoder_freeze_embed", False))
        decoder.embed.requires_grad_(not getattr(cfg, "decoder_freeze_embed", False))
        return encoder, decoder
