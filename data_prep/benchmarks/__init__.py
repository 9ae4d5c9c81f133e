"""Benchmarks by name. Only the modules here know a benchmark's words and syntax."""

from data_prep.base.errors import choose
from data_prep.benchmarks import cogs, geoquery, recogs, scan, slog, text2sql, toy  # noqa: F401
from data_prep.benchmarks.base import BENCHMARKS
from data_prep.formats import TARGET_FORMATS, TargetFormat


def find_target_format(name: str, benchmark: str | None) -> TargetFormat:
    """Return a benchmark's format, or a general one for own data and for an unloaded plugin."""
    found = BENCHMARKS.get(benchmark or "")
    known = found.target_formats if found else TARGET_FORMATS
    return choose(f"target format for {benchmark or 'your data'}", name, known)
