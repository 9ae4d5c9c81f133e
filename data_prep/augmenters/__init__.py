"""Augmenters by name. Each turns a training set into a larger one, and registers itself."""

from data_prep.augmenters import (  # noqa: F401
    artificial,
    concat,
    geca,
    grammar,
    lexsym,
    modifiers,
    oversample,
    prim2primx,
    spans,
)
from data_prep.augmenters.base import AUGMENTERS, Augmenter
from data_prep.base.errors import InputError, choose


def find_augmenters(names: str) -> dict[str, Augmenter]:
    """Return the augmenters of `none`, `a` or `a+b`, in the order they apply."""
    parts = [] if names == "none" else names.split("+")
    if len(set(parts)) < len(parts):
        raise InputError(f"--augment {names} names an augmenter twice")
    found = {name: choose("augmenter", name, AUGMENTERS) for name in parts}
    for name in parts[1:]:
        if found[name].must_come_first:
            raise InputError(
                f"--augment {names}: {name} must come first, to see the pairs as given"
            )
    return found


def unmet_need(option: str, names: str) -> str | None:
    """Return what `--augment names` lacks for an option, or NAME.OPTION, to have an effect."""
    if "." in option:
        takers = [option.partition(".")[0]]
    elif option in ("variants", "copies", "primitives"):
        takers = [name for name, each in AUGMENTERS.items() if option in each.options.model_fields]
    else:
        return None
    return None if set(takers) & set(names.split("+")) else f"--augment {' or '.join(takers)}"
