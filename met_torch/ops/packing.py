"""Batches without padding. Random batches are more than half padding, which layers then skip."""

import torch
from torch import Tensor

from met_torch.device import takes_gpu_path


def padded(packed: Tensor, real: Tensor) -> Tensor:
    """Return (B, T, D) with the tokens (N, D) at the true places of `real` (B, T), and else 0."""
    places = real.flatten().nonzero().squeeze(1)
    return _scattered(packed, places, real.numel()).unflatten(0, real.shape)


def _scattered(x: Tensor, places: Tensor, size: int) -> Tensor:
    return x.new_zeros([size] + list(x.shape[1:])).index_copy_(0, places, x)  # noqa: RUF005


class Packing:
    """Takes the padding out of a batch, and puts it back.

    On a CPU, a packed tensor is (N, ...): the tokens at the true places of `real` (B, T), row
    after row. On a GPU, or without `real`, it stays (B, T, ...).
    """

    def __init__(self, real: Tensor | None) -> None:
        self.real: Tensor | None = None
        if not torch.jit.is_scripting():  # noqa: SIM102
            if real is not None and not takes_gpu_path(real):
                self.real = real

    def pack(self, x: Tensor) -> Tensor:
        real = self.real
        if real is None:
            return x
        return x.flatten(0, 1).index_select(0, real.flatten().nonzero().squeeze(1))

    def unpack(self, x: Tensor) -> Tensor:
        real = self.real
        return x if real is None else padded(x, real)


class LengthGroups:
    """The rows of a packed batch in groups of similar length, each padded to its longest row.

    Attention needs padded rows, and this pads few. A batch that stays padded is one group.
    """

    def __init__(self, packing: Packing) -> None:
        self._shapes: list[tuple[int, int]] = []
        self._rows = self._slots = torch.empty(0)
        real = packing.real
        if real is None:
            return
        lengths = real.sum(1)
        bounds = torch.tensor([12, 24, 36, 52, 72, 104, 144, 208, 288, 416, 576])
        group, self._rows = torch.bucketize(lengths, bounds).sort(stable=True)
        sizes: list[int] = group.unique_consecutive(return_counts=True)[1].tolist()
        self._shapes = [(len(part), int(part.max())) for part in lengths[self._rows].split(sizes)]
        widths = torch.cat([torch.full([rows], width) for rows, width in self._shapes])
        starts = (widths.cumsum(0) - widths)[self._rows.argsort()]
        # Where each token stands when the padded groups are laid end to end.
        self._slots = (starts[:, None] + real.cumsum(1) - 1)[real]

    def split(self, x: Tensor) -> list[Tensor]:
        """Return each group's (rows, T, ...), padded with 0, from a packed x."""
        if len(self._shapes) == 0:
            return [x]
        sizes = [rows * width for rows, width in self._shapes]
        groups = _scattered(x, self._slots, sum(sizes)).split(sizes)
        return [group.unflatten(0, shape) for group, shape in zip(groups, self._shapes)]  # noqa: B905

    def join(self, groups: list[Tensor]) -> Tensor:
        """Return the packed tensor that `split` would turn into `groups`."""
        if len(self._shapes) == 0:
            return groups[0]
        return torch.cat([group.flatten(0, 1) for group in groups]).index_select(0, self._slots)

    def split_rows(self, x: Tensor) -> list[Tensor]:
        """Return each group's rows of x (B, ...)."""
        if len(self._shapes) == 0:
            return [x]
        return list(x.index_select(0, self._rows).split([rows for rows, _ in self._shapes]))


class TimeMajor:
    """The tokens of a packed batch step by step, as a recurrent layer takes them.

    Rows are sorted longest first, so step t has the first `rows_per_step[t]` of them.
    """

    def __init__(self, packing: Packing, x: Tensor) -> None:
        """Find the order. `x` (B, T) gives the shape of a batch that stays padded."""
        self._rows: Tensor | None = None
        self._tokens = self._slots = torch.empty(0)
        real = packing.real
        if real is None:
            self.rows_per_step = [x.size(0)] * x.size(1)
        else:
            lengths = real.sum(1)
            rows = lengths.argsort(descending=True, stable=True)
            step, rank = real[rows].T.nonzero().unbind(1)
            counts: list[int] = step.bincount().tolist()
            self.rows_per_step, self._rows = counts, rows
            self._tokens = (lengths.cumsum(0) - lengths)[rows[rank]] + step
            self._slots = self._tokens.argsort()

    def sorted(self, x: Tensor) -> Tensor:
        """Return x (B, ...) in the order of a step's rows."""
        rows = self._rows
        return x if rows is None else x.index_select(0, rows)

    def by_step(self, x: Tensor) -> Tensor:
        """Return (N, ...), step after step, from a packed x."""
        if self._rows is None:
            return x.transpose(0, 1).flatten(0, 1)
        return x.index_select(0, self._tokens)

    def by_row(self, x: Tensor) -> Tensor:
        """Undo `by_step`."""
        if self._rows is None:
            return x.unflatten(0, [len(self.rows_per_step), -1]).transpose(0, 1)
        return x.index_select(0, self._slots)
