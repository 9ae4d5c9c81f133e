"""The record of the machine that a result keeps."""

import platform
import re
from contextlib import suppress
from importlib import metadata
from pathlib import Path

from data_prep import __version__
from met_lab.experiment.results import Hardware


def processor_name() -> str:
    with suppress(OSError):
        if match := re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()):
            return match[1]
    return platform.processor() or platform.machine()


def hardware(gpu: str | None, threads: int) -> Hardware:
    return Hardware(cpu=processor_name(), threads=threads, gpu=gpu)


def versions() -> dict[str, str]:
    found = {"met-plugin": __version__, "python": platform.python_version()}
    for package in ("torch", "fairseq", "fairseq-fixed", "numpy", "sacrebleu"):
        with suppress(metadata.PackageNotFoundError):
            found[package] = metadata.version(package)
    return found
