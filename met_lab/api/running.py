"""`met run`, `met tune` and `met export`."""

import os
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from data_prep.base.errors import InputError, choose
from data_prep.base.plugins import PluginNames, load_plugins
from met_lab.api.preparing import Place
from met_lab.execution import sharing, sweep
from met_lab.execution.overview import row_lines
from met_lab.execution.script import script_lines
from met_lab.execution.slurm_options import SlurmOptions
from met_lab.execution.sweep import Resources
from met_lab.experiment.cells import checked_value
from met_lab.experiment.flags import checked_flag, parse_flags
from met_lab.experiment.plan import plan_runs
from met_lab.experiment.recipes import Recipe, checked_seeds, load_recipe
from met_lab.experiment.results import RESULT, Result, read_result
from met_lab.experiment.rules import Rule, read_rules
from met_lab.experiment.run import Run
from met_lab.experiment.spec import RunSpec
from met_lab.prompting import settings as prompting
from met_lab.reporting.published import figure_for

if TYPE_CHECKING:
    from met_lab.tuning.outcome import TuningOutcome

MAX_TRIALS = 1_000

Benchmarks = str | Sequence[str] | None
GivenFlags = Mapping[str, object] | Sequence[str] | str | None


class RunsFailed(Exception):
    """Some runs failed. The others went on, and `results` holds theirs."""

    def __init__(self, failures: dict[str, str], results: list[Result], folders: list[Path]):
        super().__init__("\n".join(f"{label}: {cause}" for label, cause in failures.items()))
        self.failures = failures
        self.results = results
        self.folders = folders


class Request(NamedTuple):
    """The options of `met run` or `met tune`, checked."""

    recipe: Recipe
    rules: list[Rule]
    resources: Resources

    def runs(self, out: Place) -> list[Run]:
        recipe = self.recipe
        return plan_runs(recipe.cells(), self.rules, recipe.seeds, Path(out), recipe.comparisons)


def _fairseq_flags(flags: GivenFlags) -> Mapping[str, object]:
    if isinstance(flags, str):
        return parse_flags(shlex.split(flags))
    if not isinstance(flags, Mapping):
        return parse_flags(list(map(str, flags or ())))
    for flag in flags:
        if not str(flag).startswith("--"):
            checked_flag(flag, None)  # It refuses.
    return flags


def _axis(name: str, value: Any) -> list[object]:
    """Return the values that an option stands for. A list is several, with a run for each."""
    takes_a_tuple = name.startswith("--") or "." in name
    is_several = isinstance(value, list | range) and name != "primitives"
    if not (is_several or (isinstance(value, tuple) and not takes_a_tuple)):
        return [checked_value(name, value)]
    if not value:
        raise InputError(f"{name} is an empty list")
    return [checked_value(name, each) for each in value]


def _resources(
    jobs: int | None, threads: int | None, slurm: bool, slurm_option: str | Sequence[str]
) -> Resources:
    if any(count is not None and count < 1 for count in (jobs, threads)):
        raise InputError("--jobs and --threads must be 1 or more")
    if slurm_option and not slurm:
        raise InputError("--slurm-option needs --slurm")
    listed = [slurm_option] if isinstance(slurm_option, str) else slurm_option
    return Resources(jobs, threads, SlurmOptions.of(listed, threads or 1) if slurm else None)


