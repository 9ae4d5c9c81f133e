"""Whether a network is still the one that the fast paths mirror. If not, its own code runs."""

import logging
import zlib
from functools import cache
from inspect import isfunction
from pathlib import Path

from torch import nn

logger = logging.getLogger(__name__)

_PLAIN_FILES = ("attention", "copying", "embedding_attention", "interface", "lstm", "transformer")
_PLAIN_MODULES = {f"met_torch.{name}" for name in _PLAIN_FILES}
# Change it only after making the same change in the fast paths.
MIRRORED_CHECKSUM = 1735414743
_TORCH_LAYERS = nn.Embedding, nn.Linear, nn.LayerNorm, nn.Dropout, nn.LSTM
_TORCH_LISTS = nn.ModuleList, nn.ParameterList


def checksum() -> int:
    files = (Path(__file__).parent.parent / f"{name}.py" for name in _PLAIN_FILES)
    return zlib.crc32("".join(file.read_text(encoding="utf-8") for file in files).encode())


@cache
def files_are_unedited() -> bool:
    if checksum() != MIRRORED_CHECKSUM:
        logger.info("a network in met_torch was edited, so the fast paths are not used")
        return False
    return True


def _is_as_written(kind: type) -> bool:
    """Neither a subclass from elsewhere, nor a class with a replaced method."""
    methods = filter(isfunction, vars(kind).values())
    return kind.__module__ in _PLAIN_MODULES and all(
        method.__globals__["__name__"] == kind.__module__ for method in methods
    )


def mirrors(network: nn.Module) -> bool:
    parts = [part for part in network.modules() if type(part) not in _TORCH_LAYERS + _TORCH_LISTS]
    if any(
        part._forward_hooks or part._forward_pre_hooks or "forward" in vars(part) for part in parts
    ):
        return False
    return files_are_unedited() and all(map(_is_as_written, set(map(type, parts))))
