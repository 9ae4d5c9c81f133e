"""`met run` and `met tune`."""

import inspect
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from data_prep.base.errors import InputError
from data_prep.cli import Assignments, Plugins, assignments, option, with_data_options
from met_lab import api
from met_lab.experiment.cells import RUN_AXES
from met_lab.experiment.flags import is_set, parse_flags
from met_lab.experiment.results import FAILURE, RESULT
from met_lab.scoring.display import headline

_GRID, _PROMPT, _WHERE = "The grid", "A prompted model", "Where"
# These options take several values, as A,B.
_AXES = (
    *RUN_AXES,
    *("benchmark", "train_size", "augment", "target_format", "pretrained", "shots", "retrieve"),
)
_MODELS = (
    "transformer, lstm, transformer_copy, lstm_copy, embedding_attention, pretrained or prompted."
)


def _grid_options(
    out: Annotated[Path, option("The folder for data and runs.")],
    arguments: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[BENCHMARK] [-- FAIRSEQ_FLAGS]",
            help="A benchmark's name, and after a lone -- any flags for fairseq.",
            show_default=False,
        ),
    ] = None,
    model: Annotated[str | None, option(_MODELS, panel=_GRID)] = None,
    pretrained: Annotated[
        str | None, option("A Hugging Face name or folder, or the endpoint's model.", panel=_GRID)
    ] = None,
    method: Annotated[
        str | None, option("baseline, met, met_meta, maml, met_maml, consistency.", panel=_GRID)
    ] = None,
    size: Annotated[str | None, option("small (for a CPU) or paper.", panel=_GRID)] = None,
    preset: Annotated[
        str | None, option("Hyperparameters that `met recipes presets` lists.", panel=_GRID)
    ] = None,
    decoder: Annotated[
        str | None, option("A rule for decoding: none, balanced, or a plugin's.", panel=_GRID)
    ] = None,
    seeds: Annotated[
        str | None, option("How many seeds each setting gets (1), or which, as 6..10.", panel=_GRID)
    ] = None,
    recipe: Annotated[
        str | None, option("A name from `met recipes`, or a file.", panel=_GRID)
    ] = None,
    hyperparameters: Annotated[
        Path | None, option("Rules that override the preset.", panel=_GRID)
    ] = None,
    name: Annotated[str | None, option("What reports call your data.", panel=_GRID)] = None,
    shots: Annotated[str | None, option("Examples in each prompt (8).", panel=_PROMPT)] = None,
    retrieve: Annotated[
        str | None, option("How to pick them: random, bm25 (default) or cover.", panel=_PROMPT)
    ] = None,
    prompt: Annotated[Path | None, option("Your own Jinja template.", panel=_PROMPT)] = None,
    max_new_tokens: Annotated[int | None, option("The cap on a reply.", panel=_PROMPT)] = None,
    endpoint: Annotated[
        str | None, option("An OpenAI-compatible server; the key is OPENAI_API_KEY.", panel=_PROMPT)
    ] = None,
    context_length: Annotated[
        int | None, option("The model's limit, if the server does not say.", panel=_PROMPT)
    ] = None,
    no_chat: Annotated[
        bool,
        option("Give the prompt as plain text, even to a chat model.", "--no-chat", panel=_PROMPT),
    ] = False,
    send_private_test: Annotated[
        bool,
        option("Let SLOG's test set leave this machine.", "--send-private-test", panel=_PROMPT),
    ] = False,
    jobs: Annotated[int | None, option("Runs at once.", panel=_WHERE)] = None,
    threads: Annotated[int | None, option("CPU threads for each run.", panel=_WHERE)] = None,
    cpu: Annotated[
        bool, option("Use no GPU, even if there is one.", "--cpu", panel=_WHERE)
    ] = False,
    slurm: Annotated[bool, option("Submit the runs to Slurm.", "--slurm", panel=_WHERE)] = False,
    slurm_option: Annotated[
        list[str] | None, option("An sbatch option, NAME or NAME=VALUE; repeatable.", panel=_WHERE)
    ] = None,
    plugins: Plugins = None,
    own: Assignments = None,
) -> None:
    """Declare, by its signature, the options that both commands have."""


