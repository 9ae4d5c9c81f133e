"""The difference of two specs, as a list of named changes."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from data_prep.preparation.options import COLUMN_OPTIONS, SHARED_OPTIONS, SUBSET_FILES
from met_lab.experiment.flags import Flags, Value, comparable, value_of
from met_lab.experiment.results import Result
from met_lab.experiment.spec import Method, Model, RunSpec

Part = Literal["data", "train size", "augment", "model", "method", "decoder", "other"]

# These change what is logged or kept beside the weights that are scored.
BOOKKEEPING = re.compile(r"--(store-ema|ema-|log-|tensorboard-|wandb-|aim-)")
# They say which model or method it is.
_NAMING = ("--arch", "--pretrained", "--criterion")
# They only say where the pairs come from, and a result has the hashes of the pairs themselves.
_READING = (*SUBSET_FILES, *COLUMN_OPTIONS, "encoding", "dev_fraction")


class Change(NamedTuple):
    name: str
    ours: Value
    theirs: Value
    # What it comes with. A criterion's own flag comes with the method, and --lr with nothing.
    part: Part = "other"

    def __str__(self) -> str:
        return f"{self.name} {_shown(self.ours)} vs {_shown(self.theirs)}"


def _shown(value: Value) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    return "unset" if value is None else str(value)


def differing(ours: Flags, theirs: Flags, part: Part = "other") -> Iterator[Change]:
    """Yield a change for each name that has another value on the two sides."""
    for name in ours | theirs:
        if value_of(name, ours) != value_of(name, theirs):
            yield Change(name, ours.get(name), theirs.get(name), part)


def _comes_with(flag: str, ours: Model | Method, theirs: Model | Method) -> bool:
    """Return whether choosing one of the two over the other explains a change of this flag."""
    if flag in ours.own_flags and flag in theirs.own_flags:
        return flag in (*_NAMING, *ours.flags, *theirs.flags)
    return flag in ours.own_flags or flag in theirs.own_flags


def _part_of_flag(flag: str, ours: RunSpec, theirs: RunSpec) -> Part:
    if _comes_with(flag, ours.method, theirs.method):
        return "method"
    return "model" if _comes_with(flag, ours.model, theirs.model) else "other"


def _part_of_option(change: Change, ours: RunSpec, theirs: RunSpec) -> Part:
    on_one_side = set(ours.data.augmenters) ^ set(theirs.data.augmenters)
    if change.name.partition(".")[0] in on_one_side:
        return "augment"
    one_is_plain = not (ours.data.augmenters and theirs.data.augmenters)
    return "augment" if change.name in SHARED_OPTIONS and one_is_plain else "other"


def _names(spec: RunSpec) -> dict[Part, Value]:
    return {
        "data": spec.data.benchmark,
        "train size": spec.data.train_size or "all",
        "augment": spec.data.augment,
        "model": spec.model.name,
        "method": spec.method.name,
        "decoder": spec.decoding.decoder,
    }


def _decoding_flags(spec: RunSpec) -> Flags:
    """Return the flags of decoding that do not just repeat those of training."""
    flags = {}
    for flag, value in spec.decoding.flags.items():
        if flag == "--batch-size":
            flags[f"{flag} in decoding"] = value
        elif comparable(value) != comparable(spec.hyperparameters.get(flag)):
            flags[flag] = value
    return flags


def changes_between(ours: RunSpec, theirs: RunSpec) -> list[Change]:
    """Return all that differs between two specs and can change a score, apart from the seed."""
    changes = []
    their_names = _names(theirs)
    for part, name in _names(ours).items():
        if name != their_names[part]:
            changes.append(Change(part, name, their_names[part], part))
    changes += differing({"size": ours.size}, {"size": theirs.size})
    for change in differing(ours.data.options, theirs.data.options):
        changes.append(change._replace(part=_part_of_option(change, ours, theirs)))
    for change in differing(ours.effective_hyperparameters, theirs.effective_hyperparameters):
        if not BOOKKEEPING.match(change.name):
            changes.append(change._replace(part=_part_of_flag(change.name, ours, theirs)))
    for change in differing(_decoding_flags(ours), _decoding_flags(theirs)):
        if change.name != "--print-alignment":  # It follows from --lexicon-copy.
            changes.append(change)
    return changes


def provenance(result: Result) -> Flags:
    """Return short digests of the code and the files behind a result, by the names of changes."""
    identity = result.identity
    dev = result.data_hashes.get("valid", "") if result.has_dev_set else ""
    return {
        "code": identity.code[:6] or "unrecorded",
        **{f"code of {k}": v[:6] for k, v in identity.plugins.items() if k != "data"},
        **{f"contents of {flag}": digest[:6] for flag, digest in identity.files.items()},
        "code of decoding": identity.decoding[:6] or None,
        "revision": result.inputs.revision[:7] or None,
        "files that a plugin opened": result.inputs.opened[:6] or None,
        "dev examples": dev[:6] or None,
    }


def _as_prepared(result: Result) -> RunSpec:
    """Return the spec with the options that preparing settled on, and its files by content."""
    data = result.spec.data
    settled = {name.partition(".")[2] for name in result.data_settings}
    options = {k: v for k, v in data.options.items() if k not in (*settled, *_READING)}
    options |= {name: value for name, value in result.data_settings.items() if name != "seed"}
    options["select"] = result.conditions.get("select")
    hashes = result.data_hashes
    options["training pairs"] = hashes.get("whole_train", hashes.get("train", ""))[:6]
    return result.spec.model_copy(update={"data": data.model_copy(update={"options": options})})


def changes_between_results(ours: Result, theirs: Result) -> list[Change]:
    """Return the changes between their specs, and those in their data, code and files."""
    specs = _as_prepared(ours), _as_prepared(theirs)
    changes = changes_between(*specs)
    for change in differing(provenance(ours), provenance(theirs)):
        changes.append(change._replace(part=_part_of_digest(change, *specs)))
    augmenters = ours.spec.data.augmenters
    made_by = [result.inputs.made_by[:6] or "unrecorded" for result in (ours, theirs)]
    if augmenters and augmenters == theirs.spec.data.augmenters and made_by[0] != made_by[1]:
        changes.append(Change("code or files of the augmenter", made_by[0], made_by[1]))
    return changes


def _part_of_digest(change: Change, ours: RunSpec, theirs: RunSpec) -> Part:
    if change.name == "code of decoding":
        return "decoder"
    if change.name == "revision" or (
        change.name == "code" and ours.is_prompted != theirs.is_prompted
    ):
        return "model"
    if change.name == "files that a plugin opened":
        return "method" if ours.method.name != theirs.method.name else "model"
    return _part_of_flag(change.name.split()[-1], ours, theirs)
