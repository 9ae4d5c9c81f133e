"""From a cell to its model, its method and its flags.

The flags are merged in this order: the preset, the model, the method, the user's rules, the cell.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from typing import TypeVar

from data_prep.base.errors import InputError
from data_prep.base.networks import NETWORK_FLAG, NETWORKS
from data_prep.metrics import EXACT_MATCH
from data_prep.preparation.options import metric_of
from data_prep.sampling.negatives import DEFAULT_RULE
from met_lab.experiment import presets
from met_lab.experiment.cells import Cell, replaced_by
from met_lab.experiment.choices import METHODS, MODELS, new_method, new_model
from met_lab.experiment.flags import Flags, comparable, for_decoding, for_training
from met_lab.experiment.plugin_code import declared_flags
from met_lab.experiment.rules import Rule, Settings
from met_lab.experiment.spec import BASELINE, PROMPTED, Method, Model
from met_lab.experiment.yaml_files import blamed_on
from met_lab.prompting import settings as prompting

_FREEZE = "--decoder-freeze-embed"
# The flags on the right are dropped when the one on the left gets a value of another kind.
_DEPENDENT_FLAGS = [
    ("--task", "met_translation scan cogs", "--length-pool"),
    ("--arch", "embedding_attention_lstm*", _FREEZE),
    ("--optimizer", "adam", "--adam-betas --adam-eps --source-embed-pace --output-pace"),
    ("--lr-scheduler", "tri_stage", "--warmup-steps --hold-steps --decay-steps --final-lr-scale"),
]
# Mostly the last fifth of training. With fairseq's defaults, a short run's would be its start.
_AVERAGING: Flags = {
    "--ema-start-update": "20% of updates",
    "--ema-update-freq": "1% of updates",
    "--ema-decay": 0.9,
}

Choice = TypeVar("Choice", Model, Method)


@dataclass
class Resolved:
    model: Model
    method: Method
    preset: str
    prepare: dict[str, object] = field(default_factory=dict)
    train: Flags = field(default_factory=dict)
    generate: Flags = field(default_factory=dict)
    # What the user's rules changed.
    by_rules: dict[str, object] = field(default_factory=dict)
    # Where each value came from; and its file and line, if the user wrote it in one.
    origins: dict[str, str] = field(default_factory=dict)
    places: dict[str, str] = field(default_factory=dict)

    def add(self, settings: Settings, origin: str, places: Mapping[str, str] = {}) -> None:
        self._drop_useless_flags(settings)
        kept = {k: v for k, v in self.prepare.items() if not replaced_by(settings.prepare, k)}
        self.prepare = kept | dict(settings.prepare)
        self.train |= settings.train
        self.generate |= settings.generate
        for name in (*settings.prepare, *settings.train, *settings.generate):
            self.origins[name] = places.get(name, origin)
            self.by_rules.pop(name, None)
            self.places.pop(name, None)
            if name in places:
                self.places[name] = places[name]
        self.by_rules = {
            k: v for k, v in self.by_rules.items() if not replaced_by(settings.prepare, k)
        }

    def add_rule(self, rule: Rule) -> None:
        changed = {}
        for now, new in zip(
            Settings(self.prepare, self.train, self.generate), rule.settings, strict=True
        ):
            for name, value in new.items():
                if name in self.by_rules or comparable(value) != comparable(now.get(name)):
                    changed[name] = False if value is None else value
        self.add(rule.settings, "your rules", rule.places)
        self.by_rules |= changed

    def _drop_useless_flags(self, new: Settings) -> None:
        """Drop the earlier flags that the new ones leave without a use."""
        for flag, kinds, dependent in _DEPENDENT_FLAGS:
            value = str(new.train.get(flag))
            if flag in new.train and not any(fnmatchcase(value, kind) for kind in kinds.split()):
                self.train = {k: v for k, v in self.train.items() if k not in dependent.split()}
        if new.train.get("--tie-output-embeddings") and _FREEZE not in self.places:
            self.train.pop(_FREEZE, None)  # Or the output would not learn.
        if "--max-output-length" in new.generate:  # These two would override it.
            self.generate.pop("--max-len-a", None)
            self.generate.pop("--max-len-b", None)


def _by_stage(flags: Flags, prepare: Mapping[str, object] = {}) -> Settings:
    return Settings(prepare, for_training(flags), for_decoding(flags))


def _flags_of(rules: Sequence[Rule]) -> Flags:
    return {flag: value for rule in rules for flag, value in rule.settings.train.items()}


def _with_declared_flags(choice: Choice) -> Choice:
    """Add to its own flags those that it sets and that a plugin's dataclass declares."""
    own: set[str] = set(choice.own_flags)
    own.update(choice.flags.keys() & (declared_flags() - presets.general_flags()))
    return choice.model_copy(update={"own_flags": tuple(sorted(own))})


