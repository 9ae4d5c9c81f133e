title: MET, its rival loss and two augmenters on real language
seeds: 10
grids:
  - benchmark: geoquery/query
    model: lstm_copy
    method: [baseline, met, consistency]
  - benchmark: geoquery/query
    model: lstm_copy
    augment: [lexsym, spans]
comparisons:
  LSTM + MET: LSTM
  LSTM + consistency: LSTM
  LSTM + LexSym: LSTM
  LSTM + spans: LSTM
