title: Span substitution helps on real language
seeds: 5
grids:
  - benchmark: geoquery/query
    model: lstm_copy
    augment: [none, spans]
