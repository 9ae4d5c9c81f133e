"""The stored formats of a result: the keys that releases promise, and how old ones are read.

No other module reads these keys, or knows what an earlier format lacked.
"""

from typing import Any

from pydantic import BaseModel, ConfigDict, JsonValue

from data_prep.base.decoders import DECODER_FLAG
from data_prep.base.notices import Notice
from data_prep.base.validation import Frozen
from data_prep.preparation.manifest import Augmentation, Manifest
from data_prep.preparation.options import FILE_OPTIONS, SHARED_OPTIONS
from data_prep.preparation.prepare import Standing, standing
from met_lab.experiment.choices import BUILT_IN_METHODS, BUILT_IN_MODELS, new_method, new_model
from met_lab.experiment.flags import Flags, as_value, canonical, comparable, is_set
from met_lab.experiment.presets import general_flags
from met_lab.experiment.spec import (
    BASELINE,
    EXTERNAL,
    NONE,
    DataSpec,
    Decoding,
    Method,
    Model,
    RunSpec,
    Tuning,
    tuning_row,
)

FORMAT = "met-plugin result"
FORMAT_VERSION = 4
TUNING_KEYS = ("trials", "tuned")
_AXES = ("benchmark", "model", "size", "augment", "method")
# What came of an augmenter's options, or what the options of `met prepare` already show.
_OUTCOMES = (*Augmentation.model_fields, "max_frequency", "min_count")


class Options(Frozen):
    prepare: dict[str, JsonValue] = {}
    augmentation: dict[str, dict[str, JsonValue]] = {}
    train: Flags = {}
    generate: Flags = {}

    def data_settings(self) -> Flags:
        """Return what preparing decided: the lexicon's rule, the seed, each augmenter's options."""
        settings = {name: self.prepare.get(name) for name in ("lexicon_rule", "seed")}
        for augmenter, options in self.augmentation.items():
            for option in options:
                if option not in _OUTCOMES:
                    settings[f"{augmenter}.{option}"] = options[option]
        return {name: as_value(value) for name, value in settings.items() if is_set(value)}


class PromisedKeys(BaseModel):
    """A spec as docs/stability.md gives it to users' programs."""

    model_config = ConfigDict(frozen=True)

    data: str
    setting: dict[str, JsonValue]
    seed: int
    preset: str | None = None
    overrides: dict[str, JsonValue] = {}
    method_flags: list[str] = []
    options: Options
    key: str | None = None
    baseline: str | None = None


def _baseline_key(spec: RunSpec) -> str | None:
    """Return the key of the run that lacks only this one's method, or else its augmenter."""
    if spec.method.name not in (BASELINE, EXTERNAL):
        flags = {k: v for k, v in spec.hyperparameters.items() if k not in spec.method.own_flags}
        flags |= BUILT_IN_METHODS[BASELINE].flags
        return spec.model_copy(update={"hyperparameters": flags}).key
    if spec.data.augmenters:
        data = spec.data.without(
            *SHARED_OPTIONS, *(name for name in spec.data.options if "." in name)
        )
        data = data.model_copy(update={"augment": NONE})
        return spec.model_copy(update={"data": data}).key
    return None


def promised_keys(spec: RunSpec, manifest: Manifest) -> PromisedKeys:
    """Return the promised keys of a new result."""
    names = spec.data.benchmark, spec.model.name, spec.size, spec.data.augment, spec.method.name
    setting = dict(zip(_AXES, names, strict=True)) | spec.given
    setting["train_size"] = spec.data.train_size
    generate = dict(spec.decoding.flags)
    if spec.decoding.decoder != NONE:
        setting["decoder"] = generate[DECODER_FLAG] = spec.decoding.decoder
    if spec.tuning and spec.tuned:
        setting |= {"trials": str(spec.tuning.trials), "tuned": " ".join(spec.tuned)}
    return PromisedKeys(
        data=spec.data.name,
        setting={name: value for name, value in setting.items() if value is not None},
        seed=spec.seed,
        preset=spec.preset,
        overrides=dict(spec.by_rules),
        method_flags=list(spec.method.flags),
        options=Options(
            prepare=manifest.options | {"lexicon_rule": manifest.lexicon_rule},
            augmentation={
                name: each.model_dump(mode="json", exclude_none=True)
                for name, each in manifest.augmentation.items()
            },
            train=spec.hyperparameters,
            generate=generate,
        ),
        key=spec.key,
        baseline=_baseline_key(spec),
    )


def track_and_caveats(manifest: Manifest) -> Standing:
    """Return the two keys of a result that the first release's prepared folders did not store."""
    if manifest.track:
        return {"track": manifest.track, "caveats": manifest.caveats}
    return standing(manifest.augment, manifest.target_format, manifest.benchmark)


