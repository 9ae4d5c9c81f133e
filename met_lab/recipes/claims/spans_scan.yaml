title: Span substitution solves most of the MCD splits
seeds: 3
grids:
  - benchmark: [scan/mcd1, scan/mcd2, scan/mcd3]
    model: lstm_copy
    augment: [none, spans]
comparisons:
  LSTM + spans: LSTM
