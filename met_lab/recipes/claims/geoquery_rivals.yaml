title: prim2primX and GECA help on real language
seeds: 10
grids:
  - benchmark: geoquery/query
    model: lstm_copy
    augment: [none, prim2primx, geca]
comparisons:
  LSTM + prim2primX: LSTM
  LSTM + GECA: LSTM
