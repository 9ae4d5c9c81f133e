"""The flags of our three networks, each as `--arch NAME` and `--arch NAME_small`."""

from dataclasses import dataclass

from fairseq.dataclass import ChoiceEnum
from fairseq.models import register_model

from met_plugin.models.base import CopyingConfig, MetModel, MetModelConfig
from met_plugin.settings import option, with_defaults
from met_torch import EmbeddingAttentionLstm, Lstm, Transformer

AttentionValues = ChoiceEnum(["embeddings", "states"])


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


@dataclass
class MetLstmConfig(CopyingConfig):
    layers: int = option(2, "layers of the encoder, and of the decoder")
    embed_dim: int = option(512, "width of the embeddings")
    hidden_dim: int = option(512, "width of the states")
    dropout: float = option(0.4, "dropout on embeddings, between layers and before the output")
    bidirectional: bool = option(False, "read the source both ways, each with half the width")
    encoder_freeze_embed: bool = option(False, "do not train the encoder's embeddings")
    decoder_freeze_embed: bool = option(False, "do not train the decoder's embeddings")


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


@register_model("met_transformer", dataclass=MetTransformerConfig)
class MetTransformerModel(MetModel):
    name, network, config = "transformer", Transformer, MetTransformerConfig


@register_model("met_lstm", dataclass=MetLstmConfig)
class MetLstmModel(MetModel):
    name, network, config = "lstm", Lstm, MetLstmConfig


@register_model("embedding_attention_lstm", dataclass=EmbeddingAttentionConfig)
class EmbeddingAttentionModel(MetModel):
    name, network, config = "embedding_attention", EmbeddingAttentionLstm, EmbeddingAttentionConfig


def _register_small(arch: str, model: type[MetModel], **sizes: float) -> None:
    """Register a model of its own, since under hydra an architecture's defaults would be lost."""
    config = with_defaults(model.config, f"Small{model.config.__name__}", **sizes)
    small = type(f"Small{model.__name__}", (model,), {"__module__": __name__})
    register_model(arch, dataclass=config)(small)


_register_small(
    "met_transformer_small",
    MetTransformerModel,
    encoder_layers=2,
    decoder_layers=2,
    embed_dim=64,
    ffn_dim=128,
    embed_scale=1.0,
)
_register_small("met_lstm_small", MetLstmModel, layers=1, embed_dim=64, hidden_dim=128, dropout=0.2)
_register_small(
    "embedding_attention_lstm_small", EmbeddingAttentionModel, embed_dim=64, hidden_dim=128
)
