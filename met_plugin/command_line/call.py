"""One call of a fairseq command, as the checks of its flags see it."""

import os
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from dataclasses import dataclass, fields
from fnmatch import fnmatchcase
from pathlib import Path

import torch
from fairseq import utils
from fairseq.models import ARCH_MODEL_REGISTRY
from fairseq.tasks.translation import TranslationConfig

# By a flag that none of the later commands has.
_COMMANDS = {
    "--destdir": None,
    "--output-word-probs": None,
    "--buffer-size": "interactive",
    "--beam": "generate",
    "--max-update": "train",
    "--path": "validate",
}
_TASK_FLAGS = {"--" + field.name.replace("_", "-") for field in fields(TranslationConfig)}


def command_of(parser: ArgumentParser) -> str | None:
    known = parser._option_string_actions
    return next((command for flag, command in _COMMANDS.items() if flag in known), None)


@dataclass
class Call:
    command: str
    args: Namespace
    # Flags by their first spelling: all that were given, and those with a value not the default.
    given: set[str]
    changed: list[str]
    # Those of the command and the translation task, as against a model's or an optimizer's.
    general: set[str]

    @classmethod
    def of(
        cls,
        command: str,
        parser: ArgumentParser,
        common_flags: set[str],
        words: Sequence[str],
        args: Namespace,
    ) -> "Call":
        actions = (parser._option_string_actions.get(word.partition("=")[0]) for word in words)
        given = {action.option_strings[0]: action for action in actions if action}
        changed = [
            flag
            for flag, action in given.items()
            if action.nargs == 0 or getattr(args, action.dest, None) != action.default
        ]
        return cls(command, args, set(given), changed, common_flags | _TASK_FLAGS)

    def among(self, patterns: str) -> list[str]:
        """Return the changed flags that match one of the patterns, which stand between spaces."""
        return [f for f in self.changed if any(fnmatchcase(f, p) for p in patterns.split())]

    @property
    def on_gpu(self) -> bool:
        return not self.args.cpu and torch.cuda.is_available()

    @property
    def several_processes(self) -> bool:
        args = self.args
        launched = int(os.environ.get("WORLD_SIZE", 1)) > 1
        return launched or args.distributed_world_size > 1 or args.distributed_port > 0

    @property
    def our_task(self) -> bool:
        return self.args.task != "translation"

    @property
    def model_package(self) -> str:
        """Return `met_plugin`, `fairseq`, or a user's own. Only training names its model."""
        return ARCH_MODEL_REGISTRY[self.args.arch].__module__.split(".")[0]

    @property
    def folders(self) -> list[Path]:
        return [Path(path) for path in utils.split_paths(self.args.data)]
