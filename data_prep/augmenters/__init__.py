"""Augmenters by name. Each turns a training set into a larger one."""

from data_prep.augmenters.artificial import ARTIFICIAL
from data_prep.augmenters.base import Augmenter
from data_prep.augmenters.prim2primx import PRIM2PRIMX
from data_prep.errors import InputError, choose

AUGMENTERS = {
    "prim2primx": PRIM2PRIMX,
    "artificial": ARTIFICIAL,
}


def find_augmenters(names: str) -> dict[str, Augmenter]:
    """The augmenters of `none`, `a` or `a+b`, in the order they apply."""
    if names == "none":
        return {}
    parts = names.split("+")
    if len(set(parts)) < len(parts):
        raise InputError(f"--augment {names} names an augmenter twice")
    return {name: choose("augmenter", name, AUGMENTERS) for name in parts}