def request(
    benchmark: Benchmarks,
    *,
    seeds: int | str | range | None = None,
    recipe: Place | None = None,
    hyperparameters: Place | None = None,
    flags: GivenFlags = None,
    plugin: PluginNames = None,
    set: Mapping[str, object] | None = None,
    jobs: int | None = None,
    threads: int | None = None,
    slurm: bool = False,
    slurm_option: str | Sequence[str] = (),
    **options: object,
) -> Request:
    """Check the options, and let them replace the entries of the recipe."""
    resources = _resources(jobs, threads, slurm, slurm_option)
    load_plugins(plugin)
    if "seed" in options:
        raise InputError("give seeds, which is how many each setting gets")
    if options.get("for_tuning"):
        raise InputError("--for-tuning is for `met prepare`; `met tune` has --dev-by")
    options |= {"benchmark": benchmark, "cpu": options.get("cpu") or None, **(set or {})}
    # These options are flags of the model, as those after `--` are.
    flag_of = {name: flag for flag, name in prompting.FLAGS.items()}
    given = {flag_of.get(name, name): v for name, v in options.items() if v is not None}
    axes = {name: _axis(name, v) for name, v in {**given, **_fairseq_flags(flags)}.items()}

    found = load_recipe(os.fspath(recipe)) if recipe else Recipe()
    found = replace(found, grids=[grid.overridden(axes) for grid in found.grids])
    if seeds is not None:
        found = replace(found, seeds=checked_seeds(seeds))
    return Request(found, read_rules(Path(hyperparameters)) if hyperparameters else [], resources)


def _published(spec: RunSpec) -> str:
    figure = figure_for(spec)
    if not figure:
        return ""
    on_dev = " on dev" if figure.subset == "dev" else ""
    return f"published at paper size: {figure.mean:.1f} ± {figure.std:.1f}{on_dev}"


def run(
    benchmark: Benchmarks = None,
    *,
    out: Place,
    hyperparameters: Place | None = None,
    reuse: bool = False,
    **options: Any,
) -> list[Result]:
    """Prepare, train, decode and score a grid. The results come by setting, and then by seed.

    `options` are those of `met run`, where a list is an axis, and fairseq's as `flags`.
    """
    asked = request(benchmark, hyperparameters=hyperparameters, **options)
    runs = asked.runs(out)
    sweep.check_programs(runs, asked.resources)
    sharing.keep_how_to_repeat(asked.recipe, hyperparameters, runs)
    outcomes = sweep.carry_out(runs, asked.resources, reuse, _published)
    results = [read_result(each.folder / RESULT) for each in outcomes if not each.failure]
    if failures := {each.run.label: each.failure for each in outcomes if each.failure}:
        raise RunsFailed(failures, results, [each.folder for each in outcomes])
    return results


def script(benchmark: Benchmarks = None, *, out: Place, **options: Any) -> str:
    """Return the stock commands of `run` as a shell script, or what `slurm=True` would submit."""
    asked = request(benchmark, **options)
    runs = asked.runs(out)
    plan = row_lines(runs, _published)
    if asked.resources.slurm:
        from met_lab.execution.slurm import submission_lines

        return "\n".join([*submission_lines(runs, asked.resources.slurm, plan), ""])
    return "\n".join([*script_lines(runs, plan), ""])


def tune(
    benchmark: Benchmarks = None,
    *,
    out: Place,
    tries: Mapping[str, object],
    trials: int = 20,
    dev_by: str | None = None,
    **options: Any,
) -> "TuningOutcome":
    """Search each row's best values on dev. `tries` maps names to lists, or to `LOW..HIGH`."""
    from met_lab.tuning.outcome import TuningOutcome
    from met_lab.tuning.space import parse_space
    from met_lab.tuning.tuner import Tuner

    if not 1 <= trials <= MAX_TRIALS:
        raise InputError(f"--trials must be from 1 to {MAX_TRIALS:,}, not {trials}")
    if dev_by:
        choose("--dev-by", dev_by, dict.fromkeys(["template", "length", "mcd"]))
    recipe, rules, resources = request(benchmark, **options)
    tuner = Tuner(rules, recipe.seeds, dev_by, Path(out), resources)
    rows = tuner.tune(recipe.cells(), parse_space(tries), trials)
    outcome = TuningOutcome(rows, Path(out))
    outcome.write_recipe(recipe)
    return outcome


def export(run: Place, *, out: Place) -> Path:
    """Copy a finished run's model to a folder that `met predict` and `met_plugin.load` take."""
    sharing.export(Path(run), Path(out))
    return Path(out)
