"""Dropout and noise that can be drawn again for some rows of a batch.

MET scores every negative without a graph, then repeats the few that matter with one. Fresh
dropout in the second pass would bias the gradient, so it gets the draws of the first.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import numpy as np
import torch
from torch import Tensor, nn

from met_torch.device import takes_gpu_path

Draws = list[tuple[Tensor, Tensor | None]]
_Drawer = Callable[[Callable[[], Tensor], Tensor | None], Tensor]

_drawer: ContextVar[_Drawer] = ContextVar("drawer", default=lambda draw, owners: draw())
_LEVELS = 2**16


@contextmanager
def _drawing_with(drawer: _Drawer) -> Iterator[None]:
    token = _drawer.set(drawer)
    try:
        yield
    finally:
        _drawer.reset(token)


@contextmanager
def recording() -> Iterator[Draws]:
    draws: Draws = []

    def record(draw: Callable[[], Tensor], owners: Tensor | None) -> Tensor:
        draws.append((draw(), owners))
        return draws[-1][0]

    with _drawing_with(record):
        yield draws


@contextmanager
def replaying(draws: Draws, kept_rows: Tensor) -> Iterator[None]:
    """Repeat recorded draws for the rows in the mask `kept_rows` (B,).

    A model must then make the same draws in the same order, less those with no kept row.
    """
    kept = (values[kept_rows if rows is None else kept_rows[rows]] for values, rows in draws)
    remaining = (values for values in kept if len(values))
    with _drawing_with(lambda draw, owners: next(remaining)):
        yield


def _drawn_like(x: Tensor, owners: Tensor | None, draw: Callable[[], Tensor]) -> Tensor:
    values = _drawer.get()(draw, owners)
    if values.shape == x.shape:
        return values
    assert len(values) == len(x), "a replayed draw belongs to other rows"
    # Fewer rows may need less padding.
    return values[tuple(slice(size) for size in x.shape)]


def _scaled_mask(x: Tensor, rate: float) -> Tensor:
    """Four 16-bit draws from each integer of a fast generator, which torch's own one seeds."""
    generator = np.random.SFC64(int(torch.randint(2**62, ())))
    levels = generator.random_raw((x.numel() + 3) // 4).view(np.uint16)[: x.numel()]
    dropped = min(round(rate * _LEVELS), _LEVELS - 1)
    kept = torch.from_numpy((levels >= dropped).view(np.uint8)).view(x.shape)
    return kept.to(x.dtype).mul_(_LEVELS / (_LEVELS - dropped))


def dropout_mask(rate: float, x: Tensor, owners: Tensor | None = None) -> Tensor:
    """Like x (N, ...), where `owners` (N,) names each item's batch row, unless N is the batch."""
    if takes_gpu_path(x):
        return nn.functional.dropout(torch.ones_like(x), rate)
    return _drawn_like(x, owners, lambda: _scaled_mask(x, rate))


def dropout(layer: nn.Dropout, x: Tensor, owners: Tensor | None = None) -> Tensor:
    """As layer(x); `owners` as in `dropout_mask`."""
    if not (layer.training and layer.p):
        return x
    return layer(x) if takes_gpu_path(x) else x * dropout_mask(layer.p, x, owners)


def add_noise(x: Tensor, deviation: float) -> Tensor:
    """x (B, ...) plus Gaussian noise."""
    if not deviation:
        return x
    return x.add(_drawn_like(x, None, lambda: torch.randn_like(x)), alpha=deviation)
