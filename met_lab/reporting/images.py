"""How every figure looks, and becomes a file."""

import io
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import matplotlib
from matplotlib import font_manager
from matplotlib.figure import Figure

IMAGE_FORMATS = ("png", "svg", "pdf")
_STYLE: Any = {
    "font.size": 8,
    "axes.titlesize": 8,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.alpha": 0.25,
    "hatch.linewidth": 0.5,
    "text.parse_math": False,
    # Conferences refuse Type 3 fonts. In an SVG the viewer draws the text, in any script.
    "pdf.fonttype": 42,
    "svg.fonttype": "none",
    "svg.hashsalt": "met",
}


def _fonts(text: str) -> list[str]:
    """Return the usual font, and installed ones for the characters that it lacks."""
    families, lacking = [], set(map(ord, text))
    for path in [font_manager.findfont("DejaVu Sans"), *sorted(font_manager.findSystemFonts())]:
        if not lacking:
            break
        with suppress(OSError, RuntimeError):  # Such as a font of bitmaps.
            font = font_manager.get_font(path)
            if covered := lacking & font.get_charmap().keys():
                font_manager.fontManager.addfont(path)
                families.append(font.family_name)
                lacking -= covered
    if lacking:
        print("warning: no installed font has some characters; try an .svg file", file=sys.stderr)
    return families


@contextmanager
def styled(format: str, text: str) -> Iterator[None]:
    """Apply our style, with fonts that can draw this text of the user's."""
    fonts = {} if format == "svg" or text.isascii() else {"font.family": _fonts(text + "a")}
    with matplotlib.rc_context(_STYLE | fonts), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")
        yield


def as_bytes(figure: Figure, format: str, box: Any = None) -> bytes:
    undated = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(format)
    figure.savefig(file := io.BytesIO(), format=format, metadata=undated, dpi=300, bbox_inches=box)
    return file.getvalue()
