title: MET helps on SLOG
seeds: 5
grids:
  - benchmark: slog
    model: lstm_copy
    target_format: flat
    method: [baseline, met]
comparisons:
  LSTM + MET: LSTM
