"""`--criterion met`, `met_meta` and `maml`. fairseq does not import this folder by itself."""

from met_plugin.criterions import maml, met, met_meta  # noqa: F401
