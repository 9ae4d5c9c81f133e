title: Span substitution helps on ATIS
seeds: 3
grids:
  - benchmark: atis/query
    model: lstm_copy
    augment: [none, spans]
    --max-update: 1600
comparisons:
  LSTM + spans: LSTM
