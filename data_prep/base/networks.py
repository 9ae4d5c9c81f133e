"""The networks that plugins add. Only met_plugin calls them, so this module needs no torch."""

from collections.abc import Callable
from typing import NamedTuple

from data_prep.base.plugins import Registry

# The flag of fairseq-train that names one.
NETWORK_FLAG = "--met-network"
# The built-in models that a network can be like.
LIKE = ("transformer", "transformer_copy", "lstm", "lstm_copy", "embedding_attention")


class Network(NamedTuple):
    like: str
    # It takes the encoder and the decoder of `like`, and returns those to train.
    build: Callable[..., tuple]


NETWORKS = Registry[Network]("network")
