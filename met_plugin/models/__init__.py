"""The networks of met_torch as fairseq models."""

from met_plugin.models import architectures  # noqa: F401
