title: On real language, MET helps a little, and span substitution a lot
seeds: 5
grids:
  - benchmark: geoquery/query
    model: lstm_copy
    method: [baseline, met, consistency]
  - benchmark: geoquery/query
    model: lstm_copy
    augment: [lexsym, spans]
  - benchmark: geoquery/query
    model: lstm_copy
    augment: spans
    spans.even: 0.7
    --length-pool: 256
