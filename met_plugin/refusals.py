"""Stopping a fairseq command with one line, since fairseq itself would print a traceback."""

import dis
import os
import re
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType, TracebackType
from typing import NoReturn

import torch
from omegaconf import MissingMandatoryValue

from data_prep.base.errors import InputError, cuda_error
from data_prep.base.plugins import LOADED, blame, place_of

OUT_OF_MEMORY = (
    "out of memory; lower --batch-size or --max-tokens, and in training raise --update-freq to "
    "keep the same update"
)
_DIVERGED = "the model's numbers have overflowed, so its training has diverged; lower --lr"


def refuse(reason: str) -> NoReturn:
    raise SystemExit(f"error: {reason}")


@contextmanager
def refusing_bad_input() -> Iterator[None]:
    try:
        yield
    except (InputError, OSError) as error:
        refuse(str(error))


@contextmanager
def as_an_exception() -> Iterator[None]:
    """Turn a refusal into an InputError, for callers in Python, whom it must not end."""
    try:
        yield
    except SystemExit as refusal:
        raise InputError(str(refusal.code).removeprefix("error: ")) from None


def refuse_unconnected_ranks() -> None:
    """Refuse torchrun's processes if each would train alone, as they do without GPUs."""
    launched = "TORCHELASTIC_RUN_ID" in os.environ and int(os.environ.get("WORLD_SIZE", 1)) > 1
    if launched and not torch.distributed.is_initialized():
        refuse("torchrun's processes are not connected; see examples/several_gpus.sh for the flags")


def device_failure(error: BaseException) -> str | None:
    """Return the cause, if memory ran out or CUDA failed."""
    if not isinstance(error, RuntimeError):
        return None
    if cuda := cuda_error(str(error)):
        return OUT_OF_MEMORY if cuda.lacks_memory else cuda.cause
    return OUT_OF_MEMORY if re.search("out of memory|t allocate", str(error)) else None


def _mistake_in_a_plugin(error: BaseException, frames: list[FrameType]) -> str | None:
    """Return the error with its place, if a plugin's code or an inherited method raised it."""
    files = {str(file) for plugin in LOADED for file in plugin.files()}
    for frame in reversed(frames):
        if frame.f_code.co_filename in files:
            return blame(error, frame.f_code.co_filename)
    for frame in reversed(frames):
        file, line = place_of(frame.f_locals.get("cls", type(frame.f_locals.get("self"))))
        if file in files:
            return blame(error, file, line)
    return None


def _stated_cause(error: BaseException, trace: TracebackType) -> str | None:
    """Return what is wrong with the command, its files or a plugin; or None for a bug."""
    frames = [frame for frame, _ in traceback.walk_tb(trace)]
    message = " ".join(str(error).split())
    if cause := device_failure(error) or _mistake_in_a_plugin(error, frames):
        return cause
    if isinstance(error, MissingMandatoryValue):
        return f"give --{str(error.key).replace('_', '-')}"
    if isinstance(error, OSError):
        return message
    for frame in frames:
        if frame.f_code.co_name in ("load_checkpoint_to_cpu", "load_ema_from_checkpoint"):
            path = frame.f_locals.get("path") or frame.f_locals.get("fpath")
            return f"{path} is damaged, or is not the checkpoint needed here ({message[:200]})"
    while trace.tb_next:
        trace = trace.tb_next
    frame = trace.tb_frame
    # fairseq's search asserts that a sentence has ended at the cap, which only NaN can prevent.
    search_never_ended = frame.f_code.co_name == "_generate" and re.fullmatch(r"\d+ < \d+", message)
    if search_never_ended or isinstance(error, FloatingPointError):
        return _DIVERGED
    on_purpose = isinstance(error, AssertionError | ImportError) or (
        frame.f_code.co_code[trace.tb_lasti :][:1] == bytes([dis.opmap["RAISE_VARARGS"]])
    )
    in_fairseq = frame.f_globals.get("__name__", "").split(".")[0] in ("fairseq", "fairseq_cli")
    return message if on_purpose and in_fairseq else None


def report_in_one_line(
    kind: type[BaseException], error: BaseException, trace: TracebackType | None
) -> None:
    """Print an error's cause without its traceback, where it is known. For sys.excepthook."""
    debugging = os.environ.get("LOGLEVEL", "").upper() == "DEBUG"
    if trace and not debugging and (cause := _stated_cause(error, trace)):
        print(f"error: {cause[:500]}", file=sys.stderr)
    else:
        sys.__excepthook__(kind, error, trace)
