"""What an update costs a GPU, counted on a CPU: operations that launch work, and waits."""

import inspect
from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode

# They only reserve memory, or describe it anew.
_FREE = ("empty", "new_empty", "_unsafe_view", "unsafe_split", "lift_fresh", "_record_function")
# Each gives the host a value, or a tensor whose shape depends on values.
_WAITING = """_local_scalar_dense nonzero masked_select masked_scatter repeat_interleave bincount
    equal _unique2 unique_consecutive _pack_padded_sequence""".split()  # noqa: SIM905
_READING = ("tolist", "cpu", "numpy")


class Counts(NamedTuple):
    operations: Counter[str]
    # By the package whose code waits.
    waits: Counter[str]


def _waiting_package() -> str:
    frame = inspect.currentframe()
    while frame:
        package = frame.f_globals.get("__name__", "").split(".")[0]
        if package in ("met_plugin", "met_torch", "fairseq"):
            return package
        frame = frame.f_back
    return "other"


class _Operations(TorchDispatchMode):
    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # Nothing is compiled, and the compiler takes long to import.

    def __init__(self, counts: Counts) -> None:
        super().__init__()
        self._counts = counts

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name = func.overloadpacket.__name__
        indices = args[1] if name in ("index", "index_put", "index_put_") else ()
        if name in _WAITING or any(i is not None and i.dtype == torch.bool for i in indices):
            self._counts.waits[_waiting_package()] += 1
        if not (func.is_view or torch.Tag.inplace_view in func.tags or name.startswith(_FREE)):
            self._counts.operations[name] += 1
        return func(*args, **kwargs or {})


class _AsOnAGpu(TorchFunctionMode):
    """Where a CPU differs: reads reach no operation, and dropout is three instead of one."""

    def __init__(self, counts: Counts) -> None:
        super().__init__()
        self._counts = counts

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if getattr(func, "__name__", "") in _READING:
            self._counts.waits[_waiting_package()] += 1
        if func is torch.nn.functional.dropout and kwargs["training"] and kwargs["p"]:
            return torch.native_dropout(args[0], kwargs["p"], True)[0]
        return func(*args, **kwargs or {})


def counted(work: Callable[[], object]) -> Counts:
    counts = Counts(Counter(), Counter())
    with _AsOnAGpu(counts), _Operations(counts):
        work()
    return counts
