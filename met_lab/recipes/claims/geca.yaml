title: GECA solves jump
seeds: 5
grids:
  - benchmark: scan/jump
    model: lstm
    small_preset: scan-bilstm-short
    augment: [none, geca]
comparisons:
  LSTM + GECA: LSTM
