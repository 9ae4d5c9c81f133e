title: A flat format and recombination solve much of SLOG
seeds: 3
grids:
  - benchmark: slog
    model: lstm_copy
    target_format: flat
    augment: [none, spans]
  - benchmark: slog
    model: lstm_copy
    target_format: flat
    augment: grammar
    copies: 1
comparisons:
  LSTM + spans: LSTM
  LSTM + grammar: LSTM
