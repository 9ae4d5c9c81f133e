title: A flat format and recombination solve much of SLOG
seeds: 3
grids:
  - benchmark: slog
    model: lstm_copy
    target_format: flat
    method: [baseline, met]
  - benchmark: slog
    model: lstm_copy
    target_format: flat
    --met-bf16: true
    method: [baseline, met]
    --met-negatives: classes
  - benchmark: slog
    model: lstm_copy
    target_format: flat
    --met-bf16: true
    augment: spans
  - benchmark: slog
    model: lstm_copy
    target_format: flat
    --met-bf16: true
    augment: grammar
    copies: 1
  - benchmark: slog
    model: lstm_copy
    target_format: flat
    --met-bf16: true
    small_preset: slog-lstm-long
    augment: [none, grammar+spans]
    copies: 1
