"""`met prepare`, also run as `python -m data_prep`."""

import inspect
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from data_prep.base.errors import InputError
from data_prep.base.pairs import Progress
from data_prep.base.plugins import load_plugins
from data_prep.preparation.folder import PreparedFolder
from data_prep.preparation.options import FILE_OPTIONS, PrepareOptions
from data_prep.preparation.prepare import prepare
from data_prep.preparation.summary import summary_lines


def option(text: str, *names: str, panel: str | None = None, **settings: Any) -> Any:
    return typer.Option(*names, help=text, rich_help_panel=panel, show_default=False, **settings)


Plugins = Annotated[
    list[str] | None,
    option("A Python file or package with your own ideas; repeatable.", "--plugin"),
]
Assignments = Annotated[
    list[str] | None,
    option(
        "One augmenter's option, as NAME.OPTION=VALUE; repeatable.", "--set", panel="Augmentation"
    ),
]


def assignments(texts: Iterable[str] | None) -> Iterator[tuple[str, str]]:
    for text in texts or ():
        name, equals, value = text.partition("=")
        if not (equals and "." in name):
            raise InputError(f"--set takes NAME.OPTION=VALUE, as concat.copies=2, not {text!r}")
        owner, _, own = name.partition(".")
        yield f"{owner}.{own.replace('-', '_')}", value


def with_data_options(command: Callable[..., None]) -> Callable[..., None]:
    """Show typer a flag for each of PrepareOptions' described fields, in place of `**options`."""
    *parameters, _ = inspect.signature(command).parameters.values()
    for name, field in PrepareOptions.model_fields.items():
        if field.description:
            if field.annotation is bool:
                kind, names = bool, [f"--{name.replace('_', '-')}"]
            else:  # The text is checked where a recipe's is.
                kind, names = (Path if name in FILE_OPTIONS else str) | None, []  # type: ignore[assignment]
            flag = Annotated[kind, option(field.description, *names, panel=field.title)]  # type: ignore[valid-type]
            keyword = inspect.Parameter.KEYWORD_ONLY
            parameters.append(inspect.Parameter(name, keyword, default=None, annotation=flag))
    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return command


@contextmanager
def shown_progress() -> Iterator[Progress]:
    """Show a spinner on a terminal. Elsewhere, print each step that is running on the second."""
    if sys.stderr.isatty():
        from rich.console import Console

        with Console(stderr=True).status("starting") as status:
            yield status.update
        return
    steps, done, start = [""], threading.Event(), time.monotonic()

    def tell() -> None:
        told = ""
        while not done.wait(1):
            if steps[-1] != told:
                told = steps[-1]
                print(f"[{time.monotonic() - start:5.1f} s] {told}", flush=True)

    threading.Thread(target=tell, daemon=True).start()
    try:
        yield steps.append
    finally:
        done.set()


@with_data_options
def prepare_command(
    out: Annotated[Path, option("The folder to write.")],
    benchmark: Annotated[
        str | None,
        typer.Argument(help="scan/SPLIT, cogs, geoquery/SPLIT, toy, ...", show_default=False),
    ] = None,
    seed: Annotated[int, typer.Option(help="Seeds the augmentation and --train-size.")] = 1,
    force: Annotated[bool, option("Replace a prepared folder.", "--force")] = False,
    for_tuning: Annotated[
        str | None,
        option("Leave out the test set, as `met tune` does. The value says how to make dev."),
    ] = None,
    plugins: Plugins = None,
    own: Assignments = None,
    **given: Any,
) -> None:
    """Make a folder that fairseq-train takes, from a benchmark or your own files."""
    load_plugins(plugins)
    values = {"benchmark": benchmark, "seed": seed, "for_tuning": for_tuning, **given}
    values |= dict(assignments(own))
    options = PrepareOptions.of(values, needs_test=False)
    with shown_progress() as progress:
        dataset = prepare(options, out, force, progress)
    folder = PreparedFolder(out)
    print(f"prepared   {out}", flush=True)
    print(*summary_lines(dataset, folder), sep="\n", flush=True)
    for warning in folder.manifest.warnings:
        print(f"warning: {warning}", file=sys.stderr)
