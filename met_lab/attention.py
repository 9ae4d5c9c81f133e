"""`met attention`: a picture of where a checkpoint looks."""

import io
import json
import subprocess
import sys
import unicodedata
from pathlib import Path
from typing import NamedTuple

from data_prep import storage
from data_prep.errors import InputError
from data_prep.programs import last_line

IMAGE_FORMATS = ("png", "svg", "pdf")
_INCHES_PER_TOKEN = 0.28


class Attention(NamedTuple):
    """Both token lists end with the end symbol. `weights` has a row for each output token."""

    source: list[str]
    output: list[str]
    weights: list[list[float]]


def find_attention(checkpoint: Path, data: Path | None, sentence: str) -> Attention:
    if not checkpoint.is_file():
        raise InputError(f"{checkpoint} is not a file")
    if not sentence.split():
        raise InputError("the sentence is empty")
    arguments = [str(checkpoint), str(data or ""), unicodedata.normalize("NFC", sentence)]
    command = [sys.executable, "-m", "met_plugin.attention_weights", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise InputError(f"{checkpoint}: {last_line(done.stderr).removeprefix('error: ')}")
    return Attention(**json.loads(done.stdout.splitlines()[-1]))


def draw_attention(attention: Attention, path: Path) -> None:
    from matplotlib.figure import Figure

    columns, rows = len(attention.source), len(attention.output)
    figure = Figure(figsize=(3 + columns * _INCHES_PER_TOKEN, 1.5 + rows * _INCHES_PER_TOKEN))
    axes = figure.subplots()
    image = axes.imshow(attention.weights, cmap="Blues", vmin=0, vmax=1)
    axes.set_xticks(range(columns), attention.source, rotation=60, ha="left", parse_math=False)
    axes.set_yticks(range(rows), attention.output, parse_math=False)
    axes.xaxis.tick_top()
    figure.colorbar(image, label="attention", shrink=min(1, 10 / rows))
    buffer = io.BytesIO()
    figure.savefig(buffer, format=path.suffix[1:].lower(), bbox_inches="tight", dpi=120)
    storage.write_whole(path, buffer.getvalue())
