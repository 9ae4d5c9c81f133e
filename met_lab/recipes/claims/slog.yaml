# The official metric is --metric reformatted_match.
title: A flat format and recombination solve much of SLOG
seeds: 3
grids:
  - benchmark: slog
    model: lstm_copy
    --met-bf16: true
  - benchmark: slog
    model: lstm_copy
    target_format: flat
    method: [baseline, met]
    --met-bf16: true
  - benchmark: slog
    model: lstm_copy
    target_format: flat
    augment: [spans, grammar, grammar+spans]
    --met-bf16: true
  - benchmark: slog
    model: lstm_copy
    target_format: flat
    augment: grammar+spans
    control: true
    --met-bf16: true
