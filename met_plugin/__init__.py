"""What `--user-dir` loads. Importing it registers everything; its modules are private."""

import argparse
import os

import fairseq
import torch

from met_plugin import criterions, models, scorer, tasks  # noqa: F401

__all__: list[str] = []

# fairseq's older architectures, such as `lstm`, keep their settings in a Namespace, which
# torch.load refuses unless told that this one class is safe.
torch.serialization.add_safe_globals([argparse.Namespace])

# fairseq reaches an installed plugin by this spelling of its path, and calls the plugin
# "not globally unique" if it was imported before under another.
_beside_fairseq = os.path.join(os.path.dirname(fairseq.__file__), "..", __name__)
if os.path.realpath(_beside_fairseq) == os.path.realpath(__path__[0]):
    __path__.append(_beside_fairseq)
