title: The paper's negatives help on real language
seeds: 10
grids:
  - benchmark: geoquery/query
    model: lstm_copy
    method: [baseline, met]
    --met-negatives: classes
comparisons:
  LSTM + MET: LSTM
