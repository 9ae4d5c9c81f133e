"""The loop of `input_feeding` with its backward pass written out, which halves the operations.

A step does only what the recurrence needs. The gates' derivatives before the backward loop, and
the weights' gradients after it, are worked out for all steps at once. It has no second derivative.

Tensors (N, ...) are laid out step by step; step t has the first `rows[t]` rows of the batch.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

_aten = torch.ops.aten


class _Matrix:
    """W (O, I), applied at each step to a row of `inputs` (N, I), in the precision `dtype`."""

    def __init__(self, weight: Tensor, rows: list[int], dtype: torch.dtype) -> None:
        self._weight, self._dtype = weight.to(dtype), weight.dtype
        self.inputs = self._weight.new_empty(sum(rows), weight.size(1))
        self._steps = self.inputs.split(rows)

    def add_to(self, outputs: Tensor, step: int, parts: Sequence[Tensor]) -> None:
        inputs = torch.cat(list(parts), 1, out=self._steps[step])
        if self._weight.dtype == self._dtype:
            outputs.addmm_(inputs, self._weight.T)
        else:
            outputs += inputs @ self._weight.T

    def back(self, gradient: Tensor) -> Tensor:
        if self._weight.dtype == self._dtype:
            return gradient @ self._weight
        return (gradient.to(self._weight.dtype) @ self._weight).to(self._dtype)

    def gradient(self, at_outputs: Tensor) -> Tensor:
        return (at_outputs.to(self.inputs.dtype).T @ self.inputs).to(self._dtype)


class _Layer:
    def __init__(
        self, gates: Tensor, matrix: _Matrix, hidden: Tensor, cell: Tensor, rows: list[int]
    ) -> None:
        """`gates` (N, 4D) hold their terms that need no recurrence, and are overwritten."""
        self.matrix, self.hidden, self._rows = matrix, hidden, rows
        self._gates, self._cells = gates, [cell]
        self._new, self._squashed = (gates.new_empty(len(gates), cell.size(1)) for _ in range(2))
        parts = gates, *gates.chunk(4, 1), self._new, self._squashed
        self._steps = list(zip(*(part.split(rows) for part in parts), strict=True))

    def step(self, step: int, below: Tensor) -> Tensor:
        gates, write, keep, raw_new, show, new, squashed = self._steps[step]
        if len(below) < len(self.hidden):
            self.hidden, self._cells[-1] = self.hidden[: len(below)], self._cells[-1][: len(below)]
        self.matrix.add_to(gates, step, (below, self.hidden))
        torch.tanh(raw_new, out=new)
        gates.sigmoid_()
        self._cells.append((keep * self._cells[-1]).addcmul_(write, new))
        self.hidden = show * torch.tanh(self._cells[-1], out=squashed)
        return self.hidden

    def start_backward(self) -> None:
        write, _, _, show = gates = self._gates.chunk(4, 1)
        # d cell / d (write, keep, new), and d hidden / d show; they become the gates' gradients.
        slopes = (
            _aten.sigmoid_backward(self._new, write),
            _aten.sigmoid_backward(torch.cat(self._cells[:-1]), gates[1]),
            _aten.tanh_backward(write, self._new),
            _aten.sigmoid_backward(self._squashed, show),
        )
        self.at_gates = torch.cat(slopes, 1)
        by_gate = self.at_gates.unflatten(1, (4, -1))
        through_cell = _aten.tanh_backward(show, self._squashed)
        parts = self.at_gates, by_gate[:, :3], by_gate[:, 3], through_cell, gates[1]
        self._back_steps = list(zip(*(part.split(self._rows) for part in parts), strict=True))
        self.at_cell = torch.zeros_like(self._cells[0])
        self.at_hidden = self.at_cell[:0]

    def step_back(self, step: int, at_hidden: Tensor) -> Tensor:
        """Return the gradient at its input, from that at its output (n, D), which it overwrites."""
        at_gates, into_cell, into_show, through_cell, keep = self._back_steps[step]
        at_hidden[: len(self.at_hidden)].add_(self.at_hidden)
        at_cell = self.at_cell[: len(at_hidden)].addcmul_(at_hidden, through_cell)
        into_cell.mul_(at_cell.unsqueeze(1))
        into_show.mul_(at_hidden)
        at_cell.mul_(keep)
        at_below, self.at_hidden = self.matrix.back(at_gates).chunk(2, 1)
        return at_below


class Steps(NamedTuple):
    """What the loop needs but does not differentiate."""

    rows: list[int]
    bias: Tensor
    masks: Sequence[Tensor]
    # The precision of the matrix products, which is lower under autocast.
    products_in: torch.dtype


def _by_row(x: Tensor, rows: list[int]) -> Tensor:
    """Return (B, T, ...) from (N, ...), with zeros after a row's end."""
    if rows[0] == rows[-1]:
        return x.unflatten(0, (len(rows), rows[0])).transpose(0, 1)
    return torch.nn.utils.rnn.pad_sequence(list(x.split(rows)))


