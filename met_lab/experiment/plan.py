"""From a grid's cells to its runs. All is checked here, before any run starts."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from data_prep.augmenters import unmet_need
from data_prep.base.decoders import DECODERS
from data_prep.base.errors import InputError, choose
from data_prep.preparation.options import PrepareOptions, flag
from met_lab.experiment import choices, names, presets
from met_lab.experiment.cells import Cell
from met_lab.experiment.flags import canonical, with_shares_resolved
from met_lab.experiment.identity import Fingerprints
from met_lab.experiment.plugin_code import plugins_to_load
from met_lab.experiment.recipes import MainComparison
from met_lab.experiment.resolution import Resolved, resolve
from met_lab.experiment.results import Declared
from met_lab.experiment.rules import Rule, check_conditions, known_names
from met_lab.experiment.run import Run
from met_lab.experiment.spec import BASELINE, NONE, PROMPTED, DataSpec, Decoding, RunSpec
from met_lab.experiment.yaml_files import blamed_on
from met_lab.prompting import settings as prompting
from met_lab.prompting.text import Template

# The options of `met prepare` for which a DataSpec has a field.
_DATA_FIELDS = ("benchmark", "train_size", "augment")


def _checked(cell: Cell, rules: Sequence[Rule]) -> Cell:
    """Return the cell with its size. Refuse a name that nothing defines."""
    with blamed_on(cell.places.get("preset")):
        of_preset = presets.find_preset(cell.preset).size if cell.preset else None
    cell = replace(cell, size=cell.size or of_preset or "small")
    known = {axis: known_names(rules, axis) for axis in ("model", "method", "size")}
    for axis, options in (known | {"decoder": [NONE, *DECODERS]}).items():
        with blamed_on(cell.places.get(axis)):
            choose(axis, getattr(cell, axis), dict.fromkeys(options))
    return cell


def is_prompted(cell: Cell) -> bool:
    return cell.model in choices.MODELS and choices.MODELS[cell.model].like == PROMPTED


def _without_training(cells: Sequence[Cell]) -> list[Cell]:
    """Take the method and the decoder from the prompted cells, unless no cell trains."""
    if all(map(is_prompted, cells)):
        for cell in cells:
            if cell.method != BASELINE:
                raise InputError(f"--method {cell.method} needs a model that trains")
            if cell.decoder != NONE:
                raise InputError(f"--decoder {cell.decoder} needs a model that trains")
    return [replace(c, method=BASELINE, decoder=NONE) if is_prompted(c) else c for c in cells]


def _unmet_need(name: str, cell: Cell, rules: Sequence[Rule], of_methods: set[str]) -> str | None:
    """Return what the cell would need for one of its options or flags to mean anything."""
    if name in cell.data:
        return unmet_need(name, cell.augment)
    if is_prompted(cell):
        return None if name in prompting.FLAGS else "a model that trains"
    if name in choices.PRETRAINED_FLAGS:
        is_pretrained = resolve(cell, rules).train.get("--arch") == "pretrained"
        return None if is_pretrained else "--model pretrained"
    if name in choices.PROMPTING_FLAGS:
        return "--model prompted"
    if name in of_methods and name != "--criterion":
        usual = resolve(cell.without(name), rules)
        if name not in (*usual.method.own_flags, *usual.train):
            return f"--method other than {usual.method.name}"
    return None


def cells_as_they_run(cells: Iterable[Cell], rules: Sequence[Rule]) -> list[Cell]:
    """Check the cells, and take from each the options that are meant for others of the grid."""
    whole = _without_training([_checked(cell, rules) for cell in cells])
    check_conditions(rules, whole)
    of_methods = {name for cell in whole for name in resolve(cell, rules).method.flags}
    of_methods = (of_methods | choices.CRITERION_FLAGS) - presets.general_flags()
    narrowed, used, refusals = [], set(), {}
    for cell in whole:
        unused = []
        for name in (*cell.data, *cell.flags):
            if need := _unmet_need(name, cell, rules, of_methods):
                unused.append(name)
                refusals[name] = cell.places.get(name), f"{flag(name)} needs {need}"
            else:
                used.add(name)
        narrowed.append(cell.without(*unused))
    for name, (place, cause) in refusals.items():
        if name not in used:
            with blamed_on(place):
                raise InputError(cause)
    return narrowed


def _without_repeats(cell: Cell, rules: Sequence[Rule]) -> Cell:
    """Return the cell without the flags, or the preset, that it would have anyway."""

    def commands(cell: Cell) -> object:
        resolved = resolve(cell, rules)
        train = canonical(with_shares_resolved(resolved.train))
        return resolved.preset, resolved.model, resolved.method, train, canonical(resolved.generate)

    whole = commands(cell)
    if cell.preset and commands(replace(cell, preset=None)) == whole:
        cell = replace(cell, preset=None)
    for name in list(cell.flags):
        if commands(cell.without(name)) == whole:
            cell = cell.without(name)
    return cell


def _prepare_options(resolved: Resolved) -> PrepareOptions:
    """Check the options of the data together. A refusal points to the line that causes it."""
    # A link keeps its own name, whose ending tells the format.
    values = {
        name: value.parent.resolve() / value.name if isinstance(value, Path) else value
        for name, value in resolved.prepare.items()
    }
    try:
        return PrepareOptions.of(values)
    except InputError as error:
        for name in [name for name in reversed(values) if name in resolved.places]:
            if _fit_together(values | {name: None}):
                raise InputError(f"{resolved.places[name]}: {error}") from None
        raise


def _fit_together(values: dict[str, object]) -> bool:
    with suppress(InputError):
        return bool(PrepareOptions.of(values))
    return False


def _check_prompting(spec: RunSpec, options: PrepareOptions) -> None:
    if options.select_by:
        raise InputError("--select-by needs a model that trains")
    settings = prompting.Settings.of(spec.hyperparameters)
    settings.check_may_send(options.benchmark)
    Template(settings.prompt)


def _spec(cell: Cell, resolved: Resolved, options: PrepareOptions, now: Fingerprints) -> RunSpec:
    """Return the spec of a cell's first seed."""
    described = now.described(options.given())
    if "seed" not in resolved.prepare:
        del described["seed"]  # Each run draws its data with its own.
    given = {name: value for name, value in cell.data.items() if name not in _DATA_FIELDS}
    if cell.preset:
        given["preset"] = cell.preset
    return RunSpec(
        data=DataSpec(
            name=cell.name or options.benchmark or Path(options.train or "").name,
            benchmark=options.benchmark,
            train_size=options.train_size,
            augment=options.augment,
            options={name: v for name, v in described.items() if name not in _DATA_FIELDS},
        ),
        model=resolved.model,
        method=resolved.method,
        size=str(cell.size),
        preset=resolved.preset,
        hyperparameters=with_shares_resolved(resolved.train),
        decoding=Decoding(decoder=cell.decoder, flags=resolved.generate),
        seed=1,
        tuning=cell.tuning,
        given=now.described(given) | cell.flags,
        by_rules=now.described(resolved.by_rules),
    )


