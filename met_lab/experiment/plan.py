"""From a grid's cells to the records of its runs. All is checked here, before any run starts."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from data_prep.augmenters import unmet_need
from data_prep.base.errors import InputError, choose
from data_prep.build.options import PrepareOptions, flag
from met_lab.experiment import identity, labels
from met_lab.experiment.flags import Flags, canonical, check_search, with_shares_resolved
from met_lab.experiment.identity import Fingerprints, digest
from met_lab.experiment.recipes import CONTROL, CONTROL_OF, RUN_AXES, Cell, Setting
from met_lab.experiment.record import Options, Plugins, Run
from met_lab.experiment.rules import DEFINITIONS, Rule, check_conditions, known_values, resolve

_DEFAULTS = {"method": "baseline", "augment": "none", "size": "small"}
_FOREIGN_FLAGS = {
    "cross_entropy": ("--met-", "--meta-", "--maml-"),
    "label_smoothed_cross_entropy": ("--met-", "--meta-", "--maml-"),
    "met": ("--meta-", "--maml-"),
    "met_meta": ("--maml-",),
}
# Part of the keys, so that the runs of format 1 are still found.
_FORMAT_1_VERSION = "0.1.0"


def with_place(cause: str, places: Mapping[str, str]) -> str:
    """After the file and line of the first option or flag that it names, if a file gave one."""
    spellings = {s: place for name, place in places.items() for s in (name, flag(name).split()[-1])}
    named = (spellings[word] for word in re.findall(r"[\w.-]*\w", cause) if word in spellings)
    return f"{place}: {cause}" if (place := next(named, None)) else cause


@contextmanager
def _placed(places: Mapping[str, str]) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(with_place(str(error), places)) from error.__cause__


def _unmet_need(
    name: str, setting: Setting, rules: Sequence[Rule], methods: set[str]
) -> str | None:
    """What the setting would need for `name` to mean anything. `methods` are the grid's."""
    if not name.startswith("--"):
        return unmet_need(name, setting["augment"])
    if name == "--met-bf16":  # The model's, though it is spelt like the criterion's.
        return None
    method = setting["method"]
    usual = resolve(rules, {k: v for k, v in setting.items() if k != name})["train"]
    if name == "--pretrained" and usual.get("--arch") != "pretrained":
        return "--model pretrained"
    # With a weight, maml would be met_maml.
    foreign = ("--met-",) if method == "maml" else _FOREIGN_FLAGS.get(usual.get("--criterion"), ())  # type: ignore[arg-type]
    others = (flags for other, flags in DEFINITIONS["method"].items() if other in methods)
    if name.startswith(foreign) or (name not in usual and any(name in flags for flags in others)):
        return f"--method other than {method}"
    return None


def _completed(cells: Iterable[Cell], rules: Sequence[Rule]) -> list[Cell]:
    """With defaults, and without the options that are meant for other cells of the grid."""
    whole = [Cell(_DEFAULTS | cell.setting, cell.places) for cell in cells]
    for setting, places in whole:
        if "model" not in setting:
            raise InputError(f"give --model: {', '.join(known_values(rules, 'model'))}")
        for axis in RUN_AXES:
            with _placed(places):
                choose(axis, setting[axis], known_values(rules, axis))
    check_conditions(rules, [cell.setting for cell in whole])
    methods = {cell.setting["method"] for cell in whole}
    kept = [
        Cell({k: v for k, v in s.items() if not _unmet_need(k, s, rules, methods)}, places)
        for s, places in whole
    ]
    used = {name for cell in kept for name in cell.setting}
    for setting, places in whole:
        for name in setting.keys() - used:
            cause = f"{flag(name)} needs {_unmet_need(name, setting, rules, methods)}"
            raise InputError(with_place(cause, places))
    return kept


def _control(setting: Setting, rules: Sequence[Rule]) -> Setting:
    """It is marked as one only if it differs from an ordinary run without augmentation."""
    plain = {k: v for k, v in setting.items() if not unmet_need(k, "none")} | {"augment": "none"}
    marked = plain | {CONTROL_OF: setting["augment"]}
    return plain if resolve(rules, marked) == resolve(rules, plain) else marked


def _with_controls(cells: Sequence[Cell], rules: Sequence[Rule]) -> Iterator[Cell]:
    asking = [cell for cell in cells if cell.setting.get(CONTROL)]
    if asking and all(cell.setting["augment"] == "none" for cell in asking):
        raise InputError(with_place("--control needs --augment", asking[0].places))
    for given, places in cells:
        setting = {name: value for name, value in given.items() if name != CONTROL}
        if given.get(CONTROL):
            with _placed(places):
                yield Cell(_control(setting, rules), places)
        yield Cell(setting, places)


def _overrides(rules: Sequence[Rule], setting: Setting, stages: Mapping[str, Flags]) -> Flags:
    usual = resolve([rule for rule in rules if not rule.is_the_users], setting)
    return {
        name: False if value is None else value
        for stage, flags in stages.items()
        for name, value in flags.items()
        if str(value) != str(usual[stage].get(name))
    }


def _first_run(cell: Cell, rules: Sequence[Rule], out: Path, now: Fingerprints) -> Run:
    setting = cell.setting
    places = {k: v for rule in rules if rule.fits(setting) for k, v in rule.places.items()}
    places = {name: place for name, place in places.items() if name not in setting} | {
        **cell.places
    }
    stages = resolve(rules, setting)
    with _placed(places):
        asked = stages["prepare"].items()
        # A link keeps its own name, whose ending tells the format.
        options = PrepareOptions.of(
            {k: v.parent.resolve() / v.name if isinstance(v, Path) else v for k, v in asked}
        )
        train, generate = with_shares_resolved(stages["train"]), stages["generate"]
        check_search(generate)
    names = {
        "model": labels.model_that_runs(rules, setting["model"], train),
        "method": labels.method_that_runs(rules, setting["method"], train),
    }
    given = now.described(options.given())
    data_key = digest([given, _FORMAT_1_VERSION])
    own_identity = now.identity(options, train, generate)
    return Run(
        data=options.benchmark or Path(stages["prepare"]["train"]).name,
        setting=now.described(setting) | names,
        overrides=now.described(_overrides(rules, setting, stages)),
        method_flags=list(labels.definition(rules, setting["method"])),
        options=Options(prepare=given, train=train, generate=generate),
        identity=own_identity,
        seed=1,
        out=out,
        prepare=options,
        plugins=Plugins(
            prepare=sorted({plugin.name for plugin in identity.data_plugins(options).values()}),
            train=sorted(
                {p.name for ps in identity.training_plugins(generate | train).values() for p in ps}
            ),
            score=sorted({plugin.name for plugin in identity.metric_plugins().values()}),
        ),
        scorers=now.scorers(),
        data_key=data_key,
        key=digest([data_key, canonical(train), canonical(generate)]),
        identity_key=digest(own_identity.model_dump())[:6],
        places=places,
    )


def plan_runs(cells: Iterable[Cell], rules: Sequence[Rule], seeds: int, out: Path) -> list[Run]:
    """Each distinct run once: by cell, and then by seed."""
    out, now = out.resolve(), Fingerprints()
    if ":" in str(out):
        raise InputError(f"{out}: fairseq reads a colon in a data path as a list; rename it")
    cells = _with_controls(_completed(cells, rules), rules)
    firsts = [_first_run(cell, rules, out, now) for cell in cells]
    distinct = {run.folder: run for run in firsts}.values()
    return [run.model_copy(update={"seed": n}) for run in distinct for n in range(1, seeds + 1)]
