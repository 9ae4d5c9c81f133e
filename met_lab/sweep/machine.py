"""The cores and GPUs at hand, and the record of them that a result keeps."""

import os
import platform
import re
import subprocess
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Any

from data_prep import __version__


def core_count() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _ask_nvidia_smi(field: str) -> list[str]:
    command = ["nvidia-smi", f"--query-gpu={field}", "--format=csv,noheader"]
    try:
        return subprocess.check_output(command, text=True, timeout=30).strip().splitlines()
    except (OSError, subprocess.SubprocessError):
        return []


def visible_gpus() -> list[str]:
    """Values for CUDA_VISIBLE_DEVICES, one for each GPU that we may use."""
    chosen = os.environ.get("CUDA_VISIBLE_DEVICES")
    if chosen is None:
        return _ask_nvidia_smi("uuid")
    return [gpu for gpu in chosen.replace(" ", "").split(",") if gpu not in ("", "-1")]


def processor_name() -> str:
    with suppress(OSError):
        if match := re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()):
            return match[1]
    return platform.processor() or platform.machine()


def hardware(training_log: str, threads: int) -> dict[str, Any]:
    """The GPU is the one that fairseq says it trained on."""
    gpu = re.search(r"total memory = .* name = (.*\S)", training_log)
    return {"cpu": processor_name(), "threads": threads, "gpu": gpu[1] if gpu else None}


def versions() -> dict[str, str]:
    found = {"met-plugin": __version__, "python": platform.python_version()}
    for package in ("torch", "fairseq", "fairseq-fixed", "numpy", "sacrebleu"):
        with suppress(metadata.PackageNotFoundError):
            found[package] = metadata.version(package)
    return found
