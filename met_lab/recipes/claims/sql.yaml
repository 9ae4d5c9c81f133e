title: Recombination helps on Scholar's SQL
seeds: 5
grids:
  - benchmark: scholar/query
    model: lstm_copy
    augment: [none, spans, modifiers]
comparisons:
  LSTM + spans: LSTM
  LSTM + modifiers: LSTM
