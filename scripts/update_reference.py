"""Rewrite docs/commands.md and docs/flags.md from the code."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

import typer
from fairseq.criterions import CRITERION_DATACLASS_REGISTRY
from fairseq.models import MODEL_DATACLASS_REGISTRY
from fairseq.tasks import TASK_DATACLASS_REGISTRY
from tabulate import tabulate

import met_plugin  # noqa: F401
from met_lab.cli import app

DOCS = Path(__file__).parent.parent / "docs"
_GENERATED = "<!-- scripts/update_reference.py writes this page. -->"
_COMMANDS_LEAD = "These are the options of each `met` command, as `met COMMAND --help` shows them."
_FLAGS_LEAD = (
    "met-plugin adds these names and flags to fairseq's commands. In `met run`, give a flag after "
    "a lone `--`. The tables show fairseq's defaults, which a [preset](run.md#presets) may change. "
    "`fairseq-generate` also gets `--scoring exact_match`."
)
_WITH_DATA = ("run", "tune", "prepare")
_COMPONENTS = [
    ("--task", TASK_DATACLASS_REGISTRY, ["met_translation", "scan", "cogs"]),
    ("--criterion", CRITERION_DATACLASS_REGISTRY, ["met", "met_meta", "maml"]),
    ("--criterion", CRITERION_DATACLASS_REGISTRY, ["consistency"]),
    *(
        ("--arch", MODEL_DATACLASS_REGISTRY, [name, f"{name}_small"])
        for name in ("met_transformer", "met_lstm", "embedding_attention_lstm")
    ),
    ("--arch", MODEL_DATACLASS_REGISTRY, ["pretrained"]),
]


def _table(rows: Iterable[Sequence[str]], headings: list[str]) -> str:
    return tabulate(rows, headings, "github", stralign=None, disable_numparse=True)


def _meaning(option: Any) -> str:
    has_a_default = option.show_default and option.default not in (None, False)
    return f"{option.help} The default is {option.default}." if has_a_default else option.help


def _options(command: Any) -> list[tuple[str, str]]:
    """Return the name and the meaning of each option that `--help` describes."""
    options = []
    for each in command.params:
        if getattr(each, "help", None):
            name = each.opts[0] if "--" in each.opts[0] else each.metavar or each.name.upper()
            options.append((f"`{name}`", _meaning(each)))
    return options


def commands() -> Iterator[str]:
    yield from ("# Commands", _GENERATED, _COMMANDS_LEAD)
    group: Any = typer.main.get_command(app)
    options = {name: _options(command) for name, command in group.commands.items()}
    shared = [each for each in options["prepare"] if all(each in options[c] for c in _WITH_DATA)]
    for name, command in group.commands.items():
        yield from (f"## met {name}", command.help)
        own = options[name]
        if name in _WITH_DATA:
            yield "It also takes the [options of the data](#options-of-the-data)."
            own = [each for each in own if each not in shared]
        yield _table(own, ["Option", "Meaning"])
    yield from ("## Options of the data", "`met run`, `met tune` and `met prepare` share these.")
    yield _table(shared, ["Option", "Meaning"])


def _our_fields(config: type) -> dict[str, Any]:
    """Return a dataclass's flags, without those that it inherits from fairseq."""
    theirs = next(kind for kind in config.__mro__ if kind.__module__.startswith("fairseq"))
    inherited = {field.name for field in fields(theirs)}
    own = (field for field in fields(config) if field.name not in inherited)
    return {field.name: field for field in own if "help" in field.metadata}


def _default(field: Any) -> str:
    if field is None:
        return "(no such flag)"
    return "off" if field.default is False else "" if field.default is None else str(field.default)


def flags() -> Iterator[str]:
    yield from ("# Flags for fairseq", _GENERATED, _FLAGS_LEAD)
    for flag, registry, names in _COMPONENTS:
        columns = [_our_fields(registry[name]) for name in names]
        rows = []
        for name, field in {k: v for column in columns for k, v in column.items()}.items():
            meaning = field.metadata["help"]
            defaults = [_default(column.get(name)) for column in columns]
            rows.append(
                [f"`--{name.replace('_', '-')}`", meaning[0].upper() + meaning[1:], *defaults]
            )
        yield f"## `{flag} {names[0]}`"
        yield _table(rows, ["Flag", "Meaning", *(f"Default for `{name}`" for name in names)])


def pages() -> dict[Path, str]:
    return {DOCS / f"{page.__name__}.md": "\n\n".join(page()) + "\n" for page in (commands, flags)}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
