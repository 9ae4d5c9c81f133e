"""`met attention`: a picture of where a checkpoint looks."""

import io
import sys
import warnings
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from data_prep.base import storage
from met_lab.reporting.charts import as_svg
from met_lab.reporting.formats import printable

IMAGE_FORMATS = ("png", "svg", "pdf")
_INCHES_PER_TOKEN = 0.28


class Attention(NamedTuple):
    """Both token lists end with the end symbol. `weights` has a row for each output token."""

    source: list[str]
    output: list[str]
    weights: list[list[float]]


def _fonts(text: str) -> list[str]:
    """The usual font, and installed ones for the characters that it lacks."""
    from matplotlib import font_manager

    families, lacking = [], set(map(ord, text))
    for path in [font_manager.findfont("DejaVu Sans"), *sorted(font_manager.findSystemFonts())]:
        with suppress(OSError, RuntimeError):  # Such as a font of bitmaps.
            if lacking and (
                covered := lacking & (font := font_manager.get_font(path)).get_charmap().keys()
            ):
                font_manager.fontManager.addfont(path)
                families.append(font.family_name)
                lacking -= covered
    if lacking:
        print("warning: no installed font has some characters; try an .svg file", file=sys.stderr)
    return families


def draw_attention(attention: Attention, path: Path) -> None:
    from matplotlib.figure import Figure

    source, output = ([printable(token) for token in side] for side in attention[:2])
    kind = path.suffix[1:].lower()
    style: dict[str, Any] = {"parse_math": False}
    style |= {} if kind == "svg" else {"family": _fonts("".join(source + output))}
    columns, rows = len(attention.source), len(attention.output)
    figure = Figure(figsize=(3 + columns * _INCHES_PER_TOKEN, 1.5 + rows * _INCHES_PER_TOKEN))
    axes = figure.subplots()
    image = axes.imshow(attention.weights, cmap="Blues", vmin=0, vmax=1)
    axes.set_xticks(range(columns), source, rotation=60, ha="left", **style)
    axes.set_yticks(range(rows), output, **style)
    axes.xaxis.tick_top()
    figure.colorbar(image, label="attention", shrink=min(1, 10 / rows))
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")
        figure.savefig(buffer, format=kind, bbox_inches="tight", dpi=120)
    storage.write_whole(path, as_svg(figure) if kind == "svg" else buffer.getvalue())
