title: MET helps on COGS
seeds: 4
grids:
  - benchmark: cogs
    model: transformer
    method: [baseline, met]
comparisons:
  Transformer + MET: Transformer
