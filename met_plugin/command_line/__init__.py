"""The flags of fairseq's commands: each works, or is named in one line before work starts."""

import os
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

from fairseq.tasks import TASK_REGISTRY
from fairseq.tasks.translation import TranslationTask

from data_prep.base.matching import FAIRSEQ_LENGTH_CAP
from data_prep.base.notices import Notice, notify
from met_plugin.command_line.call import Call, command_of
from met_plugin.command_line.refused import first_refusal
from met_plugin.command_line.without_effect import notices
from met_plugin.refusals import refuse, report_in_one_line
from met_plugin.tasks.met_translation import MetTranslationTask


def parse_and_check(
    parse: Callable[..., Any],
    parser: ArgumentParser,
    input_args: Sequence[str] | None = None,
    *more: Any,
    **settings: Any,
) -> Any:
    """Call fairseq's parse_args_and_arch, which is `parse`, and check what it gives."""
    command, common_flags = command_of(parser), set(parser._option_string_actions)
    words = sys.argv[1:] if input_args is None else input_args
    if input_args is None and sys.excepthook is sys.__excepthook__:
        sys.excepthook = report_in_one_line
    if command == "validate" and parser.get_default("task") is None:
        parser.set_defaults(task="translation")  # Only to parse: the checkpoint's task is used.
    if command == "train" and parser.parse_known_args(words)[0].arch is None:
        refuse("give --arch, such as met_transformer")
    args = parse(parser, input_args, *more, **settings)
    if command and isinstance(args, Namespace) and not settings.get("suppress_defaults"):
        call = Call.of(command, parser, common_flags, words, args)
        _mend_defaults(call)
        task = TASK_REGISTRY[args.task]
        if task is TranslationTask or issubclass(task, MetTranslationTask):
            if reason := first_refusal(call):
                refuse(reason)
            for notice in notices(call):
                warn_once(notice)
    return args


def _mend_defaults(call: Call) -> None:
    args = call.args
    args.tpu = "--tpu" in call.given  # To fairseq, --bf16 means a TPU.
    if args.cpu and "--distributed-world-size" not in call.given:
        args.distributed_world_size = 1  # The default is the number of GPUs.
    if "--max-len-b" in call.given and (args.max_len_a, args.max_len_b) == (0, FAIRSEQ_LENGTH_CAP):
        args.max_len_a = sys.float_info.min  # The same cap, but not the default, which we lift.
    if call.command == "train" and args.fp16 and not call.on_gpu:
        args.fp16_no_flatten_grads = True  # Flattening asks for the current GPU.
    if os.path.isdir(getattr(args, "pretrained", "")):
        args.pretrained = os.path.abspath(args.pretrained)  # The checkpoint is opened elsewhere.
    if getattr(args, "upsample_primary", None) == -1:
        args.upsample_primary = 1  # With train1 beside train, -1 would be a negative length.


@cache
def warn_once(text: str) -> None:
    """Give the notice once, though fairseq-validate parses its flags twice."""
    notify(Notice("flag_without_effect", "detail", text))
