title: Span substitution helps on a random split
seeds: 5
grids:
  - benchmark: geoquery/question
    model: lstm_copy
    augment: [none, spans]
comparisons:
  LSTM + spans: LSTM
