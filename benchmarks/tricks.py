"""What each fast path gains on a CPU: the same updates with it and without, in turn.

python -m benchmarks.tricks SCAN_DATA COGS_DATA
"""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from statistics import median
from typing import Any
from unittest.mock import patch

import torch
from fairseq.optim.adam import Adam

from benchmarks.cases import MLE
from benchmarks.in_process import trainer_and_batches
from met_plugin import corrections
from met_plugin.fused_adam import FusedAdam
from met_plugin.models.base import MetModel
from met_torch import fast
from met_torch.device import REHEARSE_GPU
from met_torch.fast import lstm, randomness

_BATCHES = 30
_SMALL = f"--arch met_transformer_small --batch-size 64 {MLE}"
_META = "--criterion met_meta --met-skip-tolerance 0"


@contextmanager
def _fairseqs_adam() -> Iterator[None]:
    with patch.object(FusedAdam, "step", Adam.step), patch.object(corrections, "FusedAdam", int):
        yield


def _torchs_mask(x: torch.Tensor, rate: float) -> torch.Tensor:
    return torch.empty_like(x).bernoulli_(1 - rate).div_(1 - rate)


# The model on which each matters most, and the way to turn it off.
_TRICKS: dict[str, tuple[str, Callable[[], AbstractContextManager]]] = {
    "no padding": (_SMALL, partial(patch.dict, os.environ, {REHEARSE_GPU: "1"})),
    "16-bit dropout": (_SMALL, partial(patch.object, randomness, "_scaled_mask", _torchs_mask)),
    "fused Adam": (f"{_SMALL} --batch-size 32", _fairseqs_adam),
    "the written-out backward pass": (
        f"--arch met_lstm_small --batch-size 32 {MLE}",
        partial(patch.object, lstm, "needs_second_derivative", lambda: True),
    ),
    "a fused encoder": (
        f"--arch embedding_attention_lstm_small --batch-size 32 {MLE}",
        partial(patch.object, fast, "encode", lambda encoder, *inputs: encoder(*inputs)),
    ),
    "screening of negatives": (
        "--arch met_transformer_small --batch-size 64 --criterion met",
        partial(patch.object, MetModel, "takes_fast_paths", lambda model: False),
    ),
    "one product for a gradient": (
        f"--arch met_lstm --batch-size 32 {_META}",
        partial(patch.object, lstm, "repeated_product", lambda w: lambda x: x @ w.T),
    ),
}


def _slowdown(data: str, flags: str, without: Callable[[], AbstractContextManager]) -> float:
    trainer, batches = trainer_and_batches([data, *flags.split()])
    pairs, ratios = batches.dataset, []

    def seconds(rows: Any, setting: AbstractContextManager) -> float:
        with setting:
            start = time.process_time()
            trainer.train_step([pairs.collater([pairs[row] for row in rows])])
            return time.process_time() - start

    seconds(batches.frozen_batches[0], nullcontext())
    for rows in batches.frozen_batches[:_BATCHES]:
        ratios.append(seconds(rows, without()) / seconds(rows, nullcontext()))
    return median(ratios)


if __name__ == "__main__":
    for name, (flags, without) in _TRICKS.items():
        data = sys.argv[2 if name == "16-bit dropout" else 1]
        print(f"trick {name}\t{flags.split()[1]}\t{_slowdown(data, flags, without):.2f}")
