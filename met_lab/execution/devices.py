"""The GPUs that torch can really use, and how runs share them."""

import json
import os
import re
import subprocess
import sys
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

from data_prep.base.errors import InputError, last_line
from met_lab.execution.processes import completed

VISIBLE = "CUDA_VISIBLE_DEVICES"
_SECONDS_BETWEEN_LOOKS = 0.2
# A card with this share of the emptiest one's memory is as good for a run that needs it all.
_NEARLY = 0.9

_ASK_TORCH = """\
import sys
sys.path[:] = filter(None, sys.path)  # Like fairseq's commands, ignore the current folder.
import json, re, torch

def count():
    return torch.cuda.device_count()

def trial():
    if not torch.backends.cuda.is_built():
        raise RuntimeError("it is a build for the CPU only")
    # A card for which torch has no kernels counts as available until one is launched.
    ones = torch.ones(8, 8, device="cuda")
    (ones @ ones).sum().item()
    return torch.cuda.get_device_name(), torch.cuda.mem_get_info()[0]

try:
    print(json.dumps(globals()[sys.argv[1]]()))
except Exception as error:
    if sys.argv[1] == "trial" and re.search("out of memory|ALLOC_FAILED|busy or unav", str(error)):
        print(json.dumps(["a full card", 0]))
        sys.exit()
    first_sentence = str(error).strip().partition("\\n")[0].partition(". ")[0]
    sys.exit(f"torch {torch.__version__}: {first_sentence}")
"""


@dataclass(frozen=True)
class Gpu:
    name: str
    free_bytes: int
    # The value of CUDA_VISIBLE_DEVICES that selects it.
    selector: str

    def __str__(self) -> str:
        return f"{self.name} ({VISIBLE}={self.selector})"


def _ask_torch(question: str, selector: str | None = None) -> Any:
    environment = os.environ | ({VISIBLE: selector} if selector else {})
    done = completed([sys.executable, "-c", _ASK_TORCH, question], env=environment)
    if done.returncode:
        what = f"GPU {selector} is visible but unusable" if selector else "torch fails"
        raise InputError(
            f"{what} ({last_line(done.stderr)}); install a torch that fits (docs/install.md), "
            f"choose other cards with {VISIBLE}, or give `met run` --cpu"
        )
    return json.loads(done.stdout.splitlines()[-1])


def _listed_by_driver() -> list[str]:
    """Return each card's UUID, or those of its MIG instances. torch may be blind to them all."""
    try:
        done = subprocess.run(["nvidia-smi", "-L"], capture_output=True, text=True, timeout=60)
    except (OSError, subprocess.TimeoutExpired):
        return []
    if "version mismatch" in done.stdout:  # A half-upgraded driver has a card, but lists none.
        return ["0"]
    cards = [re.findall(r"UUID: ([^)]+)", card) for card in re.split(r"(?m)^GPU ", done.stdout)]
    return [uuid for uuids in cards for uuid in uuids[1:] or uuids]


def _visible() -> list[str]:
    if VISIBLE not in os.environ:
        return _listed_by_driver() or [str(index) for index in range(_ask_torch("count"))]
    # CUDA reads up to the first entry that names no device, such as -1.
    entries = os.environ[VISIBLE].replace(" ", "").split(",")
    return list(takewhile(re.compile(r"\d|GPU-|MIG-").match, entries))


def usable_gpus() -> list[Gpu]:
    """Return the visible GPUs with room, the emptiest first. Refuse one that torch cannot use."""

    def tried(selector: str) -> Gpu:
        # A process for each, as a run will have it: one process sees only one MIG instance.
        name, free_bytes = _ask_torch("trial", selector)
        return Gpu(name, free_bytes, selector)

    with ThreadPoolExecutor() as pool:
        visible = sorted(pool.map(tried, _visible()), key=lambda gpu: -gpu.free_bytes)
    if visible and not visible[0].free_bytes:
        raise InputError("every visible GPU is full; wait for one, or give `met run` --cpu")
    return [gpu for gpu in visible if gpu.free_bytes]


class GpuPool:
    """Gives each run a card that has room for it, as soon as there is one."""

    def __init__(self, gpus: Sequence[Gpu], stop: threading.Event) -> None:
        self._taken: dict[Gpu, list[float]] = {gpu: [] for gpu in gpus}
        self._stop, self._lock = stop, threading.Lock()

    def _take(self, need: float) -> Gpu | None:
        most = max(gpu.free_bytes for gpu in self._taken)
        with self._lock:
            # The least busy first. A run that fits no card gets one of the emptiest to itself.
            for gpu in sorted(self._taken, key=lambda gpu: len(self._taken[gpu])):
                taken = self._taken[gpu]
                fits = sum(taken) + need <= gpu.free_bytes
                if fits or (need > most and not taken and gpu.free_bytes >= _NEARLY * most):
                    taken.append(need)
                    return gpu
        return None

    @contextmanager
    def reserved(self, need: float) -> Iterator[Gpu]:
        while not (gpu := self._take(need)):
            if self._stop.wait(_SECONDS_BETWEEN_LOOKS):
                raise InterruptedError
        try:
            yield gpu
        finally:
            with self._lock:
                self._taken[gpu].remove(need)