def tuning_of(setting: Flags, values: Flags) -> Tuning | None:
    """Read `trials` and `tuned`, by which recipes and results up to format 3 told of tuning."""
    if not setting.get("trials"):
        return None
    names = [setting.get(axis) for axis in ("benchmark", "model", "augment")]
    return Tuning(
        trials=int(str(setting["trials"])),
        chosen={name: values.get(name) for name in str(setting.get("tuned") or "").split()},
        row=tuning_row(names[0], names[1], names[2], setting.get("method") or BASELINE),
    )


def _method_that_ran(train: Flags) -> str:
    criterion = str(train.get("--criterion") or "cross_entropy")
    if criterion == "maml" and comparable(train.get("--met-weight")):
        return "met_maml"
    return BASELINE if criterion == "cross_entropy" else criterion


def _from_format_1(old: dict[str, Any]) -> None:
    """Add the track and the conditions, and name the method after the criterion that ran."""
    setting, train = old["setting"], old["options"]["train"]
    target_format = old["options"]["prepare"].get("target_format", "plain")
    old.update(standing(setting["augment"], target_format, setting.get("benchmark")))
    old["conditions"] = dict(part.split(":", 1) for part in old["signature"].split("|"))
    if str(old.get("chosen_update")) == str(train.get("--max-update")):
        old["last_exact_match"] = old["exact_match"]
    if setting["method"] in BUILT_IN_METHODS:
        setting["method"] = _method_that_ran(train)


def _from_format_2(old: dict[str, Any]) -> None:
    """Add the two settings that format 2 did not store."""
    train, prepare = old["options"]["train"], old["options"]["prepare"]
    if _method_that_ran(train) in ("met", "met_meta", "met_maml"):
        train.setdefault("--met-negatives", "classes")
    if "lexsym" in old["setting"]["augment"] and not prepare.keys() & {"benchmark", "lexicon"}:
        prepare.setdefault("lexicon_rule", "alignment")


def _old_method(name: str, keys: PromisedKeys) -> Method:
    if name == EXTERNAL:
        return Method(name=name)
    if name in BUILT_IN_METHODS:
        return BUILT_IN_METHODS[name]
    listed = ["--criterion", *keys.method_flags]
    method = new_method(name, {flag: keys.options.train.get(flag) for flag in listed})
    own = {*method.own_flags, *set(listed) - general_flags()}
    return method.model_copy(update={"own_flags": tuple(sorted(own))})


def _old_model(name: str, method: Method) -> Model:
    if name in BUILT_IN_MODELS and method.name != EXTERNAL:
        return BUILT_IN_MODELS[name]
    return new_model(name, {}, like=None)


def _old_data(keys: PromisedKeys, asked: Flags, selection: str) -> DataSpec:
    options = {name: as_value(value) for name, value in keys.options.prepare.items()}
    options |= {name: asked[name] for name in asked if name in FILE_OPTIONS}
    options |= {name: asked.get(name) for name in ("lexicon_rule", "seed")}
    options.pop("augment", None)
    benchmark = options.pop("benchmark", None) or asked.get("benchmark")
    if not benchmark and selection == "best-on-10%-of-test":
        options["dev_fraction"] = 0.1  # It was the default for a user's own data too.
    return DataSpec(
        name=keys.data,
        benchmark=str(benchmark) if benchmark else None,
        augment=str(asked["augment"]),
        options={name: options[name] for name, _ in canonical(options)},
    )


def _from_format_3(old: dict[str, Any]) -> None:
    """Add the spec, and turn each warning into a notice."""
    keys = PromisedKeys.model_validate(old)
    setting = {name: as_value(value) for name, value in keys.setting.items()}
    by_rules = {name: as_value(value) for name, value in keys.overrides.items()}
    method = _old_method(str(setting["method"]), keys)
    old["spec"] = RunSpec(
        data=_old_data(keys, by_rules | setting, old["conditions"].get("select")),
        model=_old_model(str(setting["model"]), method),
        method=method,
        size=str(setting["size"]),
        preset=keys.preset,
        hyperparameters=keys.options.train,
        decoding=Decoding(flags=keys.options.generate),
        seed=keys.seed,
        tuning=tuning_of(setting, keys.options.train | {"preset": keys.preset} | setting),
        given={k: v for k, v in setting.items() if k not in (*_AXES, "name", *TUNING_KEYS)},
        by_rules=by_rules,
    )
    old["data_settings"] = keys.options.data_settings()
    old["notices"] = [Notice("warning", "detail", text) for text in old.get("warnings", ())]


def upgrade(stored: dict[str, Any]) -> None:
    """Bring the JSON of a result up to today's format. It keeps every key that it had."""
    steps = (_from_format_1, _from_format_2, _from_format_3)
    for step in steps[stored["format_version"] - 1 :]:
        step(stored)
