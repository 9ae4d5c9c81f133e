"""Benchmarks by name. Only the modules here know a benchmark's words and syntax."""

from data_prep.benchmarks import cogs, scan, toy
from data_prep.benchmarks.base import Benchmark

BENCHMARKS: dict[str, Benchmark] = {
    **scan.BENCHMARKS,
    **cogs.BENCHMARKS,
    **toy.BENCHMARKS,
}