def _row(cell: Cell, rules: Sequence[Rule], out: Path, now: Fingerprints) -> Run:
    """Return the run of a cell's first seed."""
    cell = _without_repeats(cell, rules)
    resolved = resolve(cell, rules)
    options = _prepare_options(resolved)
    spec = _spec(cell, resolved, options, now)
    if spec.is_prompted:
        _check_prompting(spec, options)
    return Run(
        spec=spec,
        prepare=options,
        identity=now.identity(spec, options),
        scorers=now.scorers(),
        plugins=plugins_to_load(spec, options),
        origins=resolved.origins,
        places=resolved.places,
        out=out,
    )


def _named(rows: Sequence[Run]) -> list[Run]:
    """Give each row its plain name, which is unique among those of its data and training size."""
    models = [row.spec.model.name for row in rows]
    named = list(rows)
    for group in names.grouped(row.spec.data.name for row in rows):
        plain = names.plain_names([rows[at].spec for at in group], models)
        for at, name in zip(group, plain, strict=True):
            named[at] = rows[at].model_copy(update={"name": name})
    return named


def _check_names(comparisons: Sequence[MainComparison], rows: Sequence[Run]) -> None:
    known = dict.fromkeys(row.name for row in rows)
    for comparison in comparisons:
        with blamed_on(comparison.place):
            choose("row", comparison.row, known)
            choose(
                "baseline", comparison.against, dict.fromkeys(sorted({*known} - {comparison.row}))
            )


def _placed(row: Run, rows: Sequence[Run], comparisons: Sequence[MainComparison]) -> Run:
    """Return the row with what the sweep compares it with, and with its data in its name."""
    data = row.spec.data
    peers = [other for other in rows if other.spec.data.name == data.name]
    models = [other.spec.model_id for other in peers]
    against = next((each.against for each in comparisons if each.row == row.name), None)
    alike = (other for other in peers if other.spec.data.train_size == data.train_size)
    declared = Declared(
        first_model=models[0] if len(set(models)) > 1 else None,
        baseline=next((other.spec.key for other in alike if other.name == against), None),
    )
    name = row.name if len(peers) == len(rows) else f"{data.name}: {row.name}"
    return row.model_copy(
        update={"name": names.with_size(name, data.train_size), "declared": declared}
    )


def _with_seed(row: Run, seed: int) -> Run:
    changes: dict[str, object] = {"spec": row.spec.model_copy(update={"seed": seed})}
    if row.spec.data.is_drawn and "seed" not in row.spec.data.options:
        changes["prepare"] = row.prepare.model_copy(update={"seed": seed})
    return row.model_copy(update=changes)


def plan_runs(
    cells: Iterable[Cell],
    rules: Sequence[Rule],
    seeds: range,
    out: Path,
    comparisons: Sequence[MainComparison] = (),
) -> list[Run]:
    """Return each distinct run once: by cell, and then by seed."""
    out = out.resolve()
    for sign, meaning in ((":", "a list"), ("${", "a variable")):
        if sign in str(out):
            raise InputError(f"{out}: fairseq reads {sign} in a path as {meaning}; rename it")
    now = Fingerprints()
    rows = [_row(cell, rules, out, now) for cell in cells_as_they_run(cells, rules)]
    rows = _named(list({row.folder: row for row in rows}.values()))
    _check_names(comparisons, rows)
    rows = [_placed(row, rows, comparisons) for row in rows]
    return [_with_seed(row, seed) for row in rows for seed in seeds]
