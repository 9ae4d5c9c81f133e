title: Span substitution helps on real language
seeds: 5
grids:
  - benchmark: geoquery/query
    model: lstm_copy
    augment: [none, spans]
    method: [baseline, met]
  - benchmark: geoquery/question
    model: lstm_copy
    augment: spans
    method: [baseline, met]
  - benchmark: [geoquery/query, geoquery/question]
    model: lstm_copy
    augment: spans
    control: true
