title: Consistency training helps on COGS
seeds: 3
grids:
  - benchmark: cogs
    model: transformer
    small_preset: wide-transformer
    target_format: flat
    method: [baseline, consistency]
comparisons:
  Transformer + consistency: Transformer
