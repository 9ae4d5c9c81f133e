"""The short plain names of rows, such as `LSTM + spans`, for tables and for progress lines."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence

from data_prep.preparation.options import COLUMN_OPTIONS, SHARED_OPTIONS
from met_lab.experiment.changes import BOOKKEEPING
from met_lab.experiment.flags import Flags, as_label, value_of
from met_lab.experiment.spec import BASELINE, NONE, RunSpec

_MODELS = {
    "transformer": "Transformer",
    "lstm": "LSTM",
    "transformer_copy": "Copying Transformer",
    "lstm_copy": "Copying LSTM",
    "embedding_attention": "Embedding attention",
}
_ADDITIONS = {
    "met": "MET",
    "met_meta": "MET-Meta",
    "maml": "MAML",
    "met_maml": "MET-MAML",
    "prim2primx": "prim2primX",
    "geca": "GECA",
    "lexsym": "LexSym",
}
# They are in a name only if nothing else tells two rows apart.
_RARELY_NAMED = (*COLUMN_OPTIONS, "test", "valid", "preset", "control_of", "--pretrained")


def _model_title(spec: RunSpec, models: Sequence[str]) -> str:
    if spec.is_external:
        return spec.model.name
    loaded = spec.pretrained.rstrip("/").rpartition("/")[2]
    if spec.is_prompted:
        return f"{loaded}, prompted"
    if spec.model.name == "pretrained":
        return loaded
    without_copying = spec.model.name.removesuffix("_copy")
    if without_copying in _MODELS and without_copying not in models:
        return _MODELS[without_copying]
    return _MODELS.get(spec.model.name, spec.model.name)


def base_name(spec: RunSpec, models: Sequence[str]) -> str:
    """Name a row by its model and what is added to it.

    A model is called `Copying` only if its plain version is among `models`.
    """
    additions = [*spec.data.augmenters, spec.method.name, spec.decoding.decoder]
    kept = [] if spec.is_external else [each for each in additions if each not in (BASELINE, NONE)]
    return " + ".join([_model_title(spec, models), *(_ADDITIONS.get(each, each) for each in kept)])


def with_size(name: str, train_size: int | None) -> str:
    return f"{name} ({train_size:,} pairs)" if train_size else name


def varying(settings: Sequence[Flags]) -> list[Flags]:
    """Return each of the mappings without the entries that all of them share."""
    names = {name for each in settings for name in each}
    varied = {name for name in names if len({value_of(name, each) for each in settings}) > 1}
    return [{name: each[name] for name in each if name in varied} for each in settings]


def _given(spec: RunSpec) -> Flags:
    return {"size": spec.size} | spec.by_rules | spec.given


def _settings_by_owner(spec: RunSpec) -> dict[Hashable, Flags]:
    """Return the settings that a name may show, by the choice that they belong to."""
    model = ("model", spec.model.name)
    method = ("method", spec.method.name, spec.is_prompted)
    general = ("any", spec.is_prompted)
    owners = (general, model, method, spec.data.augment, *spec.data.augmenters)
    found: dict[Hashable, Flags] = {owner: {} for owner in owners}
    found[method] = {flag: spec.hyperparameters.get(flag) for flag in spec.method.own_flags}
    for name, value in _given(spec).items():
        if name in spec.model.own_flags:
            found[model][name] = value
        elif name in SHARED_OPTIONS:
            found[spec.data.augment][name] = value
        elif name not in spec.method.own_flags:
            found[name.partition(".")[0] if "." in name else general][name] = value
    hidden = (*spec.tuned, *_RARELY_NAMED)
    return {
        owner: {k: v for k, v in settings.items() if k not in hidden and not BOOKKEEPING.match(k)}
        for owner, settings in found.items()
    }


def grouped(keys: Iterable[Hashable]) -> list[list[int]]:
    """Return the indices of the keys, in a group for each distinct key."""
    groups = defaultdict(list)
    for index, key in enumerate(keys):
        groups[key].append(index)
    return list(groups.values())


def with_details(name: str, details: Mapping[str, object]) -> str:
    labels = [as_label({key.lstrip("-").replace("_", " "): v}) for key, v in details.items()]
    return f"{name} ({', '.join(filter(None, labels))})" if any(labels) else name


def plain_names(specs: Sequence[RunSpec], models: Sequence[str]) -> list[str]:
    """Name the rows on one test set, apart from their training size.

    A name shows each setting that varies among the rows to which it applies, as in
    `LSTM (lr 0.01)`. Rows that would still have one name get all else that was given them.
    """
    bases = [base_name(spec, models) for spec in specs]
    by_owner: dict[Hashable, dict[int, Flags]] = defaultdict(dict)
    for at, spec in enumerate(specs):
        if not spec.is_external:
            for owner, settings in _settings_by_owner(spec).items():
                by_owner[owner][at] = settings
    details: list[Flags] = [{} for _ in specs]
    for rows in by_owner.values():
        for at, settings in zip(rows, varying(list(rows.values())), strict=True):
            details[at] |= settings
    names = [with_details(base, details[at]) for at, base in enumerate(bases)]
    for group in grouped(zip(names, (spec.data.train_size for spec in specs), strict=True)):
        for at, own in zip(group, varying([_given(specs[at]) for at in group]), strict=True):
            names[at] = with_details(bases[at], details[at] | own)
    return names
