"""Augmenters by name. Each turns a training set into a larger one."""

from data_prep.augmenters.artificial import ARTIFICIAL
from data_prep.augmenters.base import Augmenter
from data_prep.augmenters.concat import CONCAT
from data_prep.augmenters.grammar import GRAMMAR
from data_prep.augmenters.oversample import OVERSAMPLE
from data_prep.augmenters.prim2primx import PRIM2PRIMX
from data_prep.errors import InputError, choose

AUGMENTERS = {
    "prim2primx": PRIM2PRIMX,
    "artificial": ARTIFICIAL,
    "concat": CONCAT,
    "oversample": OVERSAMPLE,
    "grammar": GRAMMAR,
}


def find_augmenters(names: str) -> dict[str, Augmenter]:
    """The augmenters of `none`, `a` or `a+b`, in the order they apply."""
    if names == "none":
        return {}
    parts = names.split("+")
    if len(set(parts)) < len(parts):
        raise InputError(f"--augment {names} names an augmenter twice")
    if "grammar" in parts[1:]:
        raise InputError(f"--augment {names}: grammar must come first, to see the pairs as given")
    return {name: choose("augmenter", name, AUGMENTERS) for name in parts}


def unmet_need(option: str, names: str) -> str | None:
    """What `--augment names` would need for an option of `met prepare` to mean anything."""
    augmenters = find_augmenters(names).values()
    if option in ("variants", "primitives") and not any(each.variants for each in augmenters):
        return f"--augment {' or '.join(name for name, a in AUGMENTERS.items() if a.variants)}"
    return "--augment" if option == "copies" and not augmenters else None
