title: MET helps models that cannot copy
seeds: 8
grids:
  - benchmark: geoquery/query
    model: [lstm, transformer]
    method: [baseline, met]
comparisons:
  LSTM + MET: LSTM
  Transformer + MET: Transformer
