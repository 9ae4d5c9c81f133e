"""Benchmarks by name. Only the modules here know a benchmark's words and syntax."""

from data_prep.benchmarks import cogs, scan, toy
from data_prep.benchmarks.base import Benchmark
from data_prep.errors import choose
from data_prep.target_formats import TARGET_FORMATS, TargetFormat

BENCHMARKS: dict[str, Benchmark] = {
    **scan.BENCHMARKS,
    **cogs.BENCHMARKS,
    **toy.BENCHMARKS,
}


def find_target_format(name: str, benchmark: str | None) -> TargetFormat:
    """`benchmark` is None for a user's own data."""
    known = choose("benchmark", benchmark, BENCHMARKS).target_formats if benchmark else None
    return choose(f"target format for {benchmark or 'your data'}", name, known or TARGET_FORMATS)
