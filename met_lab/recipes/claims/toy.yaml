title: MET solves the toy task
seeds: 10
grids:
  - benchmark: toy
    model: transformer
    method: [baseline, met]
  - benchmark: toy
    model: transformer
    method: [met, met_meta]
    --met-negatives: classes
comparisons:
  Transformer + MET (met-negatives evidence): Transformer
  Transformer + MET (met-negatives classes): Transformer
  Transformer + MET-Meta: Transformer