class Loop(torch.autograd.Function):
    """`by_layer` holds the four fields of each `Layer` in turn."""

    @staticmethod
    def forward(
        ctx: Any,
        steps: Steps,
        keys: Tensor,
        values: Tensor,
        feed_terms: Tensor,
        combine_weight: Tensor,
        feed: Tensor,
        *by_layer: Tensor,
    ) -> tuple[Tensor, Tensor]:
        rows, bias, masks, dtype = steps
        layers = [
            _Layer(terms.to(keys, copy=True), _Matrix(weight, rows, dtype), hidden, cell, rows)
            for terms, weight, hidden, cell in zip(*[iter(by_layer)] * 4, strict=True)
        ]
        combine = _Matrix(combine_weight, rows, dtype)
        feeds = feed_terms.to(keys, copy=True)
        ctx.masks = [mask.split(rows) for mask in masks]
        ctx.parts = layers, combine, rows
        memory = keys, values
        keys, attention = keys.transpose(1, 2), []
        for step, new_feed in enumerate(feeds.split(rows)):
            if len(new_feed) < len(feed):
                feed, keys, values, bias = (x[: len(new_feed)] for x in (feed, keys, values, bias))
            x = feed
            for number, layer in enumerate(layers):
                x = layer.step(step, x * ctx.masks[number - 1][step] if number and masks else x)
            attention.append(torch.baddbmm(bias, x.unsqueeze(1), keys).softmax(2))
            context = torch.bmm(attention[-1], values).squeeze(1)
            combine.add_to(new_feed, step, (feed, x, context))
            feed = new_feed.mul_(ctx.masks[-1][step]) if masks else new_feed
        weights = torch.cat(attention).squeeze(1)
        ctx.save_for_backward(*memory, weights)
        return feeds, weights

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, at_feeds: Tensor, at_weights: Tensor) -> tuple[Tensor | None, ...]:
        (layers, combine, rows), masks = ctx.parts, ctx.masks
        keys, values, weights = ctx.saved_tensors
        for layer in layers:
            layer.start_backward()
        at_feeds = at_feeds.clone()
        parts = at_feeds, weights.unsqueeze(1), at_weights.unsqueeze(1)
        by_step = list(enumerate(zip(*(part.split(rows) for part in parts), strict=True)))
        at_scores, at_contexts, at_last_feed = [], [], at_feeds[:0]
        for step, (at_feed, attention, at_attention) in reversed(by_step):
            at_feed[: len(at_last_feed)].add_(at_last_feed)
            if masks:
                at_feed.mul_(masks[-1][step])
            at_last_feed, at_x, at_context = combine.back(at_feed).chunk(3, 1)
            at_contexts.append(at_context)
            at_attention = torch.baddbmm(
                at_attention, at_context.unsqueeze(1), values[: len(at_x)].transpose(1, 2)
            )
            at_scores.append(_aten._softmax_backward_data(at_attention, attention, 2, keys.dtype))
            at_x = torch.baddbmm(at_x.unsqueeze(1), at_scores[-1], keys[: len(at_x)]).squeeze(1)
            for number in reversed(range(len(layers))):
                at_x = layers[number].step_back(step, at_x)
                if number and masks:
                    at_x.mul_(masks[number - 1][step])
            at_last_feed.add_(at_x)

        def summed_over_steps(by_place: Tensor, vectors: Tensor) -> Tensor:
            return _by_row(by_place, rows).transpose(1, 2) @ _by_row(vectors, rows)

        queries = combine.inputs.chunk(3, 1)[1].to(keys.dtype)
        return (
            None,
            summed_over_steps(torch.cat(at_scores[::-1]).squeeze(1), queries),
            summed_over_steps(weights, torch.cat(at_contexts[::-1])),
            at_feeds,
            combine.gradient(at_feeds),
            at_last_feed,
            *(
                gradient
                for each in layers
                for gradient in (
                    each.at_gates,
                    each.matrix.gradient(each.at_gates),
                    each.at_hidden,
                    each.at_cell,
                )
            ),
        )
