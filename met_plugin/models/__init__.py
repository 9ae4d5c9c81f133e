"""The architectures, as thin fairseq classes over met_torch."""

from met_plugin.models import embedding_attention, lstm, transformer  # noqa: F401
