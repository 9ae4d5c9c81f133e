"""From a setting to its flags: the preset, the model, the method, the user's rules, its own."""

from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from data_prep.metrics import EXACT_MATCH
from data_prep.preparation.options import metric_of
from data_prep.sampling.negatives import DEFAULT_RULE
from met_lab.experiment.choices import METHODS, MODELS, PROMPTED, draws_negatives, method_of
from met_lab.experiment.flags import Flags, by_stage, same_value
from met_lab.experiment.presets import preset_of, shipped
from met_lab.experiment.recipes import LABELS, RUN_AXES, Cell, overridden
from met_lab.experiment.rules import STAGES, Rule, Stages
from met_lab.prompting import settings as prompting

_FREEZE = "--decoder-freeze-embed"
# The flags on the right go when their owner gets another kind of value, since they suit no other.
_OWNED = [
    ("--task", "met_translation scan cogs", "--length-pool"),
    ("--arch", "embedding_attention_lstm*", _FREEZE),
    ("--optimizer", "adam", "--adam-betas --adam-eps --source-embed-pace --output-pace"),
    ("--lr-scheduler", "tri_stage", "--warmup-steps --hold-steps --decay-steps --final-lr-scale"),
]
# Mostly the last fifth of training. With fairseq's defaults, a short run's would be its start.
_AVERAGE = {
    "--ema-start-update": "20% of updates",
    "--ema-update-freq": "1% of updates",
    "--ema-decay": 0.9,
}
_COMMAND_LINE, _IMPLIED = "your options", "implied by the others"


class Layer(NamedTuple):
    stages: Stages
    origin: str
    # The file and line of each of its values, if the user wrote them in one.
    places: Mapping[str, str] = {}


class Resolved(NamedTuple):
    stages: Stages
    # Where each value came from; and of those, the ones that an error should point to.
    origins: dict[str, str]
    places: dict[str, str]


def _layers(cell: Cell, rules: Sequence[Rule]) -> Iterator[Layer]:
    setting = cell.setting
    preset = preset_of(setting)
    yield Layer(preset.stages, f"the preset {preset.name}")
    yield from (
        Layer(rule.stages, "the benchmark") for rule in shipped().needs if rule.fits(setting)
    )
    for registry in (MODELS, METHODS):
        name = setting[registry.kind]
        flags, origin = registry.get(name, {}), f"the {registry.kind} {name!r}"
        yield Layer(
            by_stage(flags),
            origin,
            dict.fromkeys(flags if name in registry.origins else (), origin),
        )
    yield from (
        Layer(rule.stages, "your rules", rule.places) for rule in rules if rule.fits(setting)
    )
    flags = {name: value for name, value in setting.items() if name.startswith("--")}
    options = {k: v for k, v in setting.items() if k not in (*flags, *RUN_AXES, *LABELS)}
    yield Layer(by_stage(flags) | {"prepare": options}, _COMMAND_LINE, cell.places)


def _shed(stages: Stages, layer: Layer, user_freezes: bool) -> None:
    """Drop the earlier flags that this layer leaves without a use."""
    train = layer.stages.get("train", {})
    for owner, kinds, owned in _OWNED:
        if owner in train and not any(fnmatchcase(str(train[owner]), k) for k in kinds.split()):
            for flag in owned.split():
                stages["train"].pop(flag, None)
    if train.get("--tie-output-embeddings") and not user_freezes:
        stages["train"].pop(_FREEZE, None)  # Or the output would not learn.
    if "--max-output-length" in layer.stages.get("generate", {}):  # These two would override it.
        stages["generate"].pop("--max-len-a", None)
        stages["generate"].pop("--max-len-b", None)


def _implied(train: Flags, prepare: Flags) -> Stages:
    implied: Stages = {"train": {}, "generate": {}}
    if (metric := prepare.get("select_by") or metric_of(prepare)) != EXACT_MATCH:
        implied["train"]["--best-checkpoint-metric"] = metric
    if train.get("--lexicon-copy"):
        implied["generate"]["--print-alignment"] = "hard"  # It tells which word an <unk> copies.
    if train.get("--store-ema") and "--ema-decay" not in train:
        implied["train"] |= _AVERAGE
    if draws_negatives(train):
        implied["train"]["--met-negatives"] = DEFAULT_RULE
    return implied


def resolve(cell: Cell, rules: Sequence[Rule]) -> Resolved:
    stages, origins, places = Resolved({stage: {} for stage in STAGES}, {}, {})
    for layer in _layers(cell, rules):
        _shed(stages, layer, user_freezes=_FREEZE in places)
        for stage, given in layer.stages.items():
            # `--lr 4e-3` must not make another run than the preset's 0.004.
            same = {
                k: v for k, v in stages[stage].items() if k in given and same_value(v, given[k])
            }
            stages[stage] = overridden(stages[stage], given) | same
            for name in given:
                origins[name] = layer.places.get(name, layer.origin)
                places.pop(name, None)
                if name in layer.places:
                    places[name] = layer.places[name]
    for stage, flags in _implied(stages["train"], stages["prepare"]).items():
        for flag in (flag for flag in flags if flag not in stages[stage]):
            stages[stage][flag], origins[flag] = flags[flag], _IMPLIED
    if cell.setting["model"] == PROMPTED:
        stages["train"] = {k: v for k, v in stages["train"].items() if k in prompting.FLAGS}
        stages["generate"] = {}
    return Resolved(stages, origins, places)


def method_flags(method: str, rules: Sequence[Rule]) -> Flags:
    """A user's rule defines only a method that is not registered."""
    if method in METHODS:
        return METHODS[method]
    own = (rule for rule in rules if rule.when == {"method": [method]})
    return {flag: value for rule in own for flag, value in rule.stages["train"].items()}


def names_of_what_runs(cell: Cell, rules: Sequence[Rule], train: Flags) -> dict[str, str]:
    """Another --criterion or --arch must not run under the name that was asked for."""
    model, method = cell.setting["model"], cell.setting["method"]
    meant = method_flags(method, rules)
    if "--criterion" in meant and method_of(meant) != method_of(train):
        method = method_of(train)
    arch = train.get("--arch", model)
    presets = shipped().presets.values()
    owners = [name for p in presets if p.stages["train"].get("--arch") == arch for name in p.models]
    owners += [name for name, flags in MODELS.items() if flags.get("--arch") == arch]
    for rule in (rule for rule in rules if rule.stages["train"].get("--arch") == arch):
        owners += [name for name in rule.when.get("model", ()) if name not in MODELS]
    return {"model": model if model in owners else next(iter(owners), arch), "method": method}