def _with_grid_options(command: Callable[..., None]) -> Callable[..., None]:
    shared = inspect.signature(_grid_options).parameters.values()
    own = inspect.signature(command).parameters.values()
    command.__signature__ = inspect.Signature([*shared, *own])  # type: ignore[attr-defined]
    return with_data_options(command)


def _for_python(
    arguments: list[str] | None, own: list[str] | None, plugins: list[str] | None, **given: Any
) -> dict[str, Any]:
    """Return the options of the command as the keywords of `met_lab.run`."""
    words = list(arguments or [])
    if words and not words[0].startswith("--"):
        given["benchmark"] = words.pop(0)
    options = {name: value for name, value in given.items() if is_set(value)}
    for name in _AXES:
        if name in options:
            options[name] = options[name].split(",")
    of_augmenters: dict[str, list[str]] = {}
    for name, value in assignments(own):
        of_augmenters.setdefault(name, []).append(value)
    return options | {"plugin": plugins or [], "flags": parse_flags(words), "set": of_augmenters}


@contextmanager
def _resumable() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        print("stopped; the same command goes on from here", file=sys.stderr)
        raise typer.Exit(130) from None


@_with_grid_options
def run_command(
    reuse: Annotated[bool, option("Take finished runs of an earlier version.", "--reuse")] = False,
    dry_run: Annotated[bool, option("Print the commands, and run nothing.", "--dry-run")] = False,
    **given: Any,
) -> None:
    """Prepare, train, decode and score a sweep of runs. Start it again to resume."""
    options = _for_python(**given)
    if dry_run:
        sys.stdout.write(api.script(**options))
        return
    try:
        with _resumable():
            results = api.run(reuse=reuse, **options)
    except api.RunsFailed as failed:
        if failed.results:
            api.report([folder for folder in failed.folders if _has_ended(folder)]).show()
        for label, cause in failed.failures.items():
            print(f"error: {label}: {cause}", file=sys.stderr)
        raise typer.Exit(1) from None
    api.report(results).show()
    if len(results) == 1:
        print(headline(results[0]))
    if others := [name for name in results[0].metrics if not name.endswith(results[0].metric)]:
        command = f"met report {options['out']} --metric {others[0]}"
        print(f"each result also has {', '.join(others)}: {command}", file=sys.stderr)


def _has_ended(folder: Path) -> bool:
    return any((folder / name).exists() for name in (RESULT, FAILURE))


@_with_grid_options
def tune_command(
    tries: Annotated[
        list[str] | None,
        option("A flag or option to search, as lr=1e-3,3e-3 or dropout=0.1..0.5.", "--try"),
    ] = None,
    trials: Annotated[int, typer.Option(help="For each method and augmenter, at most.")] = 20,
    dev_by: Annotated[
        str | None, option("Hold a dev set out of training, by template, length or mcd.")
    ] = None,
    **given: Any,
) -> None:
    """Search hyperparameters on the dev set, and write the best as a recipe for `met run`."""
    space = dict(text.partition("=")[::2] for text in tries or ())
    if len(space) < len(tries or ()):
        raise InputError("--try names a flag twice; list its values as A,B")
    options = _for_python(**given)
    with _resumable():
        found = api.tune(tries=space, trials=trials, dev_by=dev_by, **options)
    found.show()
    words = ["met run --recipe", str(found.recipe)]
    words += [f"--plugin {name}" for name in options["plugin"]]
    if "hyperparameters" in options:
        words.append(f"--hyperparameters {options['hyperparameters']}")
    if not options.keys() & {"test", "benchmark", "recipe"}:
        words.append("--test FILE")
    print(f"to read the test set, once: {' '.join(words)} --out FOLDER")
