title: Span substitution with even draws, on GeoQuery
seeds: 5
grids:
  - benchmark: geoquery/query
    model: lstm_copy
    augment: spans
    spans.even: [null, 0.7]
    --length-pool: 256
comparisons:
  LSTM + spans (spans.even 0.7): LSTM + spans
