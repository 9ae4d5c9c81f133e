"""`met predict` and `met attention`, which ask a trained model in a process of its own."""

import json
import os
import subprocess
import sys
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from data_prep.base import errors
from data_prep.base.errors import InputError, last_line
from data_prep.base.plugins import VARIABLE
from data_prep.base.storage import is_whole_zip
from data_prep.cli import Plugins, option
from data_prep.readers.text import read_lines
from met_lab import api
from met_lab.execution.programs import need_fairseq


def _ask(
    module: str, arguments: Sequence[object], plugins: list[str] | None, given: Any = None
) -> Any:
    """Call the `main` of a module of met_plugin in a process, with JSON in and out."""
    need_fairseq()
    listed = os.pathsep.join(filter(None, [os.environ.get(VARIABLE), *(plugins or [])]))
    done = subprocess.run(
        [
            sys.executable,
            "-c",
            f"from met_plugin.{module} import main; main()",
            *map(str, arguments),
        ],
        input=json.dumps(given),
        capture_output=True,
        errors="replace",
        env=os.environ | {VARIABLE: listed},
    )
    if done.returncode:
        raise InputError(last_line(done.stderr).removeprefix("error: "))
    return json.loads(done.stdout.splitlines()[-1])


def predict(
    run: Annotated[Path, typer.Argument(help="A seed's folder, or an exported model.")],
    sentences: Annotated[
        list[str] | None, typer.Argument(help="Each in quotes; else standard input's lines.")
    ] = None,
    plugins: Plugins = None,
) -> None:
    """Print a finished run's output for each sentence, in the format of your data."""
    lines = sentences or read_lines(Path("/dev/stdin"))
    while lines and not lines[-1].strip():
        lines.pop()
    answer = _ask("prediction", [run], plugins, [line for line in lines if line.strip()])
    for warning in answer["warnings"]:
        print(f"warning: {warning}", file=sys.stderr)
    outputs = iter(answer["outputs"])
    for line in lines:
        print(next(outputs) if line.strip() else "")


def export(
    run: Annotated[Path, typer.Argument(help="A seed's folder.")],
    out: Annotated[Path, option("A new folder.")],
    plugins: Plugins = None,
) -> None:
    """Copy a finished run's model to a folder that works alone, with `met predict`."""
    print(f"wrote {api.export(run, out=out)}")


def attention(
    checkpoint: Annotated[Path, typer.Argument(help="A checkpoint file.")],
    sentence: Annotated[str, typer.Argument(help="A source sentence, in quotes.")],
    data: Annotated[Path | None, option("Its data folder, if that has moved.")] = None,
    out: Annotated[Path, typer.Option(help="A .png, .svg or .pdf file.")] = Path("attention.png"),
    plugins: Plugins = None,
) -> None:
    """Draw where a checkpoint attends while it decodes a sentence."""
    from met_lab.reporting.attention import Attention, draw_attention
    from met_lab.reporting.images import IMAGE_FORMATS

    errors.choose("image format", out.suffix[1:].lower(), dict.fromkeys(IMAGE_FORMATS))
    if not checkpoint.is_file():
        raise InputError(f"{checkpoint} is not a file")
    if not is_whole_zip(checkpoint):
        raise InputError(f"{checkpoint} is damaged, or is no checkpoint")
    if not sentence.split():
        raise InputError("the sentence is empty")
    arguments = [checkpoint, data or "", unicodedata.normalize("NFC", sentence)]
    found = Attention(**_ask("processes.attention_weights", arguments, plugins))
    draw_attention(found, out)
    print(f"{' '.join(found.source[:-1])} -> {' '.join(found.output[:-1])}\nwrote {out}")
