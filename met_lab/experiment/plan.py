"""From a grid's cells to its runs. All is checked here, before any run starts."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from data_prep.augmenters import unmet_need
from data_prep.base.errors import InputError, choose
from data_prep.preparation.options import PrepareOptions, flag
from met_lab.experiment import choices, identity, presets
from met_lab.experiment.choices import BASELINE, PROMPTED
from met_lab.experiment.flags import Flags, canonical, check_search, trains, with_shares_resolved
from met_lab.experiment.identity import Fingerprints, digest
from met_lab.experiment.recipes import PRESET_BY_SIZE, Cell
from met_lab.experiment.record import Options, Run
from met_lab.experiment.resolution import method_flags, names_of_what_runs, resolve
from met_lab.experiment.rules import Rule, Stages, check_conditions, known_values
from met_lab.prompting import settings as prompting
from met_lab.prompting.text import Template

_DEFAULTS = {"method": BASELINE, "augment": "none", "size": "small"}
# The keys of stored runs have this version in them, and no flag for the paper's negatives.
_FORMAT_1_VERSION, _FORMAT_1_NEGATIVES = "0.1.0", ["--met-negatives", "classes"]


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


def _without(cell: Cell, *names: str) -> Cell:
    return Cell({k: v for k, v in cell.setting.items() if k not in names}, cell.places)


def _with_defaults(cell: Cell, rules: Sequence[Rule]) -> Cell:
    setting = {**_DEFAULTS, **cell.setting}
    if "model" not in setting:
        raise InputError(f"give --model: {', '.join(known_values(rules, 'model'))}")
    with _placed(cell.places):
        if "preset" in setting and "size" not in cell.setting:
            setting["size"] = presets.find_preset(setting["preset"]).size or setting["size"]
        for axis in ("model", "method", "size"):
            choose(axis, setting[axis], known_values(rules, axis))
        for size, name in PRESET_BY_SIZE.items():
            if (preset := setting.pop(name, None)) and size == setting["size"]:
                setting.setdefault("preset", preset)
        presets.preset_of(setting)
    return Cell(setting, cell.places)


class _Grid:
    def __init__(self, cells: Sequence[Cell], rules: Sequence[Rule]) -> None:
        self._rules = rules
        methods = {cell.setting["method"] for cell in cells}
        self._methods_flags = {name for each in methods for name in method_flags(each, rules)}

    def unmet_need(self, name: str, cell: Cell) -> str | None:
        """What the cell would need for one of its options or flags to mean anything."""
        if not name.startswith("--"):
            return unmet_need(name, cell.setting["augment"])
        if cell.setting["model"] == PROMPTED:
            return None if name in prompting.FLAGS else "a model that trains"
        if name in choices.PRETRAINED_FLAGS:
            arch = resolve(cell, self._rules).stages["train"].get("--arch")
            return None if arch == "pretrained" else "--model pretrained"
        if name in prompting.FLAGS and name != "--cpu":
            return "--model prompted"
        usual = resolve(_without(cell, name), self._rules).stages["train"]
        if name in choices.CRITERION_FLAGS:
            # With a weight, the method maml would be met_maml. The criterion may have one.
            asked = cell.setting if "--criterion" in cell.setting else usual
            is_foreign = not choices.takes(asked, name)
        else:
            is_foreign = name in self._methods_flags
        if is_foreign and name not in usual:
            return f"--method other than {cell.setting['method']}"
        return None

    def narrowed(self, cell: Cell) -> Cell:
        """Without what is meant for other cells of the grid."""
        return _without(cell, *(name for name in cell.setting if self.unmet_need(name, cell)))


class _Planner:
    def __init__(self, grid: _Grid, rules: Sequence[Rule], out: Path) -> None:
        self._grid, self._rules, self._out, self._now = grid, rules, out, Fingerprints()

    def _without_repeats(self, cell: Cell) -> Cell:
        """Without the flags, or the preset, that the cell would have anyway."""
        if (
            "preset" in cell.setting
            and cell.setting["preset"] == presets.default_preset(cell.setting).name
        ):
            cell = _without(cell, "preset")

        def commands(cell: Cell) -> list[list[list[str]]]:
            stages = resolve(cell, self._rules).stages
            return [canonical(with_shares_resolved(stages["train"])), canonical(stages["generate"])]

        whole = commands(cell)
        for name in [
            name for name in cell.setting if name.startswith("--") and name != "--pretrained"
        ]:
            if commands(_without(cell, name)) == whole:
                cell = _without(cell, name)
        return cell

    def _settled(self, stages: Stages) -> tuple[PrepareOptions, Options]:
        # A link keeps its own name, whose ending tells the format.
        asked = stages["prepare"].items()
        prepare = PrepareOptions.of(
            {k: v.parent.resolve() / v.name if isinstance(v, Path) else v for k, v in asked}
        )
        check_search(stages["generate"])
        if not trains(stages["train"]):
            if prepare.select_by:
                raise InputError("--select-by needs a model that trains")
            settings = prompting.Settings.of(stages["train"])
            settings.check_may_send(prepare.benchmark)
            Template(settings.prompt)
        given, train = self._now.described(prepare.given()), with_shares_resolved(stages["train"])
        return prepare, Options(prepare=given, train=train, generate=stages["generate"])

    def _baseline_key(self, cell: Cell, method: str) -> str | None:
        """A method's baseline lacks the method. A baseline's own lacks the augmenter."""
        if cell.setting["method"] != BASELINE:
            plain = Cell(cell.setting | {"method": BASELINE}, cell.places)
        elif method == BASELINE and cell.setting["augment"] != "none":
            plain = Cell(cell.setting | {"augment": "none"}, cell.places)
        else:
            return None
        try:
            return _key(self._settled(resolve(self._grid.narrowed(plain), self._rules).stages)[1])
        except InputError:
            return None  # A user's rule suits only this row, so no such baseline can have run.

    def _overrides(self, cell: Cell, stages: Stages) -> Flags:
        usual = resolve(cell, []).stages
        return {
            name: False if value is None else value
            for stage, flags in stages.items()
            for name, value in flags.items()
            if str(value) != str(usual[stage].get(name))
        }

    def runs(self, cell: Cell, seeds: int) -> Iterator[Run]:
        with _placed(resolve(cell, self._rules).places):
            cell = self._without_repeats(cell)
            stages, origins, places = resolve(cell, self._rules)
            prepare, options = self._settled(stages)
        names = names_of_what_runs(cell, self._rules, options.train)
        first = Run(
            data=cell.setting.get("name") or _source_of(prepare),
            setting=self._now.described(cell.setting) | names,
            preset=presets.preset_of(cell.setting).name,
            overrides=self._now.described(self._overrides(cell, stages)),
            method_flags=list(method_flags(cell.setting["method"], self._rules)),
            options=options,
            key=_key(options),
            baseline=self._baseline_key(cell, names["method"]),
            identity=self._now.identity(prepare, options.train, options.generate),
            seed=1,
            out=self._out,
            source=_source_of(prepare),
            prepare=prepare,
            plugins=identity.plugins_to_load(prepare, options.generate | options.train),
            scorers=self._now.scorers(),
            origins=origins,
            places=places,
        )
        draws_anew = prepare.augment != "none" and "seed" not in stages["prepare"]
        for seed in range(1, seeds + 1):
            own = prepare.model_copy(update={"seed": seed}) if draws_anew else prepare
            yield first.model_copy(update={"seed": seed, "prepare": own})


def _source_of(prepare: PrepareOptions) -> str:
    return prepare.benchmark or Path(prepare.train or "").name


def _key(options: Options) -> str:
    train = [words for words in canonical(options.train) if words != _FORMAT_1_NEGATIVES]
    data = digest([options.prepare, _FORMAT_1_VERSION])
    return digest([data, train, canonical(options.generate)])


def cells_as_they_run(cells: Iterable[Cell], rules: Sequence[Rule]) -> list[Cell]:
    """With defaults, and without the options that are meant for other cells of the grid."""
    whole = [_with_defaults(cell, rules) for cell in cells]
    if all(cell.setting["model"] == PROMPTED for cell in whole):
        for method in {cell.setting["method"] for cell in whole} - {BASELINE}:
            raise InputError(f"--method {method} needs a model that trains")
    for cell in whole:
        if cell.setting["model"] == PROMPTED:
            cell.setting["method"] = BASELINE
    check_conditions(rules, [cell.setting for cell in whole])
    grid = _Grid(whole, rules)
    narrowed = list(map(grid.narrowed, whole))
    used = {name for cell in narrowed for name in cell.setting}
    for cell in whole:
        for name in cell.setting.keys() - used:
            cause = f"{flag(name)} needs {grid.unmet_need(name, cell)}"
            raise InputError(with_place(cause, cell.places))
    return narrowed


def plan_runs(cells: Iterable[Cell], rules: Sequence[Rule], seeds: int, out: Path) -> list[Run]:
    """Each distinct run once: by cell, and then by seed."""
    out = out.resolve()
    for sign, meaning in ((":", "a list"), ("${", "a variable")):
        if sign in str(out):
            raise InputError(f"{out}: fairseq reads {sign} in a path as {meaning}; rename it")
    cells = cells_as_they_run(cells, rules)
    planner = _Planner(_Grid(cells, rules), rules, out)
    return list({run.folder: run for cell in cells for run in planner.runs(cell, seeds)}.values())
