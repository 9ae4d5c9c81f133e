title: With the paper's negatives, MET and MET-Meta help on new structures, and MAML does not
seeds: 8
grids:
  - benchmark: scan/mcd2
    model: lstm
    method: [baseline, met, met_meta, maml]
    --met-negatives: classes
comparisons:
  LSTM + MET: LSTM
  LSTM + MET-Meta: LSTM
  LSTM + MAML: LSTM
