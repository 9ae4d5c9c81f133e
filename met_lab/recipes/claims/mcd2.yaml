title: MET helps on new structures
seeds: 8
grids:
  - benchmark: scan/mcd2
    model: lstm
    method: [baseline, met]
comparisons:
  LSTM + MET: LSTM