def _find_model(cell: Cell, rules: Sequence[Rule]) -> Model:
    name = cell.model
    if name in MODELS and name in NETWORKS:
        raise InputError(f"{name!r} names both a model and a network; rename one")
    if name in NETWORKS:
        return new_model(name, {NETWORK_FLAG: name}, NETWORKS[name].like)
    defining = [rule for rule in rules if name in rule.when.get("model", ())]
    model = MODELS.get(name) or new_model(name, _flags_of(defining), like=None)
    # Another architecture must not run under this model's name.
    arch = (_flags_of(rules) | cell.flags).get("--arch")
    usual = [preset.settings.train.get("--arch") for preset in presets.presets_for(model.like)]
    if arch and arch not in ([model.flags["--arch"]] if "--arch" in model.flags else usual):
        return new_model(str(arch), model.flags | {"--arch": arch}, model.like)
    return model


def _find_method(cell: Cell, rules: Sequence[Rule]) -> Method:
    defining = [rule for rule in rules if cell.method in rule.when.get("method", ())]
    method = METHODS.get(cell.method) or new_method(cell.method, _flags_of(defining))
    # Nor must another criterion run under this method's name.
    criterion = (_flags_of(rules) | cell.flags).get("--criterion")
    if criterion in (None, method.flags["--criterion"]):
        return method
    if criterion == METHODS[BASELINE].flags["--criterion"]:
        return METHODS[BASELINE]
    return new_method(str(criterion), method.flags | {"--criterion": criterion})


def _implied(resolved: Resolved) -> Settings:
    """Return the flags that follow from the others."""
    train: Flags = {}
    metric = resolved.prepare.get("select_by") or metric_of(resolved.prepare)
    if metric != EXACT_MATCH:
        train["--best-checkpoint-metric"] = str(metric)
    if resolved.train.get("--store-ema") and "--ema-decay" not in resolved.train:
        train |= _AVERAGING
    weight = comparable(resolved.train.get("--met-weight", 1))
    if "--met-negatives" in resolved.method.own_flags and weight:
        train["--met-negatives"] = DEFAULT_RULE
    generate: Flags = {}
    if resolved.train.get("--lexicon-copy"):
        generate["--print-alignment"] = "hard"  # It tells which word an <unk> copies.
    return Settings(
        train={flag: value for flag, value in train.items() if flag not in resolved.train},
        generate={flag: value for flag, value in generate.items() if flag not in resolved.generate},
    )


def resolve(cell: Cell, rules: Sequence[Rule]) -> Resolved:
    rules = [rule for rule in rules if rule.fits(cell)]
    model = _with_declared_flags(_find_model(cell, rules))
    method = _with_declared_flags(_find_method(cell, rules))
    # To our own presets and rules, a model is the one that it is like.
    as_built_in = replace(cell, model=model.like or "", flags=model.flags | cell.flags)
    if cell.preset:
        with blamed_on(cell.places.get("preset")):
            preset = presets.checked_preset(cell.preset, model, cell.size)
    else:
        preset = presets.default_preset(as_built_in)

    resolved = Resolved(model, method, preset.name)
    resolved.add(preset.settings, f"the preset {preset.name}")
    for rule in presets.shipped().needs:
        if rule.fits(as_built_in):
            resolved.add(rule.settings, "the benchmark")
    for kind, choice in (("model", model), ("method", method)):
        origin = f"the {kind} {choice.name!r}"
        resolved.add(_by_stage(choice.flags), origin, dict.fromkeys(choice.flags, origin))
    for rule in rules:
        resolved.add_rule(rule)
    resolved.add(_by_stage(cell.flags, cell.data), "your options", cell.places)
    resolved.add(_implied(resolved), "implied by the others")
    if model.like == PROMPTED:
        resolved.train = {k: v for k, v in resolved.train.items() if k in prompting.FLAGS}
        resolved.generate = {}
    return resolved
