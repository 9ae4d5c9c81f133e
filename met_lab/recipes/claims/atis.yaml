title: Span substitution helps on ATIS
seeds: 3
grids:
  - benchmark: atis/query
    model: lstm_copy
    augment: [none, spans]
    --max-update: 4800  # About 30 minutes on one core.
comparisons:
  LSTM + spans: LSTM
